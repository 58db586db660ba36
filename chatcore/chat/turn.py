"""A conversation's queue of questions, and the handle on each."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, wait
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial

from chatcore.chat.ask import Ask
from chatcore.chat.events import End, Listener, Progress
from chatcore.chat.loop import ChatClosed, Loop
from chatcore.chat.own_command import CommandRunner
from chatcore.chat.record import Record
from chatcore.chat.runner import TurnRunner
from chatcore.chat.services import Services
from chatcore.chat.summariser import Summariser
from chatcore.errors import ChatcoreError
from chatcore.history.messages import Message

_CLAIM_POLL_SECONDS = 0.2
_WAITING = Progress("Waiting for the reply in another window")


class Turn:
    """It goes on whether or not anybody listens."""

    future: Future[Message]
    """The reply, whatever its status. Raises ChatcoreError if the question was refused."""

    def __init__(self, ask: Ask, loop: Loop) -> None:
        self.ask = ask
        self.task: asyncio.Task[Message] | None = None
        self.runner: TurnRunner | CommandRunner | None = None
        self._loop = loop

    def stop(self) -> None:
        async def cancel() -> None:
            if self.task and (self.runner is None or self.runner.is_stoppable):
                self.task.cancel()
            self.task = None

        # Closing stops every turn.
        with suppress(ChatClosed):
            self._loop.submit(cancel())


Permit = Callable[[Turn], AbstractAsyncContextManager[None]]


class TurnQueue:
    def __init__(self, services: Services, record: Record) -> None:
        self._services, self._record = services, record
        self.summariser = Summariser(services.models, record)
        self.turns: list[Turn] = []
        """Those that have not ended, oldest first."""
        self.running: Turn | None = None
        self._one_at_a_time = asyncio.Lock()

    def add(self, ask: Ask, permit: Permit, listener: Listener | None) -> Turn:
        turn, loop = Turn(ask, self._services.loop), self._services.loop
        with self._record.lock:
            turn.future = loop.submit(self._run(turn, permit, listener))
            self.turns.append(turn)
        if ask.interrupts:
            self._record.activity.give_way()
        return turn

    def stop_all(self) -> None:
        """Stop every turn, the waiting ones first, and wait while the reply is stored."""
        turns = self.turns[::-1]
        for turn in turns:
            turn.stop()
        wait([turn.future for turn in turns])

    async def _run(self, turn: Turn, permit: Permit, listener: Listener | None) -> Message:
        record, turn.task = self._record, asyncio.current_task()
        emit = partial(record.events.emit, turn=turn)
        stop_listening = record.events.subscribe(
            lambda _, event: listener and listener(event), turn
        )
        try:
            try:
                async with permit(turn), self._in_turn(turn):
                    turn.runner = self._runner_for(turn.ask, emit)
                    reply = await turn.runner.run(self._is_interrupted)
            finally:
                with record.lock:
                    self.turns.remove(turn)
            turn.runner.summarise_later()
            emit(End(reply))
            return reply
        except asyncio.CancelledError:
            raise ChatcoreError("Stopped before the question was sent.") from None
        finally:
            stop_listening()

    def _runner_for(self, ask: Ask, emit: Listener) -> TurnRunner | CommandRunner:
        if ask.command:
            return CommandRunner(self._services, self._record, ask, emit)
        return TurnRunner(self._services, self._record, self.summariser, ask, emit)

    @asynccontextmanager
    async def _in_turn(self, turn: Turn) -> AsyncIterator[None]:
        """Wait for this process's earlier turns, then for any other process's."""
        record = self._record
        async with self._one_at_a_time:
            await record.writable()
            while not record.claim():
                record.events.emit(_WAITING, turn)
                await asyncio.sleep(_CLAIM_POLL_SECONDS)
                await record.writable()
            self.running = turn
            try:
                yield
            finally:
                self.running = None
                record.release()

    def _is_interrupted(self) -> bool:
        """Whether the owner has typed something that the model should read before it goes on."""
        waiting = (turn for turn in self.turns if turn is not self.running)
        return (following := next(waiting, None)) is not None and following.ask.interrupts
