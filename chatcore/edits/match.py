"""Finding the one place that a block means, allowing for the slips that models make."""

import re
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from chatcore.edits.document import Document
from chatcore.edits.edit import Block
from chatcore.edits.indent import reindented
from chatcore.edits.proposal import EditError
from chatcore.edits.variants import variants
from chatcore.text import fence

MIN_FRAGMENT_CHARS = 20
"""A shorter SEARCH must be a whole line: `x = 1` is no way to name `x = 1.5`."""

_QUOTED_LINES = 12
_QUOTED_CHARS = 200
_PLACES_NAMED = 5
_MAX_PLACES = 1_000


class NoMatch(EditError):
    pass


class Match(Struct, frozen=True):
    start: int
    block: Block
    """As written, less any line numbers and stray blank lines."""
    lines: Sequence[str]
    """The block's replacement, indented as the file is."""

    @property
    def end(self) -> int:
        return self.start + len(self.block.search)


def locate(document: Document, block: Block) -> Match:
    """The strictest reading that matches at all must match exactly once."""
    for variant in variants(document, block):
        if matches := _matches(document, variant):
            return _only(document, matches)
    if matches := _fragments(document, block):
        return _only(document, matches)
    raise NoMatch("The SEARCH lines are not in the file.")


def occurs(document: Document, block: Block) -> bool:
    """Whether the block matches once or more."""
    found = any(_matches(document, variant) for variant in variants(document, block))
    return found or bool(_fragments(document, block))


def _matches(document: Document, block: Block) -> list[Match]:
    places = list(islice(document.find(block.search), _MAX_PLACES + 1))
    if len(places) > _MAX_PLACES:
        raise EditError(f"The SEARCH lines match over {_MAX_PLACES:,} places. Quote more lines.")
    for tidy in (str, str.rstrip):
        wanted = list(map(tidy, block.search))
        if starts := [start for start, found in places if list(map(tidy, found)) == wanted]:
            return [Match(start, block, block.replace) for start in starts]
    return [
        Match(start, block, lines)
        for start, found in places
        if (lines := reindented(block.search, found, block.replace)) is not None
    ]


def _only(document: Document, matches: list[Match]) -> Match:
    # A copy that an earlier block made was not in the file that the model read.
    matches = [m for m in matches if document.untouched(m.start, m.end)] or matches
    numbered = [m for m in matches if m.block.line and document.number(m.start) == m.block.line]
    if len(numbered or matches) == 1:
        return (numbered or matches)[0]
    places = ", ".join(str(document.number(m.start)) for m in matches[:_PLACES_NAMED])
    more = ", …" if len(matches) > _PLACES_NAMED else ""
    raise EditError(
        f"The SEARCH lines match {len(matches)} places (lines {places}{more}). "
        f"Add neighbouring lines to pick one.\n{quote(matches[0].block.search)}"
    )


def _fragments(document: Document, block: Block) -> list[Match]:
    """A model may quote just part of one long line."""
    if len(block.search) != 1 or len(block.replace) != 1:
        return []
    old, new = block.search[0].strip(), block.replace[0].strip()
    if len(old) < MIN_FRAGMENT_CHARS:
        return []
    pattern = re.compile(rf"(?<!\w){re.escape(old)}(?!\.?\w)")
    matches = []
    for start, line in enumerate(document.shown):
        for found in pattern.finditer(line) if old in line else ():
            whole = (line[: found.start()] + new + line[found.end() :],)
            matches.append(Match(start, Block((line,), whole), whole))
    return matches


def closest(document: Document, search: Sequence[str]) -> str:
    """The lines of the file that are most like `search`, from just before they first differ."""
    from rapidfuzz import fuzz, process

    wanted = [line.strip() for line in search]
    votes: dict[int, float] = {}
    for index in sorted(range(len(wanted)), key=lambda i: -len(wanted[i]))[:_QUOTED_LINES]:
        line = wanted[index][:_QUOTED_CHARS]
        alike = process.extract(line, document.stripped, scorer=fuzz.ratio, score_cutoff=50)
        for _, score, at in alike:
            votes[at - index] = votes.get(at - index, 0) + score * len(line)
    if not votes:
        return f"Nothing in it is like:\n{quote(search)}"
    start = max(0, max(votes, key=votes.__getitem__))
    pairs = zip(wanted, document.stripped[start : start + len(wanted)], strict=False)
    skip = max(0, next((i for i, (a, b) in enumerate(pairs) if a != b), 0) - 3)
    found = document.shown[start + skip : start + len(search)]
    return (
        f"The block has:\n{quote(search[skip:])}\n"
        f"The closest lines, from line {document.number(start + skip)}:\n{quote(found)}"
    )


def quote(lines: Sequence[str]) -> str:
    return fence("\n".join(line[:_QUOTED_CHARS] for line in lines[:_QUOTED_LINES]))
