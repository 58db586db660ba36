"""An index of one branch's messages, piece by piece, which grows with the branch."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from chatcore.history.messages import Message
from chatcore.prompt.recall_quotes import Quote, day_of, pieces_of, quotes_of, text_of
from chatcore.search.terms import terms

FAMILY_LETTERS = 4

_SPECIFIC = re.compile(r'[a-z] [A-Z][a-z]|["`]|\d+')
_COLUMNS = ("day", "is_user", "pieces", "length", "characters", "new_terms", "specifics", "asks")


class Index:
    """Masking and counting tokens are slow, so they wait until a piece is quoted."""

    def __init__(self) -> None:
        self.positions = array("q")
        """For each piece, its message's index on the branch."""
        self.texts: list[str] = []
        self.families: defaultdict[str, list[str]] = defaultdict(list)
        """The terms that share their first letters."""
        self._messages: list[Message] = []
        self._postings: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._columns = {name: array("f") for name in _COLUMNS}
        self._quotes: dict[int, list[Quote]] = {}

    def fits(self, branch: Sequence[Message], before: int) -> bool:
        """Messages form a tree, so two branches that share one share all before it."""
        last = min(len(self._messages), before) - 1
        return last < 0 or self._messages[last].id == branch[last].id

    def extend(self, branch: Sequence[Message], before: int) -> int:
        """Take in `branch[:before]`, and return how many pieces it has."""
        known = len(self._postings)
        for position in range(len(self._messages), before):
            self._add(branch[position], position)
        for term in islice(reversed(self._postings), len(self._postings) - known):
            if len(term) >= FAMILY_LETTERS and term.isalpha():
                self.families[term[:FAMILY_LETTERS]].append(term)
        return bisect_left(self.positions, before)

    def column(self, name: str, size: int) -> NDArray[np.float32]:
        # A copy, because an array cannot grow while numpy holds a view of it.
        return np.asarray(self._columns[name][:size])

    def frequency(self, term: str, size: int) -> int:
        """How many of the first `size` pieces have the term."""
        return bisect_left(self._postings.get(term, ()), size)

    def holders(self, term: str, size: int) -> NDArray[np.int32]:
        """Which of the first `size` pieces have the term."""
        return np.asarray(self._postings.get(term, [])[: self.frequency(term, size)], np.int32)

    def quote(self, piece: int) -> Quote | None:
        position = self.positions[piece]
        if position not in self._quotes:
            self._quotes[position] = quotes_of(self._messages[position], position)
        quotes, number = self._quotes[position], piece - bisect_left(self.positions, position)
        if number < len(quotes) and quotes[number].text == self.texts[piece]:
            return quotes[number]
        # A secret was masked, which moves the cuts.
        said = set(terms(self.texts[piece]))
        return max(quotes, key=lambda each: len(said.intersection(terms(each.text))), default=None)

    def _add(self, message: Message, position: int) -> None:
        self._messages.append(message)
        pieces, day, postings = pieces_of(text_of(message)), day_of(message), self._postings
        for piece in pieces:
            said, known, number = dict.fromkeys(terms(piece)), len(postings), len(self.texts)
            for term in said:
                postings[term].append(number)
            row = (
                *(day.toordinal() if day else 0, message.role == "user", len(pieces)),
                *(len(said), len(piece), len(postings) - known),
                len(_SPECIFIC.findall(piece)),
                "?" in piece or "？" in piece,
            )
            for column, value in zip(self._columns.values(), row, strict=True):
                column.append(value)
            self.positions.append(position)
            self.texts.append(piece)
