"""Proposals and undo steps in the database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from chatcore.edits.journal import Write
from chatcore.edits.proposal import FileChange, Proposal

if TYPE_CHECKING:
    from chatcore.history.database import Database

_KEY = "(SELECT key FROM proposals WHERE conversation = ? AND message = ?)"


class Planned(Struct, frozen=True):
    change: FileChange
    writes: tuple[Write, ...] = ()


class Step(msgspec.Struct, frozen=True):
    """One accept, with what its undo needs beyond the bytes."""

    paths: list[str]
    modes: dict[str, int]
    """Of the files as they were."""
    folders: dict[str, int]
    """The folders above them that existed before, with their modes."""


class Ledger:
    def __init__(self, database: "Database", repo: str) -> None:
        self._database = database
        self._repo = repo
        self.transaction = database.transaction

    def add(self, conversation: str, message: str, planned: Sequence[Planned]) -> Proposal:
        files = tuple(item.change for item in planned)
        with self.transaction() as db:
            db.execute(f"DELETE FROM proposals WHERE key = {_KEY}", (conversation, message))
            key = db.execute(
                "INSERT INTO proposals (conversation, message, undecided, files)"
                " VALUES (?, ?, 1, ?)",
                (conversation, message, msgspec.json.encode(files)),
            ).lastrowid
            db.executemany(
                "INSERT INTO edit_contents VALUES (?, ?, ?, ?)",
                [(key, w.path, w.old, w.new) for item in planned for w in item.writes],
            )
        return Proposal(message, files)

    def update(self, conversation: str, proposal: Proposal) -> Proposal:
        undecided = any(file.undecided for file in proposal.files)
        with self.transaction() as db:
            db.execute(
                f"UPDATE proposals SET undecided = ?, files = ? WHERE key = {_KEY}",
                (undecided, msgspec.json.encode(proposal.files), conversation, proposal.message),
            )
        return proposal

    def proposals(self, conversation: str, messages: Sequence[str]) -> dict[str, Proposal]:
        rows = self._database.query(
            "SELECT message, files FROM proposals"
            " WHERE conversation = ? AND message IN (SELECT value FROM json_each(?))",
            *(conversation, msgspec.json.encode(list(messages)).decode()),
        )
        return {message: _proposal(message, files) for message, files in rows}

    def undecided(self, conversation: str) -> list[str]:
        rows = self._database.query(
            "SELECT message FROM proposals WHERE conversation = ? AND undecided ORDER BY key DESC",
            conversation,
        )
        return [message for (message,) in rows]

    def failed(self, conversation: str) -> list[Proposal]:
        """Those with a file that failed, newest first, found without decoding every diff."""
        rows = self._database.query(
            "SELECT message, files FROM proposals WHERE conversation = ? AND undecided"
            " AND instr(files, ?) ORDER BY key DESC",
            *(conversation, b'"state":"failed"'),
        )
        return [_proposal(*row) for row in rows]

    def writes(self, conversation: str, message: str, file: FileChange) -> list[Write]:
        """Empty for a file that failed from the start; for a rename, the removal comes first."""
        rows = self._database.query(
            f"SELECT path, old, new FROM edit_contents WHERE proposal = {_KEY}"
            " AND path IN (?, ?) ORDER BY new IS NOT NULL",
            *(conversation, message, file.path, file.new_path),
        )
        return [Write(*row) for row in rows]

    def push(self, conversation: str, message: str, step: Step) -> None:
        with self.transaction() as db:
            db.execute(
                f"INSERT INTO edit_steps (proposal, details) VALUES ({_KEY}, ?)",
                (conversation, message, msgspec.json.encode(step)),
            )

    def last_step(self, conversation: str) -> tuple[int, str, Step] | None:
        """Its key, its message and the step."""
        for key, message, details in self._database.query(
            "SELECT s.key, message, details FROM edit_steps s JOIN proposals p"
            " ON s.proposal = p.key WHERE conversation = ? ORDER BY s.key DESC LIMIT 1",
            conversation,
        ):
            return key, message, msgspec.json.decode(details, type=Step)
        return None

    def pop(self, key: int) -> None:
        with self.transaction() as db:
            db.execute("DELETE FROM edit_steps WHERE key = ?", (key,))

    @contextmanager
    def committing(self, id: str) -> Iterator[None]:
        """A transaction that, by landing, makes the write with this id final."""
        with self.transaction() as db:
            db.execute("INSERT OR REPLACE INTO edit_commits VALUES (?, ?)", (self._repo, id))
            yield

    def last_commit(self) -> str | None:
        rows = self._database.query("SELECT id FROM edit_commits WHERE repo = ?", self._repo)
        return rows[0][0] if rows else None


def _proposal(message: str, files: bytes) -> Proposal:
    return Proposal(message, msgspec.json.decode(files, type=tuple[FileChange, ...]))
