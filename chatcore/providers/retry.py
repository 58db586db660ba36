"""Trying a reply again after a fault that may pass."""

import asyncio
import random
from collections.abc import AsyncGenerator
from contextlib import aclosing

from msgspec import Struct

from chatcore.providers.protocol import Delta, Progress, Provider, ProviderError, Request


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
    deltas, patience = provider.stream(request), policy.silence_before_reply
    try:
        while True:
            async with asyncio.timeout(patience):
                delta = await anext(deltas)
            if not isinstance(delta, Progress):
                patience = policy.silence_within_reply
            yield delta
    except StopAsyncIteration:
        return
    except TimeoutError:
        message = f"The model sent nothing for {patience:g} seconds."
        raise ProviderError(message, retryable=True) from None
    finally:
        if isinstance(deltas, AsyncGenerator):
            await deltas.aclose()
