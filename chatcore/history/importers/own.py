"""Chatcore's own files. Nothing in them is left out, and a field of the wrong type is an error."""

import math
import re
import sys
from itertools import islice
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from chatcore.errors import FileError
from chatcore.history.importers.fields import ROLES, Record, as_id, as_text
from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import PREVIOUS, completed, linked, parents_first
from chatcore.history.messages import Conversation, Message, ResultPart, Summary

NAME = "Chatcore"
FORMAT = "chatcore"
VERSION = 2

_OUR_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?[+-]\d\d:\d\d", re.ASCII)
_T = TypeVar("_T")


class _File(msgspec.Struct):
    messages: list[Record]
    id: str | None = None
    title: str | None = None
    branches: list[Record] = []
    pinned_files: tuple[str, ...] = ()
    summary: Summary | None = None


class _Versioned(msgspec.Struct):
    version: float = VERSION


class _FirstFormat(msgspec.Struct):
    lookups: tuple[str, ...] = ()


class _Placed(msgspec.Struct):
    position: int = sys.maxsize


def matches(record: Record) -> bool:
    return as_text(record.get("format")).strip().lower() == FORMAT


def read(record: Record) -> Conversation:
    version = _convert(record, _Versioned).version
    if version > VERSION:
        raise FileError(
            f"it was saved by a newer Chatcore (file version {version:g}; this one reads up to "
            f"version {VERSION}). Upgrade Chatcore to open it."
        )
    file = _convert(record, _File)
    tree, leaf = _tree(file)
    summarises = file.summary and any(m.id == file.summary.through for m in tree)
    conversation = Conversation(
        id=file.id or "",
        title=file.title or "",
        created=_time(record.get("created")),
        updated=_time(record.get("updated")),
        tree=tree,
        leaf=leaf,
        pinned_files=file.pinned_files,
        summary=file.summary if summarises else None,
    )
    return completed(conversation)


def _tree(file: _File) -> tuple[list[Message], str | None]:
    """Every message in its first order, and the id of the last on the current branch."""
    if file.branches and not file.messages:
        raise FileError('its "messages" list is empty, though it has other branches.')
    current = [
        replace(_message(entry, f"message {number}"), parent=PREVIOUS)
        for number, entry in enumerate(file.messages, 1)
    ]
    others = [_message(entry, f"branch entry {n}") for n, entry in enumerate(file.branches, 1)]
    # The current branch is parents first already, so linking leaves it at the front.
    messages = linked(current + others)
    current, others = messages[: len(current)], messages[len(current) :]
    tree: list[Message] = []
    rest = iter(current)
    for entry, other in zip(file.branches, others, strict=True):
        position = min(_convert(entry, _Placed).position, len(messages))
        tree += [*islice(rest, max(position - len(tree), 0)), other]
    return parents_first([*tree, *rest]), current[-1].id if current else None


def _message(entry: Record, where: str) -> Message:
    fields = {key: value for key, value in entry.items() if value is not None}
    role = as_text(entry.get("role")).strip().lower()
    fields |= {
        "id": as_id(entry.get("id")),
        "role": ROLES.get(role, role),
        "timestamp": _time(entry.get("timestamp")),
    }
    message = _convert(fields, Message, where)
    if titles := _convert(fields, _FirstFormat, where).lookups:
        message = replace(message, parts=tuple(map(ResultPart, titles)))
    if message.usage and not math.isfinite(message.usage.cost or 0):
        raise FileError(f"{where} is not valid. Its cost is no number.")
    return replace(message, status="stopped") if message.status == "streaming" else message


def _time(value: object) -> str:
    """A time that is already in our spelling keeps its offset."""
    settled = as_time(value)
    return as_text(value) if settled and _OUR_TIME.fullmatch(as_text(value)) else settled


def _convert(record: Record, kind: type[_T], where: str = "this Chatcore file") -> _T:
    try:
        return msgspec.convert(record, kind, strict=False)
    except msgspec.ValidationError as error:
        raise FileError(f"{where} is not valid. {error}.") from None
