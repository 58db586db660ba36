"""Cutting a file into the units that are indexed, ranked and sent: mostly whole definitions."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from msgspec import Struct

from chatcore.retrieval.outline import Definition

Span = tuple[int, int]
"""First and last line, counted from 1."""

LONGEST_DEFINITION = 2400
"""In characters. A longer one is cut at its outermost paragraphs, as is all other text."""
DOC_LINES = 4
"""How much of a longer docstring is sent."""

_LONGEST_PIECE = 1500
_SHORTEST_PIECE = 300
_PREAMBLE = re.compile(r"\s*(@|#(?!\s*(include|define|endif|else|if))|//|/\*|\*|--|template\b)")
_DOC = re.compile(
    r"""(?:\A\s*+|:\n\s*+)([rRuU]?(\"\"\"|''').*?\2)|\A\s*+(/\*.*?\*/|(?://[^\n]*+\s*+)+)""", re.S
)
_WORD = re.compile(r"\w\w")
_CLOSERS = ("end", "#endif")


class Unit(Struct, frozen=True, array_like=True, gc=False):
    start: int
    end: int
    name: str
    """Of the definition that it is, or is part of, as `Class.method`. Empty outside any."""
    kind: str
    """The definition's kind, if the unit opens it."""
    defines: tuple[str, ...]
    """The names whose definitions begin here."""
    headers: tuple[int, ...]
    """The lines that name the definitions around it, the outermost first."""
    doc: Span | None
    """Its docstring, or the comment above it."""
    size: int
    """In characters, once folded."""

    @property
    def folded(self) -> list[Span]:
        """Its lines, without the middle of a long docstring."""
        return _folded(self.start, self.end, self.doc)


def _folded(start: int, end: int, doc: Span | None) -> list[Span]:
    # The closing line stays, so that what follows does not read as part of the docstring.
    if doc and doc[1] - doc[0] > DOC_LINES + 1:
        return [(start, doc[0] + DOC_LINES - 2), (doc[1], end)]
    return [(start, end)]


def units_of(lines: Sequence[str], definitions: Sequence[Definition]) -> list[Unit]:
    """In order. They leave out only blank lines, and lines that just close a block."""
    return list(_Cutter(lines, definitions).within(1, len(lines), ()))


class _Cutter:
    def __init__(self, lines: Sequence[str], definitions: Sequence[Definition]) -> None:
        self._lines = lines
        self._sizes = [0, *accumulate(map(len, lines))]
        self._waiting = [each for each in reversed(definitions) if each.kind != "value"]
        self._named = sorted((d.line, d.name) for d in definitions if d.kind != "extension")

    def within(self, start: int, end: int, around: tuple[Definition, ...]) -> Iterator[Unit]:
        """The units of these lines, which are the whole file or the last of `around`."""
        is_function = bool(around) and around[-1].kind == "function"
        is_whole = is_function and self._size(start, end) <= LONGEST_DEFINITION
        while self._waiting and self._waiting[-1].start <= end:
            inner = self._waiting.pop()
            shares_a_line = inner.start < start or (around and inner.start <= around[-1].line)
            if is_whole or shares_a_line or len(around) > 8:
                continue
            opening, last = inner.start, min(inner.end, end)
            while opening > start and _PREAMBLE.match(self._lines[opening - 2]):
                opening -= 1
            yield from self._pieces(start, opening - 1, around)
            yield from self.within(opening, last, (*around, inner))
            start = last + 1
        yield from self._pieces(start, end, around)

    def _size(self, start: int, end: int) -> int:
        return self._sizes[end] - self._sizes[start - 1]

    def _pieces(self, start: int, end: int, around: tuple[Definition, ...]) -> Iterator[Unit]:
        while start <= end and not self._lines[start - 1].strip():
            start += 1
        text = "\n".join(self._lines[start - 1 : end]).rstrip()
        if not _WORD.search(text) or text.lstrip() in _CLOSERS:
            return
        end = start + text.count("\n")
        opens = bool(around) and start <= around[-1].line
        doc = None
        if (opens or start == 1) and (match := _DOC.search(text)):
            first = start + text.count("\n", 0, match.start(match.lastindex or 0))
            doc = first, first + match[match.lastindex or 0].rstrip().count("\n")
        code = doc[1] if doc else start
        is_whole = opens and self._size(code, end) <= LONGEST_DEFINITION
        cuts = [] if is_whole else self._cuts(max(code, around[-1].line) if opens else code, end)
        name = ".".join(definition.name for definition in around)
        for first, after in pairwise([start, *cuts, end + 1]):
            last = after - 1
            named = self._named[
                bisect_left(self._named, (first,)) : bisect_left(self._named, (after,))
            ]
            kind = around[-1].kind if opens else ""
            headers = tuple(each.line for each in around if each.line < first)
            size = sum(self._size(*span) for span in _folded(first, last, doc))
            yield Unit(first, last, name, kind, tuple(n for _, n in named), headers, doc, size)
            opens, doc = False, None

    def _cuts(self, start: int, end: int) -> list[int]:
        """The lines at which further pieces start."""
        sizes, cuts = self._sizes, []
        while start < end and (size := self._size(start, end)) > _LONGEST_PIECE:
            reach = min(_LONGEST_PIECE, size - _SHORTEST_PIECE)
            last = min(max(start + 1, bisect_right(sizes, sizes[start - 1] + reach)), end)
            first = bisect_right(sizes, sizes[start - 1] + _SHORTEST_PIECE) + 1
            start = self._best_cut(min(max(first, start + 1), last), last)
            cuts.append(start)
        return cuts

    def _best_cut(self, first: int, last: int) -> int:
        """The start of the outermost paragraph or, failing that, line. The later one wins."""
        lines = range(last, first - 1, -1)
        paragraphs = [line for line in lines if not self._lines[line - 2].strip()]

        def depth(line: int) -> int:
            text = self._lines[line - 1]
            code = text.lstrip()
            return len(text) - len(code) if code and code[0] not in ")]}" else _LONGEST_PIECE

        return min(paragraphs or lines, key=depth)
