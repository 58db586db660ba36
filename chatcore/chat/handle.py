"""A program's hold on a core, which survives a fork and ends without being closed."""

import atexit
import os
import threading
import weakref
from contextlib import suppress

from chatcore.chat.core import Core
from chatcore.chat.loop import ChatClosed
from chatcore.chat.session import Session

_CLOSING_SECONDS = 1

_inherited: list[tuple[Core, Session]] = []
"""What a forked child got from its parent. Freeing it would close what the parent still uses."""


class CoreHandle:
    """Its core closes when `user` is freed, or else when the program ends."""

    def __init__(self, core: Core, user: object) -> None:
        self._core, self._session = core, core.new()
        self._process = os.getpid()
        self._is_closed = False
        self._reopening: dict[int, threading.Lock] = {}
        """By process: a lock that was held during a fork would stay held in the child."""
        self._when_freed = weakref.finalize(user, self._close_aside)
        self._when_freed.atexit = False
        # Later than this, the loop's thread is frozen, and whatever waits for it waits forever.
        atexit.register(self.close)

    @property
    def core(self) -> Core:
        self._follow_fork()
        return self._core

    @property
    def session(self) -> Session:
        self._follow_fork()
        return self._session

    @session.setter
    def session(self, session: Session) -> None:
        self._session = session

    def close(self) -> None:
        self._is_closed = True
        self._when_freed.detach()
        atexit.unregister(self.close)
        if self._process == os.getpid():
            self._core.close()
        else:
            _inherited.append((self._core, self._session))

    def _follow_fork(self) -> None:
        """A forked child has none of the core's threads, so it starts as a second process would."""
        process = os.getpid()
        with self._reopening.setdefault(process, threading.Lock()):
            if process == self._process:
                return
            if self._is_closed:
                raise ChatClosed
            _inherited.append((self._core, self._session))
            self._core = core = self._core.twin()
            self._session = core.open(self._session.id) or core.new()
            self._process = process

    def _close_aside(self) -> None:
        # The collector runs on any thread, even on one that closing has to wait for.
        closing = threading.Thread(target=self.close, name="chatcore-close")
        # At the interpreter's exit no thread starts, and `atexit` closes instead.
        with suppress(RuntimeError):
            closing.start()
            closing.join(_CLOSING_SECONDS)
