"""Keeping one repo's index in step with the disk."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from hashlib import sha256

from msgspec import Struct, msgpack
from msgspec.structs import replace

from chatcore.children import child_command, child_options
from chatcore.errors import StoreError
from chatcore.folders import user_folder
from chatcore.retrieval import build
from chatcore.retrieval.freshness import Snapshot
from chatcore.retrieval.index import Index
from chatcore.retrieval.mentions import Paths
from chatcore.retrieval.needs import IndexStatus
from chatcore.workspace.files import Workspace
from chatcore.workspace.git import unchanged_files

FORMAT = 6
"""Raise it whenever terms, chunks, outlines, roles or fields change."""

_BYTES_IN_PROCESS = 300_000
"""More is indexed by a child process, which holds neither our interpreter lock nor our memory."""
_ATTEMPTS = 3


class View(Struct, frozen=True):
    """The repo at one moment."""

    workspace: Workspace
    index: Index
    files: build.Stamps
    paths: Paths
    changed: frozenset[str]
    """What git has not committed."""


class Keeper:
    def __init__(self, workspace: Workspace, closed: threading.Event) -> None:
        self.status = IndexStatus()
        self._workspace = workspace
        name = sha256(os.fsencode(workspace.root)).hexdigest()[:16]
        self._folder = user_folder("cache") / "index" / f"{name}-{FORMAT}"
        self._lock = threading.Lock()
        self._last: tuple[Snapshot, build.Manifest, View] | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = closed

    def view(self, *, relist: bool = False) -> View:
        """The repo as it is now, once the index has caught up. Raises StoreError if it cannot."""
        with self._lock:
            if self._last is None or relist or not self._is_current(*self._last[:2]):
                self._forget()
                try:
                    self._last = self._catch_up()
                finally:
                    self._end_child()
            count = len(self._last[2].files)
            now = datetime.now().astimezone().isoformat(timespec="seconds")
            self.status = IndexStatus(True, count, count, now)
            return self._last[2]

    def stop(self) -> None:
        if child := self._child:
            child.kill()
        with self._lock:
            self._forget()

    def _forget(self) -> None:
        if self._last:
            self._last[0].close()
        self._last = None

    def _is_current(self, snapshot: Snapshot, manifest: build.Manifest) -> bool:
        return snapshot.is_current() and build.is_intact(self._folder, manifest)

    def _catch_up(self) -> tuple[Snapshot, build.Manifest, View]:
        # Most first indexes need a child, which can load while the repo is listed.
        with suppress(OSError):
            if not self._folder.exists():
                self._waiting_child()
        with ThreadPoolExecutor(1) as beside:
            asking_git = beside.submit(unchanged_files, self._workspace)
            snapshot = Snapshot(self._workspace)
            loaded = build.load(self._folder)
        stamps, unchanged = snapshot.stamps, asking_git.result()
        changed = frozenset(() if unchanged is None else stamps.keys() - unchanged)
        # Another process can be halfway through an update whenever we look.
        for _ in range(_ATTEMPTS):
            stale = build.stale_paths(loaded[0].stamps if loaded else {}, stamps)
            if stale or not loaded:
                self._update(stamps, stale)
                loaded = build.load(self._folder)
            if loaded:
                view = View(self._workspace, loaded[1], stamps, Paths(stamps), changed)
                return snapshot, loaded[0], view
        raise self._failure("it was damaged as soon as it was written")

    def _update(self, stamps: build.Stamps, stale: list[str]) -> None:
        size = sum(stamps[path][0] + 1000 for path in stale if path in stamps)
        try:
            if size > _BYTES_IN_PROCESS:
                self._update_in_child(stamps, len(stale))
            else:
                self._end_child()
                build.update(self._workspace.root, self._folder, stamps)
        # Tantivy reports a full or read-only disk as a ValueError.
        except (OSError, ValueError) as error:
            raise self._failure(str(error)) from error

    def _waiting_child(self) -> subprocess.Popen[bytes]:
        if self._child is None or self._child.poll() is not None:
            command = child_command(f"{__package__}.batch", self._workspace.root, self._folder)
            self._child = subprocess.Popen(command, stderr=subprocess.STDOUT, **child_options())
        return self._child

    def _end_child(self) -> None:
        if child := self._child:
            with child:
                child.kill()

    def _update_in_child(self, stamps: build.Stamps, total: int) -> None:
        self.status = replace(self.status, ready=False, done=0, total=total)
        child = self._waiting_child()
        assert child.stdin and child.stdout
        if self._closed.is_set():
            child.kill()
        said = ""
        with child:
            with suppress(OSError), child.stdin:
                child.stdin.write(msgpack.encode(stamps))
            for line in child.stdout:
                match line.split():
                    case [done, of] if done.isdigit() and of.isdigit():
                        self.status = replace(self.status, done=int(done), total=int(of))
                    case _:
                        said = line.decode(errors="replace").strip()
        if child.returncode:
            raise self._failure(said or "indexing was stopped")

    def _failure(self, cause: str) -> StoreError:
        return StoreError(
            f"The code index in {self._folder} could not be built: {cause}. "
            "Check that the folder can be written, then try /refresh."
        )
