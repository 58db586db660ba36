"""What the tools share: their schemas, their arguments, and results that come in pages."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from chatcore.errors import ChatcoreError
from chatcore.providers.protocol import Tool
from chatcore.stopping import in_thread
from chatcore.text import well_formed
from chatcore.tokens import count_tokens, head
from chatcore.tools.registry import Action, Result
from chatcore.workspace.files import FileText, Workspace

Pending = Callable[[], Mapping[str, FileText | None]]
"""Gives each file that the waiting edits change, as it would be. None is a deleted file."""

_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}
_NOTE_TOKENS = 30


def tool(name: str, description: str, *required: str, **types: type) -> Tool:
    properties = {argument: {"type": _JSON_TYPES[kind]} for argument, kind in types.items()}
    schema: dict[str, Any] = {"type": "object", "properties": properties}
    return Tool(name, description, schema | ({"required": list(required)} if required else {}))


class Call(Struct, frozen=True):
    """A call's arguments, read with allowance for the slips of small models."""

    arguments: Mapping[str, Any]
    tokens: int

    def text(self, name: str, *, required: bool = False) -> str:
        value = self.arguments.get(name)
        if value is None and not required:
            return ""
        if not isinstance(value, str) or (required and not value.strip()):
            raise ChatcoreError(f'Give "{name}" as a string.')
        return well_formed(value)

    def number(self, name: str) -> int | None:
        """None unless it is positive."""
        value = self.arguments.get(name)
        if value is None or value == "":
            return None
        if not (number := re.fullmatch(r"(-?\d{1,9})(?:\.0)?", str(value))):
            raise ChatcoreError(f'Give "{name}" as a whole number.')
        return int(number[1]) if int(number[1]) > 0 else None

    def flag(self, name: str) -> bool:
        return str(self.arguments.get(name)).lower() in ("true", "1")

    def scope(self, workspace: Workspace) -> str:
        """The optional path. To a model, "." and "/" mean the root wherever the chat began."""
        path = self.text("path").strip()
        return "" if path in ("", ".", "./", "/") else workspace.resolve(path)

    def lines(self, file: FileText) -> tuple[int, int]:
        start, end = self.number("start") or 1, self.number("end")
        if start > len(file.lines):
            raise ChatcoreError(f"{file.path} ends at line {len(file.lines)}.")
        if end is not None and end < start:
            raise ChatcoreError('"end" is before "start".')
        return start, min(end or len(file.lines), len(file.lines))

    def page(self, rows: Sequence[str], noun: str, tokens: int | None = None) -> str:
        """The rows after the first `skip`, as many as fit, and how to get the next."""
        skip = self.number("skip") or 0
        if skip and skip >= len(rows):
            raise ChatcoreError(f"There are only {len(rows):,} {noun}.")
        kept = fitting(rows[skip:], self.tokens if tokens is None else min(tokens, self.tokens))
        if left := len(rows) - skip - len(kept):
            kept.append(f"… cut: {left:,} more {noun}. Read on with skip={skip + len(kept)}.")
        return "\n".join(kept)


def fitting(rows: Sequence[str], tokens: int) -> list[str]:
    """The first rows, with room left for a note. A first row that is too long is cut."""
    kept: list[str] = []
    room = tokens - _NOTE_TOKENS
    for row in rows:
        room -= count_tokens(row + "\n")
        if room < 0:
            return kept or [head(row, tokens - _NOTE_TOKENS) + "…"]
        kept.append(row)
    return kept


def reading_action(spec: Tool, answer: Callable[[Call], Result]) -> Action:
    """`answer` may block."""

    async def run(arguments: dict[str, Any], tokens: int) -> Result:
        return await in_thread(lambda: answer(Call(arguments, tokens)))

    return Action(spec, run)
