"""The Markdown that replies are read in, on the page and in the terminal."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from msgspec import Struct

_EDIT_START = re.compile(r"<{5,9} ?SEARCH")
_EDIT_END = re.compile(r"\s*>{5,9} ?REPLACE.*")
_CODE_LIKE_MARKS = re.compile(r"__+|(?<=[A-Za-z0-9])\*+(?=[A-Za-z0-9])")
_LONGEST_LINK_TEXT = 1_000
_NO_BRACKET = r"[^\[\]`\\]++|\\.|(?:``.*?``|`[^`]*+`)|`"
_LINK_TEXT = re.compile(
    rf"\[(?:{_NO_BRACKET}|\[(?:{_NO_BRACKET}|\[(?:{_NO_BRACKET})*+\])*+\])*+\]\(", re.DOTALL
)
"""Up to the address. It may hold two more levels of brackets, as in `[rows[i[0]]](a.py)`."""
_LOOKAHEAD = 2
"""What a line starts is certain once it and the next are complete: the next may make a table."""


def new_parser() -> MarkdownIt:
    """With tables, and without raw HTML or images: `List<String>` stays as typed."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # A reference would let a later line change an earlier block. Entities stay as typed.
    parser.disable(["image", "reference", "entity", "html_block", "html_inline"])
    parser.inline.ruler.before("emphasis", "code_like_marks", _code_like_marks)
    parser.inline.ruler.before("link", "plain_bracket", _plain_bracket)
    parser.block.ruler.before("fence", "bare_edit", _bare_edit, {"alt": ["paragraph"]})
    parser.block.ruler.before("table", "too_deep", _too_deep)
    return parser


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser drops what lies past its limit, so open no further quote or list: two levels."""
    return state.level + 2 >= state.md.options.maxNesting and paragraph(state, start, end, silent)


def _code_like_marks(state: StateInline, silent: bool) -> bool:
    """Keep `__init__.py` and `a*b*c` as typed."""
    match = _CODE_LIKE_MARKS.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.pending += match[0]
    state.pos = match.end()
    return True


def _plain_bracket(state: StateInline, silent: bool) -> bool:
    """The parser would try each unclosed bracket again for every one before it."""
    end = min(state.posMax, state.pos + _LONGEST_LINK_TEXT)
    if state.src[state.pos] != "[" or _LINK_TEXT.match(state.src, state.pos, end):
        return False
    if not silent:
        state.pending += "["
    state.pos += 1
    return True


def _bare_edit(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read an edit that the model did not put in a fence as code, and not as Markdown."""
    if not _EDIT_START.match(state.src, state.bMarks[start] + state.tShift[start]):
        return False
    if not silent:
        spans = ((at, state.bMarks[at], state.eMarks[at]) for at in range(start, end))
        state.line = next((at + 1 for at, *span in spans if _EDIT_END.match(state.src, *span)), end)
        token = state.push("fence", "code", 0)
        token.map = [start, state.line]
        token.content = state.getLines(start, state.line, state.blkIndent, True)
    return True


def normalise(text: str) -> str:
    return text.replace("\r", "").replace("\0", "\ufffd")


def parse(parser: MarkdownIt, text: str) -> list[Sequence[Token]]:
    """The tokens of each top-level block of normalised text."""
    return siblings(parser.parse(text if text.endswith("\n") else text + "\n"))


def siblings(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    """Split a run of tokens into its outermost elements."""
    groups, start, depth = [], 0, 0
    for index, token in enumerate(tokens, 1):
        depth += token.nesting
        if depth == 0:
            groups.append(tokens[start:index])
            start = index
    return groups


def rows_of(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    """The items of a list, or the body rows of a table."""
    if is_list(tokens[0]):
        return siblings(tokens[1:-1])
    if tokens[0].type == "table_open":
        return [row for body in siblings(tokens[1:-1])[1:] for row in siblings(body[1:-1])]
    return []


def is_list(token: Token) -> bool:
    return token.type.endswith("list_open")


def is_fence(token: Token) -> bool:
    """An edit that the model left unfenced is parsed as a fence too, but has no marks."""
    return token.type == "fence" and bool(token.markup)


def is_closed(fence: Token) -> bool:
    return len(_span(fence)) > fence.content.count("\n") + 1


def _span(token: Token) -> range:
    assert token.map is not None
    return range(*token.map)


class Element(Struct):
    """A top-level block. Its rows are a list's items, a table's body rows or a fence's lines."""

    tokens: Sequence[Token]
    is_continued: bool = False
    """Its earlier rows were handed out as final, and are left out of `tokens`."""
    is_final: bool = False
    final_rows: int = 0
    """How many of its rows are final, where the whole is not yet."""


class MarkdownStream:
    """Parses a reply while it grows, at a cost that follows the new text, not the whole.

    What later text cannot change is handed out once, as final, and cut from what is parsed again.
    """

    def __init__(self, parser: MarkdownIt) -> None:
        self._parser = parser
        self.source = ""
        """The text that is not final, after the opening of any block that it continues."""
        self._is_continued = False

    def peek(self, text: str = "") -> list[Element]:
        """The blocks that are not final, as they would be if `text` followed."""
        elements = [Element(each) for each in parse(self._parser, self.source + normalise(text))]
        if self._is_continued:
            opening, *rest = tokens = elements[0].tokens
            stand_in = len(rows_of(tokens)[0]) if is_list(opening) else 0
            elements[0] = Element([opening, *rest[stand_in:]], is_continued=True)
        return elements

    def feed(self, text: str) -> list[Element]:
        """Add text. Returns every block that was not final before."""
        self.source += normalise(text)
        elements, lines = self.peek(), self.source.split("\n")
        last_certain = len(lines) - 1 - _LOOKAHEAD
        if certain := [each for each in elements if _span(each.tokens[0]).start <= last_certain]:
            *done, last = certain
            for element in done:
                element.is_final = True
            cut = _cut_code if is_fence(last.tokens[0]) else _cut_rows
            self.source = "\n".join(cut(last, lines))
            self._is_continued = not last.is_final and (last.is_continued or last.final_rows > 0)
        return elements


def _cut_code(element: Element, lines: list[str]) -> list[str]:
    """Mark what is final of a fence, and return the lines from it on without that."""
    fence = element.tokens[0]
    span = _span(fence)
    if not is_closed(fence):
        element.final_rows = len(lines) - span.start - 2
    elif span.stop < len(lines):
        element.is_final = True
        return lines[span.stop :]
    return [lines[span.start], *lines[span.start + 1 + element.final_rows :]]


def _cut_rows(element: Element, lines: list[str]) -> list[str]:
    """The same for any other block. Only lists and tables have rows."""
    first, last_certain = element.tokens[0], len(lines) - 1 - _LOOKAHEAD
    starts = [_span(row[0]).start for row in rows_of(element.tokens)]
    starts = [line for line in starts if line <= last_certain]
    rest = lines[_span(first).start :]
    if len(starts) < 2:
        return rest
    element.final_rows = len(starts) - 1
    # A stand-in item keeps the list open. It is indented so that no real item nests in it.
    marker = ("1" if first.tag == "ol" else "") + first.markup
    return [*([f"   {marker} x", ""] if is_list(first) else rest[:2]), *lines[starts[-1] :]]
