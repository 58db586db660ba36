"""Finding the one place that a block means, allowing for the slips that models make."""

import re
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from chatcore.edits.document import Document
from chatcore.edits.edit import Block, lines_of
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
    raise NoMatch("The lines to replace are not in the file.")


def occurs(document: Document, block: Block) -> bool:
    """Whether the block matches once or more."""
    found = any(_matches(document, variant) for variant in variants(document, block))
    return found or bool(_fragments(document, block))


def _matches(document: Document, block: Block) -> list[Match]:
    places = list(islice(document.find(block.search), _MAX_PLACES + 1))
    if len(places) > _MAX_PLACES:
        raise EditError(
            f"The lines to replace match over {_MAX_PLACES:,} places. Quote more lines."
        )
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
    numbers = [document.number(match.start) for match in matches[: _PLACES_NAMED + 1]]
    raise _ambiguous(numbers, len(matches), matches[0].block.search)


def _ambiguous(numbers: list[int], count: int, search: Sequence[str]) -> EditError:
    places = ", ".join(map(str, numbers[:_PLACES_NAMED]))
    more = ", …" if count > _PLACES_NAMED else ""
    return EditError(
        f"The lines to replace match {count} places (lines {places}{more}). "
        f"Add neighbouring lines to pick one.\n{quote(search)}"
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


def within_lines(document: Document, old: str, new: str) -> Block | None:
    """The whole lines around the one place that holds exactly `old`, if it cuts no word."""
    text = "\n".join([*document.shown, ""])
    opens = r"(?<!\w)" if re.match(r"\w", old) else ""
    closes = r"(?!\w|\.\d)" if re.match(r"\w", old[-1:]) else ""
    places = list(islice(re.finditer(opens + re.escape(old) + closes, text), _MAX_PLACES))
    if len(places) > 1 and not occurs(document, Block(lines_of(old), ())):
        numbers = [text.count("\n", 0, place.start()) + 1 for place in places[: _PLACES_NAMED + 1]]
        raise _ambiguous(numbers, len(places), lines_of(old))
    if len(places) != 1:
        return None
    start, end = places[0].span()
    before = text[text.rfind("\n", 0, start) + 1 : start]
    after = "" if old.endswith("\n") else text[end : text.find("\n", end) + 1]
    whole_lines = not before.strip() and not after.strip()
    # Then the model means whole lines: it removes them, or it writes them without their margin.
    if whole_lines and (not new or (before and re.match(r".*\n\w", new))):
        return None
    number = document.number(text.count("\n", 0, start))
    return Block(lines_of(before + old + after), lines_of(before + new + after), number)


def closest(document: Document, search: Sequence[str]) -> str:
    """The lines of the file that are most like `search`, from just before they first differ."""
    if (start := likeliest_start(document, search)) is None:
        return f"Nothing in it is like:\n{quote(search)}"
    wanted = [line.strip() for line in search]
    pairs = zip(wanted, document.stripped[start : start + len(wanted)], strict=False)
    skip = max(0, next((i for i, (a, b) in enumerate(pairs) if a != b), 0) - 3)
    found = document.shown[start + skip : start + len(search)]
    return (
        f"The edit has:\n{quote(search[skip:])}\n"
        f"The closest lines, from line {document.number(start + skip)}:\n{quote(found)}"
    )


def likeliest_start(document: Document, lines: Sequence[str]) -> int | None:
    """Each of the longest lines votes for where the first would be."""
    from rapidfuzz import fuzz, process

    wanted = [line.strip() for line in lines]
    votes: dict[int, float] = {}
    for index in sorted(range(len(wanted)), key=lambda i: -len(wanted[i]))[:_QUOTED_LINES]:
        line = wanted[index][:_QUOTED_CHARS]
        alike = process.extract(line, document.stripped, scorer=fuzz.ratio, score_cutoff=50)
        for _, score, at in alike:
            votes[at - index] = votes.get(at - index, 0) + score * len(line)
    return max(0, max(votes, key=votes.__getitem__)) if votes else None


def quote(lines: Sequence[str]) -> str:
    return fence("\n".join(line[:_QUOTED_CHARS] for line in lines[:_QUOTED_LINES]))
