"""What one link may spend. Every turn of its guests passes `permit`, however it was asked for."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from chatcore.chat.account import Account, CannotPay
from chatcore.chat.session import Session
from chatcore.chat.sharing import ShareError
from chatcore.chat.turn import Turn
from chatcore.history.links import Limits, Spent
from chatcore.history.messages import Usage
from chatcore.workspace.attachments import bytes_in

MAX_OPEN_TURNS = 3
"""For each guest, running or queued."""
SHORTEST_REPLY = 50
"""A request is not sent if it would leave fewer tokens for its reply."""

_WAY_ON = "You can still read and download. Ask the owner for a new link."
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
    """Lives on the core's loop."""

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
        self._reserved: dict[Account, int] = {}
        self._released = asyncio.Event()
        self._ended = ""

    @property
    def is_used_up(self) -> bool:
        """Whether a question like the latest would be refused."""
        return self.needed_tokens > self._left

    @asynccontextmanager
    async def permit(self, session: Session, turn: Turn) -> AsyncIterator[None]:
        self._admit(turn)
        self._open.append(turn)
        try:
            yield
        finally:
            self._open.remove(turn)

    async def reserve(self, account: Account, prompt_tokens: int, reply_tokens: int) -> int:
        """Near the limit, requests go one at a time, so that each knows what is left."""
        # The prompt counts twice, as the provider may find more tokens in it than we do.
        for_prompt = 2 * prompt_tokens
        wanted = for_prompt + reply_tokens
        self.release(account)
        while self._reserved and sum(self._reserved.values()) + wanted > self._left:
            await self._released.wait()
        self._check_live()
        self.needed_tokens = for_prompt + min(reply_tokens, SHORTEST_REPLY)
        if self.is_used_up:
            raise CannotPay(f"This link has too few tokens left for that question. {_WAY_ON}")
        self._reserved[account] = min(wanted, self._left)
        return self._reserved[account] - for_prompt

    def charge(self, guest: str, spent: Spent) -> None:
        self.spent += spent
        self._keep(guest, spent)

    def release(self, account: Account) -> None:
        if self._reserved.pop(account, 0):
            self._released.set()
            self._released.clear()

    async def close(self, reason: str) -> None:
        """Refuse new turns, and stop those that run or wait."""
        self._ended = reason
        turns = list(self._open)
        for turn in turns:
            turn.stop()
        endings = (asyncio.shield(asyncio.wrap_future(turn.future)) for turn in turns)
        await asyncio.gather(*endings, return_exceptions=True)

    @property
    def _left(self) -> int:
        return self.max_tokens - self.spent.tokens

    def _admit(self, turn: Turn) -> None:
        guest, attachments = turn.ask.actor.guest, turn.ask.question.attachments
        self._check_live()
        if bytes_in(attachments) > self.max_upload_bytes:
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
        if self._left <= 0:
            raise CannotPay(f"This link has used up its {self.max_tokens:,} tokens. {_WAY_ON}")


class GuestAccount(Account):
    """Draws on a link's allowance, in one guest's name."""

    is_limited = True

    def __init__(self, allowance: Allowance, guest: str) -> None:
        self._allowance, self._guest = allowance, guest

    async def reserve(self, prompt_tokens: int, reply_tokens: int) -> int:
        return await self._allowance.reserve(self, prompt_tokens, reply_tokens)

    def count_question(self) -> None:
        self._allowance.charge(self._guest, Spent(questions=1))

    def charge(self, usage: Usage) -> None:
        self._allowance.charge(self._guest, Spent(0, usage.total_tokens, usage.cost or 0))

    def release(self) -> None:
        self._allowance.release(self)
