"""The Markdown that replies are read in, on the page and in the terminal."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_inline import StateInline

_EDIT_START = re.compile(r"<{5,9} ?SEARCH")
EDIT_END = re.compile(r"\s*>{5,9} ?REPLACE.*")
_CODE_LIKE_MARKS = re.compile(r"__+|(?<=[A-Za-z0-9])\*+(?=[A-Za-z0-9])")
_LONGEST_LINK_TEXT = 1_000
_NO_BRACKET = r"[^\[\]`\\]++|\\.|(?:``.*?``|`[^`]*+`)|`"
_LINK_TEXT = re.compile(
    rf"\[(?:{_NO_BRACKET}|\[(?:{_NO_BRACKET}|\[(?:{_NO_BRACKET})*+\])*+\])*+\]\(", re.DOTALL
)
"""Up to the address. It may hold two more levels of brackets, as in `[rows[i[0]]](a.py)`."""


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
        state.line = next((at + 1 for at, *span in spans if EDIT_END.match(state.src, *span)), end)
        token = state.push("fence", "code", 0)
        token.map = [start, state.line]
        token.content = state.getLines(start, state.line, state.blkIndent, True)
    return True
