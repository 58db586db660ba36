"""Which files changed since the last look, found without listing the repo again."""

import os
import posixpath
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from chatcore.workspace.files import Workspace
from chatcore.workspace.stamps import Stamp, stamp_of

if TYPE_CHECKING:
    from inotify_simple import INotify

WATCHED_FROM = 100
"""With fewer files than this, a stat of each takes under half a millisecond."""

_LOCAL_DISKS = ("ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay")
_UNLISTED_FOLDERS = 16
"""How many folders to watch in a subtree without listed files: it is empty, or ignored."""
_MOST_SUSPECTS = 500
_CLOCK_TICK_NS = 20_000_000
_GIT_RULES = ".git/info/exclude"


class Watcher:
    """On Linux the kernel reports changes. Elsewhere each file and folder gets a stat."""

    def __init__(self, workspace: Workspace) -> None:
        self.stamps: dict[str, Stamp] = {}
        self._workspace = workspace
        self._base = os.path.join(workspace.root, "")
        self._looked_ns = 0
        self._folders: set[str] = set()
        self._kernel: INotify | None = None
        self._watched: dict[int, str] = {}

    def changes(self, *, relist: bool = False) -> set[str]:
        """The paths that were made, written or deleted. `stamps` then tells of the present."""
        began = time.time_ns()
        suspects = None if relist or not self._looked_ns else self._suspects()
        if suspects is None:
            self.close()
            found = self._workspace.stamps()
            suspects = self.stamps.keys() | found.keys()
        else:
            found = self._workspace.stamps_of(suspects) if suspects else {}
        changed = {path for path in suspects if found.get(path) != self.stamps.get(path)}
        self.stamps.update(found)
        for path in changed - found.keys():
            del self.stamps[path]
        self._looked_ns = began
        return changed

    def close(self) -> None:
        if self._kernel:
            self._kernel.close()
        self._kernel, self._watched, self._folders = None, {}, set()

    def _suspects(self) -> set[str] | None:
        """None if only a new listing can tell."""
        # A run that asks one question never gets here, and so never pays for the set-up.
        kernel = self._kernel
        if not self._folders:
            self._take_in_folders()
        paths = self._reported(kernel) if kernel else self._polled()
        if paths is None:
            return None
        for path in paths - self.stamps.keys() - self._folders - {".git"}:
            if os.path.isdir(self._base + path) and self._workspace.allows(path + "/_"):
                for folder in islice(self._tree(path), _MOST_SUSPECTS + 1):
                    self._watch([folder])
                    paths.update(self._inside(folder))
        changes_rules = any(path.endswith(("ignore", _GIT_RULES)) for path in paths)
        return None if changes_rules or len(paths) > _MOST_SUSPECTS else paths

    def _reported(self, kernel: "INotify") -> set[str] | None:
        """Linux queues an event before a write returns, so none can be late."""
        from inotify_simple import flags

        paths = set()
        for event in kernel.read(timeout=0):
            folder = self._watched.get(event.wd, "")
            if event.mask & (flags.Q_OVERFLOW | flags.MOVE_SELF):
                return None
            if event.mask & flags.IGNORED:
                self._folders.discard(folder)
            elif event.name:
                paths.add(posixpath.join(folder, event.name))
        return paths

    def _polled(self) -> set[str]:
        paths = {path for path, stamp in self.stamps.items() if self._stamp(path) != stamp}
        for folder in filter(self._is_recent, self._folders):
            paths.update(filter(self._is_recent, self._inside(folder) - self.stamps.keys()))
        return paths | ({_GIT_RULES} if self._is_recent(_GIT_RULES) else set())

    def _stamp(self, path: str) -> Stamp | None:
        try:
            return stamp_of(os.lstat(self._base + path))
        except OSError:
            return None

    def _is_recent(self, path: str) -> bool:
        stamp = self._stamp(path)
        return stamp is not None and max(stamp[1:3]) >= self._looked_ns - _CLOCK_TICK_NS

    def _inside(self, folder: str, *, only_folders: bool = False) -> set[str]:
        with suppress(OSError), os.scandir(self._base + folder) as entries:
            return {
                posixpath.join(folder, entry.name)
                for entry in entries
                if entry.name != ".git"
                and (not only_folders or entry.is_dir(follow_symlinks=False))
            }
        return set()

    def _tree(self, folder: str) -> Iterable[str]:
        yield folder
        for inner in self._inside(folder, only_folders=True):
            yield from self._tree(inner)

    def _take_in_folders(self) -> None:
        """Those in which a new file could appear."""
        listed = {""}
        for path in self.stamps:
            while (path := path.rpartition("/")[0]) not in listed:
                listed.add(path)
        tops = {top for f in listed for top in self._inside(f, only_folders=True)} - listed
        folders = listed.union(*(islice(self._tree(top), _UNLISTED_FOLDERS) for top in tops))
        if len(self.stamps) > WATCHED_FROM:
            self._kernel = _kernel_for([self._base + folder for folder in folders])
        self._watch([*folders, posixpath.dirname(_GIT_RULES)])

    def _watch(self, folders: Collection[str]) -> None:
        self._folders.update(folders)
        if kernel := self._kernel:
            from inotify_simple import flags

            writes = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE
            mask = writes | flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF
            try:
                for folder in folders:
                    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                        self._watched[kernel.add_watch(self._base + folder, mask)] = folder
            except OSError:
                kernel.close()
                self._kernel = None


def _kernel_for(folders: Collection[str]) -> "INotify | None":
    if sys.platform != "linux":
        return None
    from inotify_simple import INotify

    with suppress(OSError):
        # Editors and build tools draw on the same allowance.
        allowance = int(Path("/proc/sys/fs/inotify/max_user_watches").read_bytes()) // 4
        if len(folders) <= allowance and _is_on_local_disk(folders):
            return INotify()
    return None


def _is_on_local_disk(folders: Iterable[str]) -> bool:
    """The kernel hears nothing of changes that another machine makes to a shared folder."""
    devices = {os.lstat(folder).st_dev for folder in folders}
    mounts = Path("/proc/self/mountinfo").read_text("utf-8", "replace").splitlines()
    kinds = {line.split()[2]: line.partition(" - ")[2].split()[0] for line in mounts}
    return all(kinds.get(f"{os.major(d)}:{os.minor(d)}") in _LOCAL_DISKS for d in devices)
