"""The index of messages by their words, in FTS5."""

import hashlib

from chatcore.history.database import Database
from chatcore.history.query import Query
from chatcore.history.words import identifiers, stems, words

RANKED_MATCHES = 1000
"""Where more messages match, the newest this many are ranked."""

HIDDEN_MESSAGES = (
    "SELECT key FROM conversations c CROSS JOIN messages ON conversation = c.id"
    " WHERE repo = ? AND deleted IS NOT NULL"
)
"""The messages of a repo whose deletion can still be undone."""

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
        if not self._database.query("SELECT 1 FROM unindexed LIMIT 1"):
            return False
        with self._database.transaction() as db:
            waiting = db.execute(
                "SELECT key, content, repo, guest FROM unindexed CROSS JOIN messages"
                " ON key = message CROSS JOIN conversations c ON c.id = conversation"
                " ORDER BY message LIMIT ?",
                (_BATCH_MESSAGES,),
            )
            rows, characters = [], 0
            for key, content, repo, guest in waiting:
                rows.append((key, *_columns(content), scope_token(repo, guest)))
                if (characters := characters + len(content)) > _BATCH_CHARACTERS:
                    break
            waiting.close()
            db.executemany(
                "INSERT OR REPLACE INTO message_words (rowid, words, forms, scope)"
                " VALUES (?, ?, ?, ?)",
                rows,
            )
            db.executemany("DELETE FROM unindexed WHERE message = ?", [row[:1] for row in rows])
        return bool(rows)

    def matches(self, query: Query, guest: str, limit: int) -> list[int]:
        """The keys of the messages that have the query's words, best first."""
        while self.index_batch():
            pass
        keys: dict[int, None] = {}
        for expression in query.expressions():
            if len(keys) < limit:
                keys |= dict.fromkeys(self._ranked(expression, guest, limit))
        return list(keys)[:limit]

    def _ranked(self, expression: str, guest: str, limit: int) -> list[int]:
        rows = self._database.query(
            "SELECT key FROM (SELECT rowid AS key, bm25(message_words, 1, 1, 0) AS score"
            " FROM message_words WHERE message_words MATCH ?"
            f" AND rowid NOT IN ({HIDDEN_MESSAGES}) ORDER BY rowid DESC LIMIT ?)"
            " ORDER BY score, key DESC LIMIT ?",
            f'"{scope_token(self._repo, guest)}" AND {expression}',
            *(self._repo, RANKED_MATCHES, limit),
        )
        return [key for (key,) in rows]


def _columns(content: str) -> tuple[str, str]:
    # FTS5's own stemmer would lose a half-typed word: "validati" is no prefix of "valid".
    found = words(content)
    distinct = set(found)
    forms = {*stems(distinct), *identifiers(content)} - distinct
    return " ".join(found), " ".join(forms)
