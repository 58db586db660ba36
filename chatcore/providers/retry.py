"""Getting one reply from any provider, and trying again after a fault that may pass."""

import asyncio
import random
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing

from msgspec import Struct
from msgspec.structs import replace

from chatcore.providers.protocol import (
    Delta,
    Finish,
    Provider,
    ProviderError,
    Reasoning,
    Request,
    Retract,
    Text,
    ToolCall,
)
from chatcore.providers.thoughts import ThoughtTags
from chatcore.providers.watch import Patience, watched
from chatcore.providers.wire import HttpProvider
from chatcore.providers.written_calls import written_calls


class Policy(Struct, frozen=True):
    attempts: int = 4
    first_wait: float = 1
    """Seconds; each further wait is twice as long."""
    longest_wait: float = 120
    """A server that asks for more is not waited for."""
    patience: Patience = Patience()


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
    who = request.model
    if isinstance(provider, HttpProvider):
        who += f" at {provider.endpoint.name}"
    for attempt in range(1, policy.attempts + 1):
        reading = _Reading(request)
        try:
            async with aclosing(watched(provider.stream(request), who, policy.patience)) as deltas:
                async for delta in deltas:
                    for meant in reading.of(delta):
                        yield meant
            # A program's own provider need not send a Finish.
            for meant in reading.rest():
                yield meant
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


class _Reading:
    """Finds the thoughts and the tool calls that one attempt has in its text."""

    def __init__(self, request: Request) -> None:
        self._tools = request.tools if request.may_call_tools else ()
        self._tags = ThoughtTags()
        self._said: list[str] = []

    def of(self, delta: Delta) -> Iterator[Delta]:
        if isinstance(delta, Text):
            yield from self._noted(self._tags.feed(delta.text))
            return
        if isinstance(delta, Reasoning):
            self._tags.thought_came_apart()
        if isinstance(delta, ToolCall | Finish):
            yield from self.rest()
        if isinstance(delta, ToolCall):
            self._tools = ()
        if isinstance(delta, Finish) and delta.reason == "stop" and self._tools:
            words, calls = written_calls("".join(self._said), self._tools)
            if calls:
                yield from [Retract(), *([Text(words)] if words else ()), *calls]
                delta = replace(delta, reason="tools", echo=None)
        yield delta

    def rest(self) -> Iterator[Delta]:
        return self._noted(self._tags.flush())

    def _noted(self, deltas: Iterator[Delta]) -> Iterator[Delta]:
        for delta in deltas:
            if isinstance(delta, Retract):
                self._said.clear()
            elif isinstance(delta, Text):
                self._said.append(delta.text)
            yield delta
