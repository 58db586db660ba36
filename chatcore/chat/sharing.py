"""What commands know of sharing. The guests' page provides it, and is loaded on first use."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct

from chatcore.errors import ChatcoreError

if TYPE_CHECKING:
    from chatcore.chat.session import Session

Reach = Literal["local", "network", "public"]
Role = Literal["watch", "join", "demo"]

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


class Terms(Struct, frozen=True):
    reach: Reach
    role: Role = "watch"
    opens_repo: bool = False


class Spent(Struct, frozen=True):
    questions: int = 0
    tokens: int = 0
    cost: float = 0.0

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(
            self.questions + other.questions, self.tokens + other.tokens, self.cost + other.cost
        )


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


class Sharing(Protocol):
    """Its methods block."""

    opens_repo: bool
    """Whether --share-repo was given."""

    def share(self, session: "Session", terms: Terms) -> LinkReport:
        """The live link with these terms, or else a new one."""

    def warning(self, session: "Session") -> str:
        """What looks like a secret in the part that guests would see; empty if nothing does."""

    def links(self) -> list[LinkReport]: ...

    def revoke(self, id: str) -> None: ...

    def close(self) -> None: ...
