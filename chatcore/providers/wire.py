"""What the three wire formats have in common."""

import json
import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from chatcore.providers.endpoint import WRONG_SHAPE, Endpoint, Unreachable
from chatcore.providers.frames import Frame
from chatcore.providers.protocol import (
    Delta,
    Image,
    ModelInfo,
    PromptMessage,
    ProviderError,
    Reasoning,
    Request,
    Text,
    Tool,
    ToolCall,
)

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}

_PAUSE_FACTOR = 30
_CUT_OFF = "The reply reached its limit within this call's arguments. Do it in smaller calls."
_NO_OBJECT = "The arguments were not a JSON object. Send the call again."


class HttpProvider(ABC):
    assumed = ModelInfo(tools=True)
    """What to go by when the server says nothing of a model."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._described: dict[str, tuple[ModelInfo, float]] = {}
        """Each with the time until which it holds."""

    @abstractmethod
    def stream(self, request: Request) -> AsyncGenerator[Delta]: ...

    @abstractmethod
    async def _list(self) -> list[str]: ...

    @abstractmethod
    async def _describe(self, model: str) -> ModelInfo: ...

    async def models(self) -> list[str]:
        try:
            return await self._list()
        except WRONG_SHAPE:
            raise ProviderError(
                f"{self.endpoint.name} sent no list of models. Check the address."
            ) from None

    async def describe(self, model: str) -> ModelInfo:
        began = time.monotonic()
        info, until = self._described.get(model, (self.assumed, -math.inf))
        if began < until:
            return info
        try:
            info, until = await self._describe(model), math.inf
        except (ProviderError, *WRONG_SHAPE) as error:
            # A server that is down or loading may know better later. The longer it kept a turn
            # waiting, the longer it is left alone.
            passing = isinstance(error, Unreachable) or getattr(error, "retryable", False)
            until = began + (time.monotonic() - began) * _PAUSE_FACTOR if passing else math.inf
        self._described[model] = info, until
        return info


class TextReader:
    """A reader's words, which it adds up frame by frame and cleans once a batch."""

    def __init__(self) -> None:
        self.complete = self.ended = False
        self._text = self._reasoning = ""
        self._tags = ThinkTags()

    def take(self) -> Iterator[Delta]:
        text, reasoning = self._text, self._reasoning
        self._text = self._reasoning = ""
        if reasoning:
            yield Reasoning(text_of(reasoning))
        yield from self._tags.feed(text_of(text))


class ThinkTags:
    """Splits off the <think>…</think> that some models open their text with."""

    _OPEN, _CLOSE = "<think>", "</think>"

    def __init__(self) -> None:
        self._state = "start"
        self._held = ""

    def feed(self, text: str) -> Iterator[Text | Reasoning]:
        self._held += text
        if self._state == "start":
            opening = self._held.lstrip()
            if opening.startswith(self._OPEN):
                self._state, self._held = "thinking", opening.removeprefix(self._OPEN)
            elif not self._OPEN.startswith(opening):
                self._state = "text"
        if self._state == "thinking":
            yield from self._think()
        if self._state == "gap":
            self._held = self._held.lstrip("\r\n")
            self._state = "text" if self._held else "gap"
        if self._state == "text":
            yield from self.flush()

    def flush(self) -> Iterator[Text | Reasoning]:
        held, self._held = self._held, ""
        if held:
            yield Reasoning(held) if self._state == "thinking" else Text(held)

    def _think(self) -> Iterator[Reasoning]:
        thought, closed, self._held = self._held.partition(self._CLOSE)
        if closed:
            self._state = "gap"
        elif (at := thought.rfind("<")) >= 0 and self._CLOSE.startswith(thought[at:]):
            thought, self._held = thought[:at], thought[at:]
        if thought:
            yield Reasoning(thought)


def text_of(value: Any) -> str:
    """A JSON string that is safe to store: an escape such as \\ud83d alone is not."""
    return str.encode(value or "", errors="replace").decode()


def count_of(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


def tool_call(call_id: Any, name: Any, arguments: Any, *, cut: bool = False) -> ToolCall:
    """`cut` says that the reply ended at its limit, perhaps within these arguments."""
    if isinstance(arguments, str | None):
        try:
            # Open models write line breaks into strings as they are.
            arguments = json.loads(arguments or ("" if cut else "{}"), strict=False)
        except (ValueError, RecursionError):
            arguments = None
    call = ToolCall(text_of(call_id) or f"call_{os.urandom(6).hex()}", text_of(name), {})
    if isinstance(arguments, dict):
        return replace(call, arguments=arguments)
    return replace(call, problem=_CUT_OFF if cut else _NO_OBJECT)


def echo_in(message: PromptMessage, wire: str) -> Any:
    """Each wire files its echo under its name, as a provider's row may be given another wire."""
    return (message.get("echo") or {}).get(wire)


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def function_tool(tool: Tool) -> Frame:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def no_such_model(model: str) -> str:
    return f'Check the name "{model}" and the address; /model lists the models on offer.'


def cache_points(messages: Sequence[PromptMessage]) -> list[int]:
    """The ends of the system prompt, of the request before and of this one.

    The first outlives a trim. The second is where the cache was written, which a server looks
    for only some twenty blocks back from a mark, and one step of many calls has more.
    """
    roles = [message["role"] for message in messages]
    replied = max((at for at, role in enumerate(roles) if role == "assistant"), default=0)
    points = {replied - 1, len(roles) - 1, 0 if roles[:1] == ["system"] else -1}
    return sorted(at for at in points if at >= 0 and messages[at]["content"].strip())
