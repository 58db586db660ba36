"""Ranking paths against a few typed letters."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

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


class _Lines:
    """Many short strings as one, so that a search over all of them is a single scan in C."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._text = "\n" + "\n".join(lines) + "\n"
        self._starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
        self._bounds = np.array(self._starts)
        self._codes = np.frombuffer(self._text.encode("utf-32-le"), "<u4")
        # A bit for each kind of letter in a line rules most lines out at a glance.
        bits = np.uint32(1) << self._codes % 32
        self._kinds = np.bitwise_or.reduceat(bits, self._bounds)[:-1]
        self._places = lru_cache(64)(self._find_places)

    def has(self, needle: str) -> bool:
        return needle in self._text

    def holding(self, needle: str) -> Iterator[int]:
        """The numbers of the lines that hold `needle`, where "\\n" is a line's start or end."""
        at = self._text.find(needle)
        while at >= 0:
            number = bisect_right(self._starts, at) - 1
            yield number
            at = self._text.find(needle, self._starts[number + 1])

    def spelling(self, letters: str, limit: int) -> list[int]:
        """The numbers of the first lines that hold `letters` in order, with anything between."""
        wanted = sum({1 << ord(letter) % 32 for letter in letters})
        numbers = np.flatnonzero(self._kinds & wanted == wanted)
        at, ends = self._bounds[numbers], self._bounds[numbers + 1]
        # Every line at once steps to its next such letter, and drops out if that is past its end.
        for letter in letters:
            if not len(numbers):
                break
            places = self._places(letter)
            at = places[places.searchsorted(at, side="right")]
            inside = at < ends
            numbers, at, ends = numbers[inside], at[inside], ends[inside]
        return list(numbers[:limit].tolist())

    def _find_places(self, letter: str) -> np.ndarray:
        """Where `letter` stands, and last the end of the text, so that there is always a next."""
        return np.append(np.flatnonzero(self._codes == ord(letter)), len(self._text))


class PathIndex:
    """Matches are sought one kind at a time, best kind first, until there are enough.

    Within a kind, paths in the folder `near` come first, then source, then shallow ones.
    """

    def __init__(self, paths: list[str], near: str = "") -> None:
        self.paths = paths
        self._ranked = sorted(paths, key=partial(_distance, near + "/"))
        folded = [_fold(path) for path in self._ranked]
        self._paths = _Lines(folded)
        self._names = _Lines([path.rpartition("/")[2] for path in folded])
        self._stems = [name.rpartition(".")[0] or name for name in self._names.lines]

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
        exact = self._holding_all(words) if words[1:] else self._holding(letters)
        first = next(exact, None)
        if first is not None:
            yield first
            yield from exact
        elif len(letters) >= _SHORTEST_TYPO:
            yield from self._misspelt(letters)
        loose = {*self._names.spelling(letters, _SCORED), *self._paths.spelling(letters, _SCORED)}
        yield from sorted(loose, key=lambda n: (_gaps(letters, self._paths.lines[n]), n))

    def _holding(self, word: str) -> Iterator[int]:
        if "/" in word:
            yield from self._paths.holding(f"\n{word}\n")
            yield from self._paths.holding(f"/{word}\n")
        elif self._names.has(word):
            for needle in (f"\n{word}\n", f"\n{word}.", f"\n{word}", word):
                yield from self._names.holding(needle)
        if self._paths.has(word):
            for needle in (f"\n{word}", f"/{word}", word):
                yield from self._paths.holding(needle)

    def _holding_all(self, words: list[str]) -> Iterator[int]:
        """The paths with every word, in any order; first those with one in the file's name."""
        paths, stems = self._paths.lines, self._stems
        numbers: Sequence[int] = range(len(paths))
        for word in sorted(set(words), key=len, reverse=True):
            numbers = [number for number in numbers if word in paths[number]]
        yield from (number for number in numbers if stems[number] in words)
        for word in reversed(words):
            yield from (number for number in numbers if word in stems[number])
        yield from numbers

    def _misspelt(self, letters: str) -> Iterator[int]:
        """The files whose name is one wrong, extra, missing or swapped letter away."""
        names = self._names.lines if "." in letters else self._stems
        close = process.extract(letters, names, scorer=OSA.distance, score_cutoff=1, limit=_SCORED)
        return (number for _, _, number in close)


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
