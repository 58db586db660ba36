"""Markdown while it streams. What later text cannot change is drawn once, and forgotten."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, TableElement
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from chatcore.markdown import EDIT_END, new_parser
from chatcore.terminal.wording import printable

MAX_HIGHLIGHTED_CHARACTERS = 20_000
"""Lexers can take quadratic time, so code is coloured in runs of at most this size."""

_PREVIEWED_CHARACTERS = 3_000
"""Of an unfinished block that is longer, only the end is shown, as plain text."""
# An underlined heading would change the line before it.
_PARSER = new_parser().disable("lheading")
_BLOCKS = new_parser().disable(["lheading", "inline"])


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

    def __init__(self, source: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(source)
        for token in self.parsed:
            for child in token.children or ():
                if child.type == "softbreak":
                    child.type = "hardbreak"


class MarkdownStream:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._partial = ""
        """The line that is still being written."""
        self._open: list[str] = []
        """The whole lines that are not drawn yet."""
        self._closing: re.Pattern[str] | None = None
        """Inside a code fence, the line that ends it."""
        self._language = ""
        self._code: list[str] = []
        """The fence's latest lines, which tell the lexer what the next are part of."""
        self._gap = False
        """Whether a blank line is due before the next block."""

    def feed(self, text: str) -> list[Text]:
        """Add text. Returns the lines that are now final."""
        *lines, self._partial = (self._partial + text).split("\n")
        self._open += map(printable, lines)
        return list(self._settle()) if lines else []

    def close(self) -> list[Text]:
        """The rest, as final lines. The stream can then begin anew."""
        lines = self.feed("\n" if self._partial else "") + self._prose(self._open)
        self._open, self._closing, self._gap = [], None, False
        return lines

    def preview(self) -> list[Text]:
        """The text that is not final, as it looks so far."""
        lines = [*self._open, printable(self._partial[-_PREVIEWED_CHARACTERS:])]
        source = "\n".join(lines)
        if self._closing or len(source) >= _PREVIEWED_CHARACTERS:
            return [Text(line) for line in source[-_PREVIEWED_CHARACTERS:].split("\n")]
        return self._prose(lines)

    def _settle(self) -> Iterator[Text]:
        while self._open:
            if self._closing:
                yield from self._take_code(self._closing)
                continue
            tokens = _BLOCKS.parse("\n".join(self._open) + "\n")
            fence = next((t for t in tokens if t.type == "fence" and t.level == 0), None)
            if fence is None:
                yield from self._take_prose(*_last_safe_cut(tokens))
                return
            yield from self._take_prose(_first_line(fence), gap=True)
            yield from self._open_fence(fence)

    def _take_prose(self, count: int, gap: bool) -> list[Text]:
        lines = self._prose(self._open[:count])
        del self._open[:count]
        if lines:
            self._gap = gap
        return lines

    def _open_fence(self, fence: Token) -> Iterator[Text]:
        self._closing = re.compile(rf" {{0,3}}{fence.markup}+\s*") if fence.markup else EDIT_END
        self._language, self._code = "".join(fence.info.split()[:1]), []
        if self._gap:
            yield Text()
        yield Text(self._open.pop(0), "dim")

    def _take_code(self, closing: re.Pattern[str]) -> Iterator[Text]:
        ends = (at for at, line in enumerate(self._open) if closing.fullmatch(line))
        end = next(ends, len(self._open))
        if new := self._open[:end]:
            self._code += new
            if sum(map(len, self._code)) > MAX_HIGHLIGHTED_CHARACTERS // 2:
                self._code = new
            yield from highlighted(self._code, self._language)[-len(new) :]
        if end < len(self._open):
            self._closing, self._gap = None, True
            yield Text(self._open[end], "dim")
        del self._open[: end + 1]

    def _prose(self, source: Sequence[str]) -> list[Text]:
        if not any(source):
            return []
        lines: list[Text] = []
        for segments in self._console.render_lines(_Prose("\n".join(source)), pad=False):
            line = Text.assemble(*((part.text, part.style or "") for part in segments))
            line.rstrip()
            if line or (lines and lines[-1]):
                lines.append(line)
        while lines and not lines[-1]:
            lines.pop()
        return [Text()] * self._gap + lines if lines else []


def _first_line(token: Token) -> int:
    assert token.map is not None
    return token.map[0]


def _last_safe_cut(tokens: Sequence[Token]) -> tuple[int, bool]:
    """The line at which the last block or list item starts, and whether it is a block."""
    cut, number = (0, True), 0
    for token in tokens:
        if token.level == 0 and token.map:
            cut, number = (_first_line(token), True), int(token.attrs.get("start", 1))
        elif token.level == 1 and token.type == "list_item_open":
            # A list typed as "1. 1. 1." is numbered by counting, so it has to stay whole.
            if _first_line(token) > cut[0] and int(token.info or number) == number:
                cut = (_first_line(token), False)
            number += 1
    return cut
