"""What happens in a conversation, in the order that it happens.

A turn is Started, then Context, then any number of the others, and always End.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from chatcore.history.messages import Message
from chatcore.providers.protocol import Progress, Reasoning, Text

if TYPE_CHECKING:
    from chatcore.edits import Proposal
    from chatcore.prompt.assemble import Prompt

__all__ = [
    "Changed",
    "Context",
    "End",
    "Event",
    "Listener",
    "Lookup",
    "Notice",
    "Progress",
    "Proposed",
    "Reasoning",
    "Retry",
    "Started",
    "Text",
    "ending_note",
]


@dataclass(frozen=True)
class Started:
    """The question is stored, and the empty reply is now the end of the current branch."""

    question: Message
    reply: Message


@dataclass(frozen=True)
class Context:
    """A request is about to go out. `reply` has its model, route, sources and recalled turns."""

    reply: Message
    prompt: "Prompt"


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Retry:
    """An attempt failed, and the next starts in `seconds`. The reply goes back to `reply`."""

    reason: str
    seconds: float
    attempt: int
    attempts: int
    reply: Message


@dataclass(frozen=True)
class Lookup:
    title: str


@dataclass(frozen=True)
class Proposed:
    proposal: "Proposal"


@dataclass(frozen=True)
class End:
    """The reply as stored, with its status, error and usage."""

    reply: Message


@dataclass(frozen=True)
class Changed:
    """Something other than this process's turn changed the conversation. Read it again."""

    messages: tuple[Message, ...] = ()
    """Those that were added or altered, or whose proposal was."""


Event = (
    Started
    | Context
    | Notice
    | Progress
    | Retry
    | Reasoning
    | Text
    | Lookup
    | Proposed
    | End
    | Changed
)
Listener = Callable[[Event], None]
"""Called on the thread that caused the event, with the session locked: it must not block."""


def ending_note(reply: Message) -> str:
    """What to show under a reply that did not end in the ordinary way."""
    match reply.status:
        case "failed":
            return reply.error
        case "stopped":
            return reply.error or "[stopped]"
        case "cut":
            return reply.error or "[cut off at the model's output limit; ask it to continue]"
        case "done" if reply.role == "assistant" and not reply.content.strip():
            return "[no reply]"
    return ""
