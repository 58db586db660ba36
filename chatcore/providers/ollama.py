"""Ollama's own API. Its OpenAI endpoint can neither size the window nor refuse a long prompt."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, Iterator, Mapping, Set
from contextlib import aclosing, suppress
from typing import ClassVar
from urllib.parse import urlsplit

from chatcore.history.messages import Usage
from chatcore.providers.endpoint import WRONG_SHAPE, Endpoint
from chatcore.providers.frames import Frame
from chatcore.providers.protocol import (
    Delta,
    Finish,
    ModelInfo,
    PromptMessage,
    ProviderError,
    Request,
    ToolCall,
)
from chatcore.providers.wire import (
    HttpProvider,
    Listed,
    TextReader,
    count_of,
    echo_in,
    echo_of,
    function_tool,
    text_of,
    tool_call,
)

_PORT = 11434
_CLOUD = "ollama.com"
_WINDOWS = (32_768, 16_384, 8192)
_USUAL_WINDOW = 16_384
"""Where the memory is not known."""
_MEMORY_SHARE = 1 / 6


def ollama_url() -> str:
    """OLLAMA_HOST, read as Ollama reads it: scheme, host and port may each be left out."""
    value = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    scheme, _, rest = value.rpartition("://")
    address, slash, path = rest.partition("/")
    if address.count(":") > 1 and "[" not in address and "@" not in address:
        address = f"[{address}]"
    host, colon, port = address.rpartition(":")
    if not colon or not port.isdigit():
        host, port = address, "" if scheme else str(_PORT)
    # The server is often told to listen everywhere, which is no address to connect to.
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    return f"{scheme or 'http'}://{host}{':' if port else ''}{port}{slash}{path}"


class Ollama(HttpProvider):
    # A model that cannot think refuses to be told how hard.
    optional: ClassVar[Mapping[str, str]] = {"effort": "think"}

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._windows: dict[str, int] = {}

    def body(self, request: Request, refused: Set[str]) -> Frame:
        # Ollama reloads the model whenever num_ctx changes, so a smaller request keeps the size.
        window = max(request.window, self._windows.get(request.model, 0))
        body = {
            "model": request.model,
            "messages": [_message(message) for message in request.messages],
            "stream": True,
            # Otherwise a long prompt loses its start in silence, before or during the reply.
            "truncate": False,
            "shift": False,
            "options": {"num_ctx": window, "num_predict": request.reply_tokens},
        }
        if request.effort and "effort" not in refused:
            body["think"] = request.effort
        # Ollama has no tool_choice, and without the tools it would read the whole prompt again.
        if request.tools:
            body["tools"] = [function_tool(tool) for tool in request.tools]
        return body

    async def _send(self, request: Request, body: Frame) -> AsyncGenerator[Delta]:
        hint = f'Ollama has no model "{request.model}". Run: ollama pull {request.model}'
        stream = self.endpoint.stream("/api/chat", request, body, _Reader(), hint)
        async with aclosing(stream) as deltas:
            async for delta in deltas:
                # Only a size that has worked is kept: one that failed may not fit in memory.
                self._windows[request.model] = body["options"]["num_ctx"]
                yield delta

    async def _entries(self) -> dict[str, Frame]:
        page = await self.endpoint.look_up("/api/tags")
        return {text_of(entry["name"]): entry for entry in page["models"] or ()}

    async def _show(self, model: str) -> Frame:
        return await self.endpoint.look_up("/api/show", {"model": model})

    async def _list(self) -> list[Listed]:
        names = [name for name in await self._entries() if "embed" not in name]
        shown = await asyncio.gather(*map(self._show, names), return_exceptions=True)
        pages = [page if isinstance(page, dict) else {} for page in shown]
        return [
            Listed(name, _size(page, "context_length"))
            for name, page in zip(names, pages, strict=True)
            if "completion" in page.get("capabilities", ["completion"])
        ]

    async def _describe(self, model: str) -> ModelInfo:
        try:
            shown = await self._show(model)
        except ProviderError as error:
            # The user may pull the model and ask again, so this answer is not one to keep.
            raise ProviderError(str(error), retryable=True) from None
        able, window = shown.get("capabilities", ()), _size(shown, "context_length")
        in_cloud = self.endpoint.host == _CLOUD or _cloud_host(model, shown)
        affordable = _affordable_window(shown, here=self.endpoint.is_local)
        return ModelInfo(
            window,
            tools="tools" in able,
            vision="vision" in able if able else None,
            affordable_window=None if in_cloud else min(window or affordable, affordable),
            parameters=count_of((shown.get("model_info") or {}).get("general.parameter_count")),
        )

    async def cloud_host(self, model: str) -> str:
        """Where Ollama forwards this model's requests; empty if it runs the model itself."""
        entry: Frame = {}
        with suppress(ProviderError, *WRONG_SHAPE):
            entries = await self._entries()
            entry = entries.get(model) or entries.get(f"{model}:latest", {})
        return _cloud_host(model, entry)

    async def own_chat_model(self) -> str | None:
        """The newest model that can chat and is run by this server, not by its cloud."""
        with suppress(ProviderError, *WRONG_SHAPE):
            for name, entry in (await self._entries()).items():
                if _cloud_host(name, entry):
                    continue
                with suppress(ProviderError):
                    if "completion" in (await self._show(name)).get("capabilities", ["completion"]):
                        return name
        return None


def _cloud_host(name: str, entry: Frame) -> str:
    if remote := entry.get("remote_host"):
        return urlsplit(str(remote)).hostname or _CLOUD
    return _CLOUD if entry.get("remote_model") else cloud_by_name(name)


def cloud_by_name(name: str) -> str:
    return _CLOUD if re.search(r":(.*-)?cloud$", name) else ""


def _size(shown: Frame, name: str) -> int | None:
    facts = shown.get("model_info") or {}
    return count_of(facts.get(f"{facts.get('general.architecture')}.{name}")) or None


def _affordable_window(shown: Frame, *, here: bool) -> int:
    """Ollama takes a window's memory up front: a key and a value for each layer and token."""
    layers, heads = _size(shown, "block_count"), _size(shown, "attention.head_count_kv")
    if not (here and layers and heads):
        return _USUAL_WINDOW
    import psutil

    token_bytes = 2 * 2 * layers * heads * (_size(shown, "attention.key_length") or 128)
    room = psutil.virtual_memory().total * _MEMORY_SHARE
    return next((size for size in _WINDOWS if size * token_bytes <= room), _WINDOWS[-1])


def _message(message: PromptMessage) -> Frame:
    sent: Frame = {"role": message["role"], "content": message["content"]}
    if answered := message.get("answers"):
        sent |= {"tool_name": answered.name, "tool_call_id": answered.id}
    if images := message.get("images"):
        sent["images"] = [image.data for image in images]
    if thought := echo_in(message, "ollama"):
        sent["thinking"] = thought
    if calls := message.get("tool_calls"):
        sent["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            for call in calls
        ]
    return sent


class _Reader(TextReader):
    def __init__(self) -> None:
        super().__init__()
        self._last: Frame = {}
        self._calls: list[ToolCall] = []
        self._thoughts: list[str] = []

    def read(self, frame: Frame) -> None:
        message = frame.get("message") or {}
        self._reasoning += message.get("thinking") or ""
        self._thoughts.append(message.get("thinking") or "")
        self._text += message.get("content") or ""
        for call in message.get("tool_calls") or ():
            function = call["function"]
            self._calls.append(
                tool_call(call.get("id"), function["name"], function.get("arguments"))
            )
        self._last = frame
        self.complete = self.ended = frame.get("done") is True

    def finish(self) -> Iterator[Delta]:
        prompt = count_of(self._last.get("prompt_eval_count"))
        usage = Usage(prompt, count_of(self._last.get("eval_count")) or 0) if prompt else None
        yield from self._calls
        cut = self._last.get("done_reason") == "length"
        echo = echo_of("ollama", "".join(self._thoughts)) if self._calls else None
        yield Finish("length" if cut else "tools" if self._calls else "stop", usage, echo)
