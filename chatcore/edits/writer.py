"""Putting changes on disk and taking them back, all or nothing."""

import os
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from chatcore.edits.journal import (
    Journal,
    Write,
    contents,
    folder_modes,
    is_read_only,
    mode_of,
    same_file,
)
from chatcore.edits.ledger import Planned, Step
from chatcore.edits.proposal import EditError, FileChange
from chatcore.errors import FileError
from chatcore.workspace.files import Workspace


class Conflict(EditError):
    def __init__(self, files: Sequence[FileChange]) -> None:
        reasons = [f"{file.path}: {file.problems[0].splitlines()[0]}" for file in files]
        super().__init__("\n".join(["Nothing was written.", *reasons]))
        self.files = files


class Writer:
    """Call its methods while the journal is locked."""

    def __init__(self, workspace: Workspace, journal: Journal) -> None:
        self._workspace = workspace
        self._root = workspace.root
        self._journal = journal

    def write(self, planned: Sequence[Planned], commit: Callable[[str, Step], None]) -> None:
        """Raises Conflict, with the files that stand in the way, before touching any."""
        writes = _joined(write for item in planned for write in item.writes)
        obstacles = {write.path: self._obstacle(write, writes) for write in writes}
        failed = []
        for item in planned:
            problems = [obstacles[w.path] for w in item.writes if obstacles.get(w.path)]
            if problems or not item.writes:
                reasons = problems or item.change.problems or ["It could not be applied."]
                failed.append(item.change.failing(*reasons))
        if failed:
            raise Conflict(failed)
        step = Step(
            {w.path: mode_of(self._root / w.path) for w in writes if w.old is not None},
            folder_modes(self._root, (write.path for write in writes)),
        )
        moved = {item.change.new_path: step.modes.get(item.change.path) for item in planned}
        writes = [replace(write, mode=moved.get(write.path)) for write in writes]
        self._journal.write(writes, {}, lambda id: commit(id, step))

    def take_back(
        self, planned: Sequence[Planned], steps: Sequence[Step], commit: Callable[[str], None]
    ) -> None:
        """Both lists are in the order of accepting."""
        modes = {path: mode for step in reversed(steps) for path, mode in step.modes.items()}
        writes = _joined(
            Write(write.path, write.new, write.old, modes.get(write.path))
            for item in reversed(planned)
            for write in reversed(item.writes)
        )
        if faults := [f"{w.path}: {x}" for w in writes if (x := self._obstacle(w, writes))]:
            raise EditError("\n".join(["Nothing was undone, to spare later work.", *faults]))
        self._journal.write(writes, self._folders_before(planned, steps), commit)

    def obstacle(self, planned: Planned) -> str:
        """Why the change could not be written now, or nothing."""
        writes = planned.writes
        return next(filter(None, (self._obstacle(write, writes) for write in writes)), "")

    def _folders_before(self, planned: Sequence[Planned], steps: Sequence[Step]) -> dict[str, int]:
        """A later step also lists the folders that an earlier one made."""
        keys = list(dict.fromkeys(item.change.step for item in planned))
        folders: dict[str, int] = {}
        earlier: list[str] = []
        for key, step in zip(keys, steps, strict=True):
            for name, mode in step.folders.items():
                if not any(path.startswith(f"{name}/") for path in earlier):
                    folders[name] = mode
            earlier += [p for item in planned if item.change.step == key for p in item.change.paths]
        return folders

    def _obstacle(self, write: Write, beside: Sequence[Write]) -> str:
        path = self._root / write.path
        try:
            # A folder may have become a link since. Windows answers with the case on disk.
            real = self._workspace.resolve(str(path), named_by_owner=True)
            if real.lower() != write.path.lower():
                return "It is now behind a symbolic link."
        except FileError as error:
            return str(error)
        if write.old is None:
            gone = (self._root / other.path for other in beside if other.new is None)
            if os.path.lexists(path) and not any(same_file(other, path) for other in gone):
                return f"{write.path} has been created since."
        elif (now := contents(path)) != write.old:
            return f"The file has {'been deleted' if now is None else 'changed'} since."
        elif is_read_only(path):
            return "The file is read-only."
        return ""


def _joined(writes: Iterable[Write]) -> list[Write]:
    """One write for each path, from where its first starts to where its last ends."""
    joined: dict[str, Write] = {}
    for write in writes:
        first = joined.get(write.path)
        if first and first.new != write.old:
            raise EditError(
                f"{write.path} was changed by something else between two of these edits, so "
                "nothing was written. Take them one at a time."
            )
        joined[write.path] = replace(write, old=first.old) if first else write
    return [write for write in joined.values() if write.old != write.new]
