"""Claude's account export, and the single conversations that its web app serves."""

import re

from chatcore.history.importers.fields import (
    Record,
    as_count,
    as_id,
    as_record,
    as_records,
    as_role,
    as_text,
    first,
    paragraphs,
    text_and_reasoning,
)
from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import PREVIOUS, assemble
from chatcore.history.messages import Attachment, Conversation, Message
from chatcore.text import fence

NAME = "Claude"

# Replies from 2024 carry their thinking and artifacts as tags in the text.
_THINKING = re.compile(r"<antThinking>(.*?)(?:</antThinking>\s*|\Z)", re.DOTALL)
_ARTIFACT = re.compile(r"<antArtifact\b([^<>]*)>(.*?)(?:</antArtifact>|\Z)", re.DOTALL)
_TOOL_PLACEHOLDER = "```\nThis block is not supported on your current device yet.\n```"
_LANGUAGE = re.compile(r'language="([\w+#-]+)"')


def matches(record: Record) -> bool:
    return "chat_messages" in record or {"uuid", "name", "account"} <= record.keys()


def read(record: Record) -> Conversation:
    entries = _in_order(as_records(record.get("chat_messages")))
    model = as_text(record.get("model"))
    return assemble(
        (_message(entry, model) for entry in entries),
        id=record.get("uuid"),
        title=record.get("name"),
        created=record.get("created_at"),
        updated=record.get("updated_at"),
        # An account export names no current branch, so the newest message stands for it.
        leaf=record.get("current_leaf_message_uuid") or (entries and entries[-1].get("uuid")),
    )


def _in_order(entries: list[Record]) -> list[Record]:
    if all("index" in entry for entry in entries):
        return sorted(entries, key=lambda entry: as_count(entry["index"]))
    times = [as_time(entry.get("created_at")) for entry in entries]
    if not all(times):
        return entries
    return [entries[i] for i in sorted(range(len(entries)), key=times.__getitem__)]


def _message(entry: Record, model: str) -> Message:
    role = as_role(first(entry, "sender", "role"))
    text, reasoning = text_and_reasoning(entry.get("content"))
    # Beside content blocks, `text` repeats them with thinking and placeholders mixed in.
    if not (text or reasoning):
        text = as_text(entry.get("text"))
    if role == "assistant" and "<ant" in text:
        reasoning = paragraphs([reasoning, *_THINKING.findall(text)])
        text = _ARTIFACT.sub(_as_code, _THINKING.sub("", text))
    return Message(
        id=as_id(entry.get("uuid")),
        parent=as_id(entry.get("parent_message_uuid")) or PREVIOUS,
        role=role,
        content=text.replace(_TOOL_PLACEHOLDER, "").strip() if role == "assistant" else text,
        timestamp=as_time(entry.get("created_at")),
        attachments=_attachments(entry),
        model=(as_text(entry.get("model")) or model) if role == "assistant" else "",
        reasoning=reasoning,
    )


def _as_code(artifact: re.Match[str]) -> str:
    language = _LANGUAGE.search(artifact[1])
    return fence(artifact[2].strip("\n"), language[1] if language else "")


def _attachments(entry: Record) -> tuple[Attachment, ...]:
    """The text of uploads, and the artifacts and files that the model wrote through tools."""
    files = [
        (upload.get("file_name"), upload.get("extracted_content"))
        for upload in as_records(entry.get("attachments"))
    ]
    for block in as_records(entry.get("content")):
        if block.get("type") == "tool_use" and block.get("name") in ("artifacts", "create_file"):
            call = as_record(block.get("input"))
            files.append((first(call, "title", "path", "id"), first(call, "content", "file_text")))
    return tuple(
        Attachment(as_text(name) or "pasted text", as_text(text))
        for name, text in files
        if as_text(text)
    )
