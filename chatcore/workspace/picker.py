"""Finding a file by a few letters of its path, and the folder tree."""

import threading
import time
from bisect import bisect_left
from collections.abc import Sequence

from msgspec import Struct

from chatcore.workspace.files import Workspace
from chatcore.workspace.fuzzy import PathIndex
from chatcore.workspace.listing import is_attachable

# Up to here, listing is quick enough for every key. Past it, that happens in the background.
SMALL_REPO_FILES = 1_000
_FRESH_SECONDS = 1.0


class Entry(Struct, frozen=True):
    name: str
    path: str
    is_folder: bool


class Picker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._index: PathIndex | None = None
        self._due_at = 0.0
        self._refreshing = threading.Lock()

    def find(self, query: str, limit: int = 20) -> list[str]:
        """The paths that best match `query`, best first."""
        return self._current().find(query, limit)

    def children(self, folder: str = "") -> list[Entry]:
        """What lies directly in `folder`, folders first."""
        entries = children_of(self._current().paths, folder)
        # The tree is for pinning, and a picture cannot be pinned.
        return [entry for entry in entries if entry.is_folder or not is_attachable(entry.name)]

    def refresh(self) -> PathIndex:
        """List the files now. Call it ahead of the first key, so that none has to wait."""
        with self._refreshing:
            began = time.monotonic()
            paths = self._workspace.nameable()
            if self._index is None or paths != self._index.paths:
                self._index = PathIndex(paths, near=self._workspace.start)
            # However long someone types, listing takes a small share of the time.
            self._due_at = began + max(_FRESH_SECONDS, 5 * (time.monotonic() - began))
            return self._index

    def _current(self) -> PathIndex:
        if self._index is None or len(self._index.paths) <= SMALL_REPO_FILES:
            return self.refresh()
        if time.monotonic() > self._due_at and not self._refreshing.locked():
            threading.Thread(target=self.refresh, name="picker", daemon=True).start()
        return self._index


def children_of(paths: Sequence[str], folder: str) -> list[Entry]:
    """The entries of `folder`, given every path in order."""
    prefix = f"{folder.strip('/')}/".lstrip("/")
    entries = []
    at = bisect_left(paths, prefix)
    while at < len(paths) and paths[at].startswith(prefix):
        name, slash, _ = paths[at][len(prefix) :].partition("/")
        entries.append(Entry(name, prefix + name, bool(slash)))
        # "0" is the character after "/", so this skips all that the folder holds.
        at = bisect_left(paths, f"{prefix}{name}0", at) if slash else at + 1
    return sorted(entries, key=lambda entry: (not entry.is_folder, entry.name.casefold()))
