"""Trying a reply again after a fault that may pass."""

import asyncio
import math
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from msgspec import Struct

from chatcore.providers.protocol import (
    Delta,
    Progress,
    Provider,
    ProviderError,
    Reasoning,
    Request,
    Text,
)

BATCH_SECONDS = 0.03
"""Deltas that come faster are left to gather, as waking for each costs more than reading it."""
_AT_HAND_SECONDS = 0.001
"""A delta that took no longer had arrived already."""
_CROWD = 10
"""With more replies than this at once, batches grow and are joined, so that none falls behind."""
_LONGEST_BATCH_SECONDS = 0.1

_streams: list[AsyncIterator[Delta]] = []


class Policy(Struct, frozen=True):
    attempts: int = 4
    first_wait: float = 1
    """Seconds; each further wait is twice as long."""
    longest_wait: float = 120
    """A server that asks for more is not waited for."""
    silence_before_reply: float = 300
    """A model on a CPU may read, and a reasoning model may think, for minutes without a word."""
    silence_within_reply: float = 90


class Retrying(Struct, frozen=True):
    """Comes before each wait. Whatever the failed attempt had sent is void."""

    seconds: float
    attempt: int
    """The one that follows the wait, counted from 1."""
    attempts: int
    reason: str


DEFAULT_POLICY = Policy()


async def stream_with_retries(
    provider: Provider, request: Request, policy: Policy = DEFAULT_POLICY
) -> AsyncGenerator[Delta | Retrying]:
    for attempt in range(1, policy.attempts + 1):
        try:
            async with aclosing(_watched(provider, request, policy)) as deltas:
                async for delta in deltas:
                    yield delta
            return
        except ProviderError as error:
            if not error.retryable:
                raise
            wait = Retrying(_wait(error, attempt, policy), attempt + 1, policy.attempts, str(error))
        yield wait
        await asyncio.sleep(wait.seconds)


def _wait(error: ProviderError, attempt: int, policy: Policy) -> float:
    """Seconds until the next attempt. Raises if there is to be none."""
    remedy = "Use /retry later, or choose another model with /model."
    if attempt == policy.attempts:
        raise ProviderError(f"{error} Gave up after {attempt} attempts. {remedy}") from None
    if error.retry_after is None:
        # The jitter keeps conversations that failed together from returning together.
        return policy.first_wait * 2.0 ** (attempt - 1) * random.uniform(0.75, 1)
    if error.retry_after > policy.longest_wait:
        minutes = error.retry_after / 60
        raise ProviderError(f"{error} It asks to wait {minutes:,.0f} minutes. {remedy}") from None
    return error.retry_after


async def _watched(provider: Provider, request: Request, policy: Policy) -> AsyncGenerator[Delta]:
    """One attempt. Silence is measured in deltas, as a stalled server may still send pings."""
    arrived: list[Delta] = []
    news = asyncio.Event()
    reading = asyncio.create_task(_read(provider.stream(request), arrived, news))
    reading.add_done_callback(lambda _: news.set())
    patience = policy.silence_before_reply
    try:
        while arrived or not reading.done():
            async with asyncio.timeout(patience):
                await news.wait()
            news.clear()
            batch = _joined(arrived) if len(_streams) > _CROWD else arrived.copy()
            arrived.clear()
            for delta in batch:
                if not isinstance(delta, Progress):
                    patience = policy.silence_within_reply
                yield delta
        await reading
    except TimeoutError:
        message = f"The model sent nothing for {patience:g} seconds."
        raise ProviderError(message, retryable=True) from None
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)


async def _read(deltas: AsyncIterator[Delta], arrived: list[Delta], news: asyncio.Event) -> None:
    """A task of its own, so that a batch needs one timeout and can be joined."""
    _streams.append(deltas)
    try:
        asked = -math.inf
        async for delta in deltas:
            arrived.append(delta)
            # While the last news is untaken, the loop has not run: a gap was another thread's.
            if not news.is_set():
                pause = min(BATCH_SECONDS * max(len(_streams) / _CROWD, 1), _LONGEST_BATCH_SECONDS)
                if _AT_HAND_SECONDS < time.perf_counter() - asked < pause:
                    await asyncio.sleep(pause)
                news.set()
            asked = time.perf_counter()
    finally:
        _streams.remove(deltas)
        if isinstance(deltas, AsyncGenerator):
            await deltas.aclose()


def _joined(deltas: list[Delta]) -> list[Delta]:
    joined: list[Delta] = []
    for delta in deltas:
        if joined and isinstance(delta, Text | Reasoning) and isinstance(joined[-1], type(delta)):
            joined[-1] = type(delta)(joined[-1].text + delta.text)
        else:
            joined.append(delta)
    return joined
