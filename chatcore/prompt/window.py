"""The recent turns that a prompt holds, as whole pairs."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from msgspec import Struct
from msgspec.structs import replace

from chatcore.history.messages import Message
from chatcore.history.store import Window
from chatcore.history.tree import Branch
from chatcore.prompt.budget import Budget, share
from chatcore.prompt.passages import NO_REPLY, Passage, join, message_passage
from chatcore.prompt.trim import count_fitting, exchange_spans
from chatcore.tokens import MESSAGE_OVERHEAD

_KEPT_SHARE = 0.4
"""How full a trim leaves the window. The rest is what later turns fill without a new trim."""
_OLD_MESSAGE_TOKENS = 350


class Exchange(Struct, frozen=True):
    start: int
    """The index of its first message on the branch."""
    question: Passage
    answer: Passage
    cut: bool = False
    """Whether the middle of a long message is left out."""

    @property
    def tokens(self) -> int:
        return self.question.tokens + self.answer.tokens + 2 * MESSAGE_OVERHEAD

    def shortened(self) -> "Exchange":
        if max(self.question.tokens, self.answer.tokens) <= _OLD_MESSAGE_TOKENS:
            return self
        question, answer = (
            part.within(_OLD_MESSAGE_TOKENS) for part in (self.question, self.answer)
        )
        return Exchange(self.start, question, answer, cut=True)

    def within(self, tokens: int) -> "Exchange | None":
        rooms = share(tokens - 2 * MESSAGE_OVERHEAD, [self.question.tokens, self.answer.tokens])
        question, answer = self.question.within(rooms[0]), self.answer.within(rooms[1])
        return Exchange(self.start, question, answer) if question.text and answer.text else None


class Recent(Struct, frozen=True):
    """The exchanges from the window's start on, newest first."""

    exchanges: Sequence[Exchange]
    window: Window
    over_message_limit: bool

    @classmethod
    def of(cls, branch: Branch, window: Window, budget: Budget) -> "Recent":
        limits = (budget.limit, budget.max_messages)
        if limits[0] > window.limits[0] or limits[1] > window.limits[1]:
            window = Window()
        start = branch.position(window.start) or 0
        whole_from = branch.position(window.whole_from) or 0
        exchanges: list[Exchange] = []
        # One past the limit is enough to know that it is passed, however long the branch is.
        for exchange in islice(_exchanges(branch.messages), _most_exchanges(budget) + 1):
            if exchanges and exchange.start < start:
                break
            old = exchanges and exchange.start < whole_from
            exchanges.append(exchange.shortened() if old else exchange)
        over = len(exchanges) > _most_exchanges(budget)
        return cls(exchanges, replace(window, limits=limits), over)

    @property
    def start(self) -> int:
        return self.exchanges[-1].start if self.exchanges else 0

    @property
    def recallable(self) -> int:
        """Where the messages end that have left the window or are shortened in it."""
        ends = (newer.start for newer, older in pairwise(self.exchanges) if older.cut)
        return next(ends, self.start)

    def shown_whole(self, branch: Branch) -> set[str]:
        """The ids of the messages that there is no point in recalling."""
        spans = [(old.start, new.start) for new, old in pairwise(self.exchanges) if not old.cut]
        in_window = (message for start, end in spans for message in branch.messages[start:end])
        return {message.id for message in (*in_window, *branch.pinned)}

    @property
    def older_tokens(self) -> int:
        """The size of all but the newest exchange."""
        return sum(exchange.tokens for exchange in self.exchanges[1:])

    def trimmed(self, branch: Branch, room: int, budget: Budget) -> "Recent":
        """Shorten and drop a batch, so that all but the newest exchange fit well inside `room`."""
        newest, *older = self.exchanges
        older = [exchange.shortened() for exchange in older]
        most = _most_exchanges(budget)
        kept = count_fitting(
            ((exchange.tokens, 1) for exchange in older),
            int(room * _KEPT_SHARE),
            int(most * _KEPT_SHARE) if self.over_message_limit else most,
        )
        exchanges = [newest, *older[:kept]][:most]
        window = Window(
            branch.messages[exchanges[-1].start].id,
            branch.messages[newest.start].id,
            self.window.limits,
        )
        return replace(self, exchanges=exchanges, window=window)


def _most_exchanges(budget: Budget) -> int:
    """The question counts as a message, but the newest exchange is never dropped for it."""
    return max((budget.max_messages - 1) // 2, 1)


def _exchanges(messages: Sequence[Message]) -> Iterator[Exchange]:
    """Newest first. Turns of one role in a row are joined, and a failed turn is passed over."""
    for start, end in exchange_spans(lambda index: messages[index].role, len(messages)):
        span = messages[start:end]
        replies = [message for message in span if message.role == "assistant"]
        usable = [reply for reply in replies if _is_usable(reply)]
        question = join(message_passage(message) for message in span if message.role == "user")
        if question.text and (usable or not replies):
            answer = join(map(message_passage, usable))
            yield Exchange(start, question, answer if answer.text else Passage.plain(NO_REPLY))


def _is_usable(reply: Message) -> bool:
    return reply.status in ("done", "cut") or (reply.status == "stopped" and bool(reply.content))
