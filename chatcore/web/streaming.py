"""Render a reply while it grows, at a cost that follows the new text, not the whole.

Blocks that later text cannot change are rendered once and forgotten. So are the earlier rows of
a list, table or code block that is still open: they are cut out of the text that is parsed again.
"""

from collections.abc import Sequence

from markdown_it.token import Token
from msgspec import Struct

from chatcore.web import markup
from chatcore.web.markup import Block

_LOOKAHEAD = 2
"""What a line starts is certain once it and the next are complete: the next may make a table."""


class Patch(Struct, frozen=True, omit_defaults=True):
    """Keep the first `blocks` elements and replace the others with `html`.

    With `rows`, the last element kept keeps that many rows, and `rows_html` follows them.
    """

    blocks: int
    html: str = ""
    rows: int | None = None
    rows_html: str = ""


def _first_line(element: Sequence[Token]) -> int:
    assert element[0].map is not None
    return element[0].map[0]


def _shared(old: Sequence[object], new: Sequence[object]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


class MarkdownStream:
    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._settled = 0
        self._source = ""
        """The text of the blocks that are not settled, less the rows that were cut out."""
        self._cut_rows: list[str] = []
        self._cut_code: list[str] = []

    @property
    def html(self) -> str:
        return "".join(block.html for block in self._blocks)

    def feed(self, text: str) -> Patch:
        """Add text. Returns what turns the HTML so far into that of the longer text."""
        self._source += markup.normalise(text)
        elements = markup.parse(self._source)
        tail = [markup.block(element) for element in elements]
        if self._cut_rows:
            tail[0] = self._made_whole(tail[0], elements[0][0])
        patch = self._patch(tail)
        self._blocks[self._settled :] = tail
        self._settle(elements)
        return patch

    def _made_whole(self, part: Block, first: Token) -> Block:
        if markup.is_fence(first) and markup.is_closed(first):
            return markup.code_block("".join(self._cut_code) + first.content, first.info)
        shown = self._blocks[self._settled]
        stand_ins = 1 if first.type.endswith("list_open") else 0
        return Block(shown.opening, [*self._cut_rows, *part.rows[stand_ins:]], shown.closing)

    def _patch(self, tail: Sequence[Block]) -> Patch:
        shown = self._blocks[self._settled :]
        same = _shared(shown, tail)
        kept = self._settled + same
        if same < min(len(shown), len(tail)):
            old, new = shown[same], tail[same]
            if old.closing and old.opening == new.opening:
                rows = _shared(old.rows, new.rows)
                rest = "".join(block.html for block in tail[same + 1 :])
                return Patch(kept + 1, rest, rows, "".join(new.rows[rows:]))
        return Patch(kept, "".join(block.html for block in tail[same:]))

    def _settle(self, elements: Sequence[Sequence[Token]]) -> None:
        lines = self._source.split("\n")
        last_certain = len(lines) - 1 - _LOOKAHEAD
        certain = [element for element in elements if _first_line(element) <= last_certain]
        if len(certain) > 1:
            self._settled += len(certain) - 1
            self._cut_rows, self._cut_code = [], []
        if certain:
            self._source = "\n".join(self._cut(certain[-1], lines, last_certain))

    def _cut(self, element: Sequence[Token], lines: list[str], last_certain: int) -> list[str]:
        """The lines from `element` on, without its rows that can no longer change."""
        first, start = element[0], _first_line(element)
        if markup.is_fence(first):
            code = first.content.split("\n")[:-1][: last_certain - start]
            self._cut_code += [line + "\n" for line in code]
            self._keep_rows(len(code))
            return [lines[start], *lines[start + 1 + len(code) :]]
        rows = [row for row in markup.rows_of(element) if _first_line(row) <= last_certain]
        is_table = first.type == "table_open"
        stand_ins = 1 if self._cut_rows and not is_table else 0
        if len(rows) - stand_ins < 2:
            return lines[start:]
        self._keep_rows(len(rows) - stand_ins - 1)
        # A stand-in item keeps the list open. It is indented so that no real item nests in it.
        marker = ("1" if first.tag == "ol" else "") + first.markup
        head = lines[start : start + 2] if is_table else [f"   {marker} x", ""]
        return head + lines[_first_line(rows[-1]) :]

    def _keep_rows(self, count: int) -> None:
        done = len(self._cut_rows)
        self._cut_rows += self._blocks[self._settled].rows[done : done + count]
