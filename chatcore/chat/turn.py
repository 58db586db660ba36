"""The handle on one question, from when it is sent until its reply is stored."""

import asyncio
from concurrent.futures import Future
from contextlib import suppress

from chatcore.chat.ask import Ask
from chatcore.chat.loop import ChatClosed, Loop
from chatcore.chat.own_command import CommandRunner
from chatcore.chat.runner import TurnRunner
from chatcore.history.messages import Message


class Turn:
    """It goes on whether or not anybody listens."""

    future: Future[Message]
    """The reply, whatever its status. Raises ChatcoreError if the question was refused."""

    def __init__(self, ask: Ask, loop: Loop) -> None:
        self.ask = ask
        self.stored: Future[None] = Future()
        """Done once the question is safe in the conversation or its queue. Raises if refused."""
        self.is_queued = False
        """Whether it stands in the stored queue."""
        self.is_stopped = False
        self.task: asyncio.Task[Message] | None = None
        self.runner: TurnRunner | CommandRunner | None = None
        self._loop = loop
        # Whoever stops waiting for this must not cancel it for the others.
        self.stored.set_running_or_notify_cancel()

    def stop(self) -> None:
        async def cancel() -> None:
            if self.task and (self.runner is None or self.runner.is_stoppable):
                self.task.cancel()
            self.task = None

        self.is_stopped = True
        # Closing stops every turn.
        with suppress(ChatClosed):
            self._loop.submit(cancel())

    def mark_stored(self, error: BaseException | None = None) -> None:
        """Only the first call counts."""
        if self.stored.done():
            return
        if error:
            self.stored.set_exception(error)
        else:
            self.stored.set_result(None)
