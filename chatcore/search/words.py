"""Text as the words that search and recall compare."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import snowballstemmer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul. Each character counts as a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uff66-\uff9f\U00020000-\U0003134f"
)
# \w leaves out the vowel signs of the Indic scripts. These two are slow to compile, so that is left
# to their first use.
_WORD = rf"(?:[^\W_{_UNSPACED}]+|[\u0900-\u0963\u0966-\u0dff])+|[{_UNSPACED}]"
_UNSPACED_RUN = f"[{_UNSPACED}]+"
_GAPS = {code: chr(code) if chr(code).isalnum() else " " for code in range(128)}
_NOT_ALPHANUMERIC = bytes(code for code, gap in _GAPS.items() if gap == " ")
_TYPOGRAPHY = re.compile("[\u00a0\u2010-\u2027\u2190-\u21ff]")
"""Dashes, curly quotes and arrows, which are often all that keeps English from being ASCII."""
_BEFORE_HUMP = re.compile(r"(?=[A-Z])(?:(?<=[a-z0-9])|(?<=[A-Z])(?=.[a-z]{2}))")
_IDENTIFIER = re.compile(r"(?<![A-Za-z0-9])[A-Za-z][a-z0-9]*+(?:_|[A-Z]+[a-z])[A-Za-z0-9_]*")

STOP_WORDS = frozenset(
    re.findall(
        "[a-z]+",
        """a about after again all also am an and any are as at be because been before being both
        but by can could d did didn do does doesn doing don for from had has have having he her
        here hers him his how i if in into is isn it its just ll m me more most my no nor not of
        off on once only or other our out over re s same she should so some such t than that the
        their them then there these they this those through to too up us ve very was we were what
        when where which while who whom why will with would you your""",
    )
)

# It hands over to PyStemmer, which is much faster, where that is installed.
_stemmer = snowballstemmer.stemmer("english")
_stemmer_lock = threading.Lock()


class _Folds(dict[int, str]):
    """Each character's lower-case form without accents, worked out when first seen."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKD", chr(code).lower())
        accents_only = all("\u0300" <= mark <= "\u036f" for mark in plain[1:])
        self[code] = plain[0] if accents_only else chr(code)
        return self[code]


_folds = _Folds()


def fold(text: str) -> str:
    """`text` without case or accents. Every character keeps its position."""
    return text.lower() if text.isascii() else text.translate(_folds)


def words(text: str) -> list[str]:
    """The folded words in order, with identifiers taken apart."""
    if not text.isascii():
        text = _TYPOGRAPHY.sub(" ", unicodedata.normalize("NFC", text))
    folded = fold(text if text.islower() else " ".join(_BEFORE_HUMP.split(text)))
    return folded.translate(_GAPS).split() if folded.isascii() else re.findall(_WORD, folded)


def skeleton(text: str) -> bytes:
    """Its ASCII letters and digits, run together. Far quicker to make than its words."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore")
    return plain.lower().translate(None, _NOT_ALPHANUMERIC)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `words(text)` stands in `text`, which must be in NFC."""
    spans = []
    for run in re.finditer(_WORD, fold(text)):
        start, end = run.span()
        humps = [hump.start() for hump in _BEFORE_HUMP.finditer(text, start + 1, end)]
        spans += list(zip([start, *humps], [*humps, end], strict=True))
    return spans


def identifiers(text: str) -> list[str]:
    """Names of several words, run together: `get_user` and `getUser` both give "getuser"."""
    return [name.replace("_", "").lower() for name in _IDENTIFIER.findall(text)]


def character_pairs(text: str) -> list[str]:
    """Neighbouring characters of scripts without spaces, which stand in for their words."""
    runs = [] if text.isascii() else re.findall(_UNSPACED_RUN, text)
    return [run[i : i + 2] for run in runs for i in range(len(run) - 1)]


def stems(folded: Iterable[str]) -> list[str]:
    return list(map(stem, folded))


def root(stem: str) -> str:
    """What a stem's words start with: stemming makes "retri" of "retry", and "hope" of "hoping"."""
    return stem.rstrip("ie") or stem


def uncached_stem(word: str) -> str:
    with _stemmer_lock:
        stemmed: str = _stemmer.stemWord(word)
    return stemmed


stem = lru_cache(1 << 16)(uncached_stem)
