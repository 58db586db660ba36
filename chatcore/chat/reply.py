"""A reply while it is written: in memory at once, and in the store within a second."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from chatcore.chat.events import End, Event, Listener, Notice, Started, Written, call_back
from chatcore.errors import StoreError
from chatcore.history.messages import Message, Status, Usage, now, title_from
from chatcore.history.store import State
from chatcore.tokens import count_tokens

if TYPE_CHECKING:
    from chatcore.chat.session import Session

_SAVE_SECONDS = 0.5


class Ending(Struct, frozen=True):
    status: Status
    error: str = ""


async def writable(session: "Session") -> None:
    """Wait off the loop for other writers, so that a large import holds up no stream."""
    await asyncio.to_thread(session.core.store.database.wait_for_writers)


class Reply:
    def __init__(self, session: "Session", question: Message, listener: Listener | None) -> None:
        self._session = session
        self._question = question
        self._listener = listener
        self.message = Message("assistant", "", now(), parent=question.id, status="streaming")
        self._requests: list[Usage] = []

    def begin(self, **fields: Any) -> None:
        """Store the question and the empty reply together, so that the record stays paired."""
        session, question = self._session, self._question
        self.message = replace(self.message, **fields)
        started = Started(question, self.message)
        session.change(
            [self.message] if question.id in session.tree.by_id else [question, self.message],
            leaf=self.message.id,
            title=session.title or title_from(question.content),
            updated=now(),
            event=started,
        )
        self._hand_over(started)
        session.core.announce()

    def tell(self, event: Event, **fields: Any) -> None:
        """Change the reply's fields and emit an event, as one step for any subscriber."""
        with self._session.lock:
            if fields:
                self.message = replace(self.message, **fields)
                self._session.tree.put(self.message)
            self._session.emit(event)
        self._hand_over(event)

    def spend(self, usage: Usage) -> None:
        self._requests.append(usage)

    def save(self, state: Callable[[State], State] | None = None) -> None:
        self._session.change([self.message], state=state, quiet=True)

    async def keep_saving(self) -> None:
        session, saved = self._session, self.message
        while True:
            await asyncio.sleep(_SAVE_SECONDS)
            # The last save reports a full disk; until then the reply goes on in memory.
            with suppress(StoreError):
                await writable(session)
                session.core.store.keep_claim(session.id)
                if self.message is not saved and self.message.status == "streaming":
                    self.save()
                    saved = self.message

    async def finish(self, ending: Ending) -> None:
        self._session.emit(Written())
        try:
            # At the interpreter's exit, no thread takes work any more.
            with suppress(StoreError, RuntimeError):
                await writable(self._session)
        finally:
            self._save_last(ending)

    def _save_last(self, ending: Ending) -> None:
        sizes = [usage.prompt_tokens for usage in self._requests]
        self.message = replace(
            self.message,
            status=ending.status,
            error=ending.error,
            token_count=count_tokens(self.message.content),
            usage=sum(self._requests, Usage()) if sizes else None,
            largest_request=max(sizes) if len(sizes) > 1 else 0,
        )
        try:
            self.save()
        except StoreError as error:
            self._session.unsaved.append(self.message)
            self.tell(Notice(f"This reply is not saved yet. {error}"), status=ending.status)

    def end(self) -> Message:
        self.tell(End(self.message))
        return self.message

    def _hand_over(self, event: Event) -> None:
        if self._listener:
            call_back(self._listener, event)
