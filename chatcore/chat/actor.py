"""Who is asking."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass

from chatcore.chat.account import Account


@dataclass(frozen=True)
class Actor:
    guest: str = ""
    """Empty for the owner. A guest's own conversations are stored under this id."""
    name: str = ""
    sees_repo: bool = True
    """Whether code is gathered for their questions. Otherwise they get pinned files alone."""
    lent_files: tuple[str, ...] = ()
    """Files that the owner pinned for a guest's own conversations."""
    permit: Callable[..., AbstractAsyncContextManager[None]] = lambda session, turn: nullcontext()
    """Each of their turns runs inside this. It may wait, or refuse with a ChatcoreError."""
    open_account: Callable[[], Account] = Account

    @property
    def is_owner(self) -> bool:
        return not self.guest

    @property
    def audience(self) -> str:
        """The same for all who may see the same things."""
        if self.is_owner:
            return "owner"
        return "guest with the repo" if self.sees_repo else "guest"


OWNER = Actor()
