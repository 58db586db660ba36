"""The one object that the rest of Chatcore uses to find code."""

import math
import threading
import time
from typing import TYPE_CHECKING

from chatcore.errors import StoreError
from chatcore.retrieval import overview
from chatcore.retrieval.named import Names, names_in
from chatcore.retrieval.request import CodeRequest, Gathered, IndexStatus
from chatcore.workspace.files import Workspace
from chatcore.workspace.mentions import RepoPaths
from chatcore.workspace.snippets import Snippet

if TYPE_CHECKING:
    from chatcore.retrieval.file_signals import Closeness
    from chatcore.retrieval.gather import Search
    from chatcore.retrieval.live_index import LiveIndex, View
    from chatcore.retrieval.meaning import Meaning

REFRESH_SECONDS = 300
PATIENCE_SECONDS = 2.0
"""How long after it was asked a question goes on without a complete index."""
MEANING_FROM_UNITS = 300
"""Most of a smaller repo fits in a prompt, so only /refresh starts the model for it."""

_QUICKLY_INDEXED_BYTES = 6_000_000
_PROGRESS_SECONDS = 0.5
_SHORT_RUN_SECONDS = 3
"""A run that ends sooner would pay for the model's start, and never use it."""


class Retriever:
    """Safe to use from several threads. All but `status` and `start` block."""

    def __init__(
        self,
        workspace: Workspace,
        *,
        by_meaning: bool = True,
        refresh_seconds: float = REFRESH_SECONDS,
    ) -> None:
        self._uses_meaning = by_meaning
        self._workspace = workspace
        self._refresh_seconds = refresh_seconds
        self._lock = threading.Lock()
        self._index: LiveIndex | None = None
        self._meaning: Meaning | None = None
        self._paths = RepoPaths([])
        self._listed: object = None
        self._layout = self._paths, 0, ""
        self._has_gathered = False
        self._changed, self._closed = threading.Event(), threading.Event()
        self._background = threading.Thread(
            target=self._keep_up, name="chatcore-index", daemon=True
        )

    @property
    def status(self) -> IndexStatus:
        return self._index.status if self._index else IndexStatus()

    def start(self) -> None:
        """Keep both indexes, by words and by meaning, up to date in the background."""
        with self._lock:
            if self._background.ident is None:
                self._background.start()

    def refresh(self) -> str:
        """Returns once both indexes are complete, with why there is none by meaning, if so."""
        index = self._live_index()
        view = index.wait(index.view(relist=True), math.inf)
        if view.problem:
            raise StoreError(view.problem)
        # This look sets up the quick checks for changes, so that no question pays for it.
        view = index.view()
        self._repo_paths(view)
        problem = self._embed(view, hurry=True) if view.index and self._uses_meaning else ""
        self.start()
        return problem

    def close(self) -> None:
        """Stops any indexing. What was done so far is kept."""
        self._closed.set()
        self._changed.set()
        for part in (self._meaning, self._index):
            if part:
                part.close()

    def layout(self, max_tokens: int, asked_at: float = math.inf) -> str:
        """The repo's main folders and files, one a line."""
        paths = self._repo_paths(self._live_index().view(since=asked_at))
        if (known := self._layout)[:2] != (paths, max_tokens):
            known = self._layout = paths, max_tokens, overview.layout(paths.paths, max_tokens)
        return known[2]

    def search(self, query: str, max_tokens: int, path: str = "") -> list[Snippet]:
        """The best code for these words, best first, in the file or folder `path`."""
        request = CodeRequest(text=query, tokens=max_tokens, by_owner=False)
        return self._search(self._view(request), request, Names(), path).found()

    def gather(self, request: CodeRequest) -> Gathered:
        """The code that a message calls for, as it is on disk now."""
        # A script that asks one question has no use for keeping up.
        if self._has_gathered:
            self.start()
        self._has_gathered = True
        view = self._view(request)
        names = names_in(request, self._workspace, self._repo_paths(view))
        gathered = self._search(view, request, names).gathered()
        notes = [*gathered.notes, *_caveats(view)]
        return Gathered(gathered.snippets, gathered.named, tuple(dict.fromkeys(notes)))

    def _search(self, view: "View", request: CodeRequest, names: Names, path: str = "") -> "Search":
        from chatcore.retrieval.gather import Search

        deadline = request.asked_at + PATIENCE_SECONDS
        return Search(view, request, names, self._closeness, deadline, path.strip("/"))

    def _closeness(self, text: str) -> "Closeness | None":
        return self._meaning.closeness(text) if self._meaning else None

    def _view(self, request: CodeRequest) -> "View":
        index = self._live_index()
        view = index.view(since=request.asked_at)
        if view.pending and sum(view.pending.values()) <= _QUICKLY_INDEXED_BYTES:
            view = index.wait(view, request.asked_at + PATIENCE_SECONDS)
        self._changed.set()
        return view

    def _repo_paths(self, view: "View") -> RepoPaths:
        with self._lock:
            paths, versions = self._paths.paths, view.versions
            is_known = versions is self._listed or (
                len(paths) == len(versions) and all(map(versions.__contains__, paths))
            )
            self._paths = self._paths if is_known else RepoPaths(versions)
            self._listed = versions
            return self._paths

    def _live_index(self) -> "LiveIndex":
        from chatcore.retrieval.live_index import LiveIndex

        with self._lock:
            self._index = self._index or LiveIndex(self._workspace)
            if self._closed.is_set():
                self._index.close()
            return self._index

    def _embed(self, view: "View", *, hurry: bool = False) -> str:
        from chatcore.retrieval.meaning import Meaning

        folder = self._live_index().storage.folder
        with self._lock:
            self._meaning = self._meaning or Meaning(folder)
            if self._closed.is_set():
                self._meaning.close()
        return self._meaning.catch_up(view, hurry=hurry)

    def _keep_up(self) -> None:
        from chatcore.retrieval.storage import remove_orphans

        index, relist, has_failed = self._live_index(), False, False
        embedded: object = None
        remove_orphans()
        while not self._closed.is_set():
            self._changed.clear()
            view = index.view(relist=relist)
            if view.pending and not view.problem:
                index.wait(view, time.monotonic() + _PROGRESS_SECONDS)
                relist = False
                continue
            self._repo_paths(index.view())
            # After a fault, as without a network, the next try waits for the next listing.
            is_due = relist if has_failed else view.versions is not embedded
            if is_due and self._is_worth_embedding(view):
                embedded, has_failed = view.versions, bool(self._embed(view))
            relist = not self._changed.wait(self._refresh_seconds)

    def _is_worth_embedding(self, view: "View") -> bool:
        if self._meaning:
            return True
        is_large = view.index is not None and view.index.unit_count >= MEANING_FROM_UNITS
        return self._uses_meaning and is_large and not self._closed.wait(_SHORT_RUN_SECONDS)


def _caveats(view: "View") -> list[str]:
    total, notes = len(view.versions), []
    if view.problem:
        notes.append(view.problem)
    elif view.pending:
        notes.append(
            f"Indexing goes on: {total - len(view.pending):,} of {total:,} files are done, "
            "so some code may have been missed. /refresh waits for the rest."
        )
    if view.workspace.is_capped:
        notes.append(
            f"Only {total:,} files nearest the top of this folder were searched. "
            "Start in a project's own folder to search all of it."
        )
    return notes
