"""What happens in a conversation, in the order that it happens.

A turn is Started, then Context, then any number of the others, and always End.
"""

import logging
from collections.abc import Callable

from msgspec import Struct

from chatcore.edits import Proposal
from chatcore.history.messages import Message
from chatcore.prompt.assemble import Prompt
from chatcore.providers.protocol import Progress, Reasoning, Text
from chatcore.tools.approval import Request
from chatcore.tools.shell import Printed

__all__ = [
    "Answered",
    "Asking",
    "Calling",
    "Changed",
    "Context",
    "End",
    "Event",
    "Listener",
    "Lookup",
    "Notice",
    "Printed",
    "Progress",
    "Proposed",
    "Reasoning",
    "Retry",
    "Started",
    "Text",
    "Written",
    "call_back",
    "ending_note",
]


class Started(Struct, frozen=True):
    """The question is stored, and the empty reply is now the end of the current branch."""

    question: Message
    reply: Message


class Context(Struct, frozen=True):
    """A request is about to go out. `reply` has its model, route, sources and recalled turns."""

    reply: Message
    prompt: Prompt


class Notice(Struct, frozen=True):
    text: str
    is_about_prompt: bool = False
    """It tells what was cut, masked or left out."""


class Retry(Struct, frozen=True):
    """An attempt failed, and the next starts in `seconds`. The reply goes back to `reply`.

    With no `reason`, nothing failed: the text was only taken back, as when it was a thought.
    """

    reason: str
    seconds: float
    attempt: int
    attempts: int
    reply: Message


class Calling(Struct, frozen=True):
    """The model has called tools, which are now the last parts of `reply`."""

    reply: Message
    """With the usage of the turn so far."""


class Lookup(Struct, frozen=True):
    """A tool has answered."""

    title: str
    reply: Message


class Asking(Struct, frozen=True):
    """The turn waits until the owner has decided, through the conversation's `activity`."""

    request: Request
    reply: str
    """Its id."""


class Answered(Struct, frozen=True):
    """The request with this id waits no longer."""

    request: str


class Written(Struct, frozen=True):
    """For subscribers: the reply's text is final. It has yet to be stored and checked for edits."""


class Proposed(Struct, frozen=True):
    proposal: Proposal


class End(Struct, frozen=True):
    """The reply as stored, with its status, error and usage."""

    reply: Message


class Changed(Struct, frozen=True):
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
    | Calling
    | Asking
    | Answered
    | Printed
    | Lookup
    | Written
    | Proposed
    | End
    | Changed
)
Listener = Callable[[Event], None]
"""Called on the thread that caused the event: it must not block."""


def call_back(callback: Callable[..., None], *values: object) -> None:
    """A fault in one listener harms neither the turn nor the other listeners."""
    try:
        callback(*values)
    except Exception:
        logging.getLogger("chatcore").exception("A listener failed")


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
            return reply.error or "[no reply]"
        case "done":
            return reply.error
    return ""
