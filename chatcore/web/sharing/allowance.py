"""What one link may spend. Every turn of its guests passes `permit`, however it was asked for."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from chatcore.chat.session import Session
from chatcore.chat.sharing import ShareError
from chatcore.chat.turn import Turn
from chatcore.errors import ChatcoreError
from chatcore.history.links import Limits, Spent
from chatcore.history.messages import Message, Usage
from chatcore.prompt.blocks import as_seen
from chatcore.prompt.summaries import SUMMARY_SHARE
from chatcore.tokens import count_tokens

MAX_OPEN_TURNS = 3
"""For each guest, running or queued."""
LONGEST_REPLY = 16_384
"""No request allows a model more tokens than this."""
SHORTEST_REPLY = 50
"""A question is not sent if it would leave fewer tokens for its reply."""
TOO_FEW_TOKENS = (
    "This link has too few tokens left for that question. You can still read and download. "
    "Ask the owner for a new link."
)

_MINUTE = 60


class Rate:
    """At most `limit` events in any minute."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._times: deque[float] = deque()

    def take(self, now: float) -> int:
        """Count an event and return 0, or else return the seconds until one is allowed."""
        while self._times and self._times[0] <= now - _MINUTE:
            self._times.popleft()
        if len(self._times) >= self.limit:
            return math.ceil(self._times[0] + _MINUTE - now)
        self._times.append(now)
        return 0


class Allowance:
    """Its coroutines run on the core's loop."""

    def __init__(
        self, limits: Limits, spent: Spent, needed_tokens: int, keep: Callable[[str, Spent], None]
    ) -> None:
        self.max_tokens = limits.max_tokens
        self.max_upload_bytes = limits.upload_mb * 2**20
        self.spent = spent
        self.needed_tokens = needed_tokens
        self._keep = keep
        self._rate = Rate(limits.turns_per_minute)
        self._open: list[Turn] = []
        self._reserved = 0
        self._settled = asyncio.Condition()
        self._settling: set[asyncio.Task[None]] = set()
        self._summaries: set[asyncio.Task[None]] = set()
        self._ended = ""

    @property
    def is_used_up(self) -> bool:
        """Whether a question like the latest would be refused."""
        return self.spent.tokens + self.needed_tokens > self.max_tokens

    @asynccontextmanager
    async def permit(self, session: Session, turn: Turn) -> AsyncIterator[None]:
        self._admit(turn)
        self._open.append(turn)
        try:
            # A prompt and its reply, then a summary of the turns that it pushed out.
            worst = (
                round((2 + SUMMARY_SHARE) * (session.core.settings.max_tokens or 8000))
                + LONGEST_REPLY
            )
            await self._reserve(worst)
            try:
                yield
            finally:
                settling = self._settle(session, turn, worst, session.summarising)
                self._settling.add(task := asyncio.create_task(settling))
                task.add_done_callback(self._settling.discard)
        finally:
            self._open.remove(turn)

    def afford(self, prompt_tokens: int, reply_tokens: int) -> int:
        """A turn that was not sure of its room runs alone, so all that is left is its own."""
        # The prompt counts twice, as the provider may find more tokens in it than we do.
        left = self.max_tokens - self.spent.tokens - 2 * prompt_tokens
        self.needed_tokens = 2 * prompt_tokens + SHORTEST_REPLY
        if left < SHORTEST_REPLY:
            raise ShareError(TOO_FEW_TOKENS)
        return min(reply_tokens, left)

    async def close(self, reason: str) -> None:
        """Refuse new turns, and stop those that run or wait."""
        self._ended = reason
        turns = list(self._open)
        for turn in turns:
            turn.stop()
        await asyncio.gather(*map(_reply_of, turns), return_exceptions=True)
        for summary in self._summaries:
            summary.cancel()
        await asyncio.gather(*self._settling, return_exceptions=True)

    def _admit(self, turn: Turn) -> None:
        guest, attachments = turn.ask.actor.guest, turn.ask.question.attachments
        self._check_live()
        if sum(len(each.text.encode()) for each in attachments) > self.max_upload_bytes:
            megabytes = self.max_upload_bytes // 2**20
            raise ShareError(f"On this link, a message's attachments can have {megabytes} MB.")
        if sum(other.ask.actor.guest == guest for other in self._open) >= MAX_OPEN_TURNS:
            raise ShareError(f"You have {MAX_OPEN_TURNS} questions open. Wait for a reply.")
        if seconds := self._rate.take(time.monotonic()):
            raise ShareError(
                f"This link allows {self._rate.limit:,} questions a minute, for all its guests. "
                f"Ask again in {seconds} s."
            )

    def _check_live(self) -> None:
        if self._ended:
            raise ShareError(self._ended)
        if self.spent.tokens >= self.max_tokens:
            raise ShareError(
                f"This link has used up its {self.max_tokens:,} tokens. You can still read and "
                "download. Ask the owner for a new link."
            )

    async def _reserve(self, tokens: int) -> None:
        """Near the limit, turns run one at a time, so that each knows what is left."""

        def has_room() -> bool:
            needed = self.spent.tokens + self._reserved + tokens
            return not self._reserved or needed <= self.max_tokens

        async with self._settled:
            await self._settled.wait_for(has_room)
            self._check_live()
            self._reserved += tokens

    async def _settle(
        self, session: Session, turn: Turn, reserved: int, old_summary: asyncio.Task[None] | None
    ) -> None:
        guest, before = turn.ask.actor.guest, session.state.summary_usage
        summary = None if session.summarising is old_summary else session.summarising
        if summary and self.spent.tokens + reserved > self.max_tokens:
            # Its task was made after this one, so it has not begun.
            summary.cancel()
        try:
            if reply := await _reply_of(turn):
                self._charge(guest, _spent_on(reply.usage or _unreported(session, reply), 1))
            if summary:
                await self._outlast(summary)
                after = session.state.summary_usage
                cost = (after.cost or 0) - (before.cost or 0)
                self._charge(guest, Spent(0, after.total_tokens - before.total_tokens, cost))
        finally:
            async with self._settled:
                self._reserved -= reserved
                self._settled.notify_all()

    async def _outlast(self, summary: asyncio.Task[None]) -> None:
        if self._ended:
            summary.cancel()
        self._summaries.add(summary)
        await asyncio.wait([summary])
        self._summaries.discard(summary)

    def _charge(self, guest: str, spent: Spent) -> None:
        self.spent += spent
        self._keep(guest, spent)


async def _reply_of(turn: Turn) -> Message | None:
    with suppress(ChatcoreError):
        return await asyncio.shield(asyncio.wrap_future(turn.future))
    return None


def _spent_on(usage: Usage, questions: int) -> Spent:
    return Spent(questions, usage.total_tokens, usage.cost or 0)


def _unreported(session: Session, reply: Message) -> Usage:
    """A request that was stopped before its first word is paid for all the same."""
    if reply.status != "stopped":
        return Usage()
    parts = as_seen(session.prompts.read(reply.id))
    return Usage(sum(count_tokens(p["content"]) for p in parts), count_tokens(reply.reasoning))
