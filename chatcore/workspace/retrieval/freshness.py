"""Telling quickly that nothing in the repo has changed since it was listed."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from chatcore.workspace.files import Stamp, Workspace
from chatcore.workspace.reading import stamp_of

_UNLISTED_FOLDERS = 16
"""How many folders to watch in a subtree without listed files: it is empty, or ignored."""
_CLOCK_TICK_NS = 20_000_000


def _stamp(location: str) -> Stamp | None:
    try:
        return stamp_of(os.lstat(location))
    except OSError:
        return None


def _subfolders(location: str) -> list[str]:
    with suppress(OSError), os.scandir(location) as entries:
        return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    return []


def _tree(location: str) -> Iterator[str]:
    yield location
    for folder in _subfolders(location):
        yield from _tree(folder)


def _folders(base: str, paths: Iterable[str]) -> list[str]:
    """Where a new file could appear, and where git records a commit or a checkout."""
    listed = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in listed:
            listed.add(path)
    known = {os.path.normpath(base + folder) for folder in listed}
    others = {inner for folder in known for inner in _subfolders(folder)} - known - {base + ".git"}
    unlisted = [inner for top in others for inner in islice(_tree(top), _UNLISTED_FOLDERS)]
    return [*known, *unlisted, base + ".git", base + ".git/info/exclude"]


class Snapshot:
    """One listing. Checking it costs a stat of each file and folder, and no run of git."""

    def __init__(self, workspace: Workspace) -> None:
        began = time.time_ns()
        self.stamps = workspace.stamps()
        base = os.path.join(workspace.root, "")
        folders = {folder: _stamp(folder) for folder in _folders(base, self.stamps)}
        # A folder that changed during the listing may hold a file that the listing missed.
        recent = range(began - _CLOCK_TICK_NS, time.time_ns() + 1)
        self._is_sound = not any(stamp and stamp[1] in recent for stamp in folders.values())
        watched = {base + path: stamp for path, stamp in self.stamps.items()} | folders
        self._locations, self._stamps = list(watched), list(watched.values())

    def is_current(self) -> bool:
        return self._is_sound and list(map(_stamp, self._locations)) == self._stamps
