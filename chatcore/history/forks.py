"""Keeping SQLite's connections from crossing a fork.

A child inherits SQLite's note that it holds the file's locks, but not the locks. Even on a new
connection it would then write to a log that the parent deletes when it closes.
"""

import os
import threading
from typing import Protocol
from weakref import WeakSet


class Connected(Protocol):
    def before_fork(self) -> None: ...

    def after_fork(self) -> None: ...


_known: WeakSet[Connected] = WeakSet()
_paused: list[Connected] = []
_lock = threading.Lock()


def closed_during_forks(database: Connected) -> None:
    with _lock:
        _known.add(database)


def _pause() -> None:
    _lock.acquire()
    for database in list(_known):
        database.before_fork()
        _paused.append(database)


def _resume() -> None:
    while _paused:
        _paused.pop().after_fork()
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_resume)
