"""A message as what to search for. Code search, recall and routing all read it this way."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from chatcore.search.terms import joined_pairs, terms
from chatcore.search.words import words

MAX_QUERY_CHARACTERS = 24_000
"""Of a longer text, the start and the end guide the search."""

_HEADLINE_LENGTH = 300
_TITLE_LENGTH = 150
_PLAIN_WORDS = 90
_TERMS_OF_A_REPORT = 25
_NOISE = re.compile(r"<!--.{0,2000}?-->|https?://[^\s/]+", re.DOTALL)
_NAME = re.compile(r"(?<![\w$])[A-Za-z_]\w{1,63}\b", re.ASCII)
_SPELLED_AS_CODE = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_QUOTED = re.compile(r"`([^`\n]{1,120})`")
_MACHINE_LINE = re.compile(
    r"""^\s|^(File\ ["']|at\ |from\ \S+:\d|\#\d+\ |-->|[>$]|\S+:\d+(:\d+)?:\s|\[?\d{4}-\d\d-\d\d)
    |^[\w.]*(Error|Exception|Warning)\b.*:|^(?i:error|warning|fatal|panic|info|debug)\b\S*:
    |^\[?(ERROR|WARN|INFO|DEBUG|FATAL|FAILED|E\ \ )|File\ ["'].*["'],\ line\ \d|[{};]\s*$""",
    re.VERBOSE,
)
_OUTPUT_BEGINS = re.compile(r"Traceback \(most recent|goroutine \d+ \[|stack backtrace:")
# Words that keep a conversation going, and say nothing of its subject.
_FILLER = frozenset(
    terms(
        """hi hello hey thanks thank ok okay yes yeah sure great good nice perfect cool sorry much
        go ahead continue try now let explain describe tell show look work happen mean make fix
        want need like know think understand use detail shorter simpler code file function
        project repo repository codebase many"""
    )
)
_FILLER_WEIGHT = 0.25


class Query(Struct, frozen=True):
    weights: dict[str, float]
    """Every search term, with how much it counts."""
    topic: frozenset[str]
    """The terms that say what it is about. "Yes, go ahead" has none."""
    headline: dict[str, float]
    """The terms of the first line, where people say what they are after."""
    pairs: frozenset[tuple[str, str]]
    """Terms that follow each other, as they would in a quoted error message."""
    names: frozenset[str]
    """Words that are spelled or quoted as identifiers."""
    proper_names: frozenset[str]
    """Words with a capital inside a sentence, which may be the names of classes."""
    plain: str
    """Its start with identifiers taken apart, for the embedding model."""
    is_report: bool
    """Whether it runs over lines, as a bug report does, with much beside what it asks."""


def clipped(text: str) -> str:
    half = MAX_QUERY_CHARACTERS // 2
    return text if len(text) <= MAX_QUERY_CHARACTERS else f"{text[:half]}\n{text[-half:]}"


def typed_lines(text: str) -> Iterator[str]:
    """The message's lines, with those of code blocks, tracebacks and logs emptied."""
    fenced = in_output = False
    for number, line in enumerate(text.split("\n")):
        fenced ^= line.count("```") % 2 == 1
        in_output = bool(line.strip()) and (in_output or bool(_OUTPUT_BEGINS.search(line)))
        is_question = number == 0 and line.rstrip().endswith("?") and 'File "' not in line
        is_printed = not is_question and _MACHINE_LINE.search(line[:300])
        yield "" if fenced or in_output or is_printed or "```" in line else line


def _weights(text: str) -> dict[str, float]:
    counts = Counter(terms(text))
    counts.update(set(joined_pairs(text)))
    return {
        # Repeats count for less and less, or a long traceback would drown the prose.
        term: 2 * count / (count + 1) * (_FILLER_WEIGHT if term in _FILLER else 1)
        for term, count in counts.items()
    }


def _names(text: str) -> tuple[frozenset[str], frozenset[str]]:
    names = {name for quoted in _QUOTED.findall(text) for name in _NAME.findall(quoted)}
    proper = set()
    for match in _NAME.finditer(text):
        start, end = match.span()
        is_member = text.endswith((".", "::", "->", "#"), 0, start)
        is_used = re.match(r"\(|\.\w\w", text[end : end + 3])
        if is_member or is_used or _SPELLED_AS_CODE.search(match[0]):
            names.add(match[0])
        elif match[0][0].isupper() and re.fullmatch("[a-z,] ", text[max(start - 2, 0) : start]):
            proper.add(match[0])
    return frozenset(names), frozenset(proper)


def _from_its_title(text: str) -> str:
    """An opening such as "Fix this, with a test:" goes last. A title's words come up again."""
    opening, _, rest = text.partition("\n")
    title, _, body = rest.lstrip().partition("\n")
    said = set(terms(body)) - _FILLER
    first, second = (len(said.intersection(terms(line))) for line in (opening, title))
    is_sentence = opening.rstrip().endswith((".", ":", "。", "："))
    is_title = len(title) < _TITLE_LENGTH and not title.rstrip().endswith(":") and second > first
    return f"{title}\n{body}\n{opening}" if is_sentence and is_title else text


def query_of(text: str) -> Query:
    return _query_of(clipped(text))


@lru_cache(16)
def _query_of(text: str) -> Query:
    text = _NOISE.sub(" ", text).strip()
    text = _from_its_title(text)
    headline = _weights(text.partition("\n")[0][:_HEADLINE_LENGTH])
    weights = Counter[str]()
    weights.update(_weights(text))
    weights.update(headline)
    lines = [terms(line) for line in text.splitlines()]
    names, proper_names = _names(text)
    topic = frozenset(term for line in lines for term in line) - _FILLER.difference(
        *map(terms, names)
    )
    return Query(
        weights=dict(weights),
        topic=topic,
        headline=headline,
        pairs=frozenset(pair for line in lines for pair in pairwise(line)),
        names=names,
        proper_names=proper_names,
        plain=" ".join(words(text[:1000])[:_PLAIN_WORDS]),
        is_report=len(topic) > _TERMS_OF_A_REPORT and len(lines) > 2,
    )
