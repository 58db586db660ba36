"""The provider named "local"."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from msgspec.structs import replace

from chatcore.history.messages import Usage
from chatcore.providers.embedded.catalogue import KNOWN, STARTERS, short_name
from chatcore.providers.embedded.files import is_here
from chatcore.providers.embedded.process import Loaded, ModelProcess
from chatcore.providers.protocol import (
    Delta,
    Finish,
    ModelInfo,
    Note,
    Progress,
    ProviderError,
    Request,
)

MAX_LOADED_MODELS = 2
"""Loading one more shuts down the one that was used longest ago."""

_TELLING_TOKENS = 256
_TOLERANCE = 1.25


def retimed(info: ModelInfo, usage: Usage, seconds: float) -> ModelInfo:
    """The machine may have been busier, or idler, when the speed was first measured.

    A small change is ignored: it would resize the prompt, and so lose its cached start.
    """
    read = usage.prompt_tokens - (usage.cached_tokens or 0)
    if read < _TELLING_TOKENS or seconds <= 0 or not info.prompt_speed:
        return info
    if 1 / _TOLERANCE < read / seconds / info.prompt_speed < _TOLERANCE:
        return info
    return replace(info, prompt_speed=read / seconds)


async def _timed(loaded: Loaded, request: Request) -> AsyncGenerator[Delta]:
    """Timed by the server's own reports, which leave out any wait behind another request."""
    reports: list[float] = []
    async with aclosing(loaded.client.stream(request)) as deltas:
        async for delta in deltas:
            if isinstance(delta, Progress):
                reports.append(time.monotonic())
            elif isinstance(delta, Finish) and delta.usage and reports:
                loaded.info = retimed(loaded.info, delta.usage, reports[-1] - reports[0])
            yield delta


def _detail(model: str) -> str:
    known = KNOWN[model]
    download = "" if is_here(model) or not known.download else f" · {known.download} GB to download"
    return f"{known.window // 1000}k window · free{download}"


class Embedded:
    def __init__(self) -> None:
        self._processes: dict[str, ModelProcess] = {}

    async def prepare(self, model: str) -> AsyncGenerator[Progress | Note]:
        """Download, convert, load and time the model, unless it is running already."""
        async with aclosing((await self._process(model)).steps()) as steps:
            async for step in steps:
                yield step

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        async with aclosing(self.prepare(request.model)) as steps:
            async for step in steps:
                yield Progress(step.text) if isinstance(step, Note) else step
        process = self._processes.get(self._key(request.model))
        if not (process and process.loaded):
            raise ProviderError("The embedded model stopped.", retryable=True)
        try:
            async with aclosing(_timed(process.loaded, request)) as deltas:
                async for delta in deltas:
                    yield delta
        except ProviderError as error:
            # Once its death is known, the next attempt loads the model again.
            if error.retryable and (cause := await process.cause_of_death()):
                raise ProviderError(cause, retryable=True) from None
            raise

    async def describe(self, model: str) -> ModelInfo:
        if loaded := self._loaded(model):
            return loaded.info
        known = KNOWN.get(short_name(model))
        return known.info if known else ModelInfo()

    async def models(self) -> list[str]:
        return list(dict.fromkeys([*STARTERS, *map(self.in_use_for, self._processes)]))

    def details(self, models: list[str]) -> dict[str, str]:
        """Blocks."""
        return {model: _detail(model) if model in KNOWN else "" for model in models}

    def in_use_for(self, model: str) -> str:
        """The model that answers to this name: another, if the hub would not serve it."""
        loaded = self._loaded(model)
        return loaded.name if loaded else short_name(model)

    def note(self, model: str) -> str:
        if model not in KNOWN:
            return ""
        if model not in STARTERS:
            return f"{model} is for tests: its answers are mostly wrong."
        size = KNOWN[model].download
        download = "" if is_here(model) else f" The first question downloads about {size} GB."
        return (
            f"{model} is a small model that runs on this machine.{download} It manages short "
            "questions and small edits in a file that you name. /connect brings a stronger one."
        )

    async def aclose(self) -> None:
        while self._processes:
            await self._processes.popitem()[1].stop()

    def _key(self, model: str) -> str:
        """A fallback runs under the name that was asked for."""
        name = short_name(model)
        running = ((key, process.loaded) for key, process in self._processes.items())
        return next((key for key, loaded in running if loaded and loaded.name == name), name)

    def _loaded(self, model: str) -> Loaded | None:
        process = self._processes.get(self._key(model))
        return process.loaded if process else None

    async def _process(self, model: str) -> ModelProcess:
        key = self._key(model)
        before = self._processes.pop(key, None)
        process = self._processes[key] = (
            before if before and not before.ended else ModelProcess(key)
        )
        if before and before is not process:
            await before.stop()
        while len(self._processes) > MAX_LOADED_MODELS:
            await self._processes.pop(next(iter(self._processes))).stop()
        return process
