"""Changes to files, and the accepts that can be undone, in the database."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chatcore.edits.edit import Edit
from chatcore.edits.journal import Write
from chatcore.edits.proposal import UNDECIDED, FileChange, State
from chatcore.history.database import Database

_AMONG = "key IN (SELECT value FROM json_each(?))"


class Planned(Struct, frozen=True):
    """A change with its bytes. None stands for no file; a failed change has None twice."""

    change: FileChange
    old: bytes | None = None
    new: bytes | None = None
    unfinished: tuple[Edit, ...] = ()
    """If the reply was cut off at this file, its edits so far."""

    @property
    def writes(self) -> list[Write]:
        path, new_path = self.change.path, self.change.new_path
        if self.old is None and self.new is None:
            return []
        if new_path:
            return [Write(path, self.old, None), Write(new_path, None, self.new)]
        return [Write(path, self.old, self.new)]


class Entry(Struct, frozen=True):
    """Where a change stands, without its diff and its bytes."""

    id: int
    message: str
    card: str
    path: str
    new_path: str | None
    state: State
    step: int | None
    told: str
    told_in: str
    has_bytes: bool

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, self.new_path) if self.new_path else (self.path,)

    @property
    def undecided(self) -> bool:
        return self.state in UNDECIDED


class Step(Struct, frozen=True):
    """What the undo of one accept needs beyond the bytes."""

    modes: dict[str, int]
    """Of the files as they were."""
    folders: dict[str, int]
    """The folders above them that existed before, with their modes."""


class Ledger:
    def __init__(self, database: Database, repo: str) -> None:
        self._database = database
        self._repo = repo
        self.transaction = database.transaction

    def entries(self, conversation: str) -> list[Entry]:
        """Oldest first."""
        rows = self._database.query(
            "SELECT key, message, card, path, new_path, state, step, told, told_in,"
            " typeof(old) != 'null' OR typeof(new) != 'null'"
            " FROM file_changes WHERE conversation = ? ORDER BY key",
            conversation,
        )
        return [Entry(*row) for row in rows]

    def changes(self, entries: Iterable[Entry]) -> list[FileChange]:
        return [_change(*row) for row in self._rows("", entries)]

    def planned(self, entries: Iterable[Entry]) -> list[Planned]:
        return [
            Planned(_change(*row), old, new, msgspec.json.decode(edits, type=tuple[Edit, ...]))
            for *row, old, new, edits in self._rows(", old, new, ifnull(unfinished, '[]')", entries)
        ]

    def _rows(self, columns: str, entries: Iterable[Entry]) -> list[Any]:
        return self._database.query(
            f"SELECT key, state, step, details{columns} FROM file_changes WHERE {_AMONG}"
            " ORDER BY key",
            _keys(entries),
        )

    def has_held(self, conversation: str, path: str, data: bytes | None) -> bool:
        """Whether an accept or an undo in this conversation left the file so."""
        sql = (
            "SELECT 1 FROM file_changes WHERE conversation = ?1 AND ?2 IN (path, new_path)"
            " AND ((state = 'undone' AND old IS ?3) OR (state = 'accepted' AND (new IS ?3"
            " OR (?3 IS NULL AND new_path != ?2))))"
        )
        return bool(self._database.query(sql, conversation, path, data))

    def add(self, conversation: str, message: str, planned: Sequence[Planned]) -> None:
        encode = msgspec.json.encode
        with self.transaction() as db:
            db.executemany(
                "INSERT INTO file_changes (conversation, message, card, path, new_path, state,"
                " details, unfinished, old, new) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    (conversation, message, message, p.change.path, p.change.new_path,
                     p.change.state, encode(p.change), encode(p.unfinished), p.old, p.new)
                    for p in planned
                ],
            )  # fmt: skip

    def remove(self, entries: Iterable[Entry]) -> None:
        with self.transaction() as db:
            db.execute(f"DELETE FROM file_changes WHERE {_AMONG}", (_keys(entries),))

    def mark(
        self, entries: Iterable[Entry], state: State, card: str = "", step: int | None = None
    ) -> None:
        with self.transaction() as db:
            db.execute(
                "UPDATE file_changes SET state = ?, step = ?, card = ifnull(nullif(?, ''), card)"
                f" WHERE {_AMONG}",
                (state, step, card, _keys(entries)),
            )

    def move(self, entry: Entry, message: str) -> None:
        with self.transaction() as db:
            db.execute("UPDATE file_changes SET message = ? WHERE key = ?", (message, entry.id))

    def fail(self, change: FileChange) -> None:
        with self.transaction() as db:
            db.execute(
                "UPDATE file_changes SET state = 'failed', details = ? WHERE key = ?",
                (msgspec.json.encode(change), change.id),
            )

    def mark_told(self, entries: Iterable[Entry], message: str) -> None:
        with self.transaction(durable=False) as db:
            db.executemany(
                "UPDATE file_changes SET told = ?, told_in = ? WHERE key = ?",
                [(entry.state, message, entry.id) for entry in entries],
            )

    def push(self, conversation: str, step: Step) -> int | None:
        with self.transaction() as db:
            values = (conversation, msgspec.json.encode(step))
            return db.execute("INSERT INTO accepts VALUES (NULL, ?, ?)", values).lastrowid

    def step(self, key: int) -> Step:
        [(details,)] = self._database.query("SELECT details FROM accepts WHERE key = ?", key)
        return msgspec.json.decode(details, type=Step)

    def drop_steps(self, keys: Iterable[int]) -> None:
        with self.transaction() as db:
            db.executemany("DELETE FROM accepts WHERE key = ?", [(key,) for key in keys])

    @contextmanager
    def committing(self, id: str) -> Iterator[None]:
        """A transaction that, by landing, makes the write with this id final."""
        with self.transaction() as db:
            db.execute("INSERT OR REPLACE INTO edit_commits VALUES (?, ?)", (self._repo, id))
            yield

    def last_commit(self) -> str | None:
        rows = self._database.query("SELECT id FROM edit_commits WHERE repo = ?", self._repo)
        return rows[0][0] if rows else None


def _keys(entries: Iterable[Entry]) -> str:
    return msgspec.json.encode([entry.id for entry in entries]).decode()


def _change(id: int, state: State, step: int | None, details: bytes) -> FileChange:
    change = msgspec.json.decode(details, type=FileChange)
    problems = change.problems if state == "failed" else ()
    return replace(change, id=id, state=state, step=step, problems=problems)
