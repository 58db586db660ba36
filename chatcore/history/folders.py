"""Which folder a conversation belongs to, also after the folder has been moved or renamed.

Nothing is written into a repo, so a folder is known again by what a move preserves: the names,
sizes and modification times of its entries.
"""

import os
import stat
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from chatcore.errors import StoreError
from chatcore.history.database import Database
from chatcore.history.messages import new_id

_MARKED_ENTRIES = 64
_WHOLE_SECONDS = "0" * 9


class Folder(Struct, frozen=True):
    key: str
    """What its conversations are stored under."""
    path: str
    marks: frozenset[str]


def key_of(database: Database, root: Path) -> str:
    """The key of the conversations that were had in this folder, wherever it was then."""
    # On Linux a folder's name need not be UTF-8, but SQLite's text must.
    path, marks = _as_text(str(root)), _marks(root)
    here = next(iter(_folders(database, "path = ?", path)), None)
    if here and 2 * len(here.marks & marks) > len(marks):
        return here.key
    known = here if here and here.marks & marks else _moved_from(database, marks) or here
    if known:
        key = known.key
    else:
        # Two processes that start here at once must agree, so a random key is the last resort.
        key = new_id() if _folders(database, "key = ? AND path != key", path) else path
    # On a full disk the conversations must still open.
    with suppress(StoreError), database.transaction(durable=False) as db:
        db.execute(
            "INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?)",
            (key, path, msgspec.json.encode(marks), time.time()),
        )
    return key


def paths_by_key(database: Database) -> dict[str, str]:
    """Every folder in which the owner has a conversation. One without a repo has the path ""."""
    return dict(
        database.query(
            "SELECT DISTINCT repo, coalesce(path, repo) FROM conversations"
            " LEFT JOIN folders ON key = repo WHERE guest = '' AND deleted IS NULL"
        )
    )


def _moved_from(database: Database, marks: frozenset[str]) -> Folder | None:
    """A copy has the same marks too, but its original is still in place."""
    alike = [folder for folder in _folders(database, "true") if _are_alike(folder.marks, marks)]
    moved = [folder for folder in alike if not _are_alike(folder.marks, _marks(Path(folder.path)))]
    return max(moved, key=lambda folder: len(folder.marks & marks), default=None)


def _are_alike(marks: frozenset[str], others: frozenset[str]) -> bool:
    """Archives give unrelated files one time in whole seconds, so such a mark proves little."""
    shared = marks & others
    is_exact = any(not mark.endswith(_WHOLE_SECONDS) for mark in shared)
    return is_exact or 2 * len(shared) > max(len(marks), len(others))


def _folders(database: Database, condition: str, *values: object) -> list[Folder]:
    rows = database.query(
        f"SELECT key, path, marks FROM folders WHERE {condition} ORDER BY arrived DESC", *values
    )
    with database.explained():
        return [
            Folder(key, path, msgspec.json.decode(marks, type=frozenset[str]))
            for key, path, marks in rows
        ]


def _marks(root: Path) -> frozenset[str]:
    # Some of git's own entries keep the time of the clone for good, whatever is checked out.
    folder = root / ".git" if os.path.isdir(root / ".git") else root
    marks = set()
    with suppress(OSError):
        for name in [".", *sorted(os.listdir(folder))[:_MARKED_ENTRIES]]:
            with suppress(OSError):
                status = (folder / name).lstat()
                # A folder's size differs from one file system to the next.
                size = status.st_size if stat.S_ISREG(status.st_mode) else 0
                marks.add(f"{_as_text(name)} {size} {status.st_mtime_ns}")
    return frozenset(marks)


def _as_text(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()
