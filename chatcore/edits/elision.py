"""Telling a placeholder such as `# ... rest unchanged` from a line that is meant.

It goes by shape, not by wording, since a model writes its comments in the user's language.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from chatcore.edits.diff import changed_runs, paired

# Not `#include`, `#[derive]` or `#id`, and not `--count`.
_COMMENT = re.compile(
    r"(?:#+(?![a-z]+\b|[\[!{])|//+|\{?/\*+|<!--|\(\* |<#|-- |;+ |% |REM |\"\"\"(?=.+\"\"\"$))"
    r" *(.*?) *(?:\*/\}?|-->|\*\)|#>|\"\"\")?"
)
_HTML_COMMENT = re.compile(r"<!-- *(.*?) *-->")
_DOTS = r"(?:\.\.\.|…+|。。。)"
_BARE_DOTS = re.compile(rf"[(\[<]?{_DOTS}[)\]>]?[,;]?")
# `...rest` is JavaScript.
_DOTS_THEN_WORDS = re.compile(r"[(\[<]?(?:\.\.\.[ (]|…+) *\(?[^\W\d]")
_OPENS_WITH_DOTS = re.compile(rf"[(\[<]?{_DOTS} *\(?[^\W\d]")
_ANNOUNCES = re.compile(rf"[(\[<]?{_DOTS}(?: \(?[^\W\d].*|[^\W\d].*{_DOTS}[)\]>]?)")
_ASIDE = re.compile(rf"[(\[（].*[)\]）]|.*{_DOTS}")
_WORDS_IN_BRACKETS = re.compile(r"[(\[（][^\W\d]+(?: [^\W\d]+){2,}[)\]）]")
_MAX_CHARS = 160
_SUSPECT_LOSS = 3


class StandIn(Struct, frozen=True):
    line: int
    """Its index among the new lines."""
    is_certain: bool = True


def stand_ins(old: Sequence[str], new: Sequence[str], *, prose: bool) -> Iterator[StandIn]:
    """Those of the `new` lines that stand for `old` ones, or for others that were left out."""
    if not any(_words(line, prose) is not None for line in new):
        return
    for gone, come in changed_runs(paired(old, new), len(old)):
        lost = sum(is_code(old[index], prose=prose) for index in gone)
        code = sum(is_code(new[index], prose=prose) for index in come)
        for index in come:
            text, words = new[index].strip(), _words(new[index], prose)
            if words is None or len(text) > _MAX_CHARS or _is_commented_out(words, old):
                continue
            announces = _ANNOUNCES.fullmatch(words) and not prose
            aside = _OPENS_WITH_DOTS.match(words) or _ASIDE.fullmatch(words)
            replaces = lost or (is_dots(words) and len(come) < len(gone))
            if announces or (replaces and not code) or (aside and lost > code):
                yield StandIn(index)
            elif lost - code >= _SUSPECT_LOSS and not prose:
                yield StandIn(index, is_certain=False)


def is_code(line: str, *, prose: bool = False) -> bool:
    return bool(line.strip()) and _words(line, prose) is None


def is_dots(line: str) -> bool:
    """Whether it is a placeholder that no comment sign hides from a parser."""
    return bool(_BARE_DOTS.fullmatch(line.strip()) or _DOTS_THEN_WORDS.match(line.strip()))


def _words(line: str, prose: bool) -> str | None:
    """What a comment or a placeholder says. None for any other line."""
    text = line.strip()
    if comment := (_HTML_COMMENT if prose else _COMMENT).fullmatch(text):
        return comment[1]
    if prose and (comment := _COMMENT.fullmatch(text)):
        # There `# Notes` is a heading, but `# ...` and `// Notes` are not.
        is_aside = is_dots(comment[1]) or _WORDS_IN_BRACKETS.fullmatch(comment[1])
        return comment[1] if is_aside or text.startswith("/") else None
    return text if is_dots(text) or _WORDS_IN_BRACKETS.fullmatch(text) else None


def _is_commented_out(words: str, old: Sequence[str]) -> bool:
    return bool(words) and any(line.strip() == words for line in old)
