"""A reply while it is written: in memory at once, and in the store within a second."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from chatcore.chat.events import End, Event, Listener, Notice, Started
from chatcore.errors import StoreError
from chatcore.history.messages import Message, Usage, now, title_from
from chatcore.history.store import State
from chatcore.tokens import count_tokens

if TYPE_CHECKING:
    from chatcore.chat.session import Session

_SAVE_SECONDS = 0.5


class Reply:
    def __init__(self, session: "Session", question: Message, listener: Listener | None) -> None:
        self._session = session
        self._question = question
        self._listener = listener
        self.message = Message("assistant", "", now(), parent=question.id, status="streaming")
        self.usage: Usage | None = None
        """Of all its requests so far."""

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

    def tell(self, event: Event | Callable[[Message], Event], **fields: Any) -> None:
        """Change the reply's fields and emit an event, as one step for any subscriber."""
        with self._session.lock:
            if fields:
                self.message = replace(self.message, **fields)
                self._session.tree.put(self.message)
            event = event(self.message) if callable(event) else event
            self._session.emit(event)
        self._hand_over(event)

    def save(self, state: Callable[[State], State] | None = None) -> None:
        with self._session.lock:
            self._session.change([self.message], state=state, quiet=True)

    async def keep_saving(self) -> None:
        saved = self.message
        while True:
            await asyncio.sleep(_SAVE_SECONDS)
            # The last save reports a full disk; until then the reply goes on in memory.
            with suppress(StoreError):
                self._session.core.store.keep_claim(self._session.id)
                if self.message is not saved:
                    self.save()
                    saved = self.message

    def finish(self, **fields: Any) -> None:
        tokens = count_tokens(self.message.content)
        self.message = replace(self.message, token_count=tokens, usage=self.usage, **fields)
        try:
            self.save()
        except StoreError as error:
            self._session.unsaved.append(self.message)
            notice = Notice(f"This reply will be saved with the next change. {error}")
            self.tell(notice, status=self.message.status)

    def end(self) -> Message:
        self.tell(End(self.message))
        return self.message

    def _hand_over(self, event: Event) -> None:
        if self._listener:
            self._listener(event)
