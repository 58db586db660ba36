"""Blocking work that a coroutine can call off."""

import asyncio
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

_T = TypeVar("_T")
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


async def in_thread(work: Callable[[], _T]) -> _T:
    """Like `asyncio.to_thread`, but once cancelled, `work` ends at its next `check_stop`."""
    stop = threading.Event()

    def run() -> _T:
        _stop.set(stop)
        return work()

    try:
        return await asyncio.to_thread(run)
    finally:
        stop.set()


def check_stop() -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise asyncio.CancelledError
