"""The Markdown that replies are read in, on the page and in the terminal."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_CODE_LIKE_MARKS = re.compile(r"__+|(?<=[A-Za-z0-9])\*+(?=[A-Za-z0-9])")


def new_parser() -> MarkdownIt:
    """With tables, and without raw HTML or images: `List<String>` stays as typed."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # A reference would let a later line change an earlier block. Entities stay as typed.
    parser.disable(["image", "reference", "entity", "html_block", "html_inline"])
    parser.inline.ruler.before("emphasis", "code_like_marks", _code_like_marks)
    return parser


def _code_like_marks(state: StateInline, silent: bool) -> bool:
    """Keep `__init__.py` and `a*b*c` as typed."""
    match = _CODE_LIKE_MARKS.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.pending += match[0]
    state.pos = match.end()
    return True
