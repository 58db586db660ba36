"""The one way by which a conversation's events reach whoever listens."""

import threading
from collections.abc import Callable
from contextlib import suppress

from chatcore.chat.events import Event, call_back

Subscriber = Callable[[int, Event], None]
"""Gets each event with its number, on the thread that caused it. It must not block."""


class Channel:
    def __init__(self, lock: threading.RLock) -> None:
        self.number = 0
        """Of the latest event."""
        self._lock = lock
        self._subscribers: list[tuple[Subscriber, object]] = []

    def subscribe(self, subscriber: Subscriber, only: object = None) -> Callable[[], None]:
        """Hear every later event, or those of the turn `only`. Returns what ends that."""
        entry = (subscriber, only)

        def close() -> None:
            with self._lock, suppress(ValueError):
                self._subscribers.remove(entry)

        with self._lock:
            self._subscribers.append(entry)
        return close

    def emit(self, event: Event, turn: object = None) -> None:
        with self._lock:
            self.number += 1
            for subscriber, only in list(self._subscribers):
                if only is None or only is turn:
                    call_back(subscriber, self.number, event)
