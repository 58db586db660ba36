"""Finding messages across conversations, by words and by meaning."""

import threading
import time
from contextlib import suppress
from itertools import zip_longest

from msgspec import Struct

from chatcore.errors import ChatcoreError, StoreError
from chatcore.history.database import Database
from chatcore.history.messages import Role
from chatcore.history.query import Marks, SearchWords, excerpt_at
from chatcore.history.store import Store
from chatcore.history.titles import matching_titles
from chatcore.history.vectors import Neighbour, VectorIndex
from chatcore.history.word_index import WordIndex
from chatcore.search.embeddings import Embedder, is_readable

_POLL_SECONDS = 2
_CATCH_UP_SECONDS = 0.5
"""What a search that does not wait may spend on embedding the newest messages."""
_RETRY_SECONDS = 60


class Hit(Struct, frozen=True):
    conversation: str
    title: str
    message: str
    """The message's id. It may lie on any branch of the conversation."""
    role: Role
    timestamp: str
    excerpt: str
    """One line of plain text."""
    marks: Marks = ()
    """The start and end in `excerpt` of each word that matched."""
    by_meaning: bool = False


class Search:
    """Search over one repo's conversations. Safe to share between threads.

    Only `find` downloads or runs the embedding model. The model stops once its backlog is done and
    nobody has searched for `idle_seconds`.
    """

    def __init__(self, store: Store, idle_seconds: float = 60) -> None:
        self.problem = ""
        """Why search by meaning last failed; empty while it works."""
        self._idle_seconds = idle_seconds
        self._repo = store.repo
        # A connection of its own, so that a slow search never holds up a reply's reads.
        self._database = Database(store.database.path)
        self._embedder = Embedder()
        self._words = WordIndex(self._database, store.repo)
        self._vectors = VectorIndex(self._database, store.repo, self._embedder)
        self._searched: float | None = None
        self._retry_at = 0.0
        self._closed = threading.Event()
        self._started = threading.Lock()

    def words(self, query: str, *, guest: str = "", limit: int = 20) -> list[Hit]:
        """Messages that have the query's words. Quotes and operators are plain text."""
        parsed = SearchWords.parse(query)
        keys = self._words.matches(parsed, guest, limit)
        hits = [hit for key in keys if (hit := self._hit(key, parsed))]
        return [*self._by_title(parsed, guest, hits)[: (limit + 1) // 2], *hits][:limit]

    def find(
        self, query: str, *, guest: str = "", limit: int = 20, wait: bool = False
    ) -> list[Hit]:
        """Word matches, then messages close in meaning, which get up to half of a full list.

        With `wait`, the model is downloaded and every message embedded first. Without, that goes
        on in the background. If the model cannot be had, `problem` says why.
        """
        parsed = SearchWords.parse(query)
        by_words = self.words(query, guest=guest, limit=limit)
        known = {(hit.conversation, hit.message) for hit in by_words}
        near = self._nearest(parsed.text, guest, limit + len(known), wait)
        hits = [self._hit(neighbour.key, parsed, neighbour.start) for neighbour in near]
        by_meaning = [hit for hit in hits if hit and (hit.conversation, hit.message) not in known]
        in_turn = [hit for pair in zip_longest(by_words, by_meaning) for hit in pair if hit]
        return sorted(in_turn[:limit], key=lambda hit: hit.by_meaning)

    def backlog(self) -> int:
        """How many messages search by meaning does not cover yet."""
        return self._vectors.backlog()

    @property
    def is_catching_up(self) -> bool:
        """Whether the model is being fetched, or has a backlog, for a search that was made."""
        return self._searched is not None and self.backlog() > 0

    def start(self) -> None:
        """Keep the word index up to date in the background, so that no search has to."""
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._work, name="chatcore-search", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._embedder.close()
        self._database.close()

    def _by_title(self, query: SearchWords, guest: str, found: list[Hit]) -> list[Hit]:
        """Conversations that only their title leads to. Each opens at its end."""
        reached = {hit.conversation for hit in found}
        return [
            Hit(id, title, leaf, "user", updated, title, query.marks(title))
            for id, title, leaf, updated in matching_titles(
                self._database, self._repo, guest, query
            )
            if id not in reached
        ]

    def _nearest(self, query: str, guest: str, limit: int, wait: bool) -> list[Neighbour]:
        if not is_readable(query) or (not wait and time.monotonic() < self._retry_at):
            return []
        self._searched = time.monotonic()
        self.start()
        try:
            if wait:
                self._embedder.download()
            elif not self._embedder.is_downloaded():
                return []
            wanted = self._embedder.embed([query])[0]
            deadline = time.monotonic() + _CATCH_UP_SECONDS
            while (wait or time.monotonic() < deadline) and self._vectors.embed_batch():
                pass
            self.problem, self._searched = "", time.monotonic()
            return self._vectors.nearest(wanted, guest, limit)
        except ChatcoreError as error:
            self._give_up(error)
            return []

    def _hit(self, key: int, query: SearchWords, passage: int | None = None) -> Hit | None:
        for conversation, title, message, role, timestamp, content in self._database.query(
            "SELECT c.id, title, m.id, role, json_extract(CAST(details AS TEXT), '$.timestamp'),"
            " content FROM messages m JOIN conversations c ON c.id = conversation WHERE key = ?",
            key,
        ):
            by_meaning = passage is not None
            excerpt = query.excerpt(content) if passage is None else excerpt_at(content, passage)
            marks = query.marks(excerpt)
            return Hit(
                conversation, title, message, role, timestamp or "", excerpt, marks, by_meaning
            )
        return None

    def _work(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            pause = _POLL_SECONDS
            # A search reports a fault of the database itself; here it only means trying later.
            with suppress(StoreError):
                began = time.monotonic()
                if self._words.index_batch():
                    # As long again, which leaves the write lock and half a core to replies.
                    pause = time.monotonic() - began
                elif self._embed_batch():
                    pause = 0

    def _embed_batch(self) -> bool:
        if self._searched is None:
            return False
        try:
            self._embedder.download()
            if self._vectors.embed_batch():
                return True
        except ChatcoreError as error:
            self._give_up(error)
        if (searched := self._searched) and time.monotonic() - searched > self._idle_seconds:
            self._searched = None
            self._embedder.rest()
        return False

    def _give_up(self, error: ChatcoreError) -> None:
        self.problem = f"Search by meaning is off. {error}"
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._searched = None
        self._embedder.rest()
