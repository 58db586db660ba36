"""Bringing back the turns that left the window, when a question bears on them."""

import threading
from collections.abc import Container, Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING

from msgspec import Struct

from chatcore.history.messages import Message
from chatcore.prompt.recall_quotes import Quote, date_line, frame_tokens, lay_out
from chatcore.routing import only_goes_on

if TYPE_CHECKING:
    from chatcore.prompt.recall_index import Index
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

    def __init__(self) -> None:
        self._index: Index | None = None
        self._lock = threading.Lock()

    def strength(
        self, branch: Sequence[Message], before: int, question: str, shown: str = ""
    ) -> float:
        """How much the question needs the earlier turns, from 0 to 1, beside the text `shown`."""
        with self._lock:
            signals = self._signals(branch, before, question)
            return signals.need(shown) if signals else 0.0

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
            quotes = filter(None, map(signals.index.quote, signals.best(MAX_QUOTES)))
            chosen = _fitting((quote for quote in quotes if quote.message not in skip), max_tokens)
            return _block(chosen, max_tokens)

    def _signals(self, branch: Sequence[Message], before: int, question: str) -> "Signals | None":
        if not (before and question.strip()) or only_goes_on(question):
            return None
        # These bring in numpy, which a short conversation never needs.
        from chatcore.prompt.recall_index import Index
        from chatcore.prompt.recall_signals import Signals

        if not (self._index and self._index.fits(branch, before)):
            self._index = Index()
        size = self._index.extend(branch, before)
        return Signals(self._index, size, question, date.today()) if size else None


def _fitting(best: Iterable[Quote], room: int) -> list[Quote]:
    room -= frame_tokens()
    chosen, days, misfits = {}, set(), 0
    for quote in best:
        cost = quote.tokens + (0 if quote.day in days else date_line(quote.day)[1])
        if cost <= room:
            chosen[quote.place] = quote
            days.add(quote.day)
            room -= cost
        elif (misfits := misfits + 1) == _MISFITS:
            break
    return list(chosen.values())


def _block(chosen: list[Quote], max_tokens: int) -> Recalled:
    """Laid out, quotes may take a few tokens more than alone. The weakest then give way."""
    while chosen:
        in_order = sorted(chosen, key=lambda quote: quote.place)
        text, tokens = lay_out(in_order)
        if tokens <= max_tokens:
            ids = dict.fromkeys(quote.message for quote in in_order)
            held_back = dict.fromkeys(line for quote in in_order for line in quote.held_back)
            return Recalled(text, tuple(ids), tokens, tuple(held_back))
        while chosen and tokens > max_tokens:
            tokens -= chosen.pop().tokens
    return Recalled()
