"""OpenAI's chat completions, as OpenAI, Gemini, OpenRouter, Groq and local servers speak it."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.history.messages import Usage
from chatcore.providers.endpoint import Endpoint
from chatcore.providers.failures import Rejected
from chatcore.providers.frames import DONE, Frame
from chatcore.providers.ollama import Ollama
from chatcore.providers.prices import catalogued_window
from chatcore.providers.protocol import (
    Delta,
    Finish,
    ModelInfo,
    Progress,
    PromptMessage,
    ProviderError,
    Request,
    ToolCall,
)
from chatcore.providers.wire import (
    CACHE_MARK,
    HttpProvider,
    TextReader,
    cache_points,
    count_of,
    data_url,
    echo_in,
    function_tool,
    no_such_model,
    text_of,
    tool_call,
)

_NOT_FOR_CHAT = re.compile(
    r"embed|whisper|tts|dall-e|moderation|transcribe|realtime|audio|image|sora|veo-|rerank"
    r"|davinci|babbage"
)
# vLLM, OpenRouter, Groq and LM Studio each have their own name for it.
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "loaded_context_length")


class Dialect(Struct, frozen=True):
    """Where the servers differ. Many refuse a field that they do not know."""

    reply_limit: str = "max_tokens"
    ask_for_usage: bool = True
    cache_key: str = ""
    """The field that keeps a conversation on the machine that holds its cache."""
    cache_points: bool = False
    """Claude models cache only what is marked, also through a router."""
    extra: Frame = field(default_factory=dict)
    """Fields that every request carries."""
    lists_windows: bool = True
    listed_as: str = ""
    """A prefix that the list of models has and a request does not."""


DIALECTS = {
    "api.openai.com": Dialect(
        "max_completion_tokens", cache_key="prompt_cache_key", lists_windows=False
    ),
    "generativelanguage.googleapis.com": Dialect(lists_windows=False, listed_as="models/"),
    "api.groq.com": Dialect("max_completion_tokens"),
    "openrouter.ai": Dialect(
        "max_completion_tokens",
        cache_key="session_id",
        cache_points=True,
        # For a model with a small window, it would cut the middle of the prompt in silence.
        extra={"plugins": [{"id": "context-compression", "enabled": False}]},
    ),
}


class OpenAICompatible(HttpProvider):
    def __init__(self, endpoint: Endpoint, dialect: Dialect | None = None) -> None:
        super().__init__(endpoint)
        self._dialect = dialect or DIALECTS.get(endpoint.host, Dialect())
        self._ollama: Ollama | None = None

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        while True:
            dialect = self._dialect
            try:
                async with aclosing(self._attempt(request)) as deltas:
                    async for delta in deltas:
                        yield delta
                return
            except Rejected as error:
                self._dialect = _adapted(dialect, str(error))
                if self._dialect == dialect:
                    raise

    def _attempt(self, request: Request) -> AsyncGenerator[Delta]:
        if self._ollama:
            return self._ollama.stream(request)
        url, body = f"{self.endpoint.url}/chat/completions", request_body(request, self._dialect)
        return self.endpoint.stream(url, body, _Reader(), no_such_model(request.model))

    async def _entries(self) -> dict[str, Frame]:
        page = await self.endpoint.look_up(f"{self.endpoint.url}/models")
        return {entry["id"].removeprefix(self._dialect.listed_as): entry for entry in page["data"]}

    async def _list(self) -> list[str]:
        return [name for name in await self._entries() if not _NOT_FOR_CHAT.search(name)]

    async def _describe(self, model: str) -> ModelInfo:
        if not self._dialect.lists_windows:
            window = await asyncio.to_thread(catalogued_window, self.endpoint.host, model)
            return ModelInfo(window, tools=True)
        entries = await self._entries()
        # A server with one model answers to any name.
        entry = entries.get(model) or (next(iter(entries.values())) if len(entries) == 1 else {})
        info = _info_in(entry)
        if self.endpoint.host in DIALECTS or (info.window and entry.get("owned_by") != "llamacpp"):
            return info
        return await self._ask_local_server(model, info)

    async def _ask_local_server(self, model: str, info: ModelInfo) -> ModelInfo:
        llama, studio, ollama = await asyncio.gather(
            *map(self._page, ("props", "api/v0/models", "api/version"))
        )
        if settings := llama.get("default_generation_settings"):
            self._dialect = replace(self._dialect, extra={"return_progress": True})
            tools = llama.get("chat_template_caps", {}).get("supports_tool_calls", True)
            return ModelInfo(count_of(settings.get("n_ctx")) or info.window, tools=bool(tools))
        if "version" in ollama:
            # Ollama's OpenAI endpoint cuts a long prompt in silence; its own can be told not to.
            self._ollama = Ollama(self.endpoint)
            return await self._ollama.describe(model)
        entries = (entry for entry in studio.get("data", ()) if entry["id"] == model)
        return replace(info, window=_info_in(next(entries, {})).window or info.window)

    async def _page(self, path: str) -> Frame:
        try:
            return await self.endpoint.look_up(f"{self.endpoint.root}/{path}")
        except ProviderError:
            return {}


def _info_in(entry: Frame) -> ModelInfo:
    sizes = [*map(entry.get, _WINDOW_FIELDS), (entry.get("meta") or {}).get("n_ctx")]
    limits = entry.get("top_provider") or entry
    parameters = entry.get("supported_parameters")
    return ModelInfo(
        window=next(filter(count_of, sizes), None),
        max_reply=count_of(limits.get("max_completion_tokens")) or None,
        tools=parameters is None or "tools" in parameters,
    )


def _adapted(dialect: Dialect, refusal: str) -> Dialect:
    """Gateways pass on the rules of whatever stands behind them, and name the field at fault."""
    if "max_completion_tokens" in refusal:
        return replace(dialect, reply_limit="max_completion_tokens")
    if "stream_options" in refusal:
        return replace(dialect, ask_for_usage=False)
    return dialect


def request_body(request: Request, dialect: Dialect) -> Frame:
    messages = [_message(message) for message in request.messages]
    if dialect.cache_points and request.model.startswith("anthropic/"):
        for at in cache_points(request.messages):
            if isinstance(content := messages[at]["content"], str):
                content = [{"type": "text", "text": content}]
            messages[at]["content"] = [*content[:-1], content[-1] | CACHE_MARK]
    body = {
        "model": request.model,
        "messages": messages,
        "stream": True,
        dialect.reply_limit: request.reply_tokens,
        **dialect.extra,
    }
    if dialect.ask_for_usage:
        body["stream_options"] = {"include_usage": True}
    if dialect.cache_key and request.cache_key:
        body[dialect.cache_key] = request.cache_key
    if request.tools:
        body["tools"] = [function_tool(tool) for tool in request.tools]
        if not request.may_call_tools:
            body["tool_choice"] = "none"
    return body


def _message(message: PromptMessage) -> Frame:
    sent: Frame = {"role": message["role"], "content": message["content"]}
    if answered := message.get("answers"):
        sent["tool_call_id"] = answered.id
    if calls := message.get("tool_calls"):
        sent["content"] = message["content"] or None
        echo = echo_in(message, "openai") or {}
        signed = echo.get("calls", {})
        sent["tool_calls"] = [_call(call) | signed.get(call.id, {}) for call in calls]
        sent |= echo.get("message", {})
    if images := message.get("images"):
        pictures = [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in images]
        sent["content"] = [*pictures, {"type": "text", "text": message["content"]}]
    return sent


def _call(call: ToolCall) -> Frame:
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}


class _PartialCall(Struct):
    index: Any
    id: Any
    name: str = ""
    arguments: str = ""
    signature: Any = None


class _Reader(TextReader):
    def __init__(self) -> None:
        super().__init__()
        self._reason = ""
        self._usage: Usage | None = None
        self._progress: list[Progress] = []
        self._calls: list[_PartialCall] = []
        self._thought = ""
        self._thought_details: list[Frame] = []

    def take(self) -> Iterator[Delta]:
        progress, self._progress = self._progress, []
        yield from progress
        yield from super().take()

    def read(self, frame: Frame) -> None:
        if frame is DONE:
            self.complete = self.ended = True
            return
        groq = frame.get("x_groq") or {}
        choice = (frame.get("choices") or [{}])[0]
        if groq.get("error") or choice.get("error") or choice.get("finish_reason") == "error":
            raise ProviderError("The provider failed partway through its reply.", retryable=True)
        if usage := frame.get("usage") or groq.get("usage"):
            self._usage = _usage(usage)
        if (progress := frame.get("prompt_progress")) and progress["total"] > progress["cache"]:
            done, total = (progress[name] - progress["cache"] for name in ("processed", "total"))
            self._progress.append(Progress("Reading the prompt", done / total))
        # A server that does not stream sends one whole message.
        delta = choice.get("delta") or choice.get("message") or {}
        self._read_delta(delta)
        if self._reason and delta.get("content"):
            # Some gateways say "stop" on every frame. Then only the closing frame counts.
            self.complete = False
        elif choice.get("finish_reason") or ("message" in choice and "delta" not in choice):
            self.complete = True
        if reason := choice.get("finish_reason"):
            self._reason = text_of(reason)

    def _read_delta(self, delta: Frame) -> None:
        if thought := delta.get("reasoning_content") or delta.get("reasoning"):
            self._reasoning += thought
            self._thought += thought if delta.get("reasoning_content") else ""
        self._thought_details += delta.get("reasoning_details") or ()
        self._text += delta.get("content") or delta.get("refusal") or ""
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)

    def _add_to_call(self, piece: Frame) -> None:
        # Gemini gives parallel calls one index, or none, so a new id also starts a new call.
        index, call_id, function = piece.get("index"), piece.get("id"), piece.get("function") or {}
        same = (
            c for c in reversed(self._calls) if c.index == index and call_id in (None, "", c.id)
        )
        call = next(same, None)
        if call is None or (function.get("name") and call.arguments and not call_id):
            self._calls.append(call := _PartialCall(index, call_id))
        arguments = function.get("arguments") or ""
        call.name = call.name or text_of(function.get("name"))
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.signature = piece.get("extra_content") or call.signature

    def finish(self) -> Iterator[Delta]:
        yield from self._tags.flush()
        if self._reason == "content_filter":
            yield Finish("filtered", self._usage)
            return
        # Thinking models refuse a tool's result unless the thought that led to it comes back too.
        thoughts = {"reasoning_content": self._thought, "reasoning_details": self._thought_details}
        kept = {name: value for name, value in thoughts.items() if value}
        cut, signed = self._reason == "length", {}
        for partial in self._calls:
            yield (call := tool_call(partial.id, partial.name, partial.arguments, cut=cut))
            if partial.signature:
                signed[call.id] = {"extra_content": partial.signature}
        echo = {"openai": {"message": kept, "calls": signed}} if kept or signed else None
        yield Finish("length" if cut else "tools" if self._calls else "stop", self._usage, echo)


def _usage(usage: Frame) -> Usage | None:
    details, cost = usage.get("prompt_tokens_details") or {}, usage.get("cost")
    if not (prompt := count_of(usage.get("prompt_tokens"))):
        return None
    # Gemini bills thinking as output, but counts it only in the total.
    beyond_prompt = (count_of(usage.get("total_tokens")) or 0) - prompt
    return Usage(
        prompt_tokens=prompt,
        completion_tokens=max(count_of(usage.get("completion_tokens")) or 0, beyond_prompt),
        cached_tokens=count_of(details.get("cached_tokens")),
        cache_write_tokens=count_of(details.get("cache_write_tokens")),
        cost=float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e9 else None,
    )
