"""The repo as a reply's edits leave it, held in memory."""

import os
import stat
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.edits.baseline import Baseline, Plan
from chatcore.edits.diff import align, build
from chatcore.edits.document import Document
from chatcore.edits.journal import is_read_only
from chatcore.edits.ledger import Planned
from chatcore.edits.proposal import EditError, FileChange, Hunk, Kind
from chatcore.edits.syntax import new_error
from chatcore.errors import FileError
from chatcore.workspace.reading import size_limit

_UNENDED = " \\ No newline at end of file"
_OUTDATED = "The file changed on disk, so its earlier unwritten edits are not part of this one."


class Content(Struct, eq=False, dict=True):
    """The bytes of one file. A rename carries them to another path."""

    path: str
    data: bytes
    """As on disk."""
    pending: bytes | None = None
    """As earlier edits left them."""
    edited: bool = False

    @cached_property
    def document(self) -> Document:
        return self.on_disk.copy() if self.pending is None else Document(self.pending, self.path)

    @cached_property
    def on_disk(self) -> Document:
        return Document(self.data, self.path)

    def to_bytes(self) -> bytes:
        if self.edited:
            return self.document.to_bytes()
        return self.data if self.pending is None else self.pending


class Slot(Struct):
    """One path, before and after."""

    path: str
    before: Content | None = None
    after: Content | None = None
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Draft:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._root = baseline.workspace.root
        self._slots: dict[str, Slot] = {}
        self._touched: dict[str, None] = {}
        self._renamed_with: dict[str, tuple[str, ...]] = {}
        self._load = cache(self._from_disk)
        for item in baseline.pending:
            self._start_from(item)

    def _start_from(self, item: Planned) -> None:
        paths = item.change.paths
        content = Content(paths[0], item.old or b"", item.new)
        self._slots |= {path: Slot(path) for path in paths}
        self._slots[paths[0]].before = None if item.old is None else content
        self._slots[paths[-1]].after = None if item.new is None else content
        self._renamed_with |= dict.fromkeys(paths, paths)

    def knows(self, path: str) -> bool:
        slot = self._slots.get(path)
        return bool(slot and (slot.before or slot.after)) or os.path.lexists(self._root / path)

    def peek(self, path: str) -> Content | None:
        """What is at the path now, without making it part of the plan."""
        return (self._slots.get(path) or self._load(path)).after

    def slot(self, path: str) -> Slot:
        if path not in self._slots:
            self._slots[path] = self._load(path)
        return self.blank(path)

    def blank(self, path: str) -> Slot:
        """A slot for which the disk is not asked."""
        self._touched |= dict.fromkeys(self._renamed_with.get(path, (path,)))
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

    def plan(self) -> Plan:
        slots = [self._slots[path] for path in self._touched]
        moves = {s.path: to for s in slots if (to := self.moved_to(s)) and not to.before}
        arrivals = {slot.path for slot in moves.values()}
        items = (_planned(s, moves.get(s.path, s)) for s in slots if s.path not in arrivals)
        files = [item for item in items if item]
        return Plan(files, set(self._touched).difference(*(item.change.paths for item in files)))

    def _from_disk(self, path: str) -> Slot:
        data = _read(self._root / path)
        content = None if data is None else Content(path, data)
        slot = Slot(path, content, content)
        if path in self._baseline.outdated:
            slot.warnings.append(_OUTDATED)
        if not (seen := self._baseline.seen.get(path)):
            return slot
        if data is None:
            if not self._baseline.has_held(path, None):
                slot.problems.append("The file has been deleted since the model read it.")
        elif sha256(data).hexdigest() != seen and not self._baseline.has_held(path, data):
            slot.problems.append("The file has changed since the model read it.")
        return slot


def _read(location: Path) -> bytes | None:
    try:
        status = location.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        raise EditError("It is a folder or a device. Name each file on its own.")
    if status.st_size > (limit := size_limit(location.name)):
        raise EditError(f"It is too big to edit: the limit is {limit:,} bytes.")
    if is_read_only(location):
        raise EditError("The file is read-only.")
    return location.read_bytes()


def _planned(old: Slot, new: Slot) -> Planned | None:
    """The change from what one slot held to what it, or the slot that it moved to, holds."""
    change = FileChange(old.path, _kind(old, new), new_path=None if old is new else new.path)
    problems = old.problems if old is new else old.problems + new.problems
    try:
        after = new.after.to_bytes() if new.after else None
    except (EditError, FileError) as error:
        problems = [*problems, str(error)]
    if problems:
        return Planned(change.failing(*problems))
    before = old.before.data if old.before else None
    if before == after:
        return None if old is new else Planned(change, before, after)
    diff = _diff(old.before, new.after)
    kinds = [line.kind for hunk in diff for line in hunk.lines]
    warnings = tuple(dict.fromkeys(filter(None, [_syntax_error(new), *new.warnings])))
    added, removed = kinds.count("add"), kinds.count("remove")
    change = replace(change, added=added, removed=removed, diff=diff, warnings=warnings)
    return Planned(change, before, after)


def _syntax_error(new: Slot) -> str:
    try:
        return new_error(new.after.document, new.after.on_disk) if new.after else ""
    except (EditError, FileError):
        return ""


def _kind(old: Slot, new: Slot) -> Kind:
    if old is not new:
        return "rename"
    if bool(old.before) == bool(old.after):
        return "change"
    return "delete" if old.before else "create"


def _diff(before: Content | None, after: Content | None) -> tuple[Hunk, ...]:
    try:
        old = list(before.on_disk.shown) if before else []
        new = after.document.masked() if after else []
    except (EditError, FileError):
        return ()  # A binary file can be deleted or renamed, but has no lines.
    if not after or after is not before:
        return build(old, new, align(old, new))
    document = after.document
    kept = list(document.origins) if after.pending is None else align(old, new)
    if old and new and document.final_newline != after.on_disk.final_newline:
        kept = [None if origin == len(old) - 1 else origin for origin in kept[:-1]] + [None]
        (old if document.final_newline else new)[-1] += _UNENDED
    return build(old, new, kept)
