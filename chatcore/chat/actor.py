"""Who is asking."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chatcore.chat.session import Session
    from chatcore.chat.turn import Turn

Permit = Callable[["Session", "Turn"], AbstractAsyncContextManager[None]]


@dataclass(frozen=True)
class Actor:
    guest: str = ""
    """Empty for the owner. A guest's own conversations are stored under this id."""
    name: str = ""
    sees_repo: bool = True
    """Whether code is gathered for their questions. Otherwise they get pinned files alone."""
    lent_files: tuple[str, ...] = ()
    """Files that the owner pinned for a guest's own conversations."""
    permit: Permit = lambda session, turn: nullcontext()
    """Each of their turns runs inside this. It may wait, or refuse with a ChatcoreError."""
    afford: Callable[[int, int], int] = lambda prompt, reply: reply
    """From a prompt's tokens and its reply's limit, the limit they can pay for. It may refuse."""

    @property
    def is_owner(self) -> bool:
        return not self.guest


OWNER = Actor()
