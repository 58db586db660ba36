"""A reply's HTML while it grows, as patches. What is final is rendered once."""

from collections.abc import Sequence

from markdown_it.token import Token
from msgspec import Struct

from chatcore.markdown import Element, MarkdownStream, is_closed, is_fence
from chatcore.web import markup
from chatcore.web.markup import Block


class Patch(Struct, frozen=True, omit_defaults=True):
    """Keep the first `blocks` elements and replace the others with `html`.

    With `rows`, the last element kept keeps that many rows, and `rows_html` follows them.
    """

    blocks: int
    html: str = ""
    rows: int | None = None
    rows_html: str = ""


def _shared(old: Sequence[object], new: Sequence[object]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


class GrowingHtml:
    def __init__(self) -> None:
        self._stream = MarkdownStream(markup.PARSER)
        self._blocks: list[Block] = []
        self._settled = 0
        self._final_rows: list[str] = []
        """Of the first block that is not settled."""
        self._final_code: list[str] = []

    @property
    def html(self) -> str:
        return "".join(block.html for block in self._blocks)

    def feed(self, text: str) -> Patch:
        """Add text. Returns what turns the HTML so far into that of the longer text."""
        elements = self._stream.feed(text)
        tail = [markup.block(element.tokens) for element in elements]
        if elements and elements[0].is_continued:
            tail[0] = self._made_whole(tail[0], elements[0].tokens[0])
        patch = self._patch(tail)
        self._blocks[self._settled :] = tail
        for element, block in zip(elements, tail, strict=True):
            self._settle(element, block)
        return patch

    def _made_whole(self, part: Block, first: Token) -> Block:
        if is_fence(first) and is_closed(first):
            code = "\n".join([*self._final_code, first.content])
            return markup.code_block(code, first.info, first_rows=self._final_rows)
        # A fence that only seemed closed is open again, so its opening is the new one.
        opening = part.opening if is_fence(first) else self._blocks[self._settled].opening
        return Block(opening, [*self._final_rows, *part.rows], part.closing)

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

    def _settle(self, element: Element, block: Block) -> None:
        if element.is_final:
            self._settled += 1
            self._final_rows, self._final_code = [], []
        elif count := element.final_rows:
            done = len(self._final_rows)
            self._final_rows += block.rows[done : done + count]
            if is_fence(first := element.tokens[0]):
                self._final_code += first.content.split("\n")[:count]
