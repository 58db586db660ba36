"""Keeping one repo's index in step with the disk, without making a question wait for it."""

import json
import math
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from chatcore.children import start_child
from chatcore.errors import FileError
from chatcore.retrieval.documents import Entry, document_of, searchable, version_of
from chatcore.retrieval.index import Index
from chatcore.retrieval.request import IndexStatus
from chatcore.retrieval.storage import Seal, Storage
from chatcore.retrieval.watcher import Watcher
from chatcore.workspace.files import Workspace

_BYTES_IN_PROCESS = 300_000
"""More is indexed by a child process, which holds neither our interpreter lock nor our memory."""
_FILE_OVERHEAD_BYTES = 1000
_POLL_SECONDS = 0.03
_LOCK_SECONDS = 0.2
_SAVING_SECONDS = 2


class View(Struct, frozen=True):
    """The repo at one moment."""

    workspace: Workspace
    index: Index | None
    versions: Mapping[str, int]
    """Every file of the repo."""
    pending: Mapping[str, int]
    """The files that the index lacks or has an older version of, with their sizes."""
    problem: str = ""
    """Why the index cannot be written."""

    def is_current(self, entry: Entry) -> bool:
        return self.versions.get(entry.path) == entry.version


class LiveIndex:
    """Safe to use from several threads."""

    def __init__(self, workspace: Workspace) -> None:
        self.status = IndexStatus()
        self.storage = Storage(workspace.root)
        self._workspace = workspace
        self._watcher = Watcher(workspace)
        self._lock = threading.Lock()
        self._seal: Seal | None = None
        self._index: Index | None = None
        self._versions: dict[str, int] = {}
        self._pending: dict[str, int] = {}
        self._outdated: set[int] = set()
        self._builder: subprocess.Popen[bytes] | None = None
        self._looked_at = -math.inf
        self._is_closed = False

    def view(self, *, relist: bool = False, since: float = math.inf) -> View:
        """The repo as it is now. A few changed files are indexed at once, and more by a child.

        The disk is not looked at again if it was after `since`, on the monotonic clock.
        """
        with self._lock:
            problem = ""
            if not self._is_closed:
                if self._looked_at <= since:
                    self._follow_disk(relist)
                # Tantivy reports a full or read-only disk as a ValueError.
                try:
                    self._catch_up()
                except (OSError, ValueError, FileError) as error:
                    problem = (
                        f"The code index in {self.storage.folder} could not be built: {error}. "
                        "Check that the folder can be written, then try /refresh."
                    )
            total, is_ready = len(self._versions), not self._pending
            now = datetime.now().astimezone().isoformat(timespec="seconds")
            refreshed = now if is_ready else self.status.refreshed
            self.status = IndexStatus(is_ready, total - len(self._pending), total, refreshed)
            return View(self._workspace, self._index, self._versions, self._pending, problem)

    def wait(self, view: View, deadline: float) -> View:
        """A view with nothing pending, or the latest one at that time on the monotonic clock."""
        while view.pending and not (view.problem or self._is_closed):
            if time.monotonic() > deadline:
                break
            time.sleep(_POLL_SECONDS)
            if self.storage.seal() != self._seal or not self._is_building():
                view = self.view(since=-math.inf)
        return view

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            self._watcher.close()
            self._end_builder()

    def _follow_disk(self, relist: bool) -> None:
        self._looked_at = time.monotonic()
        if not (changed := self._watcher.changes(relist=relist)):
            return
        # Views that were handed out keep the old mappings.
        versions, pending = dict(self._versions), dict(self._pending)
        for path in changed:
            if (old := versions.pop(path, None)) is not None:
                self._outdated.add(old)
            pending.pop(path, None)
            if stamp := self._watcher.stamps.get(path):
                versions[path], pending[path] = version_of(path, stamp), stamp[0]
        self._versions, self._pending = versions, pending

    def _follow_index(self) -> None:
        """Take in what another process wrote."""
        if (seal := self.storage.seal()) == self._seal:
            return
        index = self.storage.read(seal)
        self._seal, self._index = seal if index else None, index
        indexed = index.versions() if index else set()
        stamps, versions = self._watcher.stamps, self._versions
        self._pending = {path: stamps[path][0] for path, v in versions.items() if v not in indexed}
        self._outdated = indexed.difference(versions.values())

    def _catch_up(self) -> None:
        is_building = self._is_building()
        self._follow_index()
        if is_building:
            return
        if failure := self._end_builder():
            raise OSError(failure)
        if self._is_much_pending():
            self._start_builder()
        elif self._pending or self._outdated:
            # While another process writes, the pending files are searched directly.
            with suppress(TimeoutError), self.storage.locked(_LOCK_SECONDS) as seal:
                self._follow_index()
                if not self._is_much_pending():
                    self._write_pending(seal)

    def _is_much_pending(self) -> bool:
        size = sum(self._pending.values()) + _FILE_OVERHEAD_BYTES * len(self._pending)
        return size > _BYTES_IN_PROCESS

    def _write_pending(self, seal: Seal) -> None:
        root, versions = str(self._workspace.root), self._versions
        documents = (document_of(searchable(root, path), versions[path]) for path in self._pending)
        self._seal = self.storage.write(seal, documents, self._outdated)
        self._index, self._pending, self._outdated = self.storage.read(self._seal), {}, set()

    def _is_building(self) -> bool:
        builder = self._builder
        return builder is not None and builder.poll() is None

    def _start_builder(self) -> None:
        stamps = self._watcher.stamps
        files = {path: (stamps[path][0], version) for path, version in self._versions.items()}
        root = self._workspace.root
        self._builder = start_child(f"{__package__}.builder", root, stderr=subprocess.STDOUT)
        assert self._builder.stdin
        with suppress(BrokenPipeError):
            self._builder.stdin.write(json.dumps(files).encode() + b"\n")
            self._builder.stdin.flush()

    def _end_builder(self) -> str:
        """Let it save its work. Returns its last words, if it failed."""
        builder, self._builder = self._builder, None
        if builder is None:
            return ""
        try:
            said = builder.communicate(timeout=_SAVING_SECONDS)[0]
        except subprocess.TimeoutExpired:
            builder.kill()
            said = builder.communicate()[0]
        last_line = said.decode(errors="replace").strip().rpartition("\n")[2]
        return (last_line or "indexing was stopped") if builder.returncode else ""
