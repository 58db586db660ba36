"""A conversation answers one question at a time. The others wait in its stored queue."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from concurrent.futures import wait
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress

from msgspec.structs import replace

from chatcore.chat.ask import Ask
from chatcore.chat.attaching import with_attachments
from chatcore.chat.events import End, Event, Listener, Progress, Started
from chatcore.chat.own_command import CommandRunner
from chatcore.chat.record import Record
from chatcore.chat.runner import TurnRunner
from chatcore.chat.services import Services
from chatcore.chat.summariser import Summariser
from chatcore.chat.turn import Turn
from chatcore.errors import ChatcoreError, StoreError
from chatcore.history.messages import Message
from chatcore.history.queued import QueuedQuestion
from chatcore.workspace.secret_values import look_again

_CLAIM_POLL_SECONDS = 0.2
_WAITING = Progress("Waiting for the reply in another window")
_STOPPED = "Stopped before the question was sent."
_LEFT_OVER = "Chatcore stopped before this was asked."

Permit = Callable[[Turn], AbstractAsyncContextManager[None]]


class TurnQueue:
    def __init__(self, services: Services, record: Record) -> None:
        self._services, self._record = services, record
        self.summariser = Summariser(services.models, record)
        self.turns: list[Turn] = []
        """Those of this process that have not ended, oldest first."""
        self.running: Turn | None = None
        self._one_at_a_time = asyncio.Lock()
        self._keeps_stopped = False

    def add(self, ask: Ask, permit: Permit, listener: Listener | None) -> Turn:
        """The same request, made again while it is open, gets the turn that it has already."""
        loop = self._services.loop
        with self._record.lock:
            if same := next(
                (t for t in self.turns if t.ask.repeats(ask) and not t.is_stopped), None
            ):
                return same
            turn = Turn(ask, loop)
            turn.future = loop.submit(self._run(turn, permit, listener))
            self.turns.append(turn)
        if ask.interrupts:
            self._record.activity.give_way()
        return turn

    def waiting(self) -> list[QueuedQuestion]:
        """The stored queue, of every process. What nobody is going to ask has a `problem`."""
        with self._record.lock:
            return [
                queued
                if queued.problem or self._will_be_asked(queued)
                else replace(queued, problem=_LEFT_OVER)
                for queued in self._record.queued.all()
            ]

    def withdraw(self, id: str) -> None:
        record = self._record
        with record.lock:
            for turn in self.turns:
                if turn.is_queued and turn.ask.question.id == id:
                    turn.stop()
            record.change(also=lambda: record.queued.remove(id))

    def stop_all(self) -> None:
        """Stop every turn, and wait while the reply is stored. Queued questions stay stored."""
        turns, self._keeps_stopped = self.turns[::-1], True
        for turn in turns:
            turn.stop()
        wait([turn.future for turn in turns])
        self._keeps_stopped = False

    async def _run(self, turn: Turn, permit: Permit, listener: Listener | None) -> Message:
        record, turn.task = self._record, asyncio.current_task()
        stop_listening = record.events.subscribe(
            lambda _, event: listener and listener(event), turn
        )
        try:
            return await self._answer(turn, permit)
        except asyncio.CancelledError:
            self._give_up(turn, error := ChatcoreError(_STOPPED), is_stop=True)
            raise error from None
        except Exception as error:
            self._give_up(turn, error, is_stop=False)
            raise
        finally:
            stop_listening()

    async def _answer(self, turn: Turn, permit: Permit) -> Message:
        record = self._record

        def emit(event: Event) -> None:
            if isinstance(event, Started):
                turn.is_queued = False
                turn.mark_stored()
            record.events.emit(event, turn)

        # This runs once the turn waits, and so after a permit that refuses at once.
        storing = asyncio.get_running_loop().call_soon(self._store_if_behind, turn)
        try:
            async with permit(turn), self._in_turn(turn):
                turn.runner = await self._runner_for(turn.ask, emit)
                reply = await turn.runner.run(self._is_interrupted)
        finally:
            storing.cancel()
            with record.lock:
                self.turns.remove(turn)
        turn.runner.summarise_later()
        emit(End(reply))
        return reply

    async def _runner_for(self, ask: Ask, emit: Listener) -> TurnRunner | CommandRunner:
        if ask.command:
            return CommandRunner(self._services, self._record, ask, emit)
        look_again()
        if ask.question.id not in self._record.tree.by_id:
            ask = await with_attachments(self._services, ask)
        return TurnRunner(self._services, self._record, self.summariser, ask, emit)

    @asynccontextmanager
    async def _in_turn(self, turn: Turn) -> AsyncIterator[None]:
        """Wait for this process's earlier turns, then for any other process's."""
        record = self._record
        async with self._one_at_a_time:
            await record.writable()
            while not record.claim():
                self._store(turn)
                record.events.emit(_WAITING, turn)
                await asyncio.sleep(_CLAIM_POLL_SECONDS)
                await record.writable()
            self.running = turn
            try:
                if turn.is_queued and record.queued.get(turn.ask.question.id) is None:
                    turn.is_queued = False
                    raise ChatcoreError("The question was withdrawn in another window.")
                yield
            finally:
                self.running = None
                record.release()

    def _store_if_behind(self, turn: Turn) -> None:
        if self.turns[0] is not turn:
            self._store(turn)

    def _store(self, turn: Turn) -> None:
        # A command is never stored, so that nothing is left to run after a restart.
        if turn.is_queued or turn.ask.command:
            return
        # On a full disk the question waits in memory, and its sender waits with it.
        with suppress(StoreError), self._record.lock:
            self._put(turn.ask)
            turn.is_queued = True
            turn.mark_stored()

    def _give_up(self, turn: Turn, error: Exception, *, is_stop: bool) -> None:
        """A queued question that was refused stays, with the reason, so that nothing is lost."""
        record, id = self._record, turn.ask.question.id
        turn.mark_stored(error)
        if not turn.is_queued:
            return
        with suppress(StoreError), record.lock:
            if is_stop and not self._keeps_stopped:
                record.change(also=lambda: record.queued.remove(id))
            elif record.queued.get(id):
                self._put(turn.ask, _LEFT_OVER if is_stop else str(error))

    def _put(self, ask: Ask, problem: str = "") -> None:
        queued = QueuedQuestion(
            ask.question, ask.actor.guest, os.getpid(), ask.placed, ask.model, ask.intent, problem
        )
        self._record.change(also=lambda: self._record.queued.put(queued))

    def _will_be_asked(self, queued: QueuedQuestion) -> bool:
        if queued.process == os.getpid():
            return any(turn.ask.question.id == queued.question.id for turn in self.turns)
        import psutil

        return psutil.pid_exists(queued.process)

    def _is_interrupted(self) -> bool:
        """Whether the owner has typed something that the model should read before it goes on."""
        waiting = (turn for turn in self.turns if turn is not self.running)
        return (following := next(waiting, None)) is not None and following.ask.interrupts
