"""A question in another language, word by word in English, which most code is written in.

`python -m benchmarks.glossary` makes the table, from a multilingual embedding model.
"""

import gzip
import re
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from chatcore.search.query import Query, query_of, typed_lines
from chatcore.search.words import STOP_WORDS, fold, words

GLOSSARY_FILE = Path(__file__).with_name("glossary.txt.gz")

_READ_CHARACTERS = 600
_ENGLISH_FROM = 0.12
"""The share of a text's words that are English stop words, from which it counts as English."""
_FOREIGN_FROM = 0.15
"""The share of its words that the table must have. English keywords have no stop words either."""
_LONGEST_PARTICLE = 3
_SHORTEST_ROOT = 5
_LONGEST_UNSPACED_WORD = 8
_RUN = re.compile(r"[\u3041-\u9fff]+|[^\W\u3041-\u9fff]+")


def bilingual_query(text: str, pasted: str = "") -> Query:
    """With its English in front. Its own words stay, since the code may be in that language too."""
    if not (english := in_english(text)):
        return query_of(f"{text}\n{pasted}")
    both, alone = query_of(f"{english}\n{text}\n{pasted}"), query_of(f"{english}\n{pasted}")
    return replace(both, plain=alone.plain, topic=both.topic if alone.topic else alone.topic)


def in_english(text: str) -> str:
    """Empty if it is English already. Words that the table lacks, such as names, stay."""
    text = " ".join(typed_lines(text.strip()[:_READ_CHARACTERS]))
    said, runs = words(text), _RUN.findall(text)
    if sum(len(word) > 1 and word in STOP_WORDS for word in said) >= _ENGLISH_FROM * len(said):
        return ""
    english = list(map(_english_of, runs))
    if sum(
        new not in ("", old) for new, old in zip(english, runs, strict=True)
    ) < _FOREIGN_FROM * len(runs):
        return ""
    return " ".join(word for word in " ".join(english).split() if word not in STOP_WORDS)


@cache
def _glossary() -> dict[str, str]:
    """An English word is there with no translation."""
    lines = gzip.decompress(GLOSSARY_FILE.read_bytes()).decode().split("\n")
    return dict(line.partition(" ")[::2] for line in lines)


def _english_of(run: str) -> str:
    glossary, word = _glossary(), fold(run)
    if "\u3041" <= word[0] <= "\u9fff":
        return " ".join(_unspaced(word))
    if len(words(run)) > 1 and run.isascii():
        return run
    # The table has mostly the starts of words, which serves for their other endings.
    shortest = min(len(word), max(_SHORTEST_ROOT if word < "\uac00" else 2, len(word) // 2 + 1))
    roots = (word[:length] for length in range(len(word), shortest - 1, -1))
    english = glossary.get(next(filter(glossary.__contains__, roots), ""))
    is_particle = len(word) <= _LONGEST_PARTICLE and not run.isupper()
    return english or ("" if is_particle else run)


def _unspaced(run: str) -> list[str]:
    """The longest word that fits, again and again."""
    glossary, found = _glossary(), []
    while run:
        starts = (run[:length] for length in range(_LONGEST_UNSPACED_WORD, 0, -1))
        word = next(filter(glossary.__contains__, starts), run[0])
        found.append(glossary.get(word, ""))
        run = run[len(word) :]
    return found
