"""Cutting a file into runs of lines, at its definitions."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from chatcore.workspace.retrieval.outline import Definition

Span = tuple[int, int]
"""First and last line, counted from 1."""

SMALLEST = 250
LARGEST = 1500
"""Sizes in characters. Small chunks let a budget hold the best lines of many files."""

_PREAMBLE = re.compile(r"\s*(@|#|//|/\*|\*|template\b)")


def _opening(lines: Sequence[str], definition: Definition) -> int:
    """Where a definition begins, with the comments and decorators above it; counted from 0."""
    start = min(definition.start, len(lines)) - 1
    while start > 0 and _PREAMBLE.match(lines[start - 1]):
        start -= 1
    return start


def _awkwardness(lines: Sequence[str], cut: int) -> int:
    """How bad it is to cut before this line. The start of an outer paragraph is best."""
    code = lines[cut].lstrip()
    if not code or code[0] in ")]}":
        return 1000
    return len(lines[cut]) - len(code) + (9 if lines[cut - 1].strip() else 0)


def _cuts_within(
    lines: Sequence[str], sizes: Sequence[int], start: int, stop: int, largest: int
) -> Iterator[int]:
    while sizes[stop] - sizes[start] > largest and stop - start > 1:
        reach = min(largest, sizes[stop] - sizes[start] - SMALLEST)
        last = max(start + 1, bisect_right(sizes, sizes[start] + reach) - 1)
        first = min(last, bisect_right(sizes, sizes[start] + largest // 3))
        start = min(range(last, first - 1, -1), key=lambda cut: _awkwardness(lines, cut))
        yield start


def cut(
    lines: Sequence[str], definitions: Sequence[Definition], largest: int = LARGEST
) -> list[Span]:
    """Spans that cover every line once."""
    sizes = [0, *accumulate(len(line) + 1 for line in lines)]
    starts = [0]
    for start in sorted({_opening(lines, d) for d in definitions if d.kind != "value"}):
        if sizes[start] - sizes[starts[-1]] >= SMALLEST:
            starts.append(start)
    for start, stop in pairwise([*starts, len(lines)]):
        starts += _cuts_within(lines, sizes, start, stop, largest)
    return [(a + 1, b) for a, b in pairwise([*sorted(starts), len(lines)]) if b > a]
