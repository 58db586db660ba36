"""Finding messages across conversations, by words and by meaning."""

import hashlib
from dataclasses import dataclass

from chatcore.history.database import Database
from chatcore.history.messages import Role
from chatcore.history.query import Marks, Query, indexed_text
from chatcore.history.store import Store

RANKED_MATCHES = 2000
"""Where more messages match, the newest this many are ranked."""

_INDEX_BATCH = 200


@dataclass(frozen=True)
class Hit:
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


def scope_token(repo: str, guest: str) -> str:
    # No word starts with a section sign, so no query can match this.
    return "§" + hashlib.sha256(f"{repo}\0{guest}".encode()).hexdigest()[:20]


class Search:
    def __init__(self, store: Store) -> None:
        self._repo = store.repo
        self._database = Database(store.database.path)

    def words(self, query: str, *, guest: str = "", limit: int = 20) -> list[Hit]:
        parsed = Query.parse(query)
        if not parsed.groups:
            return []
        while self._index_batch():
            pass
        keys: dict[int, None] = {}
        for expression in parsed.expressions():
            if len(keys) < limit:
                keys |= dict.fromkeys(self._matches(expression, guest, limit))
        hits = []
        for key in list(keys)[:limit]:
            for *fields, content in self._database.query(
                "SELECT c.id, title, m.id, role,"
                " coalesce(json_extract(CAST(details AS TEXT), '$.timestamp'), ''), content"
                " FROM messages m JOIN conversations c ON c.id = conversation WHERE key = ?",
                key,
            ):
                hits.append(Hit(*fields, *parsed.excerpt(content)))  # type: ignore[call-arg]
        return hits

    def find(
        self, query: str, *, guest: str = "", limit: int = 20, wait: bool = False
    ) -> list[Hit]:
        return self.words(query, guest=guest, limit=limit)

    def start(self) -> None:
        pass

    def close(self) -> None:
        self._database.close()

    def _matches(self, expression: str, guest: str, limit: int) -> list[int]:
        rows = self._database.query(
            "SELECT key FROM (SELECT rowid AS key, bm25(message_words, 1, 1, 0) AS score"
            " FROM message_words WHERE message_words MATCH ? AND rowid NOT IN"
            " (SELECT key FROM conversations c CROSS JOIN messages ON conversation = c.id"
            " WHERE repo = ? AND deleted IS NOT NULL)"
            " ORDER BY rowid DESC LIMIT ?) ORDER BY score, key DESC LIMIT ?",
            f'"{scope_token(self._repo, guest)}" AND {expression}',
            *(self._repo, RANKED_MATCHES, limit),
        )
        return [key for (key,) in rows]

    def _index_batch(self) -> bool:
        if not self._database.query("SELECT 1 FROM unindexed LIMIT 1"):
            return False
        with self._database.transaction() as db:
            rows = db.execute(
                "SELECT key, content, repo, guest FROM unindexed CROSS JOIN messages ON key = message"
                " JOIN conversations c ON c.id = conversation ORDER BY message LIMIT ?",
                (_INDEX_BATCH,),
            ).fetchall()
            db.executemany(
                "INSERT OR REPLACE INTO message_words (rowid, words, forms, scope) VALUES (?, ?, ?, ?)",
                [(key, *indexed_text(text), scope_token(*owner)) for key, text, *owner in rows],
            )
            db.executemany("DELETE FROM unindexed WHERE message = ?", [row[:1] for row in rows])
        return bool(rows)
