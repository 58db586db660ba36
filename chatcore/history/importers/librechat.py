"""LibreChat's export: messages that name their parents, or that nest as `children`."""

from collections.abc import Iterator

from chatcore.history.importers.fields import (
    Record,
    as_id,
    as_record,
    as_records,
    as_text,
    first,
    text_and_reasoning,
)
from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import PREVIOUS, assemble
from chatcore.history.messages import Conversation, Message

NAME = "LibreChat"


def matches(record: Record) -> bool:
    return "messagesTree" in record or any(
        "isCreatedByUser" in entry or "parentMessageId" in entry
        for entry in as_records(record.get("messages"))
    )


def read(record: Record) -> Conversation:
    entries = as_records(first(record, "messagesTree", "messages"))
    model = as_text(as_record(record.get("options")).get("model"))
    return assemble(
        (_message(entry, parent, model) for entry, parent in _flattened(entries)),
        id=record.get("conversationId"),
        title=record.get("title"),
        created=record.get("createdAt"),
        updated=record.get("updatedAt"),
    )


def _flattened(entries: list[Record]) -> Iterator[tuple[Record, str | None]]:
    stack = [(e, as_id(e.get("parentMessageId", PREVIOUS)) or None) for e in reversed(entries)]
    while stack:
        entry, parent = stack.pop()
        yield entry, parent
        id = as_id(entry.get("messageId")) or PREVIOUS
        stack += [(child, id) for child in reversed(as_records(entry.get("children")))]


def _message(entry: Record, parent: str | None, model: str) -> Message:
    by_user = entry.get("isCreatedByUser", as_text(entry.get("sender")).lower() == "user")
    text, reasoning = text_and_reasoning(entry.get("content"))
    return Message(
        id=as_id(entry.get("messageId")),
        parent=parent,
        role="user" if by_user else "assistant",
        content=text or as_text(entry.get("text")),
        timestamp=as_time(entry.get("createdAt")),
        status="failed" if entry.get("error") is True and not by_user else "done",
        model="" if by_user else as_text(entry.get("model")) or model,
        reasoning=reasoning,
    )
