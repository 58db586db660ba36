"""Other ways to read a block whose SEARCH is not in the file as written."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from msgspec.structs import replace

from chatcore.edits.document import Document, runs
from chatcore.edits.edit import Block

_NUMBERED = re.compile(r" *L?(\d{1,7})( ?[|│:→]|\t|\.?(?= |$))")
_SNIPPET_NUMBER = re.compile(r"^ *\d{1,7}(?:\t|$)")


def variants(document: Document, block: Block) -> Iterator[Block]:
    """The block, then each looser reading of it."""
    for variant in filter(None, (block, _unnumbered(block), _partly_numbered(block))):
        yield variant
        if (trimmed := _trimmed(variant)) != variant:
            yield trimmed
        if respaced := _respaced(document, trimmed):
            yield respaced


def _unnumbered(block: Block) -> Block | None:
    """The block without the line numbers that were copied with its SEARCH lines."""
    numbered = [(i, _NUMBERED.match(line)) for i, line in enumerate(block.search) if line.strip()]
    styles = {(int(found[1]) - i, found[2]) if found else None for i, found in numbered}
    if len(styles) != 1 or (style := styles.pop()) is None:
        return None
    first, separator = style
    spaced = separator != "\t" and all(
        found.string[found.end() :][:1] in ("", " ") for _, found in numbered if found
    )

    def bare(line: str) -> str:
        found = _NUMBERED.match(line)
        # A line of a new table may itself start with a number, but hardly with one of these.
        last = first + len(block.search) + len(block.replace)
        if not found or found[2] != separator or not first <= int(found[1]) <= last:
            return line
        return line[found.end() :].removeprefix(" " if spaced else "")

    search, lines = tuple(map(bare, block.search)), tuple(map(bare, block.replace))
    return replace(block, search=search, replace=lines, line=first)


def _partly_numbered(block: Block) -> Block | None:
    """A copy often starts after the first line's number, or skips some lines."""
    if not any(map(_SNIPPET_NUMBER.match, block.search)):
        return None
    search, lines = (
        tuple(_SNIPPET_NUMBER.sub("", line) for line in side)
        for side in (block.search, block.replace)
    )
    return replace(block, search=search, replace=lines)


def without_numbers(lines: Sequence[str]) -> tuple[str, ...]:
    """Lines that are mostly numbered as a snippet's are, without the numbers."""
    filled = [line for line in lines if line.strip()]
    if 2 * sum(bool(_SNIPPET_NUMBER.match(line)) for line in filled) <= len(filled):
        return tuple(lines)
    return tuple(_SNIPPET_NUMBER.sub("", line) for line in lines)


def _trimmed(block: Block) -> Block:
    """The block without the blank lines at the edges of SEARCH, and their twins in REPLACE."""
    lead, tail = _blanks(block.search), _blanks(block.search[::-1])
    lines = block.replace[min(lead, _blanks(block.replace)) :]
    return replace(
        block,
        search=block.search[lead : len(block.search) - tail],
        replace=lines[: len(lines) - min(tail, _blanks(lines[::-1]))],
        line=block.line and block.line + lead,
    )


def _blanks(lines: Sequence[str]) -> int:
    return next((i for i, line in enumerate(lines) if line.strip()), len(lines))


def _respaced(document: Document, block: Block) -> Block | None:
    """The block with the file's own blank lines between its lines, if it fits one place."""
    written = [i for i, line in enumerate(block.search) if line.strip()]
    filled = [i for i, line in enumerate(document.stripped) if line]
    wanted = [block.search[i].strip() for i in written]
    starts = list(islice(runs([document.stripped[i] for i in filled], wanted), 2))
    if len(starts) != 1:
        return None
    real = filled[starts[0] : starts[0] + len(written)]
    search, lines = list(block.search), list(block.replace)
    for (a, b), (c, d) in reversed([*zip(pairwise(written), pairwise(real), strict=True)]):
        if b - a == d - c:
            continue
        search[a + 1 : b] = gap = [""] * (d - c - 1)
        pair = list(block.search[a : b + 1])
        places = list(runs(lines, pair))
        if len(places) == 1 and len(list(runs(list(block.search), pair))) == 1:
            lines[places[0] + 1 : places[0] + b - a] = gap
        elif pair[0] in lines or pair[-1] in lines:
            return None  # The gap is at the change, so only the model knows what it should be.
    return replace(block, search=tuple(search), replace=tuple(lines))
