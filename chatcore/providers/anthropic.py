"""Anthropic's Messages API."""

from collections.abc import AsyncGenerator, Iterator, Mapping, Set
from typing import Any, ClassVar

from msgspec.structs import asdict

from chatcore.history.messages import Usage
from chatcore.providers.endpoint import Endpoint
from chatcore.providers.frames import Frame
from chatcore.providers.protocol import Delta, Finish, ModelInfo, PromptMessage, Request
from chatcore.providers.wire import (
    CACHE_MARK,
    CALLING,
    THINKING,
    HttpProvider,
    Listed,
    TextReader,
    cache_points,
    count_of,
    echo_in,
    echo_of,
    replayed,
    text_of,
    tool_call,
)

_VERSION = "2026-10-21"
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "pause_turn")


class Anthropic(HttpProvider):
    optional: ClassVar[Mapping[str, str]] = {
        "effort": "effort|output_config",
        "thinking": "thinking|adaptive",
    }

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        endpoint.key_header = "x-api-key"
        endpoint.headers["anthropic-version"] = _VERSION
        self._capabilities: dict[str, Frame] = {}

    def body(self, request: Request, refused: Set[str]) -> Frame:
        # No temperature: recent models refuse any but their own.
        body: Frame = {"model": request.model, "max_tokens": request.reply_tokens, "stream": True}
        adaptive = _supports(self._capabilities.get(request.model), "thinking", "types", "adaptive")
        if adaptive is None:
            # A gateway's list may not tell. A model that cannot will say so.
            adaptive = "claude" in request.model
        if adaptive and "thinking" not in refused:
            # Without `display`, the thought is withheld and only pings arrive.
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
        if request.effort and "effort" not in refused:
            body["output_config"] = {"effort": request.effort}
        if request.tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in request.tools
            ]
            if not request.may_call_tools:
                body["tool_choice"] = {"type": "none"}
        return body | _conversation(request)

    def _send(self, request: Request, body: Frame) -> AsyncGenerator[Delta]:
        return self.endpoint.stream("/v1/messages", request, body, _Reader())

    async def _entries(self) -> dict[str, Frame]:
        page = await self.endpoint.look_up("/v1/models?limit=1000")
        return {text_of(entry["id"]): entry for entry in page["data"]}

    async def _list(self) -> list[Listed]:
        return [
            Listed(name, count_of(entry.get("max_input_tokens")))
            for name, entry in (await self._entries()).items()
            if entry.get("lifecycle") != "retired"
        ]

    async def _describe(self, model: str) -> ModelInfo:
        # An alias is listed under its dated name.
        entries = await self._entries()
        dated = (entry for name, entry in entries.items() if name[:-9] == model)
        entry = entries.get(model) or next(dated, {})
        self._capabilities[model] = entry.get("capabilities") or {}
        return ModelInfo(
            count_of(entry.get("max_input_tokens")) or None,
            count_of(entry.get("max_tokens")) or None,
            tools=True,
            vision=_supports(entry, "capabilities", "image_input"),
        )


def _supports(tree: Any, *path: str) -> bool | None:
    for name in (*path, "supported"):
        tree = tree.get(name) if isinstance(tree, dict) else None
    return tree if isinstance(tree, bool) else None


def _conversation(request: Request) -> Frame:
    system: Frame = {}
    turns: list[Frame] = []
    cached = cache_points(request.messages)
    for at, message in enumerate(request.messages):
        if not (blocks := _blocks(message)):
            continue
        if at in cached:
            blocks[-1] |= CACHE_MARK
        role = "user" if message["role"] == "tool" else message["role"]
        if role == "system":
            system = {"system": blocks}
        elif turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    return system | {"messages": turns}


def _blocks(message: PromptMessage) -> list[Frame]:
    text = message["content"]
    if answered := message.get("answers"):
        return [{"type": "tool_result", "tool_use_id": answered.id, "content": text}]
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in message.get("tool_calls", ())
    ]
    return replayed(echo_in(message, "anthropic"), "tool_use", calls) or [
        *(
            {"type": "image", "source": {"type": "base64", **asdict(image)}}
            for image in message.get("images", ())
        ),
        # A blank text block is refused.
        *([{"type": "text", "text": text}] if text.strip() else ()),
        *calls,
    ]


class _Reader(TextReader):
    def __init__(self) -> None:
        super().__init__()
        self._reason = ""
        self._counts: dict[str, int] = {}
        self._blocks: dict[int, Frame] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        self._open = ""
        """The type of the block that is being written."""

    def read(self, frame: Frame) -> None:
        match frame.get("type"):
            case "message_start":
                self._count(frame["message"])
            case "content_block_start":
                self._blocks[frame["index"]] = {**frame["content_block"]}
                self._open = frame["content_block"].get("type")
            case "content_block_delta":
                self._extend(frame["index"], frame["delta"])
            case "content_block_stop":
                self._open = ""
            case "message_delta":
                self._count(frame)
                self._reason = text_of(frame["delta"].get("stop_reason"))
                self.complete = bool(self._reason)
            case "message_stop":
                self.complete = self.ended = True
        # In these blocks even a ping shows work: a thought, or a long argument, comes at its end.
        self._busy = {"thinking": THINKING, "tool_use": CALLING}.get(self._open)

    def _count(self, holder: Frame) -> None:
        # Each report is a running total, and may leave out or null what has not changed.
        usage = holder.get("usage") or {}
        self._counts |= {name: n for name, n in usage.items() if count_of(n) is not None}

    def _extend(self, index: int, delta: Frame) -> None:
        self._text += delta.get("text") or ""
        self._reasoning += delta.get("thinking") or ""
        for name in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
            self._pieces.setdefault((index, name), []).append(delta[name])

    def finish(self) -> Iterator[Delta]:
        if self._reason == "refusal":
            yield Finish("filtered", self._usage())
            return
        for (index, name), pieces in self._pieces.items():
            self._blocks.setdefault(index, {})[name] = "".join(pieces)
        cut, called = self._reason in _CUT_SHORT, False
        for block in self._blocks.values():
            if block.get("type") == "tool_use":
                arguments = block.pop("partial_json", None) or block.get("input") or None
                yield tool_call(block.get("id"), block["name"], arguments, cut=cut)
                called = True
        yield Finish(
            "length" if cut else "tools" if called else "stop", self._usage(), self._echo()
        )

    def _echo(self) -> Any:
        """A signature holds only if all the blocks before it come back, in their order."""
        blocks = [block for block in self._blocks.values() if _is_whole(block)]
        thoughts = [block for block in blocks if "thinking" in block["type"]]
        return echo_of("anthropic", blocks) if 0 < len(thoughts) < len(blocks) else None

    def _usage(self) -> Usage | None:
        read = self._counts.get("cache_read_input_tokens")
        written = self._counts.get("cache_creation_input_tokens")
        prompt = self._counts.get("input_tokens", 0) + (read or 0) + (written or 0)
        completion = self._counts.get("output_tokens", 0)
        return Usage(prompt, completion, read, written) if prompt else None


def _is_whole(block: Frame) -> bool:
    """A thought that was cut off before its signature is refused, and so is blank text."""
    needed = {"thinking": "signature", "text": "text"}.get(block.get("type", ""), "type")
    return bool(block.get(needed, "").strip())
