"""Source code as lines of coloured HTML."""

from functools import lru_cache
from html import escape
from itertools import groupby, pairwise
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, get_all_lexers
from pygments.token import (
    Comment,
    Generic,
    Keyword,
    Name,
    Number,
    Operator,
    String,
    _TokenType,
    is_token_subtype,
)

WHOLE_TEXT_LIMIT = 12_000
"""Longer code is coloured a line at a time, so that no single step stalls the page."""

_LINE_LIMIT = 1_000
_COLOURS = (
    (Comment, "c"),
    (String, "s"),
    (Number, "n"),
    (Keyword.Constant, "n"),
    (Keyword.Type, "t"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (Name.Function, "f"),
    (Name.Decorator, "f"),
    (Name.Attribute, "f"),
    (Name.Class, "t"),
    (Name.Builtin, "t"),
    (Name.Exception, "t"),
    (Name.Tag, "k"),
    (Generic.Inserted, "gi"),
    (Generic.Deleted, "gd"),
    (Generic.Heading, "f"),
    (Generic.Subheading, "f"),
)


@lru_cache(maxsize=1)
def _languages() -> dict[str, str]:
    """Pygments' name for each alias and file pattern. Its own look-up searches plug-ins: slow."""
    lexers = [row for row in get_all_lexers(plugins=False) if row[1]]
    names = {pattern.lower(): row[1][0] for row in lexers for pattern in row[2]}
    names |= {f"*.{alias}": alias for row in lexers for alias in row[1] if f"*.{alias}" in names}
    return names | {"*.h": "c"} | {alias: row[1][0] for row in lexers for alias in row[1]}


@lru_cache(maxsize=64)
def _lexer(hint: str) -> Lexer | None:
    path = PurePosixPath(hint.lower())
    for key in (path.name, f"*{path.suffix}", f"*.{path.name}"):
        if name := _languages().get(key):
            return find_lexer_class_by_name(name)(startinline=True)
    return None


@lru_cache(maxsize=256)
def _colour(kind: _TokenType) -> str:
    return next((name for family, name in _COLOURS if is_token_subtype(kind, family)), "")


def _runs(code: str, hint: str) -> list[tuple[str, str]]:
    """`code` cut into pieces, each with its colour."""
    lexer = _lexer(hint)
    if lexer is None or max(map(len, code.split("\n"))) > _LINE_LIMIT:
        return [("", code)]
    tokens = list(lexer.get_tokens_unprocessed(code))
    if "".join(text for _, _, text in tokens) != code:
        # A few lexers drop or reorder what they do not expect. The text matters more.
        return [("", code)]
    runs = groupby(tokens, key=lambda token: _colour(token[1]))
    return [(colour, "".join(text for _, _, text in run)) for colour, run in runs]


def _span(colour: str, text: str) -> str:
    html = escape(text, quote=False)
    return f'<span class="{colour}">{html}</span>' if colour and text else html


@lru_cache(maxsize=4096)
def highlight_line(line: str, hint: str, marks: tuple[tuple[int, int], ...] = ()) -> str:
    """One line, coloured without regard to its neighbours. `marks` are slices to emphasise."""
    runs = _runs(line + "\n", hint)

    def between(start: int, end: int) -> str:
        pieces, position = [], 0
        for colour, text in runs:
            pieces.append(_span(colour, text[max(start - position, 0) : max(end - position, 0)]))
            position += len(text)
        return "".join(pieces)

    cuts = [0, *(cut for mark in marks for cut in mark), len(line)]
    parts = enumerate(between(start, end) for start, end in pairwise(cuts))
    return "".join(f"<mark>{html}</mark>" if index % 2 else html for index, html in parts)


@lru_cache(maxsize=128)
def highlight(code: str, hint: str, whole_limit: int = WHOLE_TEXT_LIMIT) -> tuple[str, ...]:
    """HTML for each line of `code`. `hint` is a language's name or a file's path."""
    if len(code) > whole_limit:
        return tuple(highlight_line(line, hint) for line in code.split("\n"))
    html = "".join(
        "\n".join(_span(colour, line) for line in text.split("\n"))
        for colour, text in _runs(code + "\n", hint)
    )
    return tuple(html.split("\n")[:-1])
