"""One turn, from its place in the queue to its end: route, gather, fit, stream, store."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from chatcore.chat.answer import Answer, explained
from chatcore.chat.ask import Ask
from chatcore.chat.events import Listener, Progress, call_back
from chatcore.chat.loop import ChatClosed
from chatcore.chat.planner import Planner
from chatcore.chat.reply import Ending, Reply, writable
from chatcore.chat.summariser import make_way, summarise_later
from chatcore.errors import ChatcoreError, MessageTooLong, StoreError
from chatcore.history.messages import Message
from chatcore.tokens import count_tokens

if TYPE_CHECKING:
    from chatcore.chat.session import Session

_CLAIM_POLL_SECONDS = 0.2
_WAITING = Progress("Waiting for the reply in another window")


class Turn:
    """Starts when it is made, and goes on whether or not anybody listens."""

    def __init__(self, session: "Session", ask: Ask, listener: Listener | None) -> None:
        self.ask = ask
        self._session = session
        self._listener = listener
        self._task: asyncio.Task[Message] | None = None
        """Set for as long as stopping still makes sense."""
        with session.lock:
            self.future: Future[Message] = session.core.loop.submit(self._run())
            """The reply, whatever its status. Raises ChatcoreError if the question was refused."""
            session.turns.append(self)

    def stop(self) -> None:
        async def cancel() -> None:
            if self._task:
                self._task.cancel()
            self._task = None

        # Closing stops every turn.
        with suppress(ChatClosed):
            self._session.core.loop.submit(cancel())

    async def _run(self) -> Message:
        session = self._session
        self._task = asyncio.current_task()
        try:
            async with self.ask.actor.permit(session, self), self._in_turn():
                planner = Planner(session, self.ask)
                await self._refuse_if_too_long(planner)
                reply = Reply(session, self._placed_question(planner), self._listener)
                reply.begin(intent=planner.intent)
                answer = Answer(session, self.ask, planner, reply)
                await self._answer(answer, reply)
        except asyncio.CancelledError:
            raise ChatcoreError("Stopped before the question was sent.") from None
        finally:
            with session.lock:
                session.turns.remove(self)
        if answer.pick and reply.message.status == "done":
            summarise_later(session, answer.pick)
        return reply.end()

    @asynccontextmanager
    async def _in_turn(self) -> AsyncIterator[None]:
        """Wait for this process's earlier turns, then for any other process's."""
        session = self._session
        async with session.queue:
            await writable(session)
            while not session.claim():
                session.emit(_WAITING)
                if self._listener:
                    call_back(self._listener, _WAITING)
                await asyncio.sleep(_CLAIM_POLL_SECONDS)
                await writable(session)
            session.running = self
            try:
                yield
            finally:
                session.running = None
                with suppress(StoreError):
                    session.core.store.release(session.id)

    async def _refuse_if_too_long(self, planner: Planner) -> None:
        core = self._session.core
        try:
            pick = await core.models.pick(core.settings, planner.model_name)
            make_way(self._session, pick)
            await asyncio.to_thread(planner.room, pick.budget)
        except MessageTooLong:
            raise
        except ChatcoreError:
            # A model that cannot be used fails the reply instead, which keeps the question.
            return

    def _placed_question(self, planner: Planner) -> Message:
        earlier = planner.branch.messages
        return replace(
            self.ask.question,
            parent=earlier[-1].id if earlier else None,
            token_count=count_tokens(self.ask.question.content),
        )

    async def _answer(self, answer: Answer, reply: Reply) -> None:
        saving = asyncio.create_task(reply.keep_saving())
        try:
            ending = await _written(answer)
            # The text is final. A late stop must not mark it as stopped, or cost it its diff.
            self._task = None
            await reply.finish(ending)
            await answer.propose_edits()
        except asyncio.CancelledError:
            # Only closing gets this far, and the reply is stored by now.
            pass
        finally:
            saving.cancel()


async def _written(answer: Answer) -> Ending:
    try:
        return await answer.write()
    except asyncio.CancelledError:
        return Ending("stopped")
    except Exception as error:
        # A custom provider can raise anything, and no error may end the chat.
        return Ending("failed", explained(error))
