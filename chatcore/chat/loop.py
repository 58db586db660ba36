"""The one event loop on which every turn runs."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from chatcore.errors import ChatcoreError

T = TypeVar("T")

_WORKERS = 64
"""A turn holds one while it waits for the index. The default, 6 on two cores, starves the rest."""


class Loop:
    def __init__(self) -> None:
        self.closed = False
        self._closing = threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(_WORKERS, "chatcore"))
        self._thread = threading.Thread(target=self._loop.run_forever, name="chatcore", daemon=True)
        self._thread.start()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Start `work` from any thread. On another event loop, await `asyncio.wrap_future`."""
        with self._closing:
            if not self.closed:
                return asyncio.run_coroutine_threadsafe(work, self._loop)
        work.close()
        raise ChatClosed

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return self.submit(work).result()
        except CancelledError:
            raise ChatClosed from None

    def close(self, last: Callable[[], Awaitable[None]]) -> None:
        """Refuse new work, cancel every task, wait while each stores what it has, run `last`."""
        with self._closing:
            if self.closed:
                return
            self.closed = True
        asyncio.run_coroutine_threadsafe(self._wind_down(last), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _wind_down(self, last: Callable[[], Awaitable[None]]) -> None:
        # A task may start another as it ends.
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
        await last()
        await self._loop.shutdown_asyncgens()


class ChatClosed(ChatcoreError):
    def __init__(self) -> None:
        super().__init__("This chat is closed.")
