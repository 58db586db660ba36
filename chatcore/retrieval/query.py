"""The words and names of a message that are worth searching for."""

import re
from collections import Counter
from itertools import pairwise

from msgspec import Struct

from chatcore.retrieval.terms import joined_pairs, terms

MAX_QUERY_CHARACTERS = 24_000
"""Of a longer text, the start and the end guide the search."""

HEADLINE_WEIGHT = 2.0
_HEADLINE_LENGTH = 300
_SATURATION = 1

_NOISE = re.compile(r"<!--.{0,2000}?-->|https?://[^\s/]+", re.DOTALL)
_NAME = re.compile(r"(?<![\w$])[A-Za-z_]\w{1,63}\b")
_SPELLED_AS_CODE = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_QUOTED = re.compile(r"`([^`\n]{1,120})`")
# Words that say what to do with code, rather than which code, and the commonest small
# words of other languages.
_ASKING = frozenset(
    terms(
        """explain describe tell show look work works implement implemented happen code codebase
        repo repository project file function fix bug issue problem want need like know think
        understand now thanks thank hi hello ok okay expected behavior behaviour reproduce
        yes sure go ahead make add write more detail again simpler shorter continue use used
        walk through called difference between py js ts rs rb
        el la los las le les il lo der die das den dem ein eine un una une uma het een de du des del
        da di en es est ist sind wird werden se si ce y et und wie wo que qué como cómo dónde où
        hoe funciona funcionan funziona funzionano fonctionne funktioniert werkt"""
    )
)
_ASKING_WEIGHT = 0.25


class Query(Struct, frozen=True):
    weights: dict[str, float]
    """Every search term, with how much it counts."""
    headline: dict[str, float]
    """Those of the first line."""
    pairs: frozenset[tuple[str, str]]
    """Terms that follow each other, as they would in a quoted error message."""
    names: dict[str, float]
    """Words that are spelled or quoted as identifiers, with how much each counts."""


def clipped(text: str) -> str:
    half = MAX_QUERY_CHARACTERS // 2
    return text if len(text) <= MAX_QUERY_CHARACTERS else f"{text[:half]}\n{text[-half:]}"


def headline_of(text: str) -> str:
    return text.strip().partition("\n")[0][:_HEADLINE_LENGTH]


def subject_terms(text: str) -> set[str]:
    """The terms that could point at particular code."""
    return set(terms(text)) - _ASKING


def _weights(text: str) -> dict[str, float]:
    counts = Counter(terms(text))
    counts.update(set(joined_pairs(text)))
    return {
        # Repeats count for less and less, or a long traceback would drown the prose.
        term: (_SATURATION + 1)
        * count
        / (count + _SATURATION)
        * (_ASKING_WEIGHT if term in _ASKING else 1)
        for term, count in counts.items()
        if not term.isdigit() or len(term) > 2
    }


def code_names(text: str, *, capitalised: bool = True) -> set[str]:
    """Words that look like identifiers. A capital inside a sentence is the weakest sign."""
    names = {name for quoted in _QUOTED.findall(text) for name in _NAME.findall(quoted)}
    for match in _NAME.finditer(text):
        before, after = (
            text[max(match.start() - 2, 0) : match.start()],
            text[match.end() : match.end() + 1],
        )
        proper = capitalised and match[0][0].isupper() and re.fullmatch("[a-z,] ", before)
        member = before.endswith((".", "::", "->", "#"))
        if member or after == "(" or proper or _SPELLED_AS_CODE.search(match[0]):
            names.add(match[0])
    return names


def query_of(text: str) -> Query:
    text = _NOISE.sub(" ", clipped(text))
    headline = headline_of(text)
    # People say what they are after in the first line.
    first, weights = _weights(headline), _weights(text)
    for term, weight in first.items():
        weights[term] = weights.get(term, 0) + (HEADLINE_WEIGHT - 1) * weight
    pairs = frozenset(pair for line in text.splitlines() for pair in pairwise(terms(line)))
    names = dict.fromkeys(sorted(code_names(text)), 1.0)
    return Query(
        weights, first, pairs, names | dict.fromkeys(code_names(headline), HEADLINE_WEIGHT)
    )
