"""The tools with which a model adds to the change set."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from chatcore.edits import ChangeSet, EditError, FileChange
from chatcore.edits.edit import Block, Edit
from chatcore.text import normalised
from chatcore.tools.calls import tool
from chatcore.tools.registry import Action, Result

EDIT_FILE = tool(
    "edit_file",
    "Replace `old` with `new` in a file. Copy `old` exactly, without line numbers; it must match "
    "one place only.",
    *("path", "old", "new"),
    path=str,
    old=str,
    new=str,
)
WRITE_FILE = tool(
    "write_file",
    "Create a file, or replace all of it. Never abbreviate.",
    *("path", "content"),
    path=str,
    content=str,
)


def editing_actions(
    changes: ChangeSet, reply: str, seen: Callable[[], Mapping[str, str]]
) -> list[Action]:
    """`seen` gives the digest of each file that the model has read."""

    async def take(edit: Edit, verb: str, seen: Mapping[str, str]) -> Result:
        change = await asyncio.to_thread(changes.take_edit, reply, edit, seen)
        return _result(change, verb, edit.path)

    async def edit_file(arguments: dict[str, Any], tokens: int) -> Result:
        path, old, new = _texts(arguments, "path", "old", "new")
        if old == new:
            raise EditError('"old" and "new" are the same, so nothing would change.')
        edit = Edit(_path(path), readings=(Block.of(old, new),), texts=(old, new))
        # `old` must match the file as it is now, so an earlier read cannot mislead.
        return await take(edit, "Edited", dict.fromkeys(seen(), ""))

    async def write_file(arguments: dict[str, Any], tokens: int) -> Result:
        path, content = _texts(arguments, "path", "content")
        edit = Edit(_path(path), kind="create", readings=(Block.of("", content),), overwrites=True)
        return await take(edit, "Wrote", seen())

    return [
        Action(EDIT_FILE, edit_file, only_reads=False, is_edit=True),
        Action(WRITE_FILE, write_file, only_reads=False, is_edit=True),
    ]


def _texts(arguments: Mapping[str, object], *names: str) -> list[str]:
    texts = []
    for name in names:
        if not isinstance(value := arguments.get(name), str):
            raise EditError(f'Give "{name}" as a string.')
        texts.append(normalised(value))
    return texts


def _path(path: str) -> str:
    if not path.strip():
        raise EditError('Give the file\'s path from the root of the repo as "path".')
    return path.strip()


def _result(change: FileChange | None, verb: str, path: str) -> Result:
    if change is None:
        return Result(f"Left {path} as it is", f"{path} now reads as it does on disk.")
    size = f"+{change.added} -{change.removed}"
    text = f"{verb} {change.label}. Its unwritten changes now come to {size}."
    if change.warnings:
        text = "\n".join([f"{text} The edit is kept, but:", *change.warnings])
    return Result(f"{verb} {change.label} ({size})", text)
