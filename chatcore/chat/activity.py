"""A conversation's commands: the request that waits for the owner, and what has been printed.

None of it is stored. After a restart nothing waits, and so nothing can run by itself.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError

from msgspec import Struct
from msgspec.structs import replace

from chatcore.chat.events import Answered, Asking, Event
from chatcore.history.messages import Attachment
from chatcore.tools.approval import MESSAGE_FIRST, Decision
from chatcore.tools.running import KEPT_OUTPUTS
from chatcore.tools.shell import Printed


class Policy(Struct, frozen=True):
    """What the front end and its flags allow, in every conversation of this process."""

    can_ask: bool = False
    """Whether somebody answers an Asking event."""
    allow_run: tuple[str, ...] = ()
    allow_edits: bool = False
    uses_permissions: bool = True
    """Whether the repo's standing permissions hold. For a program, `approve` alone decides."""

    def asking(self) -> "Policy":
        return replace(self, can_ask=True)


class Activity:
    """`decide` and reading are for any thread, and the rest for the core's loop."""

    def __init__(self) -> None:
        self.waiting: Asking | None = None
        self.runs: dict[str, tuple[str, Printed]] = {}
        """The latest commands by id, each with its reply's id. It is replaced, never changed."""
        self.outputs: list[Attachment] = []
        """Long outputs, for the model to read on in."""
        self._decisions: dict[str, Future[Decision]] = {}

    async def ask(self, asking: Asking, tell: Callable[[Event], None]) -> Decision:
        id = asking.request.id
        decision: Future[Decision] = Future()
        self._decisions[id] = decision
        self.waiting = asking
        try:
            tell(asking)
            return await asyncio.wrap_future(decision)
        finally:
            self.waiting = None
            del self._decisions[id]
            tell(Answered(id))

    def decide(self, request: str, decision: Decision) -> bool:
        """False if that request no longer waits, as after a click in another tab."""
        try:
            self._decisions[request].set_result(decision)
        except (KeyError, InvalidStateError):
            return False
        return True

    def give_way(self) -> None:
        """The owner has written a message instead of answering."""
        if waiting := self.waiting:
            self.decide(waiting.request.id, MESSAGE_FIRST)

    def show(self, reply: str, printed: Printed) -> None:
        runs = self.runs | {printed.id: (reply, printed)}
        self.runs = dict(list(runs.items())[-KEPT_OUTPUTS:])
