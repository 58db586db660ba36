"""Telling a placeholder such as `# ... rest unchanged` from a line that is meant."""

import re
from collections.abc import Iterator, Sequence

_COMMENT = re.compile(r"(?:#+|//+|\{?/\*+|<!--|--|;+|%|\*) *(.*?)(?:\*/\}?|-->)?")
_DOTS = re.compile(r"[(\[<]?(?:\.\.\.|…)[)\]>]?[,;]?")
_CODE = (
    r"(?:code|file|function|method|class|implementation|content|import|logic|body|line|field"
    r"|component|module|test|route|handler|config|definition|propertie|style|case)(?:e?s)?\b"
)
_SAME = r"(?:unchanged|(?:remains?|stays?) the same|as before|as is|omitted|goes here|here$)"
_BESIDE_DOTS = re.compile(
    r"\b(?:rest\b|existing|unchanged|remain|same\b|previous|other\b|omitted|as before|more "
    rf"{_CODE}|original|snip|truncated|keep\b)"
)
_WITHOUT_DOTS = re.compile(
    rf"(?:keep |the )*(?:rest|remainder) of (?:the |your )?(?:\w+ )?{_CODE}(?:$|.{{0,20}}{_SAME})"
    rf"|(?:keep |the |all |your )*(?:existing|remaining|previous|other|original) (?:\w+ )?{_CODE}"
    rf".{{0,12}}{_SAME}"
    r"|(?:the )?(?:rest|everything else) (?:is |remains |stays )?(?:unchanged|the same|as before)"
    r"|(?:keep )?existing code$|(?:unchanged|same as before)$|.*omitted for brevity"
)
_MAX_CHARS = 120


def placeholders(lines: Sequence[str], *, shrinks: bool, prose: bool) -> Iterator[str]:
    """Those of a run of new lines that stand for code which the model left out.

    Bare dots are also Python and English, and documentation abbreviates its examples, so these
    count only where the run `shrinks`: it is shorter than the lines that it replaces.
    """
    if prose and not shrinks:
        return
    for line in lines:
        text = line.strip().lower()
        if len(text) <= _MAX_CHARS and _is_placeholder(text, shrinks):
            yield line


def _is_placeholder(text: str, shrinks: bool) -> bool:
    comment = _COMMENT.fullmatch(text)
    words = comment[1].strip() if comment else text
    if _DOTS.fullmatch(words):
        return shrinks
    bracketed = words.startswith(("(", "[", "<")) and words.endswith((")", "]", ">"))
    inner = words[1:-1] if bracketed else words
    # `...rest` and `...other` are JavaScript.
    leads = inner.startswith(("...", "…") if comment else ("... ", "…", "...("))
    if (leads or (comment and inner.endswith(("...", "…")))) and _BESIDE_DOTS.search(inner):
        return leads or shrinks or bool(re.match(r"(?:the )?(?:rest|existing|remaining) ", inner))
    if leads:
        return shrinks
    return bool((comment or bracketed) and _WITHOUT_DOTS.match(inner.strip(" .…()")))
