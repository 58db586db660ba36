"""What the wire formats have in common."""

import asyncio
import json
import math
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence, Set
from contextlib import aclosing
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import replace

from chatcore.providers.catalogue import catalogued_window, family_facts, parameters_in
from chatcore.providers.endpoint import WRONG_SHAPE, Endpoint, Unreachable
from chatcore.providers.failures import Rejected, ReplyTooLong
from chatcore.providers.frames import Frame
from chatcore.providers.protocol import (
    Busy,
    Delta,
    Image,
    ModelInfo,
    Note,
    PromptMessage,
    ProviderError,
    Reasoning,
    Request,
    Text,
    Tool,
    ToolCall,
)
from chatcore.providers.transcript import in_words, with_valid_ids, without_echoes

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
THINKING, CALLING = Busy("thinking"), Busy("writing a tool call")

_PAUSE_FACTOR = 30
_MOST_RESENDS = 6
_CUT_OFF = "The reply reached its limit within this call's arguments. Do it in smaller calls."
_NO_OBJECT = "The arguments were not a JSON object. Send the call again."
_STALE_THOUGHTS = re.compile(
    r"signature|encrypted|reasoning_(content|details)|'reasoning'|thinking.{0,20}block"
)


class Listed(Struct, frozen=True):
    """A chat model in a server's list."""

    name: str
    window: int | None = None
    prices: tuple[float, float] | None = None
    """Dollars for a million tokens, in and out."""


class HttpProvider(ABC):
    optional: ClassVar[Mapping[str, str]] = {}
    """The parts of a request that it can do without, each with a pattern for its refusal."""
    valid_id = r"[A-Za-z0-9_-]{1,40}"

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._described: dict[str, tuple[ModelInfo, float]] = {}
        """Each with the time until which it holds."""
        self._refused: dict[str, frozenset[str]] = {}
        self._reply_limits: dict[str, int] = {}

    @abstractmethod
    def body(self, request: Request, refused: Set[str]) -> Frame:
        """The request in the wire's format, without the `optional` parts that are named."""

    @abstractmethod
    def _send(self, request: Request, body: Frame) -> AsyncGenerator[Delta]: ...

    @abstractmethod
    async def _list(self) -> list[Listed]: ...

    @abstractmethod
    async def _describe(self, model: str) -> ModelInfo: ...

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        """A request that the server refuses for something it can do without is sent again."""
        request = self._fitted(request)
        for resends in range(_MOST_RESENDS + 1):
            refused, began = self._refused.get(request.model, frozenset()), False
            try:
                async with aclosing(self._send(request, self.body(request, refused))) as deltas:
                    async for delta in deltas:
                        began = True
                        yield delta
                return
            except (Rejected, ReplyTooLong) as error:
                cure = None if began or resends == _MOST_RESENDS else self._cure(request, error)
                if cure is None:
                    raise
            request, note = cure
            if note:
                yield Note(note)

    def _fitted(self, request: Request) -> Request:
        messages = request.messages if request.tools else in_words(request.messages)
        limit = self._reply_limits.get(request.model, request.reply_tokens)
        return replace(
            request,
            messages=with_valid_ids(messages, self.valid_id),
            reply_tokens=min(request.reply_tokens, limit),
        )

    def _cure(self, request: Request, error: Rejected | ReplyTooLong) -> tuple[Request, str] | None:
        """The request to send in its place, and what the user should hear of the change."""
        if isinstance(error, ReplyTooLong):
            if error.lasting:
                self._reply_limits[request.model] = error.allowed
            note = f"{self.endpoint.name} allows a reply of only {error.allowed:,} tokens."
            return replace(request, reply_tokens=error.allowed), note
        refused = self._refused.get(request.model, frozenset())
        sent = self.body(request, refused)
        plain = replace(request, messages=without_echoes(request.messages))
        if _STALE_THOUGHTS.search(error.said) and self.body(plain, refused) != sent:
            return plain, ""
        for part, pattern in self.optional.items():
            if re.search(pattern, error.said) and self.body(request, refused | {part}) != sent:
                self._refused[request.model] = refused | {part}
                note = f"{request.model} refused this effort, so it thinks as it sees fit."
                return request, note if part == "effort" else ""
        return None

    async def listing(self) -> list[Listed]:
        try:
            return await self._list()
        except WRONG_SHAPE:
            raise ProviderError(
                f"{self.endpoint.name} sent no list of models. Check the address."
            ) from None

    async def models(self) -> list[str]:
        return [listed.name for listed in await self.listing()]

    async def check_key(self) -> None:
        """For a server whose list of models is open to all. Raises KeyRefused."""
        return

    async def describe(self, model: str) -> ModelInfo:
        began = time.monotonic()
        info, until = self._described.get(model, (ModelInfo(tools=True), -math.inf))
        if began < until:
            return info
        try:
            info, until = await self._describe(model), math.inf
        except (ProviderError, *WRONG_SHAPE) as error:
            # A server that is down or loading may know better later. The longer it kept a turn
            # waiting, the longer it is left alone.
            passing = isinstance(error, Unreachable) or getattr(error, "retryable", False)
            until = began + (time.monotonic() - began) * _PAUSE_FACTOR if passing else math.inf
        self._described[model] = (info := await self._completed(model, info)), until
        return info

    def _is_small(self, model: str) -> bool:
        return model in self._described and self._described[model][0].is_small

    async def _completed(self, model: str, told: ModelInfo) -> ModelInfo:
        """What the server did not tell, from what is known of models of that name."""
        known = family_facts(model)
        window = told.window or known.window
        if not window and not self.endpoint.is_local:
            window = await asyncio.to_thread(catalogued_window, self.endpoint.host, model)
        return replace(
            told,
            window=window,
            max_reply=told.max_reply or known.max_reply,
            vision=known.vision if told.vision is None else told.vision,
            parameters=told.parameters or parameters_in(model),
        )


class TextReader:
    """A reader's words, which it adds up frame by frame and cleans once a batch."""

    def __init__(self) -> None:
        self.complete = self.ended = False
        self._text = self._reasoning = ""
        self._busy: Busy | None = None

    def take(self) -> Iterator[Delta]:
        text, reasoning, busy = self._text, self._reasoning, self._busy
        self._text, self._reasoning, self._busy = "", "", None
        if reasoning:
            yield Reasoning(text_of(reasoning))
        if text:
            yield Text(text_of(text))
        if busy:
            yield busy


def text_of(value: Any) -> str:
    """A JSON string that is safe to store: an escape such as \\ud83d alone is not."""
    return str.encode(value or "", errors="replace").decode()


def count_of(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


def storable(value: Any) -> Any:
    """JSON data whose strings are all safe to store."""
    return json.loads(text_of(json.dumps(value, ensure_ascii=False)))


def tool_call(call_id: Any, name: Any, arguments: Any, *, cut: bool = False) -> ToolCall:
    """`cut` says that the reply ended at its limit, perhaps within these arguments."""
    if isinstance(arguments, str | None):
        try:
            # Open models write line breaks into strings as they are.
            arguments = json.loads(arguments or ("" if cut else "{}"), strict=False)
        except (ValueError, RecursionError):
            arguments = None
    call = ToolCall(text_of(call_id) or os.urandom(5).hex()[:9], text_of(name), {})
    if isinstance(arguments, dict):
        return replace(call, arguments=storable(arguments))
    return replace(call, problem=_CUT_OFF if cut else _NO_OBJECT)


def echo_of(wire: str, data: Any) -> Any:
    """Each wire files its echo under its name, as a provider's row may be given another wire."""
    return {wire: storable(data)} if data else None


def echo_in(message: PromptMessage, wire: str) -> Any:
    return (message.get("echo") or {}).get(wire)


def replayed(items: list[Frame] | None, kind: str, calls: list[Frame]) -> list[Frame]:
    """A step's echoed `items`, with `calls` laid over those of that `kind`. Empty if they differ.

    A call's id may have had to change, and arguments that were cut off cannot go back as they were.
    """
    if not items or sum(item.get("type") == kind for item in items) != len(calls):
        return []
    fresh = iter(calls)
    return [item | (next(fresh) if item.get("type") == kind else {}) for item in items]


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def function_tool(tool: Tool) -> Frame:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def cache_points(messages: Sequence[PromptMessage]) -> list[int]:
    """The ends of the system prompt, of the request before and of this one.

    The first outlives a trim. The second is where the cache was written, which a server looks
    for only some twenty blocks back from a mark, and one step of many calls has more.
    """
    roles = [message["role"] for message in messages]
    replied = max((at for at, role in enumerate(roles) if role == "assistant"), default=0)
    points = {replied - 1, len(roles) - 1, 0 if roles[:1] == ["system"] else -1}
    return sorted(at for at in points if at >= 0 and messages[at]["content"].strip())
