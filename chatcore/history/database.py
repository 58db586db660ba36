"""The SQLite file: opening it, its schema and its transactions."""

import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from chatcore.errors import StoreError
from chatcore.history.forks import closed_during_forks

VERSION = 2
"""The files `schema/N-*.sql` take a database from version N - 1 to N."""

_SCHEMA = Path(__file__).with_name("schema")
_BUSY_SECONDS = 30
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_DISK_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Database:
    """One connection, safe to share between threads. Open a second for slow reads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connected: sqlite3.Connection | None = None
        self._is_closed = False
        closed_during_forks(self)
        with self._lock, self.explained():
            # SQLite gives the -wal and -shm files the mode of this one.
            if not path.exists():
                path.touch(mode=0o600)
            try:
                self._file = path.stat()
                self._prepare()
            except BaseException:
                self.close()
                raise

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self.explained():
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """Writes that land together or not at all. An inner transaction joins the outer.

        Unless `durable`, a power cut can take them back until the next that is.
        """
        with self._lock, self.explained():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._check_in_place()
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def wait_for_writers(self) -> None:
        """Block while another writes, such as a large import, so that the next write need not."""
        # On a connection of its own, which leaves this one free for reads meanwhile.
        with self.explained():
            self._check_in_place()
            with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS)) as other:
                other.execute("BEGIN IMMEDIATE")

    def shrink(self) -> None:
        """Give the pages of erased rows back to the disk."""
        with self.explained():
            self._check_in_place()
            with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS)) as other:
                if other.execute("PRAGMA auto_vacuum").fetchone()[0]:
                    other.executescript("PRAGMA incremental_vacuum")
                else:
                    # A file of format 1 has to be rewritten once before it can shrink in place.
                    other.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
                # secure_delete blanks the new pages; the old ones lie in the WAL until this.
                other.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._disconnect()

    def before_fork(self) -> None:
        self._lock.acquire()
        self._disconnect()

    def after_fork(self) -> None:
        """The next use opens the file again."""
        self._lock.release()

    @property
    def _connection(self) -> sqlite3.Connection:
        if self._is_closed:
            raise StoreError("This chat is closed.")
        if self._connected is None:
            self._check_in_place()
            self._connected = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            for pragma in ("foreign_keys = ON", "secure_delete = ON"):
                self._connected.execute(f"PRAGMA {pragma}")
        return self._connected

    def _disconnect(self) -> None:
        if self._connected:
            self._connected.close()
        self._connected = None

    def _check_in_place(self) -> None:
        # Another process may have set the file aside. Nobody would read what went there.
        if not os.path.samestat(self._file, self.path.stat()):
            raise StoreError(f"{self.path} was replaced while in use. Restart Chatcore.")

    def _prepare(self) -> None:
        if self._version() == VERSION:
            return
        self._use_wal()
        with self.transaction() as db:
            for version in range(self._version() + 1, VERSION + 1):
                for script in sorted(_SCHEMA.glob(f"{version}-*.sql")):
                    for statement in _statements(script.read_text("utf-8")):
                        db.execute(statement)
            db.execute(f"PRAGMA user_version = {VERSION}")

    def _version(self) -> int:
        version: int = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise StoreError(
                f"{self.path} was written by a newer Chatcore (format {version}; "
                f"this one reads up to {VERSION}). Upgrade Chatcore to open it."
            )
        return version

    def _use_wal(self) -> None:
        # When two processes switch a new file to WAL at once, one fails without waiting.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                # Only a file that is still empty takes this, so it comes first.
                self._connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure to read, decode or write a row into a StoreError."""
        try:
            yield
        except (sqlite3.Error, msgspec.DecodeError, zlib.error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGE_CODES or isinstance(error, msgspec.DecodeError | zlib.error):
                # Checking every page at each start would be slow, so whoever meets it says so.
                with suppress(OSError):
                    damage_marker(self.path).touch()
                raise DamagedDatabase(
                    f"{self.path} is damaged ({error}). Restart Chatcore: it will set the file "
                    "aside and recover what it can."
                ) from error
            advice = " Is the disk full?" if code in _DISK_CODES else ""
            raise StoreError(f"Cannot use {self.path}: {error}.{advice}") from error


class DamagedDatabase(StoreError):
    pass


def damage_marker(path: Path) -> Path:
    return path.with_suffix(".damaged")


def _statements(script: str) -> Iterator[str]:
    # executescript() would commit the transaction that makes a migration all or nothing.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
