"""Who is at the other end of a socket: what they may do, and what they get to see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from chatcore.chat.actor import Actor
from chatcore.chat.core import Core
from chatcore.chat.events import Notice
from chatcore.chat.session import Session
from chatcore.history.files import MAX_FILE_BYTES
from chatcore.history.messages import Conversation, Message

Action = Callable[..., Any]
"""Takes the Tab, then keyword values that are checked against its annotations.

A plain function runs in a thread; a coroutine function runs on the page's event loop.
"""
Actions = Mapping[str, Action]


def table(*actions: Action) -> Actions:
    """Actions under their own names, less the underscore that avoids a keyword."""
    return {action.__name__.rstrip("_"): action for action in actions}


class Redactor:
    """Takes out of a conversation what a tab may not see. This one, the owner's, takes nothing.

    Tabs that have the same conversation and the same redactor object share one rendering.
    """

    shows_proposals = True

    def message(self, message: Message) -> Message:
        return message

    def streaming_text(self, text: str) -> str:
        """A reply's text or reasoning so far. It is cheapest if each result extends the last."""
        return text

    def title(self, text: str) -> str:
        return text

    def notice(self, notice: Notice) -> str:
        """An empty result shows nothing."""
        return notice.text

    def progress(self, text: str) -> str:
        """What a turn waits for, or why it tries again. An empty result shows nothing."""
        return text

    def text(self, text: str) -> str:
        """Any other text, such as what a command answered."""
        return text

    def conversation(self, conversation: Conversation) -> Conversation:
        """For a download."""
        return conversation


NO_REDACTION = Redactor()


class OpenTab(Protocol):
    """A tab, as its viewer sees it."""

    actor: Actor

    def push(self, type: str, **fields: Any) -> None: ...

    def close(self, reason: str) -> None: ...


@dataclass(eq=False)
class Viewer:
    """Subclass it to add rules. A method that raises a ChatcoreError refuses, with that text."""

    actor: Actor
    actions: Actions
    redactor: Redactor = NO_REDACTION
    max_upload_bytes: int = MAX_FILE_BYTES

    def first_session(self, core: Core) -> Session:
        """What a tab shows when its address names no conversation. May block."""
        return core.new(self.actor.guest)

    def find_session(self, core: Core, conversation: str) -> Session | None:
        """That conversation, if this viewer may see it. May block."""
        return core.open(conversation, self.actor.guest)

    def joined(self, tab: OpenTab) -> None:
        """A tab connected. `tab.close` cuts it off."""

    def left(self, tab: OpenTab) -> None:
        """A tab is gone."""

    def before_action(self, name: str, values: Mapping[str, Any]) -> None:
        """Called for every call, with its values not yet checked."""
