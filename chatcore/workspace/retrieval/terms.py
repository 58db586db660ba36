"""Text to search terms: identifiers are split at case and underscores, then stemmed."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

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

_WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256)
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_FOREIGN_PARTS = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")


def words(text: str) -> list[bytes]:
    """Identifiers and words. Translating bytes is several times faster than a regex."""
    return text.encode(errors="ignore").translate(_WORD_BYTES).split()


def stem(word: str) -> str:
    # A stemmer is cheap to make, and must not be shared between threads.
    stemmed: str = Stemmer.Stemmer("english", 0).stemWord(word.lower().replace("isation", "ize"))
    return stemmed


def _foreign_terms(word: str) -> list[str]:
    found: list[str] = []
    for unspaced, spaced in _FOREIGN_PARTS.findall(unicodedata.normalize("NFKC", word)):
        if unspaced:
            found += [first + second for first, second in pairwise(unspaced)] or [unspaced]
        elif spaced.isascii():
            found += word_terms(spaced.encode()).split()
        else:
            found.append(spaced.casefold())
    return found


@lru_cache(maxsize=1 << 17)
def word_terms(word: bytes) -> str:
    """A word's parts and, if it has several, their join; separated by spaces."""
    if not word.isascii():
        return " ".join(_foreign_terms(word.decode()))
    if len(word) > LONGEST_WORD:
        return ""
    parts = [part.lower() for part in _PARTS.findall(word.decode())]
    kept = [part for part in parts if len(part) > 1 and part not in STOP_WORDS]
    return " ".join(map(stem, [*kept, "".join(parts)] if len(parts) > 1 else kept))


def spaced_terms(text: str) -> str:
    return " ".join(map(word_terms, words(text)))


def terms(text: str) -> list[str]:
    return spaced_terms(text).split()


def joined_pairs(text: str) -> list[str]:
    """Neighbouring words as one, so that "root model" finds `RootModel`."""
    plain = [word.decode() for word in words(text) if word.isalpha()]
    return [stem(a + b) for a, b in pairwise(plain) if not {a.lower(), b.lower()} <= STOP_WORDS]
