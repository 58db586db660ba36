"""The one object that the rest of Chatcore uses to find code."""

import threading
from contextlib import suppress

from chatcore.errors import StoreError
from chatcore.workspace.files import Workspace
from chatcore.workspace.retrieval.gather import gather, search
from chatcore.workspace.retrieval.keeper import Keeper
from chatcore.workspace.retrieval.needs import Gathered, IndexStatus, Need
from chatcore.workspace.retrieval.subject import Anchors
from chatcore.workspace.retrieval.wording import is_small_talk
from chatcore.workspace.snippets import Snippet

REFRESH_SECONDS = 300


class Retriever:
    """Safe to use from several threads. All but `start`, `status` and `close` block."""

    def __init__(self, workspace: Workspace, refresh_seconds: float = REFRESH_SECONDS) -> None:
        self._keeper = Keeper(workspace)
        self._anchors = Anchors()
        self._closed = threading.Event()
        self._refresher = threading.Thread(
            target=self._keep_fresh, args=[refresh_seconds], name="chatcore-index", daemon=True
        )

    @property
    def status(self) -> IndexStatus:
        return self._keeper.status

    def start(self) -> None:
        """Build or refresh the index in the background, now and then at intervals."""
        if self._refresher.ident is None:
            self._refresher.start()

    def refresh(self) -> None:
        self._keeper.view(relist=True)

    def close(self) -> None:
        self._closed.set()
        self._keeper.close()
        if self._refresher.is_alive():
            self._refresher.join()

    def search(self, query: str, max_tokens: int) -> list[Snippet]:
        """The best code for these words, best first. It never reads an ignored file."""
        return search(self._keeper.view(), query, max_tokens)

    def gather(self, need: Need) -> Gathered:
        """The code that a message calls for, as it is on disk now."""
        if not need.pasted and is_small_talk(need.text):
            return Gathered()
        try:
            view = self._keeper.view()
        except StoreError as error:
            return Gathered(notes=(f"No code was looked up. {error}",))
        return gather(view, need, self._anchors)

    def _keep_fresh(self, seconds: float) -> None:
        relist = False
        while not self._closed.is_set():
            # The next question meets the same fault, and reports it.
            with suppress(StoreError):
                self._keeper.view(relist=relist)
            relist = True
            self._closed.wait(seconds)
