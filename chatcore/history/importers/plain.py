"""Messages in a row: OpenAI's and Anthropic's lists, ShareGPT's records, GPTCode's sessions."""

from chatcore.history.importers.fields import (
    Record,
    as_count,
    as_list,
    as_record,
    as_role,
    as_text,
    as_usage,
    first,
    text_and_reasoning,
)
from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import PREVIOUS, assemble
from chatcore.history.messages import Conversation, Message

NAME = "OpenAI messages, ShareGPT"

_LIST_KEYS = ("messages", "conversations", "conversation", "items", "history", "contents", "input")
_ROLE_KEYS = ("role", "from", "sender", "speaker")
_CONTENT_KEYS = ("content", "value", "text", "parts", "message", "refusal")
_TIME_KEYS = ("timestamp", "created_at", "createdat", "created", "time", "date")


def matches(record: Record) -> bool:
    record = _folded(record)
    entries = _entries(record)
    if not entries:
        return any(record.get(key, "") in ([], None) for key in ("messages", "conversations"))
    return any(map(is_message, entries))


def is_message(value: object) -> bool:
    """Whether this is something that a user or a model said, or an instruction to the model."""
    entry = _folded(value)
    role = as_text(first(entry, *_ROLE_KEYS)).strip().lower()
    known = as_role(role) != "system" or role in ("system", "developer")
    return known and any(key in entry for key in _CONTENT_KEYS)


def read(record: Record) -> Conversation:
    record = _folded(record)
    model = as_text(record.get("model"))
    return assemble(
        (_message(_folded(entry), model) for entry in _entries(record)),
        id=first(record, "id", "conversation_id"),
        title=first(record, "title", "name"),
        created=first(record, *_TIME_KEYS),
        updated=first(record, "updated_at", "updatedat", "updated"),
    )


def _entries(record: Record) -> list[object]:
    return next(filter(None, (as_list(record.get(key)) for key in _LIST_KEYS)), [])


def _message(entry: Record, model: str) -> Message:
    role = as_role(first(entry, *_ROLE_KEYS))
    content, reasoning = text_and_reasoning(first(entry, *_CONTENT_KEYS))
    return Message(
        id="",
        parent=PREVIOUS,
        role=role,
        content=content,
        timestamp=as_time(first(entry, *_TIME_KEYS)),
        token_count=as_count(first(entry, "token_count", "tokencount")),
        model=(as_text(entry.get("model")) or model) if role == "assistant" else "",
        reasoning=reasoning or as_text(first(entry, "reasoning_content", "reasoning", "thinking")),
        usage=as_usage(entry.get("usage")),
    )


def _folded(value: object) -> Record:
    # Go programs write a struct without tags as {"Role": …, "Content": …}.
    return {key.strip().lower(): item for key, item in as_record(value).items()}
