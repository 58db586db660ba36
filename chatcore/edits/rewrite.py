"""Applying one block to a document, or saying why it must not be."""

import re
from collections.abc import Sequence

from chatcore.edits.diff import align, changed_runs
from chatcore.edits.document import Document
from chatcore.edits.edit import Block
from chatcore.edits.elision import placeholders
from chatcore.edits.indent import indent
from chatcore.edits.match import Match, NoMatch, closest, locate, quote
from chatcore.edits.proposal import EditError
from chatcore.workspace.secrets import MASK_PATTERN

_PROSE_FILE = re.compile(r"\.(?:md|mdx|markdown|rst|txt|adoc)$|(?:^|/)[A-Z]+$")
_DIVIDER = "======="


def change(document: Document, readings: Sequence[Block], path: str) -> None:
    """Replace the lines that the block searches for."""
    _put(document, _read(document, readings), path)


def fill(document: Document, block: Block, path: str) -> None:
    """Make the block's replacement the whole text."""
    whole = Block(tuple(document.shown), block.replace, final_newline=block.final_newline)
    _put(document, Match(0, whole, block.replace), path)


def _read(document: Document, readings: Sequence[Block]) -> Match:
    """A `=======` line belongs to SEARCH as long as the file has it there too."""
    for block in reversed(readings):
        try:
            match = locate(document, block)
        except NoMatch:
            continue
        if block is readings[-1] or document.stripped[match.end : match.end + 1] != [_DIVIDER]:
            return match
    search = readings[len(readings) // 2].search
    raise NoMatch(f"The SEARCH lines are not in the file.\n{closest(document, search)}")


def _put(document: Document, match: Match, path: str) -> None:
    kept = align(match.block.search, match.block.replace)
    prose = bool(_PROSE_FILE.search(path))
    for gone, come in changed_runs(kept, len(match.block.search)):
        added = match.lines[come.start : come.stop]
        for line in placeholders(added, shrinks=len(gone) > len(come), prose=prose):
            if not document.had(line):
                raise EditError(f"It leaves code out. Write every line in full:\n{quote([line])}")
        if not prose:
            _check_dividers(document, match.lines, come)
    lines = [
        _unmasked(document, match, line) if origin is None else match.start + origin
        for line, origin in zip(match.lines, kept, strict=True)
    ]
    _check_secrets_stay_put(document, match, kept)
    if match.block.final_newline is not None and match.end == len(document.real):
        document.final_newline = match.block.final_newline
    document.splice(match.start, match.end, lines)


def _check_dividers(document: Document, lines: Sequence[str], added: range) -> None:
    """A doubled divider must not land in the code. A heading's underline may."""
    for index in (i for i in added if lines[i].rstrip() == _DIVIDER):
        heading = index > 0 and re.fullmatch(r"\w[\w ]{1,6}", lines[index - 1])
        if not heading and not document.had(_DIVIDER):
            raise EditError(f"The block has a second {_DIVIDER} line. It must have exactly one.")


def _unmasked(document: Document, match: Match, line: str) -> str:
    """A new line, with the real secret back if it is an old line that only moved."""
    masks = MASK_PATTERN.findall(line)
    if not masks:
        return line
    span = range(match.start, match.end)
    twins = {document.real[i].strip() for i in span if document.stripped[i] == line.strip()}
    if len(twins) == 1:
        return indent(line) + twins.pop()
    if document.real == document.shown and all(any(m in x for x in document.real) for m in masks):
        return line  # The file holds no secret, and itself speaks of masks.
    raise EditError(
        "It would write a mask in place of a secret. Leave that line as it is, or replace it "
        f"with one that holds no mask:\n{quote([line])}"
    )


def _check_secrets_stay_put(document: Document, match: Match, kept: list[int | None]) -> None:
    """Two secrets can look alike when masked. Among changed lines, nothing tells them apart."""
    runs = list(changed_runs(kept, match.end - match.start))
    if not runs:
        return
    first, last = runs[0][0].start, runs[-1][0].stop
    secrets: dict[str, set[str]] = {}
    for index in range(match.start, match.end):
        secrets.setdefault(document.stripped[index], set()).add(document.real[index].strip())
    amid = [line.strip() for line in match.lines[runs[0][1].start : runs[-1][1].stop]]
    before = document.stripped[match.start + first : match.start + last]
    if alike := [line for line in amid if len(secrets.get(line, ())) > 1 and line in before]:
        raise EditError(
            "Different secrets look alike here. Use smaller blocks that do not span this "
            f"line:\n{quote(alike[:1])}"
        )
