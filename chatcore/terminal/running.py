"""Commands in the terminal: the question before one, and what it prints."""

from collections.abc import Iterator

from rich.text import Text

from chatcore.terminal.diffs import file_lines
from chatcore.terminal.transcript import plain
from chatcore.tools.approval import NOT_UNDONE, Decision, Request
from chatcore.tools.running import listed
from chatcore.tools.shell import Printed

_LONGEST_LINE = 4000


def request_lines(request: Request) -> Iterator[Text]:
    yield plain(request.question, "bold")
    if request.proposal:
        yield from file_lines(request.proposal)
    yield from (Text(f"  $ {line}", "bold cyan") for line in request.command.split("\n"))
    yield plain(NOT_UNDONE, "dim")
    if request.always:
        yield plain(
            f"a always allows this in this repo, with any arguments: {request.always}", "dim"
        )


def answer_label(request: Request) -> str:
    return f"y, {'a, ' if request.always else ''}n, or what to do instead: "


def decision_from(answer: str) -> Decision:
    word = answer.strip().lower()
    if word in ("y", "yes", "a", "always"):
        return Decision(True, always=word.startswith("a"))
    return Decision(False, "" if word in ("n", "no") else answer.strip())


class CommandOutput:
    """Turns a command's progress into finished lines, and keeps the line that is still open."""

    def __init__(self) -> None:
        self._id = self._open = ""

    @property
    def open_line(self) -> list[Text]:
        return [Text.from_ansi(self._open.rstrip("\r"))] if self._open else []

    def take(self, printed: Printed) -> list[Text]:
        lines = [plain(f"$ {printed.command}", "bold")] if printed.id != self._id else []
        self._id = printed.id
        *done, self._open = (self._open + printed.new).split("\n")
        if self._open and (printed.ending or len(self._open) > _LONGEST_LINE):
            done, self._open = [*done, self._open], ""
        lines += [Text.from_ansi(line.rstrip("\r")) for line in done]
        if printed.changed:
            lines.append(plain(f"Files changed: {listed(printed.changed)}", "yellow"))
        return lines
