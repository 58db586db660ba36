"""OpenAI's chat completions, as most hosted providers and local servers speak it."""

import asyncio
import json
from collections.abc import AsyncGenerator, Mapping, Set
from typing import ClassVar

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.providers.chunks import ChunkReader
from chatcore.providers.endpoint import Endpoint
from chatcore.providers.frames import Frame
from chatcore.providers.model_lists import chat_models, entries_at, info_in
from chatcore.providers.ollama import Ollama
from chatcore.providers.protocol import (
    Delta,
    KeyRefused,
    ModelInfo,
    PromptMessage,
    ProviderError,
    Request,
    ToolCall,
)
from chatcore.providers.wire import (
    CACHE_MARK,
    HttpProvider,
    Listed,
    cache_points,
    count_of,
    data_url,
    echo_in,
    function_tool,
)


class Dialect(Struct, frozen=True):
    """Where the servers differ. Many refuse a field that they do not know."""

    reply_limit: str = "max_tokens"
    ask_for_usage: bool = True
    cache_key: str = ""
    """The field that keeps a conversation on the machine that holds its cache."""
    is_router: bool = False
    """It has OpenRouter's own fields: `reasoning`, and marks for the cache of Claude models."""
    extra: Frame = field(default_factory=dict)
    """Fields that every request carries."""
    lists_windows: bool = True
    key_page: str = ""
    """A page that needs the key, where the list of models does not."""
    no_thought: Frame = field(default_factory=dict)
    """What a step must carry in the place of a thought that it does not have."""
    no_signature: Frame = field(default_factory=dict)
    """The same for the first call of a step."""
    valid_id: str = r".{1,40}"
    reply_after_results: bool = False
    """A user's message may not follow a tool's result."""


DIALECTS = {
    "api.openai.com": Dialect(
        "max_completion_tokens", cache_key="prompt_cache_key", lists_windows=False
    ),
    "generativelanguage.googleapis.com": Dialect(
        lists_windows=False,
        # Google's word for a call that another model made.
        no_signature={
            "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
        },
    ),
    "api.groq.com": Dialect("max_completion_tokens"),
    "api.deepseek.com": Dialect(lists_windows=False, no_thought={"reasoning_content": ""}),
    "api.mistral.ai": Dialect(
        ask_for_usage=False,
        cache_key="prompt_cache_key",
        valid_id=r"[A-Za-z0-9]{9}",
        reply_after_results=True,
    ),
    "api.x.ai": Dialect("max_completion_tokens"),
    "openrouter.ai": Dialect(
        "max_completion_tokens",
        cache_key="session_id",
        is_router=True,
        # For a model with a small window, it would cut the middle of the prompt in silence.
        extra={"plugins": [{"id": "context-compression", "enabled": False}]},
        key_page="key",
        valid_id=HttpProvider.valid_id,
    ),
}


class OpenAICompatible(HttpProvider):
    # Gateways pass on the rules of whatever stands behind them, and name the field at fault.
    optional: ClassVar[Mapping[str, str]] = {
        "max_tokens": "max_completion_tokens",
        "usage": "stream_options",
        "effort": r"(?i)effort|reasoning|thinking",
    }

    def __init__(self, endpoint: Endpoint, dialect: Dialect | None = None) -> None:
        super().__init__(endpoint)
        self._dialect = dialect or DIALECTS.get(endpoint.host, Dialect())
        self._ollama: Ollama | None = None
        self.valid_id = self._dialect.valid_id

    def stream(self, request: Request) -> AsyncGenerator[Delta]:
        return self._ollama.stream(request) if self._ollama else super().stream(request)

    def body(self, request: Request, refused: Set[str]) -> Frame:
        dialect = self._dialect
        limit = "max_completion_tokens" if "max_tokens" in refused else dialect.reply_limit
        body = {
            "model": request.model,
            "messages": _messages(request, dialect),
            "stream": True,
            limit: request.reply_tokens,
            **dialect.extra,
        }
        if dialect.ask_for_usage and "usage" not in refused:
            body["stream_options"] = {"include_usage": True}
        if dialect.cache_key and request.cache_key:
            body[dialect.cache_key] = request.cache_key
        if (effort := request.effort) and "effort" not in refused:
            body |= (
                {"reasoning": {"effort": effort}}
                if dialect.is_router
                else {"reasoning_effort": effort}
            )
        if request.tools:
            body["tools"] = [function_tool(tool) for tool in request.tools]
            if not request.may_call_tools:
                body["tool_choice"] = "none"
        return body

    def _send(self, request: Request, body: Frame) -> AsyncGenerator[Delta]:
        reader = ChunkReader(
            keeps_every_thought=bool(self._dialect.no_thought),
            # Left to go on, a small model repeats a call until its reply is full. llama.cpp does
            # not stop it for `parallel_tool_calls`.
            one_call=self._is_small(request.model),
        )
        return self.endpoint.stream("chat/completions", request, body, reader)

    async def check_key(self) -> None:
        try:
            if self._dialect.key_page:
                await self.endpoint.look_up(self._dialect.key_page)
        except KeyRefused:
            raise
        except ProviderError:
            return

    async def _list(self) -> list[Listed]:
        return chat_models(await entries_at(self.endpoint))

    async def _describe(self, model: str) -> ModelInfo:
        if not self._dialect.lists_windows:
            return ModelInfo(tools=True)
        entries = await entries_at(self.endpoint)
        # A server with one model answers to any name.
        entry = entries.get(model) or (next(iter(entries.values())) if len(entries) == 1 else {})
        info = info_in(entry)
        if self.endpoint.host in DIALECTS or (info.window and entry.get("owned_by") != "llamacpp"):
            return info
        return await self._ask_local_server(model, info)

    async def _ask_local_server(self, model: str, info: ModelInfo) -> ModelInfo:
        llama, studio, ollama = await asyncio.gather(
            *map(self._page, ("/props", "/api/v0/models", "/api/version"))
        )
        if settings := llama.get("default_generation_settings"):
            self._dialect = replace(self._dialect, extra={"return_progress": True})
            return replace(
                info,
                window=count_of(settings.get("n_ctx")) or info.window,
                tools=bool(llama.get("chat_template_caps", {}).get("supports_tool_calls", True)),
                vision=bool(llama.get("modalities", {}).get("vision")),
            )
        if "version" in ollama:
            # Ollama's OpenAI endpoint cuts a long prompt in silence; its own can be told not to.
            self._ollama = self._ollama or Ollama(self.endpoint)
            return await self._ollama.describe(model)
        entry: Frame = next((e for e in studio.get("data", ()) if e["id"] == model), {})
        vision = {"vlm": True, "llm": False}.get(entry.get("type", ""), info.vision)
        return replace(info, window=info_in(entry).window or info.window, vision=vision)

    async def _page(self, path: str) -> Frame:
        try:
            return await self.endpoint.look_up(path)
        except ProviderError:
            return {}


def _messages(request: Request, dialect: Dialect) -> list[Frame]:
    marks = dialect.is_router and request.model.startswith("anthropic/")
    cached = cache_points(request.messages) if marks else []
    sent: list[Frame] = []
    for at, message in enumerate(request.messages):
        if (
            dialect.reply_after_results
            and message["role"] == "user"
            and sent
            and sent[-1]["role"] == "tool"
        ):
            sent.append({"role": "assistant", "content": "Noted."})
        sent.append(_step(message, dialect) if message["role"] == "assistant" else _told(message))
        if at in cached:
            *parts, last = _parts(sent[-1]["content"])
            sent[-1]["content"] = [*parts, last | CACHE_MARK]
    return sent


def _told(message: PromptMessage) -> Frame:
    sent: Frame = {"role": message["role"], "content": message["content"]}
    if answered := message.get("answers"):
        sent["tool_call_id"] = answered.id
    if images := message.get("images"):
        pictures = [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in images]
        sent["content"] = [*pictures, *_parts(message["content"])]
    return sent


def _step(message: PromptMessage, dialect: Dialect) -> Frame:
    echo, text = echo_in(message, "openai") or {}, message["content"]
    sent: Frame = {
        "role": "assistant",
        "content": text,
        **dialect.no_thought,
        **echo.get("fields", {}),
    }
    if calls := message.get("tool_calls"):
        signed = dict(enumerate(echo.get("calls") or [dialect.no_signature]))
        sent["tool_calls"] = [_call(call) | signed.get(at, {}) for at, call in enumerate(calls)]
        sent["content"] = text or None
    if thoughts := echo.get("parts"):
        sent["content"] = [*thoughts, *_parts(text)]
    return sent


def _parts(content: str | list[Frame]) -> list[Frame]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _call(call: ToolCall) -> Frame:
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}
