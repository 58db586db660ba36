"""Cutting a file into runs of lines, at its definitions."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from chatcore.retrieval.outline import Definition

Span = tuple[int, int]
"""First and last line, counted from 1."""

SMALLEST = 250
LARGEST = 1500
"""Sizes in characters. Small chunks let a budget hold the best lines of many files."""

MINIFIED_LINE_LENGTH = 400
"""A file whose lines average more than this is found by its name alone."""

_SMALL_FILE = 5_000
_PREAMBLE = re.compile(r"\s*(@|#|//|/\*|\*|template\b)")


def is_minified(text: str) -> bool:
    return len(text) > max(_SMALL_FILE, MINIFIED_LINE_LENGTH * text.count("\n"))


def _opening(lines: Sequence[str], definition: Definition) -> int:
    """Where a definition begins, with the comments and decorators above it; counted from 0."""
    start = min(definition.start, len(lines)) - 1
    while start > 0 and _PREAMBLE.match(lines[start - 1]):
        start -= 1
    return start


def _best_cut(lines: Sequence[str], first: int, last: int) -> int:
    """The start of the outermost paragraph or, failing that, the outermost line; the later wins."""
    cuts = range(last, first - 1, -1)
    paragraphs = [cut for cut in cuts if not lines[cut - 1].strip()]

    def depth(cut: int) -> int:
        code = lines[cut].lstrip()
        return len(lines[cut]) - len(code) if code and code[0] not in ")]}" else LARGEST

    return min(paragraphs or cuts, key=depth)


def _cuts_within(
    lines: Sequence[str], sizes: Sequence[int], start: int, stop: int
) -> Iterator[int]:
    while sizes[stop] - sizes[start] > LARGEST and stop - start > 1:
        reach = min(LARGEST, sizes[stop] - sizes[start] - SMALLEST)
        last = max(start + 1, bisect_right(sizes, sizes[start] + reach) - 1)
        start = _best_cut(lines, min(last, bisect_right(sizes, sizes[start] + SMALLEST)), last)
        yield start


def cut(lines: Sequence[str], definitions: Sequence[Definition]) -> list[Span]:
    """Spans that cover every line once."""
    sizes = [0, *accumulate(map(len, lines))]
    starts = [0]
    for start in sorted({_opening(lines, d) for d in definitions if d.kind != "value"}):
        if sizes[start] - sizes[starts[-1]] >= SMALLEST:
            starts.append(start)
    for start, stop in pairwise([*starts, len(lines)]):
        starts += _cuts_within(lines, sizes, start, stop)
    return [(a + 1, b) for a, b in pairwise([*sorted(starts), len(lines)]) if b > a]
