"""Ranking paths against a few typed letters."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice

MAX_QUERY_LENGTH = 200


def _fold(text: str) -> str:
    """Without case and accents, which also makes macOS's decomposed names equal to typed ones."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


class _Lines:
    """Many short strings as one, so that a search over all of them is a single scan in C."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._text = "\n" + "\n".join(lines) + "\n"
        self._starts = list(accumulate((len(line) + 1 for line in lines), initial=0))

    def holding(self, needle: str) -> Iterator[int]:
        """The numbers of the lines that hold `needle`, where "\\n" is a line's start or end."""
        at = self._text.find(needle)
        while at >= 0:
            number = bisect_right(self._starts, at) - 1
            yield number
            at = self._text.find(needle, self._starts[number + 1])

    def spelling(self, letters: str) -> Iterator[int]:
        """The numbers of the lines that hold `letters` in order, with anything between."""
        steps = "".join(f"[^\n{letter}]*+{letter}" for letter in map(re.escape, letters))
        for match in re.finditer("\n" + steps, self._text):
            yield bisect_right(self._starts, match.start()) - 1


class PathIndex:
    """Matches are sought one kind at a time, best kind first, until there are enough."""

    def __init__(self, paths: list[str], near: str = "") -> None:
        self.paths = paths
        self._ranked = sorted(
            paths, key=lambda path: (not path.startswith(near + "/"), path.count("/"), len(path))
        )
        folded = _fold("\n".join(self._ranked)).split("\n") if paths else []
        self._paths = _Lines(folded)
        self._names = _Lines([path.rpartition("/")[2] for path in folded])

    def find(self, query: str, limit: int) -> list[str]:
        typed = _fold(query[:MAX_QUERY_LENGTH]).replace("\\", "/").strip().lstrip("@")
        words = typed.removeprefix("./").split()
        found: dict[int, None] = {}
        for number in self._matches(words) if words else range(len(self.paths)):
            if len(found) >= limit:
                break
            found[number] = None
        return [self._ranked[number] for number in found]

    def _matches(self, words: list[str]) -> Iterator[int]:
        *others, last = words
        for number in self._exact(last):
            if all(word in self._paths.lines[number] for word in others):
                yield number
        yield from self._names.spelling("".join(words))
        yield from islice(self._paths.spelling("".join(words)), None)

    def _exact(self, word: str) -> Iterator[int]:
        for needle in (f"\n{word}\n", f"\n{word}.", f"\n{word}", word):
            yield from self._names.holding(needle)
        for needle in (f"\n{word}", f"/{word}", word):
            yield from self._paths.holding(needle)
