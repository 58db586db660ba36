"""How much a question needs the earlier turns, and which pieces of them.

Both are weighted sums of signals. `python -m benchmarks.memory_weights` fits the weights.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chatcore.prompt.recall_index import FAMILY_LETTERS, Index
from chatcore.prompt.recall_quotes import MONTHS
from chatcore.routing import looks_back
from chatcore.search.query import query_of
from chatcore.search.terms import terms
from chatcore.search.words import words

Scores = NDArray[np.floating[Any]]

WEIGHTS_FILE = Path(__file__).with_name("recall_weights.json")

_THRIFT = 0.7
"""At 1, pieces are ranked by their chance for each token; at 0, by their chance alone."""
_HOPELESS = 12
"""Log-odds below the best piece."""
_QUESTION_TERMS = 24
_COMMON_PIECES = 500
_FAMILY_TERMS = 12
_FEEDBACK_PIECES = 6
_FEEDBACK_TERMS = 20
_STRETCH_PIECES = 16
# Farthest first, so that the nearest occurrence of a term is the one that is kept.
_REACH = np.array([-6, 6, -5, 5, -4, 4, -3, 3, -2, 2, -1, 1, 0])
_FADING = (0.85 ** np.abs(_REACH)).astype(np.float32)
_MONTH_AND_DAY = re.compile(r"(?<!\d)(\d\d?)[-/月](\d\d?)(?!\d)")


@cache
def weights() -> dict[str, dict[str, float]]:
    """Log-odds for each unit of a signal: of the "need" for recall, and of the "pieces"."""
    loaded: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_bytes())
    return loaded


class Signals:
    """The evidence for each of the index's first `size` pieces."""

    def __init__(self, index: Index, size: int, question: str, today: date) -> None:
        self.index, self._size, self._today = index, size, today
        self._question, self._looks_back = question, looks_back(question)
        by_rarity = sorted(sorted(query_of(question).topic), key=self._rarity, reverse=True)
        self._asked = by_rarity[-_QUESTION_TERMS * 4 :]
        self._terms = [term for term in by_rarity if index.frequency(term, size)][:_QUESTION_TERMS]

    def need(self, shown: str) -> float:
        """The chance that the answer rests on earlier turns, beside the text `shown`."""
        if not self._has_lead:
            return 0.0
        found = self.of_need(shown)
        return 1 / (1 + math.exp(-sum(w * found[name] for name, w in weights()["need"].items())))

    def best(self, most: int) -> list[int]:
        """The pieces that promise most for their size, best first, without the hopeless ones."""
        if not self._has_lead:
            return []
        scores = -_THRIFT * np.log(self._column("characters") + 20)
        for name, signal in self.of_pieces().items():
            scores += weights()["pieces"].get(name, 0) * signal
        best = _ranked(scores, most)
        return best[: np.count_nonzero(scores[best] > scores[best[0]] - _HOPELESS)]

    def of_need(self, shown: str) -> dict[str, float]:
        """Words are weighed by their rarity, as shares of all the question's words."""
        total = sum(map(self._rarity, self._asked[-_QUESTION_TERMS:])) or 1
        unshown = set(self._terms).difference(terms(shown))
        return {
            "always": 1,
            "looks back": self._looks_back,
            "names a day": float(self._dates[0].max()),
            "words only in the past": sum(map(self._rarity, sorted(unshown))) / total,
        }

    def of_pieces(self) -> dict[str, Scores]:
        best, is_user, asks = _scaled(self._match), self._column("is_user"), self._column("asks")
        # A short turn leans on those around it. A piece of a long message names its own subject.
        leans = 1 / np.sqrt(self._column("pieces"))
        position = np.asarray(self.index.positions[: self._size])
        by_user = float(self._column("characters") @ is_user)
        by_model = float(self._column("characters").sum()) - by_user
        return {
            "match": np.log1p(self._match),
            "nearby": leans * self._nearby() + (1 - leans) * best,
            "stretch": leans * self._stretch(),
            "answers": leans * _from_message(position, best * np.maximum(asks, is_user / 2), 1),
            "continues": leans * _from_message(position, best, 2),
            "spelling": self._spelling,
            "feedback": self._feedback(best),
            "day": self._dates[0],
            "day or month": self._dates[1],
            "opening": self._looks_back / (1 + position.astype(np.float32)),
            "whole message": leans,
            "side that wrote less": is_user * math.log((by_model + 1) / (by_user + 1)),
            "side that uses the words": is_user * self._users_lead(),
            "length": np.log1p(self._column("length")),
            "new terms": np.log1p(np.minimum(self._column("new_terms"), 8)),
            "specifics": np.log1p(np.minimum(self._column("specifics"), 3)),
            "asks": asks,
        }

    @property
    def _has_lead(self) -> bool:
        is_dated = any(each.any() for each in self._dates)
        return bool(self._terms or self._looks_back > 0.5 or is_dated or self._spelling.any())

    @cached_property
    def _match(self) -> Scores:
        return self._sum_of({term: self._rarity(term) for term in self._terms})

    @cached_property
    def _damping(self) -> Scores:
        """BM25's, with each term counted once."""
        length = self._column("length")
        return 2.2 / (1 + 1.2 * (0.6 + 0.4 * length / max(float(length.mean()), 1)))

    def _column(self, name: str) -> Scores:
        return self.index.column(name, self._size)

    def _rarity(self, term: str) -> float:
        return _idf(self.index.frequency(term, self._size), self._size)

    def _telling_holders(self) -> Iterable[tuple[str, NDArray[np.int32]]]:
        """Without the terms that are all over a long conversation: slow, and of no help."""
        most = max(_COMMON_PIECES, self._size // 8)
        telling = (term for term in self._terms if self.index.frequency(term, self._size) <= most)
        return ((term, self.index.holders(term, self._size)) for term in telling)

    def _sum_of(self, worths: Mapping[str, float]) -> Scores:
        scores = np.zeros(self._size, np.float32)
        for term, worth in worths.items():
            scores[self.index.holders(term, self._size)] += worth
        return scores * self._damping

    def _nearby(self) -> Scores:
        """A subject is named once and then talked about, so terms count for their neighbours."""
        margin = int(_REACH.max())
        total = np.zeros(self._size + 2 * margin, np.float32)
        for term, pieces in self._telling_holders():
            near = np.zeros_like(total)
            near[(margin + _REACH[:, None] + pieces).ravel()] = np.repeat(_FADING, len(pieces))
            total += self._rarity(term) * near
        return _scaled(total[margin:-margin])

    def _users_lead(self) -> float:
        """How much more often the user's pieces have the question's words than the replies'."""
        is_user = self._column("is_user")
        shares = is_user / max(is_user.sum(), 1) - (1 - is_user) / max((1 - is_user).sum(), 1)
        return sum(float(shares[self.index.holders(t, self._size)].sum()) for t in self._terms)

    def _stretch(self) -> Scores:
        """BM25 of the stretch of talk that a piece lies in, and of that on either side."""
        scores = np.zeros(self._size // _STRETCH_PIECES + 1, np.float32)
        for _, pieces in self._telling_holders():
            counts = np.bincount(pieces // _STRETCH_PIECES, minlength=len(scores))
            scores += _idf(int(np.count_nonzero(counts)), len(scores)) * counts / (counts + 1.2)
        middles = (np.arange(len(scores)) + 0.5) * _STRETCH_PIECES
        return np.interp(np.arange(self._size), middles, _scaled(scores))

    @cached_property
    def _spelling(self) -> Scores:
        """Terms that start alike: typing slips, short forms and what the stemmer keeps apart."""
        scores = np.zeros(self._size, np.float32)
        for term in self._asked[:_QUESTION_TERMS]:
            family = sorted(self.index.families.get(term[:FAMILY_LETTERS], ()))
            kin = [t for t in family if t != term and self.index.frequency(t, self._size)]
            if found := [self.index.holders(other, self._size) for other in kin[:_FAMILY_TERMS]]:
                pieces = np.concatenate(found)
                count = len(pieces) + self.index.frequency(term, self._size)
                scores[pieces] += _idf(min(count, self._size), self._size)
        return np.log1p(scores)

    def _feedback(self, scores: Scores) -> Scores:
        """Likeness to the best matches, in words that the question does not have."""
        worths: defaultdict[str, float] = defaultdict(float)
        for piece in _ranked(scores, _FEEDBACK_PIECES):
            said = dict.fromkeys(terms(self.index.texts[piece]))
            for term in said:
                leads_elsewhere = 1 < self.index.frequency(term, self._size) < self._size / 8
                if leads_elsewhere and term not in self._terms:
                    worths[term] += (
                        self._rarity(term) * float(scores[piece]) ** 2 / len(said) ** 0.5
                    )
        strongest = sorted(worths.items(), key=lambda item: -item[1])[:_FEEDBACK_TERMS]
        likeness = self._sum_of({term: worth * self._rarity(term) for term, worth in strongest})
        return np.sqrt(_scaled(likeness))

    @cached_property
    def _dates(self) -> tuple[Scores, Scores]:
        """How near each piece is to a day that the question names, and to a day or a month."""
        days = self._column("day")
        near = np.zeros((2, self._size), np.float32)
        latest = date.fromordinal(max(int(days.max()), 2000))
        for first, length in _periods(self._question, latest.year, self._today)[:20]:
            # People tell of a day after it more than before it.
            start = first.toordinal()
            distance = np.maximum((start - days) / 3, (days - start - length + 1) / 10).clip(0, 20)
            rows = near[int(length > 1) :]
            np.maximum(rows, np.exp(-distance), out=rows)
        return near[0], near[1]


def _periods(question: str, latest_year: int, today: date) -> list[tuple[date, int]]:
    """First days and lengths, of dates in figures or as the quotes' headings write them."""
    said = words(question)
    numbers = [int(number) for number in re.findall(r"(?<!\d)\d{1,4}(?!\d)", question)]
    years = [n for n in numbers if 1970 < n < 3000] or range(latest_year - 4, latest_year + 1)
    named = [(int(month), int(day)) for month, day in _MONTH_AND_DAY.findall(question)]
    for month, name in enumerate(map(str.lower, MONTHS), 1):
        if name in said or (numbers and name[:3] in said):
            named.append((month, next((n for n in numbers if 0 < n <= 31), 0)))
    periods = [
        (date(year, month, 1) + timedelta(max(day - 1, 0)), 1 if day else 31)
        for year in years
        for month, day in named
        if year > 0 and 0 < month <= 12 and day <= 31
    ]
    return [(today - timedelta(1), 1), *periods] if "yesterday" in said else periods


def _from_message(position: NDArray[np.int64], scores: Scores, back: int) -> Scores:
    """For each piece, the best score in the message that came `back` messages before."""
    best = np.zeros(position[-1] + 1 + back, np.float32)
    scored = np.flatnonzero(scores > 0)
    np.maximum.at(best, position[scored] + back, scores[scored])
    return best.take(position)


def _ranked(scores: Scores, most: int) -> list[int]:
    """The indices of the highest scores, highest first; of equals, the newest."""
    cut = max(len(scores) - most, 0)
    top = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
    indices: list[int] = top[np.argsort(scores[top], kind="stable")][::-1][:most].tolist()
    return indices


def _idf(count: int, total: int) -> float:
    return math.log(1 + (total - count + 0.5) / (count + 0.5))


def _scaled(scores: Scores) -> Scores:
    return scores / max(float(scores.max()), 1e-9)
