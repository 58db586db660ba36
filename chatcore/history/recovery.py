"""Opening the record, and starting anew from what can be read if it is damaged."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from chatcore.errors import StoreError
from chatcore.history.database import DamagedDatabase, Database, damage_marker
from chatcore.history.messages import Message, new_id
from chatcore.history.store import State, Store, message_of


def open_record(path: Path) -> tuple[Database, str]:
    """The database, and what to tell the user if the old one had to be set aside."""
    if database := _open_if_sound(path):
        return database, ""
    from filelock import FileLock

    try:
        with FileLock(path.with_suffix(".lock")):
            # Another process may have done it while this one waited.
            if database := _open_if_sound(path):
                return database, ""
            aside = _set_aside(path)
            database = Database(path)
    except OSError as error:
        raise StoreError(f"{path} is damaged, and cannot be set aside: {error}") from error
    return database, (
        f"{path} was damaged, and is set aside as {aside.name}. "
        f"Conversations recovered from it: {_salvage(aside, database):,}."
    )


def _open_if_sound(path: Path) -> Database | None:
    with suppress(DamagedDatabase):
        return None if damage_marker(path).exists() else Database(path)
    return None


def _set_aside(path: Path) -> Path:
    aside = path.with_name(f"damaged-{time.strftime('%Y%m%d-%H%M%S')}-{new_id()[:4]}.db")
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    damage_marker(path).unlink(missing_ok=True)
    return aside


def _salvage(damaged: Path, database: Database) -> int:
    """Copy each conversation as far as it can be read. The damaged file is not written to."""
    recovered = 0
    read_only = f"{damaged.absolute().as_uri()}?mode=ro"
    with closing(sqlite3.connect(read_only, uri=True)) as old, database.transaction() as db:
        folders = _readable(old, "SELECT key, path, marks, arrived FROM folders")
        db.executemany("INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?)", folders)
        for id, repo, guest, origin, title, created, updated, leaf, state in _readable(
            old,
            "SELECT id, repo, guest, origin, title, created, updated, leaf, state"
            " FROM conversations WHERE deleted IS NULL",
        ):
            if not (messages := _messages(old, id)):
                continue
            store = Store(database, repo)
            store.create(id, guest=guest, origin=origin, created=created)
            leaf = leaf if leaf in messages else next(reversed(messages))
            store.write(id, messages.values(), leaf=leaf, title=title, updated=updated)
            with suppress(msgspec.DecodeError):
                kept = msgspec.json.decode(state, type=State)
                store.write(id, state=lambda _: kept)  # noqa: B023 - called at once
            recovered += 1
    return recovered


def _messages(old: sqlite3.Connection, conversation: str) -> dict[str, Message]:
    """Row by row, so that one bad page costs only the messages on it."""
    messages: dict[str, Message] = {}
    keys = _readable(old, "SELECT key FROM messages WHERE conversation = ?", conversation)
    for (key,) in sorted(keys):
        for row in _readable(old, "SELECT content, details FROM messages WHERE key = ?", key):
            with suppress(msgspec.DecodeError, TypeError):
                message = message_of(*row)
                if message.parent and message.parent not in messages:
                    message = msgspec.structs.replace(
                        message, parent=next(reversed(messages), None)
                    )
                messages[message.id] = message
    return messages


def _readable(old: sqlite3.Connection, sql: str, *values: object) -> Iterator[Any]:
    with suppress(sqlite3.Error):
        yield from old.execute(sql, values)
