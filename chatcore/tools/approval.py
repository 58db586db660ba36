"""The owner's yes, without which nothing is run or written."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from chatcore.edits import Proposal
from chatcore.errors import ChatcoreError
from chatcore.history.messages import new_id
from chatcore.tools.permissions import Permissions, is_covered, plain_words, words_to_allow

NOT_UNDONE = "A command can change things that Undo does not cover."

_CLOCK_LAG = 0.02
"""Files are stamped by a coarser clock."""


class Request(Struct, frozen=True):
    command: str
    """The command or the tool call, as text. Empty when only edits are asked about."""
    paths: tuple[str, ...] = ()
    """The files that a yes writes first."""
    diff: str = ""
    always: str = ""
    """The words that "Always allow" would permit. Empty where that is not on offer."""
    proposal: Proposal | None = None
    is_test: bool = False
    """A yes also makes it the command that /test runs."""
    id: str = field(default_factory=new_id)

    @classmethod
    def of(cls, command: str, edits: Proposal | None, always: str = "") -> "Request":
        if edits is None:
            return cls(command, always=always)
        return cls(command, edits.paths, edits.diff_text, always, edits)

    @property
    def question(self) -> str:
        files = "this file" if len(self.paths) == 1 else f"these {len(self.paths)} files"
        if not self.command:
            return f"Apply {files}?"
        if self.is_test:
            return "Run the tests with this, now and for every /test here?"
        return f"Apply {files} and run this?" if self.paths else "Run this?"


class Decision(Struct, frozen=True):
    allowed: bool
    reason: str = ""
    """For the model, with a no."""
    always: bool = False

    @classmethod
    def of(cls, answer: object) -> "Decision":
        """From what a program's `approve` returned. A string is a no with its reason."""
        if inspect.isawaitable(answer):
            raise TypeError("approve must be a plain function, not an async one.")
        return cls(False, answer) if isinstance(answer, str) else cls(bool(answer))


MESSAGE_FIRST = Decision(False, "read my next message first")

Approve = Callable[[Request], Awaitable[Decision]]


class Refused(ChatcoreError):
    """Its text is for the model."""


class Consent(Struct, frozen=True, kw_only=True):
    permissions: Permissions
    approve: Approve | None = None
    """None where nobody can be asked."""
    allow_run: Sequence[str] = ()
    allow_edits: bool = False
    uses_permissions: bool = True
    guests_can_write: Callable[[], bool] = lambda: False
    """While they can, their words may steer the model, and nothing goes unasked."""
    pending: Callable[[], Proposal | None] = lambda: None
    accept: Callable[[Proposal], object] = lambda proposal: None
    """Both may block."""

    async def to_run(self, command: str) -> tuple[str, ...]:
        """Raises Refused without a yes. With one, writes the waiting edits and names them."""
        edits = await asyncio.to_thread(self.pending)
        await self._obtain(command, command, words_to_allow(command), edits)
        if edits:
            await asyncio.sleep(_until_a_new_second(self.permissions.root, edits.paths))
            await asyncio.to_thread(self.accept, edits)
        return edits.paths if edits else ()

    async def to_call(self, tool: str, arguments: str) -> None:
        """For an MCP tool. A permission covers it with any arguments."""
        await self._obtain(f"{tool} {arguments}", tool, tool, None)

    async def accept_if_allowed(self) -> None:
        """At a reply's end, for --allow-edits."""
        may_write = self.allow_edits and not self.guests_can_write()
        if may_write and (edits := await asyncio.to_thread(self.pending)):
            await asyncio.to_thread(self.accept, edits)

    async def _obtain(self, shown: str, words: str, always: str, edits: Proposal | None) -> None:
        is_private = not self.guests_can_write()
        standing = self.permissions.read().commands if self.uses_permissions else ()
        may_run = is_covered(words, [*self.allow_run, *standing])
        if is_private and may_run and (self.allow_edits or not edits):
            return
        if self.approve is None:
            why = _why_unasked(words, may_run=may_run, is_private=is_private)
            raise Refused(f"Not run, and nobody can be asked. {why} Otherwise tell the user.")
        may_stand = is_private and self.uses_permissions and not may_run
        request = Request.of(shown, edits, always if may_stand else "")
        decision = await self.approve(request)
        if not decision.allowed:
            reason = (
                f" They said: {decision.reason}" if decision.reason else " Do not try it again."
            )
            waiting = " Your edits still wait." if edits else ""
            raise Refused(f"Not run: the user said no.{waiting}{reason}")
        if decision.always and request.always:
            self.permissions.allow(request.always)


def _why_unasked(command: str, *, may_run: bool, is_private: bool) -> str:
    if not is_private:
        return "No permission holds while guests can write here. Do without it if you can."
    if may_run:
        return "Your edits wait for the user to accept them. Do without it if you can."
    if not plain_words(command):
        return (
            "No permission covers a line with a line break or one of ; & | < > $ ` ( ), even in "
            "quotes. If its program is allowed, write one plain command."
        )
    return "It does not begin with words that the user has allowed. Do without it if you can."


def _until_a_new_second(root: Path, paths: Sequence[str]) -> float:
    """Python's cache knows a source by its size and its time in whole seconds.

    A second edit within one second would have the tests run the first.
    """
    now = time.time()
    for path in paths:
        with suppress(OSError):
            if 0 < (left := int((root / path).stat().st_mtime) + 1 + _CLOCK_LAG - now) <= 2:
                return left
    return 0
