"""Bringing back the turns that left the window, when a question bears on them."""

import threading
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING

from msgspec import Struct

from chatcore.history.messages import Message
from chatcore.prompt.recall_quotes import Quote, date_line, frame_tokens, lay_out

if TYPE_CHECKING:
    from chatcore.prompt.recall_index import Index
    from chatcore.prompt.recall_question import Question
    from chatcore.prompt.recall_signals import Signals

MAX_QUOTES = 300
"""The most quotes that are considered for one prompt."""

_MISFITS = 20
"""After this many quotes that are too long for what is left, the block counts as full."""


class Recalled(Struct, frozen=True):
    text: str = ""
    ids: tuple[str, ...] = ()
    """The messages that are quoted, whole or in part, oldest first."""
    tokens: int = 0
    held_back: tuple[str, ...] = ()
    """The secrets that were masked."""


class Recall:
    """One conversation's memory. Only `branch[:before]` is ever read."""

    def __init__(self, weights: Mapping[str, float] | None = None) -> None:
        self._weights = weights
        self._index: Index | None = None
        self._lock = threading.Lock()

    def looks_back(self, before: int, question: str) -> bool:
        """Whether there are earlier turns, and the question speaks of the conversation itself."""
        return before > 0 and _parse(question).looks_back

    def strength(
        self, branch: Sequence[Message], before: int, question: str, shown: str = ""
    ) -> float:
        """How much the question needs the earlier turns, from 0 to 1, beside the text `shown`."""
        with self._lock:
            signals = self._signals(branch, before, question)
            return signals.bearing(shown) if signals else 0.0

    def select(
        self,
        branch: Sequence[Message],
        before: int,
        question: str,
        max_tokens: int,
        skip: Container[str] = (),
    ) -> Recalled:
        """The quotes most likely to matter, within `max_tokens`, but for the messages in `skip`."""
        with self._lock:
            if max_tokens <= frame_tokens() or not (
                signals := self._signals(branch, before, question)
            ):
                return Recalled()
            quotes = signals.index.quotes
            best = signals.best(MAX_QUOTES, self._weights)
            chosen = _fitting(
                quotes, (i for i in best if quotes[i].message not in skip), max_tokens
            )
            return _block(quotes, chosen, max_tokens)

    def _signals(self, branch: Sequence[Message], before: int, text: str) -> "Signals | None":
        if not before or (question := _parse(text)).is_follow_up:
            return None
        # These bring in numpy, which a short conversation never needs.
        from chatcore.prompt.recall_index import Index
        from chatcore.prompt.recall_signals import Signals

        if not (self._index and self._index.fits(branch, before)):
            self._index = Index()
        size = self._index.extend(branch, before)
        return Signals(self._index, size, question, date.today()) if size else None


def _parse(text: str) -> "Question":
    # Its patterns take 10 ms to compile, which a first question should not wait for.
    from chatcore.prompt.recall_question import Question

    return Question.parse(text)


def _fitting(quotes: Sequence[Quote], best: Iterable[int], room: int) -> list[int]:
    room -= frame_tokens()
    chosen, days, misfits = [], set(), 0
    for index in best:
        quote = quotes[index]
        cost = quote.tokens + (0 if quote.day in days else date_line(quote.day)[1])
        if cost <= room:
            chosen.append(index)
            days.add(quote.day)
            room -= cost
        elif (misfits := misfits + 1) == _MISFITS:
            break
    return chosen


def _block(quotes: Sequence[Quote], chosen: list[int], max_tokens: int) -> Recalled:
    """Laid out, quotes may take a few tokens more than alone. The weakest then give way."""
    while chosen:
        in_order = sorted(chosen)
        text, tokens = lay_out(quotes, in_order)
        if tokens <= max_tokens:
            ids = dict.fromkeys(quotes[index].message for index in in_order)
            held_back = dict.fromkeys(line for i in in_order for line in quotes[i].held_back)
            return Recalled(text, tuple(ids), tokens, tuple(held_back))
        while chosen and tokens > max_tokens:
            tokens -= quotes[chosen.pop()].tokens
    return Recalled()
