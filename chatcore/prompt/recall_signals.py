"""How likely each earlier quote is to hold what a question needs."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chatcore.prompt.recall_index import FAMILY_LETTERS, Index
from chatcore.prompt.recall_question import KINDS, Question, terms
from chatcore.search.words import fold, root, stems

Scores = NDArray[np.floating[Any]]

WEIGHTS = {
    "match": 0.8,
    "nearby": 3.0,
    "session": 1.1,
    "answers": 1.5,
    "continues": 0.9,
    "spelling": 0.5,
    "feedback": 0.9,
    "speaker": 2.5,
    "date": 4.0,
    "kind": 1.8,
    "new_terms": 0.5,
    "specifics": 0.9,
    "asks": -0.5,
}
"""Log-odds for each unit of a signal. `python -m benchmarks.memory_weights` fits them."""

_THRIFT = 0.7
"""At 1, quotes are ranked by their chance for each token; at 0, by their chance alone."""
_TERSENESS = 0.5
_HOPELESS = 12
"""Log-odds below the best quote."""
_SHOWN_BEARING = 0.2
"""What a word counts for if the prompt has it already."""
_UNSHOWN_BEARING = 0.5
_QUESTION_TERMS = 24
_COMMON_QUOTES = 500
_FAMILY_TERMS = 12
_FEEDBACK_QUOTES = 6
_FEEDBACK_TERMS = 20
_SPEAKER_SHARE = 0.1
"""A word that opens fewer messages than this is no name, but a label such as "Error:"."""
# Farthest first, so that the nearest occurrence of a term is the one that is kept.
_REACH = np.array([-6, 6, -5, 5, -4, 4, -3, 3, -2, 2, -1, 1, 0])
_FADING = (0.85 ** np.abs(_REACH)).astype(np.float32)


class Signals:
    """The evidence for each of the index's first `size` quotes."""

    def __init__(self, index: Index, size: int, question: Question, today: date) -> None:
        self.index, self._size, self._question = index, size, question
        self._today = today
        speakers = self._column("speaker")
        self._named = {
            word: speaks
            for word in dict.fromkeys(re.findall(r"\w+", fold(question.text)))
            if word in index.speakers
            and (speaks := speakers == index.speakers[word]).mean() >= _SPEAKER_SHARE
        }
        names = stems(self._named)
        self._asked = [term for term in question.terms if term not in names]
        known = [term for term in self._asked if index.frequency(term, size)]
        self._terms = sorted(known, key=self._rarity, reverse=True)[:_QUESTION_TERMS]

    def bearing(self, shown: str) -> float:
        """1 if the question asks about the past; up to a half for words that earlier turns have."""
        if self._question.looks_back or self._named or self._date().max() >= 1:
            return 1.0
        if self._question.is_personal:
            return _UNSHOWN_BEARING
        if not self._terms:
            return _SHOWN_BEARING if self._spelling().any() else 0.0
        folded = fold(shown).replace("_", "")
        found = sum(
            self._rarity(term) * (_SHOWN_BEARING if root(term) in folded else _UNSHOWN_BEARING)
            for term in self._terms
        )
        return found / sum(sorted(map(self._rarity, self._asked))[-_QUESTION_TERMS:])

    def best(self, most: int, weights: Mapping[str, float] | None) -> list[int]:
        """The quotes that promise most for their size, best first, without the hopeless ones."""
        if not self.bearing(""):
            return []
        scores = self._prior() - _THRIFT * np.log(self._column("tokens"))
        for name, signal in self.all().items():
            scores += (weights or WEIGHTS)[name] * signal
        best = ranked(scores, most)
        return best[: np.count_nonzero(scores[best] > scores[best[0]] - _HOPELESS)]

    def all(self) -> dict[str, Scores]:
        match = self._bm25({term: self._rarity(term) for term in self._terms})
        best, speaker, asks = _scaled(match), self._speaker(), self._column("asks")
        prompts = best * np.maximum(asks, self._column("is_user") / 2)
        # A short turn leans on those around it. A piece of a long message names its own subject.
        leans = 1 / np.sqrt(self._column("pieces"))
        return {
            "match": np.log1p(match),
            "nearby": leans * self._nearby() + (1 - leans) * best,
            "session": leans * self._session(),
            "answers": leans * self._from_message(prompts, 1),
            "continues": leans * self._from_message(best, 2),
            "spelling": self._spelling(),
            "feedback": self._feedback(best * (1 + 0.4 * speaker)),
            "speaker": speaker,
            "date": self._date(),
            "kind": self._kind(),
            "new_terms": np.log1p(np.minimum(self._column("new_terms"), 8)),
            "specifics": np.log1p(np.minimum(self._column("specifics"), 3)),
            "asks": asks,
        }

    def _prior(self) -> Scores:
        """Either side is as likely to have said it, so the side that wrote less counts for more."""
        tokens, is_user = self._column("tokens"), self._column("is_user")
        by_user = float(tokens @ is_user)
        return is_user * (
            _TERSENESS * math.log((float(tokens.sum()) - by_user + 1) / (by_user + 1))
        )

    @cached_property
    def _damping(self) -> Scores:
        length = self._column("length")
        return 1.2 * (0.6 + 0.4 * length / max(float(length.mean()), 1))

    def _column(self, name: str) -> Scores:
        return self.index.column(name, self._size)

    def _zeros(self) -> Scores:
        return np.zeros(self._size, np.float32)

    def _rarity(self, term: str) -> float:
        return _idf(self.index.frequency(term, self._size), self._size)

    def _telling(self, found: Iterable[str]) -> list[str]:
        """Without the terms that are all over a long conversation: slow, and of no help."""
        most = max(_COMMON_QUOTES, self._size // 8)
        return [term for term in found if self.index.frequency(term, self._size) <= most]

    def _bm25(self, weights: Mapping[str, float]) -> Scores:
        scores = self._zeros()
        for term, weight in weights.items():
            quotes, counts = self.index.postings(term, self._size)
            scores[quotes] += weight * 2.2 * counts / (counts + self._damping[quotes])
        return scores

    def _nearby(self) -> Scores:
        """A subject is named once and then talked about, so terms count for their neighbours."""
        margin = int(_REACH.max())
        total = np.zeros(self._size + 2 * margin, np.float32)
        for term in self._telling(self._terms):
            quotes, _ = self.index.postings(term, self._size)
            near = np.zeros_like(total)
            near[(margin + _REACH[:, None] + quotes).ravel()] = np.repeat(_FADING, len(quotes))
            total += self._rarity(term) * near
        return _scaled(total[margin:-margin])

    def _session(self) -> Scores:
        session = self.index.column("session", self._size)
        scores = np.zeros(session[-1] + 1, np.float32)
        for term in self._telling(self._terms):
            quotes, counts = self.index.postings(term, self._size)
            totals = np.bincount(session[quotes], counts, len(scores))
            scores += _idf(int(np.count_nonzero(totals)), len(scores)) * totals / (totals + 1.2)
        return _scaled(scores).take(session)

    def _from_message(self, scores: Scores, back: int) -> Scores:
        """For each quote, the best score in the message that came `back` messages before."""
        position = self.index.column("position", self._size)
        best = np.zeros(position[-1] + 1 + back, np.float32)
        scored = np.flatnonzero(scores > 0)
        np.maximum.at(best, position[scored] + back, scores[scored])
        return best.take(position)

    def _spelling(self) -> Scores:
        """Terms that start alike: typing slips, short forms and what the stemmer keeps apart."""
        scores = self._zeros()
        for term in self._asked[:_QUESTION_TERMS]:
            family = self.index.families.get(term[:FAMILY_LETTERS], ())[:_FAMILY_TERMS]
            found = [self.index.postings(other, self._size)[0] for other in family if other != term]
            if found:
                quotes = np.concatenate(found)
                count = len(quotes) + self.index.frequency(term, self._size)
                scores[quotes] += _idf(min(count, self._size), self._size)
        return np.log1p(scores)

    def _feedback(self, scores: Scores) -> Scores:
        """Likeness to the best matches, in words that the question does not have."""
        weights: defaultdict[str, float] = defaultdict(float)
        for quote in ranked(scores, _FEEDBACK_QUOTES):
            if score := float(scores[quote]):
                said = dict.fromkeys(terms(self.index.quotes[quote].text))
                for term in self._shared(said):
                    weights[term] += self._rarity(term) * score**2 / len(said) ** 0.5
        strongest = sorted(weights.items(), key=lambda item: -item[1])[:_FEEDBACK_TERMS]
        likeness = self._bm25({term: weight * self._rarity(term) for term, weight in strongest})
        return np.sqrt(_scaled(likeness))

    def _shared(self, said: Iterable[str]) -> list[str]:
        """The terms that lead to a few other quotes."""
        frequency, size = self.index.frequency, self._size
        return [t for t in said if t not in self._terms and 1 < frequency(t, size) < size / 8]

    def _speaker(self) -> Scores:
        roles = self._question.roles
        if len(self._named) == 1:
            return np.asarray(next(iter(self._named.values())), np.float32)
        if len(roles) == 1:
            return np.asarray(self._column("is_user") == (roles == ["user"]), np.float32)
        return self._zeros()

    def _date(self) -> Scores:
        scores = self._zeros()
        if self._question.asks_for_opening:
            scores += 2 / (1 + self._column("position"))
        days = self._column("day")
        if latest := int(days.max()):
            year = date.fromordinal(latest).year
            for first, last in self._question.periods(range(year - 4, year + 1), self._today)[:20]:
                # People tell of a day after it more than before it.
                distance = np.maximum((first - days) / 3, (days - last) / 10).clip(0, 20)
                scores = np.maximum(scores, np.exp(-distance))
        return scores

    def _kind(self) -> Scores:
        wanted = sum(
            1 << n for n, (asks, _) in enumerate(KINDS) if asks.search(self._question.text)
        )
        return np.asarray(self.index.column("kinds", self._size) & wanted > 0, np.float32)


def ranked(scores: Scores, most: int) -> list[int]:
    """The indices of the highest scores, highest first; of equals, the newest."""
    cut = max(len(scores) - most, 0)
    top = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
    indices: list[int] = top[np.argsort(scores[top], kind="stable")][::-1][:most].tolist()
    return indices


def _idf(count: int, total: int) -> float:
    return math.log(1 + (total - count + 0.5) / (count + 0.5))


def _scaled(scores: Scores) -> Scores:
    return scores / max(float(scores.max()), 1e-9)
