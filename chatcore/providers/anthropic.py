"""Anthropic's Messages API."""

from collections.abc import AsyncGenerator, Iterator

from msgspec.structs import asdict

from chatcore.history.messages import Usage
from chatcore.providers.frames import Frame
from chatcore.providers.protocol import (
    Delta,
    Finish,
    ModelInfo,
    PromptMessage,
    Request,
)
from chatcore.providers.wire import (
    CACHE_MARK,
    HttpProvider,
    TextReader,
    cache_points,
    count_of,
    echo_in,
    no_such_model,
    text_of,
    tool_call,
)

_VERSION = "2026-10-21"
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")


class Anthropic(HttpProvider):
    def stream(self, request: Request) -> AsyncGenerator[Delta]:
        url, body = f"{self.endpoint.root}/v1/messages", request_body(request)
        hint = no_such_model(request.model)
        return self.endpoint.stream(url, body, _Reader(), hint, self._headers())

    def _headers(self) -> dict[str, str]:
        key = self.endpoint.key.value
        return {"anthropic-version": _VERSION} | ({"x-api-key": key} if key else {})

    async def _entries(self) -> list[Frame]:
        url = f"{self.endpoint.root}/v1/models?limit=1000"
        return list((await self.endpoint.look_up(url, headers=self._headers()))["data"])

    async def _list(self) -> list[str]:
        return [text_of(entry["id"]) for entry in await self._entries()]

    async def _describe(self, model: str) -> ModelInfo:
        # An alias is listed under its dated name.
        entries = {entry["id"]: entry for entry in await self._entries()}
        dated = (entry for name, entry in entries.items() if name.rpartition("-")[0] == model)
        entry = entries.get(model) or next(dated, {})
        sizes = (count_of(entry.get(name)) or None for name in ("max_input_tokens", "max_tokens"))
        return ModelInfo(next(sizes), next(sizes), tools=True)


def request_body(request: Request) -> Frame:
    # No temperature: recent models refuse any but their own.
    body: Frame = {"model": request.model, "max_tokens": request.reply_tokens, "stream": True}
    turns: list[Frame] = []
    cached = cache_points(request.messages)
    for at, message in enumerate(request.messages):
        blocks = _blocks(message)
        if at in cached:
            blocks[-1] |= CACHE_MARK
        role = "user" if message["role"] == "tool" else message["role"]
        if not blocks:
            continue
        if role == "system":
            body["system"] = blocks
        elif turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        if not request.may_call_tools:
            body["tool_choice"] = {"type": "none"}
    return body | {"messages": turns}


def _blocks(message: PromptMessage) -> list[Frame]:
    text = message["content"]
    if answered := message.get("answers"):
        return [{"type": "tool_result", "tool_use_id": answered.id, "content": text}]
    calls = message.get("tool_calls", ())
    return [
        *(echo_in(message, "anthropic") or ()),
        *(
            {"type": "image", "source": {"type": "base64", **asdict(image)}}
            for image in message.get("images", ())
        ),
        # A blank text block is refused.
        *([{"type": "text", "text": text}] if text.strip() else ()),
        *({"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls),
    ]


class _Reader(TextReader):
    def __init__(self) -> None:
        super().__init__()
        self._reason = ""
        self._counts: dict[str, int] = {}
        self._blocks: dict[int, Frame] = {}

    def read(self, frame: Frame) -> None:
        match frame.get("type"):
            case "message_start":
                self._count(frame["message"])
            case "content_block_start":
                self._blocks[frame["index"]] = {**frame["content_block"]}
            case "content_block_delta":
                self._extend(self._blocks.setdefault(frame["index"], {}), frame["delta"])
            case "message_delta":
                self._count(frame)
                self._reason = text_of(frame["delta"].get("stop_reason"))
                self.complete = bool(self._reason)
            case "message_stop":
                self.complete = self.ended = True

    def _count(self, holder: Frame) -> None:
        # Each report is a running total, and may leave out or null what has not changed.
        usage = holder.get("usage") or {}
        self._counts |= {name: n for name, n in usage.items() if count_of(n) is not None}

    def _extend(self, block: Frame, delta: Frame) -> None:
        self._text += delta.get("text") or ""
        self._reasoning += delta.get("thinking") or ""
        for name in ("thinking", "signature", "partial_json"):
            if name in delta:
                block[name] = block.get(name, "") + delta[name]

    def finish(self) -> Iterator[Delta]:
        yield from self._tags.flush()
        if self._reason == "refusal":
            yield Finish("filtered", self._usage())
            return
        cut = self._reason in _CUT_SHORT
        thoughts = [b for b in self._blocks.values() if b.get("signature") or b.get("data")]
        calls = [block for block in self._blocks.values() if block.get("type") == "tool_use"]
        for call in calls:
            arguments = call.get("partial_json") or call.get("input") or None
            yield tool_call(call.get("id"), call["name"], arguments, cut=cut)
        echo = {"anthropic": thoughts} if thoughts else None
        yield Finish("length" if cut else "tools" if calls else "stop", self._usage(), echo)

    def _usage(self) -> Usage | None:
        read = self._counts.get("cache_read_input_tokens")
        written = self._counts.get("cache_creation_input_tokens")
        prompt = self._counts.get("input_tokens", 0) + (read or 0) + (written or 0)
        completion = self._counts.get("output_tokens", 0)
        return Usage(prompt, completion, read, written) if prompt else None
