"""A proposal as highlighted diffs."""

import re
from collections.abc import Iterator

from rich.syntax import Syntax
from rich.text import Text

from chatcore.edits import FileChange, Proposal
from chatcore.edits.diff import Hunk, Line, hunks
from chatcore.terminal.markdown import highlighted
from chatcore.terminal.wording import CONTROLS, decision_line, file_line, printable

_COLOURS = {"add": "green", "remove": "red", "context": "dim"}
_CONTROL = re.compile(f"[{CONTROLS}]")


def proposal_lines(proposal: Proposal) -> Iterator[Text]:
    yield from file_lines(proposal)
    if decision := decision_line(proposal):
        yield Text()
        yield Text(decision, "bold", overflow="fold")


def file_lines(proposal: Proposal) -> Iterator[Text]:
    for file in proposal.files:
        yield Text()
        yield Text(printable(file_line(file)), "bold red" if file.problems else "bold")
        for problem in file.problems:
            yield Text(printable(problem), "red")
        if file.undecided:
            yield from (Text(printable(warning), "yellow") for warning in file.warnings)
            yield from _diff(file)


def _diff(file: FileChange) -> Iterator[Text]:
    language = Syntax.guess_lexer(file.new_path or file.path)
    for hunk in hunks(file):
        yield Text(hunk.header, "cyan")
        yield from _rows(hunk, language)


def _rows(hunk: Hunk, language: str) -> Iterator[Text]:
    # These bytes may be written to a file, so none is hidden from the one who accepts them.
    texts = [_CONTROL.sub("\N{REPLACEMENT CHARACTER}", line.text) for line in hunk.lines]
    width = len(str(max(line.new or line.old or 0 for line in hunk.lines)))
    for line, code in zip(hunk.lines, highlighted(texts, language), strict=True):
        yield _row(line, code, width)


def _row(line: Line, code: Text, width: int) -> Text:
    sign, colour = line.sign, _COLOURS[line.kind]
    if line.kind != "context":
        code = Text(code.plain, colour)
    for start, end in line.marks:
        code.stylize("reverse", start, end)
    return Text.assemble((f"{line.new or line.old:>{width}} ", "dim"), (f"{sign} ", colour), code)
