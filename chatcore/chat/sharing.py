"""What commands know of sharing. The guests' page provides it, and is loaded on first use."""

from datetime import datetime
from typing import Protocol

from msgspec import Struct

from chatcore.chat.session import Session
from chatcore.errors import ChatcoreError
from chatcore.history.links import Reach, Role, Spent, Terms

REACHES: dict[Reach, tuple[str, str]] = {
    "local": ("This machine", "For another browser here, or a forwarded port"),
    "network": ("Local network", "For the same office, Wi-Fi or VPN; not encrypted"),
    "public": ("The internet", "Through Gradio's tunnel, or your own proxy"),
}
ROLES: dict[Role, tuple[str, str]] = {
    "watch": ("Watch", "Guests follow this conversation live, and can download it"),
    "join": ("Join in", "Guests follow this conversation, and ask in it under their names"),
    "demo": ("Demo", "Each guest has private conversations on your model"),
}


class ShareError(ChatcoreError):
    """A link cannot be made, or a guest has come to one of its limits."""


class NoPublicAddress(ShareError):
    """The tunnel did not start, or the port for the owner's proxy is taken."""


class GuestReport(Struct, frozen=True):
    name: str
    connected: bool
    spent: Spent


class LinkReport(Struct, frozen=True):
    id: str
    url: str
    terms: Terms
    conversation: str
    title: str
    expires: datetime
    notes: tuple[str, ...]
    """What the guests' questions see, and what to know about the address."""
    spent: Spent
    max_tokens: int
    guests: tuple[GuestReport, ...]
    problem: str
    """Why this process does not serve it; empty if it does."""
    downloaders: int
    """For a link that has ended, how many guests have work of their own to download."""
    downloads_end: datetime


class Sharing(Protocol):
    """Its methods block."""

    opens_repo: bool
    """Whether --share-repo was given."""

    def resume(self) -> None:
        """Serve the links of earlier runs. One whose port is taken is served once it is free."""

    def share(self, session: Session, terms: Terms) -> LinkReport:
        """The live link with these terms, unless it is used up, or else a new one."""

    def warning(self, session: Session) -> str:
        """What looks like a secret in the part that guests would see; empty if nothing does."""

    def as_html(self, session: Session) -> str:
        """One self-contained page of what a guest would see."""

    def links(self) -> list[LinkReport]: ...

    def ended(self) -> list[LinkReport]:
        """The links that have ended, but whose guests can still download their own work."""

    def revoke(self, id: str) -> None: ...

    def erase(self, id: str) -> None:
        """Revoke a link, and erase its guests' conversations at once."""

    def close(self) -> None: ...
