"""A message as the set of facts that a classifier weighs. It knows no word of any language."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

from chatcore.search.query import typed_lines
from chatcore.search.words import words

# The request stands before or after whatever was pasted, so the middle is never read.
_EDGE_CHARACTERS = 1200
_EDGE_SENTENCES = 3
_CLAUSE_WORDS = 30
_LONG_FROM_WORDS = 7
_SENTENCE_END = re.compile(r"(?<=[.?!;])\s+|(?<=[。？！])|\n")
_CLAUSE_END = re.compile(r"[,:]\s|[，：、]")
_CODE = re.compile(
    r'`[^`]*`|"[^"]*"|(?<![!-~])[!-~]*?(?:[a-z][A-Z]|\w[./(=]\w|[_\d])[!-~]*(?<![,:?])'
)
_ANY_CODE, _UNKNOWN = "0", "*"


def features(text: str, known: Container[str]) -> set[str]:
    """Words that are not `known` all count as one, which mostly stands for a rare verb or noun."""
    typed, has_paste = _own_words(text)
    sentences = sentences_of(typed)
    del sentences[_EDGE_SENTENCES:-_EDGE_SENTENCES]
    found, count = {"all messages"}, 0
    for place, sentence in enumerate(sentences, 1):
        asks = sentence.rstrip().endswith(("?", "？"))
        for number, clause in enumerate(_CLAUSE_END.split(_CODE.sub(f" {_ANY_CODE} ", sentence))):
            said = [word if word in known else _UNKNOWN for word in words(clause)[:_CLAUSE_WORDS]]
            found.update(_of_clause(said, asks))
            if not number:
                found.update(f"^^{' '.join(said[:n])} asks: {asks}" for n in (1, 2))
            count += len(said)
        found.add(f"last sentence asks: {asks}" if place == len(sentences) else f"asks: {asks}")
    return found | {f"words: {min(count, _LONG_FROM_WORDS)}, paste: {has_paste}"}


def sentences_of(text: str) -> list[str]:
    return [part for part in _SENTENCE_END.split(text) if any(map(str.isalnum, part))]


def _own_words(text: str) -> tuple[str, bool]:
    """The lines that the writer typed, and whether others were pasted among them."""
    if len(text) > 2 * _EDGE_CHARACTERS:
        start, end = text[:_EDGE_CHARACTERS], text[-_EDGE_CHARACTERS:]
        in_fence = "```\n" * (text.count("```", _EDGE_CHARACTERS, -_EDGE_CHARACTERS) % 2)
        text = f"{start}\n{in_fence}{end}"
    lines = text.strip().split("\n")
    typed = list(typed_lines("\n".join(lines)))
    # A question often follows a traceback with no blank line between.
    if lines[-1].endswith("?"):
        typed[-1] = lines[-1]
    return "\n".join(typed), typed != lines


def _of_clause(said: list[str], asks: bool) -> Iterator[str]:
    yield from said
    yield from map(" ".join, pairwise([*said, "$"]))
    for length in range(1, min(len(said), 3) + 1):
        yield "^" + " ".join(said[:length])
        yield f"{said[length - 1]} at {length}"
    yield from (f"^{first} asks: {asks}" for first in said[:1])
