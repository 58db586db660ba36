"""Text as search terms: stemmed words, with identifiers both whole and taken apart."""

import re
from itertools import pairwise

from chatcore.search.words import STOP_WORDS, character_pairs, stem, uncached_stem, words

LONGEST_WORD = 64
"""Anything longer is a hash or encoded data."""

_CACHED_WORDS = 1 << 19
_SHORTEST_KEY = 16
_KEY_LIKE = re.compile(r"(?:\d[A-Za-z].*?){3}|^[A-Z\d]{20,}$|(?:[a-z][A-Z]{1,2}[a-z]?[A-Z].*?){5}")
_NAME_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256)
)


def _names(text: str) -> list[bytes]:
    """Identifiers and words. Translating bytes is several times faster than a regex."""
    return text.encode(errors="ignore").translate(_NAME_BYTES).split()


def _terms_of_name(name: str) -> list[str]:
    if not name.isascii():
        kept = [stem(word) for word in words(name) if len(word) > 1 and word not in STOP_WORDS]
        return kept + character_pairs(name)
    # A random string is of no use in a search, and may be a key that no index should hold.
    is_key = len(name) >= _SHORTEST_KEY and "_" not in name and _KEY_LIKE.search(name)
    if is_key or len(name) > LONGEST_WORD:
        return []
    parts = name.replace("_", " ").split() if name.islower() else words(name)
    kept = [stem(part) for part in parts if len(part) > 1 and part not in STOP_WORDS]
    # Whole names are so many that they would push the words out of the cache.
    return [*kept, uncached_stem("".join(parts))] if len(parts) > 1 else kept


class _Vocabulary(dict[bytes, str]):
    """Asked millions of times in a first index, where `lru_cache` costs twice as much."""

    def __missing__(self, name: bytes) -> str:
        if len(self) > _CACHED_WORDS:
            self.clear()
        found = self[name] = " ".join(_terms_of_name(name.decode()))
        return found


_spaced = _Vocabulary().__getitem__


def spaced_terms(text: str) -> str:
    return " ".join(map(_spaced, _names(text)))


def terms(text: str) -> list[str]:
    """In order. `getUser` and `get_user` both give "get", "user" and "getus"."""
    return spaced_terms(text).split()


def joined_pairs(text: str) -> list[str]:
    """Neighbouring words as one, so that "root model" finds `RootModel`."""
    plain = [name.decode().lower() for name in _names(text) if name.isalpha()]
    return [stem(a + b) for a, b in pairwise(plain) if not {a, b} <= STOP_WORDS]
