"""One submitted line, and its events brought over to the thread that draws them."""

import queue
import threading
from collections.abc import Sequence
from contextlib import suppress

from chatcore.chat.events import Context, Event
from chatcore.chat.session import Session
from chatcore.commands import submit
from chatcore.history.messages import Attachment


class Exchange:
    def __init__(
        self,
        session: Session,
        line: str,
        *,
        attachments: Sequence[Attachment] = (),
        confirmed: bool = False,
    ) -> None:
        """Run the command or start the turn. Raises ChatcoreError."""
        self.line = line
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._sent = threading.Event()
        self.outcome = submit(
            session, line, attachments=attachments, confirmed=confirmed, listener=self._hear
        )
        self.running = self.outcome.turn is not None
        """Whether `take` has more to give."""
        if self.outcome.turn:
            self.outcome.turn.future.add_done_callback(lambda _: self._hear(None))

    def wait_until_sent(self, seconds: float) -> None:
        self._sent.wait(seconds)

    def take(self, seconds: float) -> list[Event]:
        """The events so far, waiting at most that long for the first."""
        events = []
        with suppress(queue.Empty):
            event = self._events.get(timeout=seconds)
            while event is not None:
                events.append(event)
                event = self._events.get_nowait()
            self.running = False
        return events

    def stop(self) -> None:
        if self.outcome.turn:
            self.outcome.turn.stop()

    def check(self) -> None:
        """Once it has ended: raise the ChatcoreError with which the question was refused."""
        if self.outcome.turn:
            self.outcome.turn.future.result()

    def _hear(self, event: Event | None) -> None:
        self._events.put(event)
        if event is None or isinstance(event, Context):
            self._sent.set()
