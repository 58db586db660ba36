"""The repo as a reply's edits leave it, held in memory."""

import os
import stat
from collections.abc import Mapping
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.edits.diff import align, build
from chatcore.edits.document import Document, masked
from chatcore.edits.journal import Write, is_read_only
from chatcore.edits.ledger import Planned
from chatcore.edits.proposal import EditError, FileChange, Hunk, Kind
from chatcore.workspace.reading import MAX_FILE_BYTES

_UNENDED = " \\ No newline at end of file"


class Content(Struct, eq=False, dict=True):
    """The bytes of one file. A rename carries them to another path."""

    data: bytes
    edited: bool = False

    @cached_property
    def document(self) -> Document:
        return Document(self.data)

    def to_bytes(self) -> bytes:
        return self.document.to_bytes() if self.edited else self.data


class Slot(Struct):
    """One path, before and after."""

    path: str
    before: Content | None = None
    after: Content | None = None
    problems: list[str] = field(default_factory=list)


class Draft:
    def __init__(self, root: Path, seen: Mapping[str, str]) -> None:
        self._root = root
        self._seen = seen
        self._slots: dict[str, Slot] = {}
        self._load = cache(self._from_disk)

    def knows(self, path: str) -> bool:
        slot = self._slots.get(path)
        return bool(slot and (slot.before or slot.after)) or os.path.lexists(self._root / path)

    def peek(self, path: str) -> Content | None:
        """What is at the path now, without making it part of the proposal."""
        return (self._slots.get(path) or self._load(path)).after

    def slot(self, path: str) -> Slot:
        if path not in self._slots:
            self._slots[path] = self._load(path)
        return self._slots[path]

    def blank(self, path: str) -> Slot:
        """A slot for which the disk is not asked."""
        return self._slots.setdefault(path, Slot(path))

    def moved_to(self, slot: Slot) -> Slot | None:
        """Where the file that was at this path is now, if it was renamed."""
        if slot.after or not slot.before:
            return None
        return next((other for other in self._slots.values() if other.after is slot.before), None)

    def check_room(self, path: str) -> None:
        """Raise unless a file can be made at this path."""
        for folder in Path(path).parents[:-1]:
            slot = self._slots.get(folder.as_posix())
            on_disk = self._root / folder
            if (slot and slot.after) or (os.path.lexists(on_disk) and not on_disk.is_dir()):
                raise EditError(f"{folder.as_posix()} is a file, so it cannot hold another.")
        if any(s.after and s.path.startswith(f"{path}/") for s in self._slots.values()):
            raise EditError(f"{path} is also used as a folder.")

    def planned(self) -> list[Planned]:
        slots = list(self._slots.values())
        moves = {s.path: to for s in slots if (to := self.moved_to(s)) and not to.before}
        arrivals = {slot.path for slot in moves.values()}
        items = (_planned(s, moves.get(s.path, s)) for s in slots if s.path not in arrivals)
        return [item for item in items if item]

    def _from_disk(self, path: str) -> Slot:
        data = _read(self._root / path)
        content = None if data is None else Content(data)
        slot = Slot(path, content, content)
        if path in self._seen and (data is None or sha256(data).hexdigest() != self._seen[path]):
            how = "been deleted" if data is None else "changed"
            slot.problems.append(f"The file has {how} since the model read it.")
        return slot


def _read(location: Path) -> bytes | None:
    try:
        status = location.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        raise EditError("It is a folder or a device. Name each file on its own.")
    if status.st_size > MAX_FILE_BYTES:
        raise EditError(f"It is too big to edit: the limit is {MAX_FILE_BYTES:,} bytes.")
    if is_read_only(location):
        raise EditError("The file is read-only.")
    return location.read_bytes()


def _planned(old: Slot, new: Slot) -> Planned | None:
    """The change from what one slot held to what it, or the slot that it moved to, holds."""
    change = FileChange(old.path, _kind(old, new), new_path=None if old is new else new.path)
    problems = old.problems if old is new else old.problems + new.problems
    try:
        after = new.after.to_bytes() if new.after else None
    except EditError as error:
        problems = [*problems, str(error)]
    if problems:
        return Planned(change.failing(*problems))
    before = old.before.data if old.before else None
    if old is new and before == after:
        return None
    diff = () if before == after else _diff(old.before, new.after)
    kinds = [line.kind for hunk in diff for line in hunk.lines]
    change = replace(change, added=kinds.count("add"), removed=kinds.count("remove"), diff=diff)
    if old is new:
        return Planned(change, (Write(old.path, before, after),))
    return Planned(change, (Write(old.path, before, None), Write(new.path, None, after)))


def _kind(old: Slot, new: Slot) -> Kind:
    if old is not new:
        return "rename"
    if bool(old.before) == bool(old.after):
        return "change"
    return "delete" if old.before else "create"


def _diff(before: Content | None, after: Content | None) -> tuple[Hunk, ...]:
    try:
        old = list(before.document.original) if before else []
        new = masked(after.document.real) if after else []
    except EditError:
        return ()  # A binary file can be deleted or renamed, but has no lines.
    if not after or after is not before:
        return build(old, new, align(old, new))
    document = after.document
    kept = list(document.origins)
    if old and new and document.final_newline != document.had_final_newline:
        kept = [None if origin == len(old) - 1 else origin for origin in kept[:-1]] + [None]
        (old if document.final_newline else new)[-1] += _UNENDED
    return build(old, new, kept)
