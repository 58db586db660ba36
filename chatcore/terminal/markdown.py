"""A reply as styled lines while it grows. What is final is drawn once, and forgotten."""

from collections.abc import Sequence
from copy import copy
from itertools import chain
from typing import Any, ClassVar

from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, TableElement
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from chatcore.markdown import (
    Element,
    MarkdownStream,
    is_closed,
    is_fence,
    is_list,
    new_parser,
    rows_of,
    siblings,
)
from chatcore.terminal.wording import printable

MAX_HIGHLIGHTED_CHARACTERS = 20_000
"""Lexers can take quadratic time, so code is coloured in runs of at most this size."""

_PREVIEWED_CHARACTERS = 3_000
"""Of an unfinished block that is longer, only the end is shown, as plain text."""
_PARSER = new_parser()
_BLOCKS = new_parser().disable("inline")
"""The text inside a block is parsed only when it is drawn."""


def highlighted(lines: Sequence[str], language: str) -> list[Text]:
    code = "\n".join(lines)
    if len(code) > MAX_HIGHLIGHTED_CHARACTERS:
        return [Text(line) for line in lines]
    # These colours are the terminal's own, so they suit a light background too.
    syntax = Syntax("", language or "text", theme="ansi_dark", tab_size=0)
    # Lexers drop a byte order mark at the start, which would shift what follows it.
    coloured = syntax.highlight(f"\n{code}\n").split(allow_blank=True)
    return list(coloured)[1 : len(lines) + 1]


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in highlighted(self.text.plain.rstrip("\n").split("\n"), self.lexer_name):
            line.justify = "default"
            yield line


class _Heading(Heading):
    LEVEL_ALIGN: ClassVar[dict[str, Any]] = {}


class _FoldingTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.show_edge = False
            for column in table.columns:
                column.overflow = "fold"
            yield table


class _Prose(Markdown):
    elements: ClassVar[dict[str, Any]] = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _FoldingTable,
    }

    def __init__(self, tokens: Sequence[Token]) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = [
            _PARSER.parseInline(t.content)[0] if t.type == "inline" else t for t in tokens
        ]
        for token in self.parsed:
            for child in token.children or ():
                if child.type == "softbreak":
                    child.type = "hardbreak"


class GrowingLines:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._begin()

    def _begin(self) -> None:
        self._stream = MarkdownStream(_BLOCKS)
        self._partial = ""
        """The line that is still being written."""
        self._code: list[str] = []
        """The fence's latest lines, which tell the lexer what the next are part of."""
        self._table_rows: list[Token] = []
        """They wait for the table's end, since the last row may widen a column."""
        self._next_number = 1
        self._has_drawn = False

    def feed(self, text: str) -> list[Text]:
        """Add text. Returns the lines that are now final."""
        *lines, self._partial = (self._partial + text).split("\n")
        if not lines:
            return []
        drawn = []
        for element in self._stream.feed("".join(f"{printable(line)}\n" for line in lines)):
            if element.is_final or element.final_rows:
                drawn += self._draw(element, None if element.is_final else element.final_rows)
        return drawn

    def close(self) -> list[Text]:
        """The rest, as final lines. It can then begin anew."""
        lines = self._rest()
        self._begin()
        return lines

    def preview(self) -> list[Text]:
        """The text that is not final, as it looks so far."""
        source = self._stream.source
        waiting = sum(len(token.content) for token in self._table_rows)
        if waiting + len(source) + len(self._partial) >= _PREVIEWED_CHARACTERS:
            end = source[-_PREVIEWED_CHARACTERS:] + printable(
                self._partial[-_PREVIEWED_CHARACTERS:]
            )
            return [Text(line) for line in end[-_PREVIEWED_CHARACTERS:].split("\n")]
        draft = copy(self)
        # Colouring the last line in its context again for each frame would cost too much.
        draft._code = []
        return draft._rest()

    def _rest(self) -> list[Text]:
        elements = self._stream.peek(printable(self._partial))
        return [line for element in elements for line in self._draw(element, None)]

    def _draw(self, element: Element, rows: int | None) -> list[Text]:
        """Its first `rows` rows, or with None all of it."""
        first = element.tokens[0]
        follows_on = element.is_continued and first.type != "table_open"
        if is_fence(first):
            lines = self._fence(element, rows)
        elif is_list(first):
            lines = self._list(element, rows)
        elif first.type == "table_open":
            lines = self._table(element, rows)
        else:
            lines = self._prose(element.tokens)
        gap = [Text()] if lines and self._has_drawn and not follows_on else []
        self._has_drawn = self._has_drawn or bool(lines)
        return gap + lines

    def _fence(self, element: Element, rows: int | None) -> list[Text]:
        fence = element.tokens[0]
        opening = [] if element.is_continued else [Text(fence.markup + fence.info, "dim")]
        closing = [Text(fence.markup, "dim")] if is_closed(fence) else []
        new = fence.content.split("\n")[:-1][:rows]
        self._code = self._code + new if element.is_continued else new
        if sum(map(len, self._code)) > MAX_HIGHLIGHTED_CHARACTERS // 2:
            self._code = new
        language = "".join(fence.info.split()[:1])
        code = highlighted(self._code, language)[-len(new) :] if new else []
        return opening + code + closing

    def _list(self, element: Element, rows: int | None) -> list[Text]:
        opening, items = element.tokens[0], rows_of(element.tokens)[:rows]
        # A list typed as "1. 1. 1." is numbered by counting.
        start = self._next_number if element.is_continued else int(opening.attrs.get("start", 1))
        self._next_number = start + len(items)
        return self._prose(
            [opening.copy(attrs={"start": start}), *chain(*items), element.tokens[-1]]
        )

    def _table(self, element: Element, rows: int | None) -> list[Text]:
        tokens = element.tokens
        body = [*self._table_rows, *chain(*rows_of(tokens)[:rows])]
        self._table_rows = [] if rows is None else body
        if rows is not None:
            return []
        head = [tokens[0], *siblings(tokens[1:-1])[0]]
        opening, closing = Token("tbody_open", "tbody", 1), Token("tbody_close", "tbody", -1)
        return self._prose([*head, opening, *body, closing, tokens[-1]])

    def _prose(self, tokens: Sequence[Token]) -> list[Text]:
        lines: list[Text] = []
        for segments in self._console.render_lines(_Prose(tokens), pad=False):
            line = Text.assemble(*((part.text, part.style or "") for part in segments))
            line.rstrip()
            if line or (lines and lines[-1]):
                lines.append(line)
        while lines and not lines[-1]:
            lines.pop()
        return lines
