"""The index of messages by their words, in FTS5."""

import hashlib
import sys

from chatcore.history.database import Database
from chatcore.history.query import SearchWords
from chatcore.search.words import identifiers, skeleton, stems, words

RANKED_MATCHES = 1000
"""Where more messages match, the newest this many are ranked."""

HIDDEN_MESSAGES = (
    "SELECT key FROM conversations c CROSS JOIN messages ON conversation = c.id"
    " WHERE repo = ? AND deleted IS NOT NULL"
)
"""The messages of a repo whose deletion can still be undone."""

_MATCHING = f"message_words WHERE message_words MATCH ? AND rowid NOT IN ({HIDDEN_MESSAGES})"
_WAITING = (
    "unindexed CROSS JOIN messages ON key = message"
    " CROSS JOIN conversations c ON c.id = conversation"
)
_BATCH_MESSAGES = 500
_BATCH_CHARACTERS = 200_000


def scope_token(repo: str, guest: str) -> str:
    # No word starts with a section sign, so no query can match this.
    return "§" + hashlib.sha256(f"{repo}\0{guest}".encode()).hexdigest()[:20]


class WordIndex:
    def __init__(self, database: Database, repo: str) -> None:
        self._database = database
        self._repo = repo

    def index_batch(self) -> bool:
        """Index the oldest waiting messages, in one short write. False if there were none."""
        oldest = "SELECT message FROM unindexed ORDER BY message LIMIT ?"
        keys = [key for (key,) in self._database.query(oldest, _BATCH_MESSAGES)]
        if keys:
            self._index(keys)
        return bool(keys)

    def matches(self, query: SearchWords, guest: str, limit: int) -> list[int]:
        """The keys of the messages that have the query's words, best first."""
        self._catch_up(query, guest)
        keys: dict[int, None] = {}
        for expression in query.expressions():
            if len(keys) < limit:
                keys |= dict.fromkeys(self._ranked(expression, guest, limit))
        return list(keys)[:limit]

    def _catch_up(self, query: SearchWords, guest: str) -> None:
        """Index just the waiting messages that could be hits: all of an import takes seconds."""
        expressions, traces = query.expressions(), query.traces()
        before = sys.maxsize
        while expressions and (waiting := self._waiting(guest, before)):
            before = waiting[-1][0]
            keys = [
                key
                for key, text, is_outdated in waiting
                if is_outdated or all(map(skeleton(text).__contains__, traces))
            ]
            while keys:
                keys = self._index(keys)
            if self._count(expressions[0], guest, before) >= RANKED_MATCHES:
                return

    def _waiting(self, guest: str, before: int) -> list[tuple[int, str, bool]]:
        """Newest first, each with whether an earlier text of it is in the index."""
        return self._database.query(
            "SELECT key, content, EXISTS (SELECT 1 FROM message_words WHERE rowid = key)"
            f" FROM {_WAITING} WHERE message < ? AND repo = ? AND guest = ?"
            " ORDER BY message DESC LIMIT ?",
            *(before, self._repo, guest, _BATCH_MESSAGES),
        )

    def _index(self, keys: list[int]) -> list[int]:
        """Index as many as make one short write, and return the rest."""
        with self._database.transaction(durable=False) as db:
            waiting = db.execute(
                f"SELECT key, content, repo, guest FROM {_WAITING}"
                f" WHERE message IN ({', '.join('?' * len(keys))}) ORDER BY message",
                keys,
            )
            rows, characters, rest = [], 0, []
            for key, content, repo, guest in waiting:
                rows.append((key, *_columns(content), scope_token(repo, guest)))
                if (characters := characters + len(content)) > _BATCH_CHARACTERS:
                    rest = [later for later in keys if later > key]
                    break
            waiting.close()
            db.executemany(
                "INSERT OR REPLACE INTO message_words (rowid, words, forms, scope)"
                " VALUES (?, ?, ?, ?)",
                rows,
            )
            db.executemany("DELETE FROM unindexed WHERE message = ?", [row[:1] for row in rows])
        return rest

    def _count(self, expression: str, guest: str, since: int) -> int:
        count: int = self._database.query(
            f"SELECT count(*) FROM {_MATCHING} AND rowid >= ?",
            *(self._scoped(expression, guest), self._repo, since),
        )[0][0]
        return count

    def _scoped(self, expression: str, guest: str) -> str:
        return f'"{scope_token(self._repo, guest)}" AND {expression}'

    def _ranked(self, expression: str, guest: str, limit: int) -> list[int]:
        rows = self._database.query(
            "SELECT key FROM (SELECT rowid AS key, bm25(message_words, 1, 1, 0) AS score"
            f" FROM {_MATCHING} ORDER BY rowid DESC LIMIT ?)"
            " ORDER BY score, key DESC LIMIT ?",
            *(self._scoped(expression, guest), self._repo, RANKED_MATCHES, limit),
        )
        return [key for (key,) in rows]


def _columns(content: str) -> tuple[str, str]:
    # FTS5's own stemmer would lose a half-typed word: "validati" is no prefix of "valid".
    found = words(content)
    distinct = set(found)
    forms = {*stems(distinct), *identifiers(content)} - distinct
    return " ".join(found), " ".join(forms)
