"""The one object that the rest of Chatcore uses to find code."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from chatcore.errors import StoreError
from chatcore.retrieval.needs import Gathered, IndexStatus, Need
from chatcore.retrieval.subject import Anchors
from chatcore.workspace.files import Workspace
from chatcore.workspace.snippets import Snippet

if TYPE_CHECKING:
    from chatcore.retrieval.keeper import Keeper, View

REFRESH_SECONDS = 300

_AHEAD_SECONDS = 1
_IDLE_SECONDS = 0.3


class Retriever:
    """Safe to use from several threads. `refresh`, `search` and `gather` block."""

    def __init__(self, workspace: Workspace, refresh_seconds: float = REFRESH_SECONDS) -> None:
        self._workspace = workspace
        self._keeper: Keeper | None = None
        self._lock = threading.Lock()
        self._ahead: tuple[float, Future[View]] | None = None
        self._anchors = Anchors()
        self._closed = threading.Event()
        self._refresher = threading.Thread(
            target=self._keep_fresh, args=[refresh_seconds], name="chatcore-index", daemon=True
        )

    @property
    def status(self) -> IndexStatus:
        return self._keeper.status if self._keeper else IndexStatus()

    def start(self) -> None:
        """Build or refresh the index in the background, now and then at intervals."""
        if self._refresher.ident is None:
            self._refresher.start()

    def look_ahead(self) -> None:
        """A question is on its way: let git list the files while the process is still loading."""
        beside = ThreadPoolExecutor(1)
        self._ahead = time.monotonic(), beside.submit(lambda: self._kept().view())
        beside.shutdown(wait=False)

    def refresh(self) -> None:
        self._kept().view(relist=True)

    def close(self) -> None:
        """Stops any indexing. The index on disk stays as it was last completed."""
        self._closed.set()
        if self._keeper:
            self._keeper.stop()
        if self._refresher.is_alive():
            self._refresher.join()

    def search(self, query: str, max_tokens: int) -> list[Snippet]:
        """The best code for these words, best first. It never reads an ignored file."""
        from chatcore.retrieval.gather import search

        return search(self._kept().view(), query, max_tokens)

    def gather(self, need: Need) -> Gathered:
        """The code that a message calls for, as it is on disk now."""
        from chatcore.retrieval.wording import is_small_talk

        ahead, self._ahead = self._ahead, None
        if not need.pasted and is_small_talk(need.text):
            return Gathered()
        from chatcore.retrieval.gather import gather

        try:
            if ahead and time.monotonic() - ahead[0] < _AHEAD_SECONDS:
                view = ahead[1].result()
            else:
                view = self._kept().view()
        except StoreError as error:
            return Gathered(notes=(f"No code was looked up. {error}",))
        return gather(view, need, self._anchors)

    def _kept(self) -> "Keeper":
        from chatcore.retrieval.keeper import Keeper

        with self._lock:
            self._keeper = self._keeper or Keeper(self._workspace, self._closed)
            return self._keeper

    def _keep_fresh(self, seconds: float) -> None:
        relist = False
        while not self._closed.is_set():
            # The next question meets the same fault, and reports it.
            with suppress(StoreError):
                self._kept().view(relist=relist)
                # The first two checks of a listing set up the quick ones. No question should pay.
                for _ in range(2):
                    if not self._closed.wait(_IDLE_SECONDS):
                        self._kept().view()
            relist = True
            self._closed.wait(seconds)
