"""An index of one branch's quotes, which grows with the branch."""

import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chatcore.history.messages import Message
from chatcore.prompt.recall_question import KINDS, terms
from chatcore.prompt.recall_quotes import Quote, quotes_of
from chatcore.search.words import fold

FAMILY_LETTERS = 4

_SESSION_GAP_SECONDS = 30 * 60
_SESSION_QUOTES = 48
_LABEL = re.compile(r"(\w{2,30})(?: \w+)?: ")
_SPECIFIC = re.compile(r'[a-z] [A-Z][a-z]|["`]|\d+')
_KIND_TERMS = [frozenset(terms(markers)) for _, markers in KINDS]

_COLUMNS = {
    "position": "q",
    "session": "q",
    "day": "f",
    "speaker": "i",
    "is_user": "f",
    "kinds": "b",
    "length": "f",
    "tokens": "f",
    "pieces": "f",
    "new_terms": "f",
    "specifics": "f",
    "asks": "f",
}


class Index:
    def __init__(self) -> None:
        self.quotes: list[Quote] = []
        self.speakers: dict[str, int] = {}
        """A number for each name that opens a message, as in "Ann: …"."""
        self.families: defaultdict[str, list[str]] = defaultdict(list)
        """The terms that share their first letters."""
        self._ids: list[str] = []
        self._postings: dict[str, tuple[array[int], array[float]]] = {}
        self._columns: dict[str, array[Any]] = {name: array(t) for name, t in _COLUMNS.items()}
        self._session_start = 0

    def fits(self, branch: Sequence[Message], before: int) -> bool:
        """Messages form a tree, so two branches that share one share all before it."""
        last = min(len(self._ids), before) - 1
        return last < 0 or self._ids[last] == branch[last].id

    def extend(self, branch: Sequence[Message], before: int) -> int:
        """Take in `branch[:before]`, and return how many quotes it has."""
        for position in range(len(self._ids), before):
            self._ids.append(branch[position].id)
            pieces = list(quotes_of(branch[position], position))
            for quote in pieces:
                self._add(quote, len(pieces))
        return bisect_left(self._columns["position"], before)

    def column(self, name: str, size: int) -> NDArray[Any]:
        # A copy, because an array cannot grow while numpy holds a view of it.
        return np.asarray(self._columns[name][:size])

    def frequency(self, term: str, size: int) -> int:
        """How many of the first `size` quotes have the term."""
        return bisect_left(self._postings[term][0], size) if term in self._postings else 0

    def postings(self, term: str, size: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Which of the first `size` quotes have the term, and how often."""
        end = self.frequency(term, size)
        quotes, counts = self._postings[term]
        return np.asarray(quotes[:end]), np.asarray(counts[:end])

    def _add(self, quote: Quote, pieces: int) -> None:
        counts = Counter(terms(quote.text))
        known = len(self._postings)
        for term, count in counts.items():
            if term not in self._postings:
                self._postings[term] = array("q"), array("f")
                if len(term) >= FAMILY_LETTERS and term.isalpha():
                    self.families[term[:FAMILY_LETTERS]].append(term)
            quotes, frequencies = self._postings[term]
            quotes.append(len(self.quotes))
            frequencies.append(count)
        row = {
            "position": quote.position,
            "session": self._session(quote),
            "day": quote.time.toordinal() if quote.time else 0,
            "speaker": self._speaker(quote),
            "is_user": quote.role == "user",
            "kinds": sum(1 << n for n, kind in enumerate(_KIND_TERMS) if counts.keys() & kind),
            "length": counts.total(),
            "tokens": quote.tokens,
            "pieces": pieces,
            "new_terms": len(self._postings) - known,
            "specifics": len(_SPECIFIC.findall(quote.text)),
            "asks": "?" in quote.text or "？" in quote.text,
        }
        for name, value in row.items():
            self._columns[name].append(value)
        self.quotes.append(quote)

    def _session(self, quote: Quote) -> int:
        """A session ends with a pause, or when it has gone on for long."""
        if not self.quotes:
            return 0
        before, now = self.quotes[-1].time, quote.time
        paused = before and now and (now - before).total_seconds() > _SESSION_GAP_SECONDS
        session: int = self._columns["session"][-1]
        if paused or (quote.first and len(self.quotes) - self._session_start >= _SESSION_QUOTES):
            self._session_start = len(self.quotes)
            return session + 1
        return session

    def _speaker(self, quote: Quote) -> int:
        if not quote.first:
            speaker: int = self._columns["speaker"][-1]
            return speaker
        label = _LABEL.match(quote.text)
        return self.speakers.setdefault(fold(label[1]), len(self.speakers)) if label else -1
