"""What a command is given, and what it hands back for a front end to draw."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from chatcore.chat.actor import Actor
from chatcore.chat.core import Core, core_of
from chatcore.chat.events import Listener
from chatcore.chat.session import Session
from chatcore.chat.turn import Turn
from chatcore.errors import ChatcoreError


class CommandError(ChatcoreError):
    """An unknown command, or one with an argument that it cannot use."""


class Call(Struct, frozen=True):
    session: Session
    actor: Actor
    argument: str
    """The rest of the line, without any quotes around it."""
    confirmed: bool
    listener: Listener | None

    @property
    def core(self) -> Core:
        return core_of(self.session)


class Choice(Struct, frozen=True):
    label: str
    line: str
    """The command that picking it runs."""
    detail: str = ""


class Outcome(Struct, frozen=True):
    text: str = ""
    """Plain text, never markup. Its columns are lined up with spaces."""
    session: Session | None = None
    """The conversation to show from now on."""
    focus: str | None = None
    """A message to scroll to."""
    turn: Turn | None = None
    confirm: bool = False
    """Nothing was done: `text` is a question. On yes, submit the line again as confirmed."""
    choices: tuple[Choice, ...] = ()
    must_choose: bool = False
    """Nothing was done: `text` is a question, and `choices` are its answers."""
    connect: str | None = None
    """Ask for a key, or open the form, for this provider or address. Empty: none is chosen yet."""
    exit: bool = False

    def as_text(self) -> str:
        """For where nothing can be clicked: the choices are listed with their commands."""
        rows = [
            (c.line, f"{c.label}  {c.detail}".removeprefix(c.line.split(" ", 1)[-1]))
            for c in self.choices
        ]
        return f"{self.text}\n{columns([(line, label.strip()) for line, label in rows])}".strip()


class Command(Struct, frozen=True):
    name: str
    help: str
    run: Callable[[Call], Outcome]
    argument: str = ""
    """As shown in the help, such as "[file]"."""
    completes: Literal["path", "pinned", "saved", "model", None] = None
    guests: Literal["never", "own", "joined"] = "never"
    """Where a guest may run it: in their own conversations, or also in the owner's."""

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.argument}".rstrip()


def columns(rows: list[tuple[str, str]]) -> str:
    width = max((len(left) for left, _ in rows), default=0)
    return "\n".join(f"{left:<{width}}  {right}".rstrip() for left, right in rows)


def number_in(argument: str, most: int, what: str) -> int:
    if not (argument.isascii() and argument.isdigit() and len(argument) < 10) or not (
        1 <= int(argument) <= most
    ):
        raise CommandError(f"{what} must be a number from 1 to {most:,}, not {argument[:40]!r}.")
    return int(argument)
