"""The index of messages by meaning."""

import re
from itertools import islice

from msgspec import Struct

from chatcore.history.database import Database
from chatcore.history.word_index import HIDDEN_MESSAGES, scope_token
from chatcore.search.embeddings import DIMENSIONS, SCALE, Embedder, is_readable

MAX_EMBEDDED_PASSAGES = 24
"""How much of a message search by meaning reads: about 6,000 characters of prose."""

_LEAST_SIMILARITY = 0.3
_PASSAGE = re.compile(r"\S(?:.{0,320}\Z|.{100,320}(?:\n|[.!?]\s)|.{100,320}\s|.{320})", re.DOTALL)
_BATCH_MESSAGES = 4
_SCAN_ROWS = 4096
_BACKLOG = (
    "FROM unembedded CROSS JOIN messages ON key = message CROSS JOIN conversations c"
    " ON c.id = conversation WHERE repo = ? AND deleted IS NULL AND status != 'streaming'"
)


class Neighbour(Struct, frozen=True, order=True):
    similarity: float
    key: int
    start: int


class VectorIndex:
    def __init__(self, database: Database, repo: str, embedder: Embedder) -> None:
        self._database = database
        self._repo = repo
        self._embedder = embedder

    def backlog(self) -> int:
        count: int = self._database.query(f"SELECT count(*) {_BACKLOG}", self._repo)[0][0]
        return count

    def embed_batch(self) -> bool:
        """Embed a few of the newest waiting messages. False if there were none."""
        rows = self._database.query(
            f"SELECT key, messages.revision, content, guest {_BACKLOG}"
            " ORDER BY message DESC LIMIT ?",
            *(self._repo, _BATCH_MESSAGES),
        )
        for key, revision, content, guest in rows:
            found = islice(_PASSAGE.finditer(content), MAX_EMBEDDED_PASSAGES)
            passages = {match.start(): match[0] for match in found if is_readable(match[0])}
            vectors = self._embedder.embed(list(passages.values()))
            scope = scope_token(self._repo, guest)
            with self._database.transaction() as db:
                # Meanwhile it may have been changed, erased or embedded by another process.
                if db.execute(
                    "DELETE FROM unembedded WHERE message ="
                    " (SELECT key FROM messages WHERE key = ? AND revision = ?)",
                    (key, revision),
                ).rowcount:
                    db.executemany(
                        "INSERT INTO vectors (message, start, scope, vector) VALUES (?, ?, ?, ?)",
                        [(key, at, scope, v) for at, v in zip(passages, vectors, strict=True)],
                    )
        return bool(rows)

    def nearest(self, vector: bytes, guest: str, limit: int) -> list[Neighbour]:
        """The closest passage of each of the closest messages, closest first."""
        import numpy as np

        wanted = np.frombuffer(vector, np.int8) / np.float32(SCALE**2)
        best: dict[int, Neighbour] = {}
        after = 0
        while rows := self._database.query(
            "SELECT key, message, start, vector FROM vectors WHERE key > ? AND scope = ?"
            f" AND message NOT IN ({HIDDEN_MESSAGES}) ORDER BY key LIMIT ?",
            *(after, scope_token(self._repo, guest), self._repo, _SCAN_ROWS),
        ):
            after = rows[-1][0]
            vectors = np.frombuffer(b"".join([row[3] for row in rows]), np.int8)
            similarity = vectors.reshape(-1, DIMENSIONS) @ wanted
            for index in np.flatnonzero(similarity >= _LEAST_SIMILARITY):
                found = Neighbour(float(similarity[index]), *rows[index][1:3])
                best[found.key] = max(found, best.get(found.key, found))
        return sorted(best.values(), reverse=True)[:limit]
