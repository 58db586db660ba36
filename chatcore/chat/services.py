"""What a conversation and its turns use of the things that all conversations share."""

from typing import Protocol

from chatcore.chat.activity import Policy
from chatcore.chat.loop import Loop
from chatcore.chat.models import Models
from chatcore.chat.repo import Repo
from chatcore.chat.trays import Trays
from chatcore.history.store import Store
from chatcore.settings import Settings


class Services(Protocol):
    settings: Settings
    policy: Policy
    models: Models
    store: Store
    repo: Repo | None
    trays: Trays
    loop: Loop

    def announce(self) -> None:
        """The list of conversations may have changed."""
