"""The stored questions that wait for their turn in one conversation."""

import msgspec
from msgspec import Struct

from chatcore.history.database import Database
from chatcore.history.messages import Intent, Message


class QueuedQuestion(Struct, frozen=True, omit_defaults=True):
    question: Message
    guest: str
    """Who sent it; empty for the owner."""
    process: int
    """The process that is to ask it."""
    placed: bool = False
    """It is a new version of a question, or one that is asked again."""
    model: str | None = None
    intent: Intent | None = None
    problem: str = ""
    """Why it was not asked. It then waits for its author."""


_decode = msgspec.json.Decoder(QueuedQuestion).decode


class QueuedQuestions:
    """Write inside a change of the conversation, so that other processes notice."""

    def __init__(self, database: Database, conversation: str) -> None:
        self._database, self._conversation = database, conversation

    def all(self) -> list[QueuedQuestion]:
        """Oldest first."""
        return self._select("")

    def get(self, id: str) -> QueuedQuestion | None:
        return next(iter(self._select("AND id = ?", id)), None)

    def put(self, queued: QueuedQuestion) -> None:
        with self._database.transaction() as db:
            db.execute(
                "INSERT INTO queued_questions VALUES (?, ?, ?)"
                " ON CONFLICT (conversation, id) DO UPDATE SET details = excluded.details",
                (self._conversation, queued.question.id, msgspec.json.encode(queued)),
            )

    def remove(self, id: str) -> None:
        with self._database.transaction() as db:
            query = "DELETE FROM queued_questions WHERE conversation = ? AND id = ?"
            db.execute(query, (self._conversation, id))

    def _select(self, condition: str, *values: object) -> list[QueuedQuestion]:
        query = f"SELECT details FROM queued_questions WHERE conversation = ? {condition}"
        rows = self._database.query(f"{query} ORDER BY rowid", self._conversation, *values)
        with self._database.explained():
            return [_decode(details) for (details,) in rows]
