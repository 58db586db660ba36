"""A conversation as a file: ours, a plain OpenAI messages list, or Markdown."""

import errno
import os
import re
import unicodedata
from pathlib import Path
from typing import Any, Literal

import msgspec

from chatcore.disk import write_atomically
from chatcore.errors import FileError
from chatcore.history.adopt import contains
from chatcore.history.files import read_conversations
from chatcore.history.importers import own
from chatcore.history.importers.fields import paragraphs
from chatcore.history.messages import Conversation, Message
from chatcore.text import fence

Format = Literal["chatcore", "openai", "markdown"]

_SUFFIXES: dict[Format, str] = {"chatcore": ".json", "openai": ".openai.json", "markdown": ".md"}
_NAME_BYTES = 150
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)", re.I)
_MARK = "<!-- chatcore {} -->\n"
_CAUSES = {
    errno.ENOENT: "its folder does not exist. Create it, or choose another.",
    errno.EACCES: "permission denied, as it or its folder is read-only. Choose another place.",
    errno.EROFS: "the disk is read-only. Choose another place.",
    errno.ENOSPC: "the disk is full. Free some space and try again.",
    errno.EISDIR: "it is a folder. Name a file.",
}


def export(conversation: Conversation, format: Format = "chatcore") -> bytes:
    """Only our own format keeps everything; the others hold the current branch."""
    if format == "markdown":
        return _markdown(conversation).encode()
    document = _own(conversation) if format == "chatcore" else _openai(conversation)
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def file_name(title: str, format: Format = "chatcore") -> str:
    """A name that Linux, macOS and Windows all accept."""
    words = " ".join(_UNSAFE.sub(" ", unicodedata.normalize("NFC", title)).split())
    stem = words.encode()[:_NAME_BYTES].decode(errors="ignore").strip(".… ") or "conversation"
    return ("_" if _WINDOWS_DEVICE.match(stem) else "") + stem + _SUFFIXES[format]


def save_conversation(conversation: Conversation, path: str | Path) -> None:
    """Write Markdown if the name ends in .md, else our own format."""
    path = Path(os.path.expanduser(path))
    write_export(path, export(conversation, "markdown" if _is_markdown(path) else "chatcore"))


def write_export(path: Path, data: bytes) -> None:
    try:
        if os.path.lexists(path) and not (path.is_file() or path.is_dir()):
            raise FileError(f"Cannot save {path}: it is a device, a pipe or a broken link.")
        # Replacing a file needs no right to write to it, so that is asked for first.
        if path.exists():
            path.open("ab").close()
        write_atomically(path, data)
    except OSError as error:
        cause = _CAUSES.get(error.errno or 0, f"{error.strerror or error}.")
        raise FileError(f"Cannot save {path}: {cause}") from error


def holds_other(path: str | Path, conversation: Conversation) -> bool:
    """Whether saving there would replace something else, or turns that `conversation` lacks."""
    path = Path(os.path.expanduser(path))
    try:
        if not path.is_file() or path.stat().st_size == 0:
            return False
        if _is_markdown(path):
            # Markdown has one branch and no ids, so all that it says must be said again.
            text = _markdown(conversation)
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return not text.replace("\r\n", "\n").startswith(file.read(len(text) + 1))
        held, *more = read_conversations(path)
    except (FileError, OSError):
        return True
    return bool(more) or not contains(conversation, held)


def _is_markdown(path: Path) -> bool:
    return path.suffix.lower() in (".md", ".markdown")


def _own(conversation: Conversation) -> dict[str, Any]:
    current = conversation.messages
    on_branch = {message.id for message in current}
    optional = {
        "branches": [
            _entry(message) | {"parent": message.parent, "position": position}
            for position, message in enumerate(conversation.tree)
            if message.id not in on_branch
        ],
        "pinned_files": conversation.pinned_files,
        "summary": conversation.summary,
    }
    return {
        "format": own.FORMAT,
        "version": own.VERSION,
        "id": conversation.id,
        "title": conversation.title,
        "created": conversation.created,
        "updated": conversation.updated,
        "messages": [_entry(message) for message in current],
    } | {key: value for key, value in optional.items() if value}


def _entry(message: Message) -> dict[str, Any]:
    always = {key: getattr(message, key) for key in ("role", "content", "timestamp", "token_count")}
    fields: dict[str, Any] = always | msgspec.to_builtins(message)
    fields.pop("parent", None)
    return fields


def _openai(conversation: Conversation) -> list[dict[str, str]]:
    return [{"role": m.role, "content": text} for m in conversation.messages if (text := _text(m))]


def _text(message: Message) -> str:
    attached = [
        f"[Picture: {each.name}]" if each.is_picture else f"{each.name}:\n{fence(each.text)}"
        for each in message.attachments
    ]
    return paragraphs([message.content, *attached])


def _markdown(conversation: Conversation) -> str:
    title = f"# {_one_line(conversation.title) or 'Conversation'}"
    sections = [title, *map(_section, conversation.messages)]
    return _MARK.format(conversation.id) + paragraphs(sections) + "\n"


def _section(message: Message) -> str:
    speaker = message.author or message.role.capitalize()
    heading = " · ".join(filter(None, (speaker, message.model, message.timestamp)))
    ending = "" if message.status == "done" else f"[{message.status}] {message.error}"
    sources = ", ".join(f"{source.path}:{source.start}-{source.end}" for source in message.sources)
    notes = [_one_line(ending), _one_line(sources and f"Sources: {sources}")]
    return paragraphs([f"## {_one_line(heading)}", _with_fence_closed(_text(message)), *notes])


def _one_line(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>])", r"\\\1", " ".join(text.split()))


def _with_fence_closed(text: str) -> str:
    """A reply that stopped inside a code block must not swallow the messages after it."""
    opened = ""
    for marks, rest in re.findall(r"(?m)^ {0,3}(`{3,}|~{3,})([^`\n]*)$", text):
        if not opened:
            opened = marks
        elif marks.startswith(opened) and not rest.strip():
            opened = ""
    return f"{text}\n{opened}" if opened else text
