"""Telling quickly that nothing in the repo has changed since it was listed."""

import os
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from operator import eq
from pathlib import Path
from typing import TYPE_CHECKING

from chatcore.workspace.files import Stamp, Workspace
from chatcore.workspace.reading import stamp_of

if TYPE_CHECKING:
    from inotify_simple import INotify

WATCHED_FROM = 100
"""With fewer files and folders than this, a stat of each takes under half a millisecond."""

_LOCAL_DISKS = ("ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay")
_UNLISTED_FOLDERS = 16
"""How many folders to watch in a subtree without listed files: it is empty, or ignored."""
_CLOCK_TICK_NS = 20_000_000


def _stamps(locations: Iterable[str]) -> dict[str, Stamp]:
    found = {}
    for location in locations:
        with suppress(OSError):
            found[location] = stamp_of(os.lstat(location))
    return found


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
    return [
        *known,
        *unlisted,
        *(base + name for name in (".git", ".git/info", ".git/info/exclude")),
    ]


def _is_on_local_disk(folders: Iterable[str]) -> bool:
    """The kernel hears nothing of changes that another machine makes to a shared folder."""
    devices = {os.lstat(folder).st_dev for folder in folders}
    mounts = Path("/proc/self/mountinfo").read_text("utf-8", "replace").splitlines()
    kinds = {line.split()[2]: line.partition(" - ")[2].split()[0] for line in mounts}
    return all(kinds.get(f"{os.major(d)}:{os.minor(d)}") in _LOCAL_DISKS for d in devices)


def _watcher(folders: Collection[str]) -> "INotify | None":
    """Linux queues an event before a write returns, so an empty queue proves that none happened."""
    if sys.platform != "linux":
        return None
    from inotify_simple import INotify, flags

    writes = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE
    moves = flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF
    with suppress(OSError):
        # Editors and build tools draw on the same allowance.
        allowance = int(Path("/proc/sys/fs/inotify/max_user_watches").read_bytes()) // 4
        if len(folders) <= allowance and _is_on_local_disk(folders):
            with ExitStack() as on_failure:
                watcher = on_failure.enter_context(INotify())
                for folder in folders:
                    watcher.add_watch(folder, writes | moves)
                on_failure.pop_all()
                return watcher
    return None


class Snapshot:
    """One listing. Checking it costs at most a stat of each file and folder, and no run of git."""

    def __init__(self, workspace: Workspace) -> None:
        self._began = time.time_ns()
        self.stamps = workspace.stamps()
        self._base = os.path.join(workspace.root, "")
        self._is_sound = True
        self._checks = 0
        self._folders: list[str] = []
        self._watched: dict[bytes, Stamp] = {}
        self._watcher: INotify | None = None

    def is_current(self) -> bool:
        if self._watcher and not self._watcher.read(timeout=0):
            return self._is_sound
        # A run that asks one question never earns back the cost of either step.
        self._checks += 1
        if self._checks == 1:
            self._take_in_folders()
        elif self._checks == 2 and len(self._watched) > WATCHED_FROM:
            self._watcher = _watcher(self._folders)
        try:
            now = map(stamp_of, map(os.lstat, self._watched))
            self._is_sound = self._is_sound and all(map(eq, now, self._watched.values()))
        except OSError:
            self._is_sound = False
        return self._is_sound

    def _take_in_folders(self) -> None:
        folders = _stamps(_folders(self._base, self.stamps))
        # A folder that changed since the listing began may hold a file that it missed.
        since = range(self._began - _CLOCK_TICK_NS, time.time_ns() + 1)
        self._is_sound = not any(s[1] in since or s[2] in since for s in folders.values())
        files = {self._base + path: stamp for path, stamp in self.stamps.items()}
        self._watched = {os.fsencode(at): stamp for at, stamp in (files | folders).items()}
        self._folders = list(folders)

    def close(self) -> None:
        self._is_sound = False
        if self._watcher:
            self._watcher.close()
            self._watcher = None
