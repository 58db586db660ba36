"""The card that asks before a command, and the output of commands."""

from functools import lru_cache

from chatcore.chat.events import Asking
from chatcore.errors import ChatcoreError
from chatcore.tools.approval import NOT_UNDONE, Decision
from chatcore.tools.running import listed
from chatcore.tools.shell import Printed
from chatcore.web.proposals import proposal_view
from chatcore.web.tab import Tab
from chatcore.web.views import View

_COLOURS = ("grey", "red", "green", "yellow", "blue", "magenta", "cyan", "")


def activity(tab: Tab, *, ended: list[str]) -> View:
    """`ended` are the commands that the tab has drawn to their end already."""
    now = tab.session.activity
    waiting = now.waiting
    return {
        "waiting": waiting and _card(waiting),
        "runs": [
            _run(reply, printed) for reply, printed in now.runs.values() if printed.id not in ended
        ],
    }


async def decide(
    tab: Tab, *, request: str, allowed: bool, reason: str = "", always: bool = False
) -> None:
    if not tab.session.activity.decide(request, Decision(allowed, reason.strip(), always)):
        raise ChatcoreError("That question was answered already, or its reply has ended.")


def _card(asking: Asking) -> View:
    request = asking.request
    return {
        "id": request.id,
        "reply": asking.reply,
        "question": request.question,
        "command": request.command,
        "always": request.always,
        "warning": NOT_UNDONE,
        "files": proposal_view(request.proposal)["files"] if request.proposal else [],
    }


def _run(reply: str, printed: Printed) -> View:
    return {
        "id": printed.id,
        "reply": reply,
        "command": printed.command,
        "pieces": _coloured(printed.tail.rstrip("\n")),
        "ending": printed.ending,
        "failed": printed.failed,
        "changed": listed(printed.changed),
    }


@lru_cache(maxsize=32)
def _coloured(text: str) -> list[tuple[str, str]]:
    """Pieces of text, each with its CSS classes. The page has its own shade of each colour."""
    from rich.color import ColorSystem
    from rich.console import Console
    from rich.text import Text

    pieces = []
    for piece, style, _ in Text.from_ansi(text, end="").render(Console()):
        number = (
            style.color.downgrade(ColorSystem.STANDARD).number if style and style.color else None
        )
        colour = "" if number is None else _COLOURS[number % 8]
        weight = "bold" if style and style.bold else "grey" if style and style.dim else ""
        pieces.append((piece, f"{colour} {weight}".strip()))
    return pieces
