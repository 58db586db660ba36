"""Text to search terms: identifiers are split at case and underscores, then stemmed."""

import re
import threading
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from operator import add

import Stemmer

LONGEST_WORD = 64
"""Anything longer is a hash or encoded data."""

STOP_WORDS = frozenset(
    """a about actually also am an and any are as at be because been being but by can could did do
    does doing don for from had has have he her here his how i if in into is it its just ll me
    might my no not of on or our please re s self she should so some such t than that the their
    them then there these they this those to us ve very was we were what when where which while
    who why will with would you your""".split()  # noqa: SIM905
)

_CACHED_WORDS = 1 << 17
_SHORTEST_KEY = 16
_KEY_LIKE = re.compile(rb"(?:\d[A-Za-z].*?){3}|^[A-Z\d]{20,}$|(?:[a-z][A-Z]{1,2}[a-z]?[A-Z].*?){5}")
_WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256)
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_FIRST_UNSPACED = _UNSPACED[0]
_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Slow to compile, and seldom needed.
_FOREIGN_PARTS = rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)"


def words(text: str) -> list[bytes]:
    """Identifiers and words. Translating bytes is several times faster than a regex."""
    return text.encode(errors="ignore").translate(_WORD_BYTES).split()


class _Stemmer(threading.local):
    """One must not be shared between threads."""

    def __init__(self) -> None:
        self.stem: Callable[[str], str] = Stemmer.Stemmer("english", 0).stemWord


_STEMMER = _Stemmer()


def stem(word: str) -> str:
    return _STEMMER.stem(word.lower().replace("isation", "ize"))


@lru_cache(_CACHED_WORDS)
def _part_term(part: str) -> str:
    return stem(part) if len(part) > 1 and part.lower() not in STOP_WORDS else ""


def _foreign_terms(word: str) -> str:
    word = unicodedata.normalize("NFKC", word)
    if word.isalpha() and max(word) < _FIRST_UNSPACED and not word.isascii():
        return word.casefold()
    found: list[str] = []
    for unspaced, spaced in re.findall(_FOREIGN_PARTS, word):
        if unspaced:
            found += map(add, unspaced, unspaced[1:]) if len(unspaced) > 1 else [unspaced]
        else:
            found.append(word_terms(spaced.encode()) if spaced.isascii() else spaced.casefold())
    return " ".join(filter(None, found))


def _word_terms(word: bytes) -> str:
    """A word's parts and, if it has several, their join; separated by spaces."""
    if not word.isascii():
        return _foreign_terms(word.decode())
    if len(word) > LONGEST_WORD:
        return ""
    if word.isalpha() and word[1:].islower():
        plain = word.decode().lower()
        return "" if plain in STOP_WORDS else stem(plain)
    if word.islower() and word.replace(b"_", b"").isalpha():
        parts = word.decode().replace("_", " ").split()
    # A random string is of no use in a search, and may be a key that the cache should not hold.
    elif len(word) >= _SHORTEST_KEY and _KEY_LIKE.search(word):
        return ""
    else:
        parts = _PARTS.findall(word.decode())
    kept = filter(None, map(_part_term, parts))
    return " ".join([*kept, stem("".join(parts))] if len(parts) > 1 else kept)


class _Vocabulary(dict[bytes, str]):
    """Asked millions of times in a first index, where `lru_cache` costs twice as much."""

    def __missing__(self, word: bytes) -> str:
        if len(self) > _CACHED_WORDS:
            self.clear()
        found = self[word] = _word_terms(word)
        return found


word_terms = _Vocabulary().__getitem__


def distinct_terms(text: str) -> str:
    """Each word once: enough to find a file by, at a fraction of the cost."""
    return " ".join(map(word_terms, set(words(text))))


def spaced_terms(text: str) -> str:
    return " ".join(map(word_terms, words(text)))


def terms(text: str) -> list[str]:
    return spaced_terms(text).split()


def joined_pairs(text: str) -> list[str]:
    """Neighbouring words as one, so that "root model" finds `RootModel`."""
    plain = [word.decode() for word in words(text) if word.isalpha()]
    return [stem(a + b) for a, b in pairwise(plain) if not {a.lower(), b.lower()} <= STOP_WORDS]
