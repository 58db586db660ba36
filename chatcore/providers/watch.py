"""Waiting for a model: saying so when it takes long, and giving up on one that has stalled."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from itertools import groupby

from msgspec import Struct

from chatcore.providers.protocol import Busy, Delta, Progress, ProviderError, Reasoning, Text


class Patience(Struct, frozen=True):
    """In seconds."""

    before_notice: float = 15
    before_reply: float = 300
    """A model on a CPU may read for minutes without a word."""
    while_thinking: float = 900
    """Some servers send nothing at all while a model thinks."""
    within_reply: float = 90


async def watched(
    deltas: AsyncIterator[Delta], who: str, patience: Patience
) -> AsyncGenerator[Delta]:
    """The deltas, with text that arrived together joined, and with notices in a long silence."""
    arrived: list[Delta] = []
    woken = asyncio.Event()
    reader = asyncio.create_task(_read(deltas, arrived, woken))
    reader.add_done_callback(lambda _: woken.set())
    silence = _Silence(who, patience)
    try:
        while arrived or not reader.done():
            if not arrived:
                await silence.wait_for(woken)
            batch = list(_joined(arrived))
            arrived.clear()
            for delta in batch:
                silence.end_with(delta)
                if not isinstance(delta, Busy):
                    yield delta
            if not reader.done() and (notice := silence.notice()):
                yield notice
        reader.result()
    finally:
        reader.cancel()
        await asyncio.gather(reader, return_exceptions=True)


async def _read(deltas: AsyncIterator[Delta], arrived: list[Delta], woken: asyncio.Event) -> None:
    try:
        async for delta in deltas:
            arrived.append(delta)
            woken.set()
    finally:
        if isinstance(deltas, AsyncGenerator):
            await deltas.aclose()


def _joined(deltas: list[Delta]) -> Iterator[Delta]:
    for kind, run in groupby(deltas, type):
        if kind is Text or kind is Reasoning:
            text = "".join(delta.text for delta in run if isinstance(delta, Text | Reasoning))
            yield Text(text) if kind is Text else Reasoning(text)
        else:
            yield from run


class _Silence:
    def __init__(self, who: str, patience: Patience) -> None:
        self._who, self._patience = who, patience
        self._limit = patience.before_reply
        self._doing = ""
        self._unheard = 0.0
        """Seconds since the last sign of life."""
        self._unseen = 0.0
        """Seconds since the user was last shown anything of the reply."""
        self._next_notice = patience.before_notice

    async def wait_for(self, woken: asyncio.Event) -> None:
        """Time is added up tick by tick, so a suspension counts as one tick however long it is."""
        tick, began = min(self._patience.before_notice / 15, self._limit), time.monotonic()
        woken.clear()
        timer = asyncio.get_running_loop().call_later(tick, woken.set)
        try:
            await woken.wait()
        finally:
            timer.cancel()
        waited = min(time.monotonic() - began, tick)
        self._unheard += waited
        self._unseen += waited

    def end_with(self, delta: Delta) -> None:
        self._unheard = 0
        if isinstance(delta, Busy):
            self._doing = delta.doing
        else:
            self._doing, self._unseen, self._next_notice = "", 0, self._patience.before_notice
        if isinstance(delta, Reasoning) or self._doing == "thinking":
            self._limit = self._patience.while_thinking
        elif isinstance(delta, Text | Busy):
            self._limit = self._patience.within_reply

    def notice(self) -> Progress | None:
        """Raises once the silence is a stall."""
        if self._unheard >= self._limit:
            message = f"{self._who} sent nothing for {self._limit:g} seconds."
            raise ProviderError(message, retryable=True)
        if self._unseen < self._next_notice:
            return None
        seconds = self._next_notice
        self._next_notice += self._patience.before_notice / 3
        if self._doing:
            return Progress(f"{self._who} has been {self._doing} for {seconds:.0f} s")
        remedy = "You can stop, or choose another model with /model"
        return Progress(
            f"Waiting for {self._who}: nothing for {seconds:.0f} s. {remedy}", stalled=True
        )
