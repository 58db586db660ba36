"""One model's child process, from the parent's side.

In a process of its own, llama.cpp cannot print to the terminal, hold up the exit, or take the
chat with it when it runs out of memory.
"""

import asyncio
import json
import os
import re
import subprocess
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from chatcore.children import start_async_child
from chatcore.providers.embedded.catalogue import KNOWN
from chatcore.providers.endpoint import Endpoint, Key
from chatcore.providers.openai import OpenAICompatible
from chatcore.providers.protocol import ModelInfo, Note, Progress, ProviderError

_EXIT_SECONDS = 3
_LOG_BYTES = 400
_LOG_PREFIX = re.compile(r"^[\d.]+ E ")


class Loaded(Struct):
    name: str
    client: OpenAICompatible
    info: ModelInfo


class ModelProcess:
    """Loading goes on if a reply is stopped, and any number of turns may wait for it."""

    def __init__(self, name: str) -> None:
        self.loaded: Loaded | None = None
        self._name = name
        self._progress = Progress(f"Starting {name}")
        self._notes: list[Note] = []
        self._error = ""
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    @property
    def ended(self) -> bool:
        return bool(self._error)

    async def steps(self) -> AsyncGenerator[Progress | Note]:
        """Ends when the model is loaded. A slow reader skips to the newest progress."""
        shown = None
        while True:
            changed = self._changed
            if self._notes:
                yield self._notes.pop(0)
            elif self._error:
                raise ProviderError(self._error)
            elif self.loaded:
                return
            elif shown != self._progress:
                yield (shown := self._progress)
            else:
                await changed.wait()

    async def cause_of_death(self) -> str:
        """Empty if it lives. A dying child's socket closes before its pipes do, so this waits."""
        await asyncio.wait([self._task], timeout=_EXIT_SECONDS)
        return self._error

    async def stop(self) -> None:
        self._fail(f"{self._name} was shut down.")
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        try:
            child = await _spawn()
        except OSError as error:
            self._fail(f"Cannot start the embedded model: {error}")
            return
        assert child.stdin and child.stdout and child.stderr
        log = asyncio.create_task(_first_complaint(child.stderr))
        try:
            key = os.urandom(24).hex()
            child.stdin.write(json.dumps({"model": self._name, "key": key}).encode() + b"\n")
            async for line in child.stdout:
                await self._take(json.loads(line), key)
            self._fail(
                f"The embedded model stopped: {await log or 'it may have run out of memory'}. "
                "Check that the file is a whole chat model, or choose another with /model."
            )
        finally:
            self._fail("The embedded model stopped.")
            await _end(child)
            await asyncio.wait([log])
            if self.loaded:
                await self.loaded.client.endpoint.aclose()

    async def _take(self, report: dict[str, Any], key: str) -> None:
        if "error" in report:
            self._fail(report["error"])
        elif "note" in report:
            self._notes.append(Note(report["note"]))
        elif "label" in report:
            self._progress = Progress(report["label"], report.get("fraction"))
        else:
            self.loaded = await _connect(report["model"], report["url"], key, report["speed"])
        self._wake()

    def _fail(self, message: str) -> None:
        self._error = self._error or message
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


async def _spawn() -> asyncio.subprocess.Process:
    # Threads that spin while they wait starve each other once a core is busy.
    waiting = os.environ.get("OMP_WAIT_POLICY", "PASSIVE")
    return await start_async_child(
        "chatcore.providers.embedded.worker", stderr=subprocess.PIPE, OMP_WAIT_POLICY=waiting
    )


async def _end(child: asyncio.subprocess.Process) -> None:
    assert child.stdin
    child.stdin.close()
    try:
        await asyncio.wait_for(child.wait(), _EXIT_SECONDS)
    except TimeoutError:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()


async def _first_complaint(log: asyncio.StreamReader) -> str:
    """Only errors are logged, and the first is the cause. The rest is read so as not to block."""
    start = b""
    while chunk := await log.read(65_536):
        start = (start + chunk)[:_LOG_BYTES]
    line = start.decode(errors="replace").strip().partition("\n")[0]
    return _LOG_PREFIX.sub("", line).rstrip(".\r")


async def _connect(name: str, url: str, key: str, speed: float) -> Loaded:
    client = OpenAICompatible(Endpoint(f"{url}/v1", Key(fixed=key)))
    told = await client.describe(name)
    info = KNOWN[name].info if name in KNOWN else told
    return Loaded(name, client, replace(info, window=told.window, prompt_speed=speed))
