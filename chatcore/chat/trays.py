"""Attachments that wait for their question."""

import threading
from collections.abc import Iterable

from chatcore.chat.actor import Actor
from chatcore.history.messages import Attachment
from chatcore.workspace.attachments import together

_TRAYS_OF_A_GUEST = 4
"""A guest can open any number of conversations, and what waits in them is held in memory."""


class Trays:
    """Each person has a tray in each conversation. Safe to use from several threads."""

    def __init__(self) -> None:
        self._trays: dict[tuple[str, str], tuple[Attachment, ...]] = {}
        self._lock = threading.RLock()

    def of(self, conversation: str, actor: Actor) -> tuple[Attachment, ...]:
        return self._trays.get((conversation, actor.guest), ())

    def add(
        self,
        conversation: str,
        actor: Actor,
        attachments: Iterable[Attachment],
        most_bytes: int | None = None,
    ) -> None:
        """Raises MessageTooLong, and adds none, if one question could not carry them all."""
        with self._lock:
            if tray := together([*self.of(conversation, actor), *attachments], most_bytes):
                self.take(conversation, actor)
                self._trays[conversation, actor.guest] = tray
            if not actor.is_owner:
                own = [key for key in self._trays if key[1] == actor.guest]
                for key in own[:-_TRAYS_OF_A_GUEST]:
                    del self._trays[key]

    def take(self, conversation: str, actor: Actor) -> tuple[Attachment, ...]:
        with self._lock:
            return self._trays.pop((conversation, actor.guest), ())

    def remove(self, conversation: str, actor: Actor, name: str) -> bool:
        """Whether an attachment of that name was waiting."""
        with self._lock:
            tray = self.take(conversation, actor)
            self.add(conversation, actor, (each for each in tray if each.name != name))
            return any(each.name == name for each in tray)
