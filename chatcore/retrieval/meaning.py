"""The index by meaning: a vector for each unit, made in the background and kept by content."""

import os
import random
import sqlite3
import threading
from bisect import bisect_right
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from hashlib import blake2b
from pathlib import Path

import numpy as np

from chatcore.errors import ChatcoreError
from chatcore.retrieval.documents import searchable
from chatcore.retrieval.file_signals import Closeness
from chatcore.retrieval.gist import gist
from chatcore.retrieval.live_index import View
from chatcore.retrieval.roles import Role, is_code, role_of
from chatcore.retrieval.storage import FORMAT
from chatcore.search.embeddings import DIMENSIONS, SCALE, Embedder, is_readable

MAX_UNITS = 300_000
"""A larger repo is searched by words alone: its vectors would take hours, and fill the memory."""

_KEY_BYTES = 8
_MOST_EMBEDDERS = 4
_LOWEST_PRIORITY = 19
_TEXTS_A_CALL = 32
_SCANNED_ROWS = 512
_CLOSEST_UNITS = 150
_SPARE_VERSIONS = 200
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS files
        (version INTEGER UNIQUE, path BLOB, keys BLOB, vectors BLOB);
    CREATE INDEX IF NOT EXISTS by_path ON files (path);
"""


def _pieces(data: bytes, size: int) -> list[bytes]:
    return [data[at : at + size] for at in range(0, len(data), size)]


def _is_embedded(path: str) -> bool:
    role = role_of(path)
    return role is Role.DOC or (role is not Role.FOREIGN and is_code(path.lower()))


class Meaning:
    """Safe to use from several threads, and from several processes on one folder."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "vectors.db"
        self._asker = Embedder()
        self._workers: set[Embedder] = set()
        self._is_ready = self._is_closed = False
        self._lock = threading.Lock()
        self._matrix = bytearray()
        self._rows: dict[int, range] = {}
        """By version, and in the order of the matrix."""

    def catch_up(self, view: View, *, hurry: bool = False) -> str:
        """Embed what is missing, at the lowest priority unless in a hurry. Returns any problem."""
        if view.index and view.index.unit_count > MAX_UNITS:
            return f"This repo has over {MAX_UNITS:,} definitions and paragraphs."
        try:
            self._asker.download()
            self._asker.embed(["ready"])
            self._is_ready = True
            if missing := self._missing(view):
                self._embed_all(view, missing, hurry)
            self._forget_old(view)
        except (ChatcoreError, sqlite3.Error, OSError) as error:
            return str(error)
        return ""

    def closeness(self, text: str) -> Closeness | None:
        """None until the model runs. It never waits for that."""
        if not (self._is_ready and self._matrix and is_readable(text)):
            return None
        try:
            asked = np.frombuffer(self._asker.embed([text])[0], np.int8) / np.float32(SCALE**2)
        except ChatcoreError:
            self._is_ready = False
            return None
        with self._lock:
            rows, cosines = dict(self._rows), self._cosines(asked)
        best, usual = float(cosines.max()), float(cosines.mean())
        shares = ((cosines - usual) / max(best - usual, 1e-6)).clip(0, 1)
        top = np.argpartition(-shares, min(_CLOSEST_UNITS, len(shares) - 1))[:_CLOSEST_UNITS]
        versions, starts = list(rows), [span.start for span in rows.values()]
        closest = []
        for row in sorted(top.tolist(), key=lambda row: -shares[row]):
            file = bisect_right(starts, row) - 1
            closest.append((versions[file], row - starts[file]))

        def of_file(version: int) -> list[float]:
            span = rows.get(version, range(0))
            found: list[float] = shares[span.start : span.stop].tolist()
            return found

        return Closeness(best, closest, of_file)

    def close(self) -> None:
        self._is_closed, self._is_ready = True, False
        for embedder in (self._asker, *self._workers):
            embedder.close()

    def _cosines(self, asked: np.ndarray) -> np.ndarray:
        matrix = np.frombuffer(self._matrix, np.int8).reshape(-1, DIMENSIONS)
        # In blocks that stay in the processor's cache while they are turned into floats.
        starts = range(0, len(matrix), _SCANNED_ROWS)
        return np.concatenate([matrix[at : at + _SCANNED_ROWS] @ asked for at in starts])

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30, isolation_level=None)) as db:
                db.executescript(_SCHEMA)
                yield db
        except sqlite3.DatabaseError as error:
            # The file is damaged. It is only a cache, so the next attempt starts a new one.
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._path.unlink(missing_ok=True)
            raise

    def _missing(self, view: View) -> list[str]:
        """Take in what is stored, and return the other files: source first, tests last."""
        with self._lock:
            if len(self._rows) > len(view.versions) + _SPARE_VERSIONS:
                self._matrix, self._rows = bytearray(), {}
        paths = [p for p, v in view.versions.items() if v not in self._rows and _is_embedded(p)]
        with self._database() as db:
            paths = [path for path in paths if not self._load(db, view.versions[path])]
        # Two processes that took the same order would both do all of the work.
        random.shuffle(paths)
        return sorted(paths, key=lambda path: (role_of(path) is Role.TEST, role_of(path)))

    def _load(self, db: sqlite3.Connection, version: int) -> bool:
        row = db.execute(
            "SELECT vectors FROM files WHERE version = ?", [version ^ FORMAT]
        ).fetchone()
        with self._lock:
            if row and version not in self._rows:
                start = len(self._matrix) // DIMENSIONS
                self._matrix += row[0]
                self._rows[version] = range(start, len(self._matrix) // DIMENSIONS)
        return bool(row)

    def _embed_all(self, view: View, missing: list[str], hurry: bool) -> None:
        paths = iter(missing)
        # Python waits for a pool's threads at exit, so background work must not use one.
        if not hurry:
            self._work(view, paths, _LOWEST_PRIORITY)
            return
        count = min(os.cpu_count() or 1, _MOST_EMBEDDERS, len(missing))
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(partial(self._work, view, paths), [0] * count))

    def _work(self, view: View, paths: Iterator[str], niceness: int) -> None:
        with closing(Embedder(niceness)) as embedder, self._database() as db:
            self._workers.add(embedder)
            embedder.download()
            for path in paths:
                if self._is_closed:
                    break
                if not self._load(db, view.versions[path]):
                    self._embed(db, embedder, view, path)
                    self._load(db, view.versions[path])
            self._workers.discard(embedder)

    def _embed(self, db: sqlite3.Connection, embedder: Embedder, view: View, path: str) -> None:
        for entry in view.index.entries([view.versions[path]])[:1] if view.index else ():
            lines = searchable(str(view.workspace.root), path).lines
            gists = [gist(path, unit, lines) for unit in entry.units]
            keys = [blake2b(os.fsencode(text), digest_size=_KEY_BYTES).digest() for text in gists]
            known: dict[bytes, bytes] = {}
            earlier = "SELECT keys, vectors FROM files WHERE path = ?"
            for old, vectors in db.execute(earlier, [os.fsencode(path)]).fetchall():
                known.update(
                    zip(_pieces(old, _KEY_BYTES), _pieces(vectors, DIMENSIONS), strict=True)
                )
            new = [(key, text) for key, text in zip(keys, gists, strict=True) if key not in known]
            for at in range(0, len(new), _TEXTS_A_CALL):
                some = dict(new[at : at + _TEXTS_A_CALL])
                known.update(zip(some, embedder.embed(list(some.values())), strict=True))
            vectors = b"".join(known[key] for key in keys)
            row = entry.version ^ FORMAT, os.fsencode(path), b"".join(keys), vectors
            db.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?)", row)

    def _forget_old(self, view: View) -> None:
        """The latest old versions stay, for a switch back to their branch."""
        current = {version ^ FORMAT for version in view.versions.values()}
        with self._database() as db:
            stored = sorted(db.execute("SELECT rowid, version FROM files"), reverse=True)
            old = [(row,) for row, version in stored if version not in current]
            spare = len(stored) - len(old) + _SPARE_VERSIONS
            db.executemany("DELETE FROM files WHERE rowid = ?", old[spare:])
