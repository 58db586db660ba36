"""The record of every conversation. Several processes may use it at once."""

import os
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chatcore.errors import StoreError
from chatcore.history.database import Database
from chatcore.history.messages import (
    Conversation,
    Message,
    Summary,
    Usage,
    new_id,
    now,
)

TRASH_DAYS = 30
"""How long a deleted conversation can be brought back."""

_ERASED_AT_ONCE = 500
_ERASING_PAUSE_SECONDS = 0.02
"""Lets a reply that is being stored have its turn."""

_SILENT_SECONDS = 15
"""A writer that has shown no life for this long is taken for dead."""


class ConversationDeleted(StoreError):
    def __init__(self) -> None:
        super().__init__("This conversation was deleted. Start a new one.")


class State(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a conversation carries from one turn to the next."""

    pinned_files: tuple[str, ...] = ()
    dropped_files: tuple[str, ...] = ()
    """Files that the user does not want gathered."""
    summary: Summary | None = None
    summary_usage: Usage = Usage()


class Header(Struct, frozen=True):
    """A conversation without its messages."""

    id: str
    guest: str
    origin: str
    title: str
    created: str
    updated: str
    leaf: str | None
    revision: int
    state: State

    def with_tree(self, tree: list[Message]) -> Conversation:
        return Conversation(
            id=self.origin,
            title=self.title,
            created=self.created,
            updated=self.updated,
            tree=tree,
            leaf=self.leaf,
            pinned_files=self.state.pinned_files,
            summary=self.state.summary,
        )


class Deleted(Struct, frozen=True):
    """A conversation in the trash."""

    id: str
    title: str
    deleted: datetime


_decode_state = msgspec.json.Decoder(State).decode
_decode_message = msgspec.json.Decoder(Message).decode


def message_of(content: str, details: bytes) -> Message:
    return replace(_decode_message(details), content=content)


class Store:
    """The conversations of one repo."""

    def __init__(self, database: Database, repo: str) -> None:
        self.database = database
        self.repo = repo
        """The key of its folder, which is the path that it first had."""

    def headers(self, guest: str = "", limit: int = -1, offset: int = 0) -> list[Header]:
        """The conversations that have messages, most recently used first."""
        return self._headers(
            "guest = ? AND leaf IS NOT NULL ORDER BY updated DESC LIMIT ? OFFSET ?",
            *(guest, limit, offset),
        )

    def header(self, conversation: str) -> Header | None:
        return next(iter(self._headers("id = ?", conversation)), None)

    def with_origin(self, origin: str, guest: str) -> Header | None:
        return next(iter(self._headers("guest = ? AND origin = ?", guest, origin)), None)

    def messages(self, conversation: str, since: int = -1) -> list[Message]:
        """The messages written after revision `since`, each after its parent."""
        rows = self.database.query(
            "SELECT content, details FROM messages WHERE conversation = ? AND revision > ?"
            " ORDER BY key",
            *(conversation, since),
        )
        with self.database.explained():
            return [message_of(*row) for row in rows]

    def conversation(self, header: Header) -> Conversation:
        return header.with_tree(self.messages(header.id))

    def create(
        self, id: str | None = None, *, guest: str = "", origin: str = "", created: str = ""
    ) -> str:
        """Start an empty conversation, unless that id exists already."""
        id = id or new_id()
        created = created or now()
        with self.database.transaction() as db:
            # A file that is loaded again starts afresh, and leaves the trash as it is.
            db.execute(
                "UPDATE conversations SET origin = ?"
                " WHERE repo = ? AND guest = ? AND origin = ? AND deleted IS NOT NULL AND id != ?",
                (new_id(), self.repo, guest, origin or id, id),
            )
            db.execute(
                "INSERT OR IGNORE INTO conversations"
                " (id, repo, guest, origin, title, created, updated, state)"
                " VALUES (?, ?, ?, ?, '', ?, ?, ?)",
                (id, self.repo, guest, origin or id, created, created, b"{}"),
            )
        return id

    def write(
        self,
        conversation: str,
        messages: Iterable[Message] = (),
        *,
        leaf: str | None = None,
        title: str | None = None,
        updated: str | None = None,
        state: Callable[[State], State] | None = None,
    ) -> None:
        """Add or replace messages and change the header, all in one revision."""
        with self.database.transaction() as db:
            header = self.header(conversation)
            if header is None:
                raise ConversationDeleted
            revision = header.revision + 1
            db.executemany(
                "INSERT INTO messages (conversation, id, revision, role, status, content, details)"
                " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (conversation, id) DO UPDATE SET"
                " revision = excluded.revision, status = excluded.status,"
                " content = excluded.content, details = excluded.details",
                (
                    (conversation, m.id, revision, m.role, m.status, m.content, _details(m))
                    for m in messages
                ),
            )
            db.execute(
                "UPDATE conversations SET revision = ?, leaf = coalesce(?, leaf), state = ?,"
                " title = coalesce(?, title), updated = coalesce(?, updated) WHERE id = ?",
                (
                    revision,
                    leaf,
                    msgspec.json.encode(state(header.state) if state else header.state),
                    title,
                    updated,
                    conversation,
                ),
            )

    def visited(self, conversation: str) -> list[str]:
        """The messages that have ended the current branch, the latest to do so first."""
        query = "SELECT leaf FROM visits WHERE conversation = ? ORDER BY revision DESC"
        return [leaf for (leaf,) in self.database.query(query, conversation)]

    def delete(self, conversation: str) -> None:
        """Move a conversation to the trash, from which `restore` brings it back."""
        self._set("deleted = coalesce(deleted, ?)", conversation, time.time())

    def restore(self, conversation: str, guest: str = "") -> None:
        undone = "deleted = CASE WHEN guest = ? AND deleted > 0 THEN NULL ELSE deleted END"
        self._set(undone, conversation, guest)

    def trash(self, guest: str = "") -> list[Deleted]:
        """The conversations that can be restored, the last to be deleted first."""
        rows = self.database.query(
            "SELECT id, title, deleted FROM conversations"
            " WHERE repo = ? AND guest = ? AND deleted > 0 ORDER BY deleted DESC",
            *(self.repo, guest),
        )
        return [Deleted(id, title, datetime.fromtimestamp(at, UTC)) for id, title, at in rows]

    def empty_trash(self, guest: str = "") -> None:
        self._erase("repo = ? AND guest = ? AND deleted IS NOT NULL", self.repo, guest)

    def erase_former_guests(self) -> None:
        """Erase the conversations of guests whose link is no longer on record."""
        self._erase("repo = ? AND guest != '' AND guest NOT IN (SELECT id FROM guests)", self.repo)

    def purge(self, older_than: float = TRASH_DAYS * 24 * 3600) -> None:
        """Erase what has been in the trash for so many seconds, in every repo."""
        self._erase("deleted <= ?", time.time() - older_than)

    def claim(self, conversation: str) -> bool:
        """Become the one process that answers in this conversation, if no other is."""
        with self.database.transaction():
            if self.is_claimed(conversation):
                return False
            self._set("writer = ?, heartbeat = ?", conversation, os.getpid(), time.time())
            return True

    def keep_claim(self, conversation: str) -> None:
        self._set("heartbeat = ?", conversation, time.time(), durable=False)

    def release(self, conversation: str) -> None:
        # While this process slept, another may have taken over.
        self._set("writer = nullif(writer, ?)", conversation, os.getpid(), durable=False)

    def is_claimed(self, conversation: str) -> bool:
        rows = self.database.query(
            "SELECT writer FROM conversations WHERE id = ? AND writer AND heartbeat > ?",
            *(conversation, time.time() - _SILENT_SECONDS),
        )
        if not rows:
            return False
        import psutil

        return psutil.pid_exists(rows[0][0])

    def _headers(self, condition: str, *values: object) -> list[Header]:
        rows = self.database.query(
            "SELECT id, guest, origin, title, created, updated, leaf, revision, state"
            f" FROM conversations WHERE repo = ? AND deleted IS NULL AND {condition}",
            *(self.repo, *values),
        )
        with self.database.explained():
            return [Header(*row[:-1], state=_decode_state(row[-1])) for row in rows]  # type: ignore[misc]

    def _erase(self, condition: str, *values: object) -> None:
        where = f"WHERE {condition}"
        if not self.database.query(f"SELECT 1 FROM conversations {where} LIMIT 1", *values):
            return
        with self.database.transaction(durable=False) as db:
            # Zero is past restoring, and due for the next purge if this one is cut short.
            db.execute(f"UPDATE conversations SET deleted = 0 {where}", values)
        while self._erase_messages() == _ERASED_AT_ONCE:
            time.sleep(_ERASING_PAUSE_SECONDS)
        with self.database.transaction() as db:
            db.execute("DELETE FROM conversations WHERE deleted = 0")
        self.database.shrink()

    def _erase_messages(self) -> int:
        with self.database.transaction(durable=False) as db:
            return db.execute(
                "DELETE FROM messages WHERE key IN (SELECT key FROM conversations c CROSS JOIN"
                " messages ON conversation = c.id WHERE deleted = 0 LIMIT ?)",
                (_ERASED_AT_ONCE,),
            ).rowcount

    def _set(self, columns: str, conversation: str, *values: object, durable: bool = True) -> None:
        with self.database.transaction(durable=durable) as db:
            db.execute(
                f"UPDATE conversations SET {columns} WHERE id = ? AND repo = ?",
                (*values, conversation, self.repo),
            )


def _details(message: Message) -> bytes:
    return msgspec.json.encode(replace(message, content=""))
