"""Ranking paths against a few typed letters."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

MAX_QUERY_LENGTH = 200

# Loose matches are scored one by one, so only this many are, the nearest and shortest.
_SCORED = 200
_SHORTEST_TYPO = 4
_SIDE_FOLDER = re.compile(r"(?:^|/)(?:_*tests?_*|docs?|examples?|vendor|deps|node_modules)/")


def _fold(text: str) -> str:
    """Without case and accents, which also makes macOS's decomposed names equal to typed ones."""
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def _distance(near: str, path: str) -> tuple[bool, bool, int, int]:
    return not path.startswith(near), bool(_SIDE_FOLDER.search(path)), path.count("/"), len(path)


class PathIndex:
    """Matches are sought one kind at a time, best kind first, until there are enough.

    Within a kind, paths in the folder `near` come first, then source, then shallow ones.
    """

    def __init__(self, paths: list[str], near: str = "") -> None:
        self.paths = paths
        self._ranked = sorted(paths, key=partial(_distance, near + "/"))
        self._folded = [_fold(path) for path in self._ranked]
        self._names = [path.rpartition("/")[2] for path in self._folded]
        self._stems = [name.rpartition(".")[0] or name for name in self._names]

    def find(self, query: str, limit: int) -> list[str]:
        typed = _fold(query[:MAX_QUERY_LENGTH]).replace("\\", "/").strip().lstrip("@")
        words = typed.removeprefix("./").lstrip("/").split()
        found: dict[int, None] = {}
        matches = self._matches(words) if words else iter(range(len(self.paths)))
        while len(found) < limit and (number := next(matches, None)) is not None:
            found[number] = None
        return [self._ranked[number] for number in found]

    def _matches(self, words: list[str]) -> Iterator[int]:
        letters = "".join(words)
        longest, *others = sorted(words, key=len, reverse=True)
        holding = [number for number, path in enumerate(self._folded) if longest in path]
        for word in others:
            holding = [number for number in holding if word in self._folded[number]]
        yield from self._by_words(words, holding) if others else self._by_word(longest, holding)
        yield from holding
        if not holding and len(letters) >= _SHORTEST_TYPO:
            yield from self._misspelt(letters)
        yield from self._spelling(letters)

    def _by_word(self, word: str, holding: list[int]) -> Iterator[int]:
        """The file's whole name, its start, a part of it, and then the start of a folder's."""
        paths, names, inner = self._folded, self._names, f"/{word}"
        if "/" in word:
            yield from (number for number in holding if paths[number] == word)
            yield from (number for number in holding if paths[number].endswith(inner))
        in_name = [number for number in holding if word in names[number]]
        starting = [number for number in in_name if names[number].startswith(word)]
        yield from (number for number in starting if names[number] == word)
        yield from (number for number in starting if names[number].startswith(".", len(word)))
        yield from starting
        yield from in_name
        yield from (number for number in holding if paths[number].startswith(word))
        yield from (number for number in holding if inner in paths[number])

    def _by_words(self, words: list[str], holding: list[int]) -> Iterator[int]:
        """Those with one of the words in the file's name."""
        yield from (number for number in holding if self._stems[number] in words)
        for word in reversed(words):
            yield from (number for number in holding if word in self._stems[number])

    def _misspelt(self, letters: str) -> Iterator[int]:
        """The files whose name is one wrong, extra, missing or swapped letter away."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        names = self._names if "." in letters else self._stems
        close = process.extract(letters, names, scorer=OSA.distance, score_cutoff=1, limit=_SCORED)
        return (number for _, _, number in close)

    def _spelling(self, letters: str) -> list[int]:
        """The files whose name or path holds `letters` in order, with anything between."""
        from rapidfuzz import process
        from rapidfuzz.distance import LCSseq

        holding_all = partial(process.extract, scorer=LCSseq.similarity, score_cutoff=len(letters))
        found = {
            number
            for texts in (self._names, self._folded)
            for _, _, number in holding_all(letters, texts, limit=_SCORED)
        }
        return sorted(found, key=lambda number: (_gaps(letters, self._folded[number]), number))


def _gaps(letters: str, path: str) -> int:
    """How far `letters` are from spelling whole starts of the path's words, read from its end."""
    earliest = list(accumulate(letters, lambda at, letter: path.find(letter, at) + 1, initial=0))
    cost, end = 0, len(path)
    while letters:
        # The longest final run that still leaves room for the letters before it.
        for length in range(len(letters), 0, -1):
            at = path.rfind(letters[-length:], earliest[len(letters) - length], end)
            if at >= 0:
                break
        cost += 1 + 2 * path[at - 1 : at].isalnum() + ("/" in path[at + length : end])
        letters, end = letters[:-length], at
    return cost
