"""Open WebUI's export, or a bare `chat` object from its database."""

import re

from chatcore.history.importers.fields import (
    Record,
    as_id,
    as_record,
    as_records,
    as_role,
    as_text,
    as_usage,
    first,
    paragraphs,
    text_and_reasoning,
)
from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import PREVIOUS, assemble
from chatcore.history.messages import Attachment, Conversation, Message

NAME = "Open WebUI"

# Open WebUI folds reasoning and tool calls into the reply. Its own blocks carry a type.
_DETAILS = re.compile(r'<details type="(\w+)"(.*?)(?:</details>\s*|\Z)', re.DOTALL)


def matches(record: Record) -> bool:
    chat = _chat(record)
    return "messages" in as_record(chat.get("history")) or (
        chat is not record and "messages" in chat
    )


def read(record: Record) -> Conversation:
    chat = _chat(record)
    history = as_record(chat.get("history"))
    # `chat.messages` is a copy of one branch, and often a stale one.
    entries = [(id, as_record(entry)) for id, entry in as_record(history.get("messages")).items()]
    entries = entries or [(as_id(e.get("id")), e) for e in as_records(chat.get("messages"))]
    return assemble(
        (_message(id, entry) for id, entry in entries),
        id=record.get("id") or chat.get("id"),
        title=record.get("title") or chat.get("title"),
        created=record.get("created_at") or chat.get("timestamp"),
        updated=record.get("updated_at"),
        leaf=first(history, "currentId", "current_id"),
    )


def _chat(record: Record) -> Record:
    return as_record(record.get("chat")) or record


def _message(id: str, entry: Record) -> Message:
    role = as_role(entry.get("role"))
    text, reasoning = _reply(entry) if role == "assistant" else (_question(entry), "")
    error = as_text(as_record(entry.get("error")).get("content"))
    return Message(
        id=id,
        parent=as_id(entry.get("parentId", PREVIOUS)) or None,
        role=role,
        content=text,
        timestamp=as_time(entry.get("timestamp")),
        status="failed" if error else "done",
        error=error,
        attachments=_attachments(entry),
        model=as_text(entry.get("model")) if role == "assistant" else "",
        usage=as_usage(first(entry, "usage", "info")),
        reasoning=reasoning,
    )


def _question(entry: Record) -> str:
    return text_and_reasoning(entry.get("content"))[0]


def _reply(entry: Record) -> tuple[str, str]:
    text, reasoning = text_and_reasoning(entry.get("content"))
    if blocks := _DETAILS.findall(text):
        reasoning = paragraphs([_unquoted(body) for kind, body in blocks if kind == "reasoning"])
        text = _DETAILS.sub("", text).strip()
    # Newer versions keep the reply as Responses API items, and may leave `content` empty.
    output = as_records(entry.get("output"))
    return text or _items(output, "message"), reasoning or _items(output, "reasoning")


def _items(output: list[Record], kind: str) -> str:
    parts = (first(item, "content", "summary") for item in output if item.get("type") == kind)
    return paragraphs([text for part in parts for text in text_and_reasoning(part)])


def _unquoted(block: str) -> str:
    from html import unescape

    return re.sub(r"(?m)^> ?", "", unescape(block.partition("</summary>")[2])).strip()


def _attachments(entry: Record) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(as_text(upload.get("name")) or "file", text)
        for upload in as_records(entry.get("files"))
        if (text := as_text(as_record(as_record(upload.get("file")).get("data")).get("content")))
    )
