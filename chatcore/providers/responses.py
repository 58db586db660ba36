"""OpenAI's Responses API, the only one on which its current models both reason and use tools."""

import json
import re
from collections.abc import AsyncGenerator, Iterator, Mapping, Set
from typing import ClassVar

from chatcore.history.messages import Usage
from chatcore.providers.frames import DONE, Frame
from chatcore.providers.model_lists import chat_models, entries_at, info_in
from chatcore.providers.protocol import Delta, Finish, ModelInfo, PromptMessage, Request
from chatcore.providers.wire import (
    CALLING,
    THINKING,
    HttpProvider,
    Listed,
    TextReader,
    count_of,
    data_url,
    echo_in,
    echo_of,
    function_tool,
    replayed,
    tool_call,
)

_HAS_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_LEAST_REPLY = 16


class Responses(HttpProvider):
    optional: ClassVar[Mapping[str, str]] = {
        "breakpoint": "prompt_cache_breakpoint",
        "cache key": "prompt_cache_key",
        # An organization that is not verified gets no summaries.
        "summary": r"summar|reasoning\b(?!.effort)",
        "effort": "effort|reasoning",
    }
    valid_id = r"[A-Za-z0-9_-]{1,64}"

    def body(self, request: Request, refused: Set[str]) -> Frame:
        # The system prompt goes into `input`, since `instructions` lies outside the cache.
        items = [item for message in request.messages for item in _items(message)]
        marks = _HAS_BREAKPOINTS.match(request.model) and "breakpoint" not in refused
        if marks and items and items[0].get("role") == "system":
            # The server marks the newest message itself. This mark outlives a trim.
            items[0]["content"][-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
        body: Frame = {
            "model": request.model,
            "input": items,
            "max_output_tokens": max(request.reply_tokens, _LEAST_REPLY),
            "stream": True,
            # By default the prompt is kept for 30 days.
            "store": False,
        }
        wishes = {"summary": "auto", "effort": request.effort}
        if reasoning := {name: v for name, v in wishes.items() if v and name not in refused}:
            body["reasoning"] = reasoning
        if request.cache_key and "cache key" not in refused:
            body["prompt_cache_key"] = request.cache_key
        if request.tools:
            # Strict mode, the default here, would make every optional argument a required one.
            flat = {"type": "function", "strict": False}
            body["tools"] = [flat | function_tool(tool)["function"] for tool in request.tools]
            if not request.may_call_tools:
                body["tool_choice"] = "none"
        return body

    def _send(self, request: Request, body: Frame) -> AsyncGenerator[Delta]:
        return self.endpoint.stream("responses", request, body, _Reader())

    async def _list(self) -> list[Listed]:
        return chat_models(await entries_at(self.endpoint))

    async def _describe(self, model: str) -> ModelInfo:
        if self.endpoint.host == "api.openai.com":
            # Its list has no sizes, so asking would only delay the first reply.
            return ModelInfo(tools=True)
        return info_in((await entries_at(self.endpoint)).get(model, {}))


def _items(message: PromptMessage) -> list[Frame]:
    text = message["content"]
    if answered := message.get("answers"):
        return [{"type": "function_call_output", "call_id": answered.id, "output": text}]
    if message["role"] != "assistant":
        pictures = [
            {"type": "input_image", "image_url": data_url(image), "detail": "auto"}
            for image in message.get("images", ())
        ]
        return [
            {"role": message["role"], "content": [*pictures, {"type": "input_text", "text": text}]}
        ]
    calls = [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": json.dumps(call.arguments, ensure_ascii=False),
        }
        for call in message.get("tool_calls", ())
    ]
    ids = [{"call_id": call["call_id"]} for call in calls]
    said = [{"role": "assistant", "content": text}] if text else []
    return replayed(echo_in(message, "responses"), "function_call", ids) or [*said, *calls]


class _Reader(TextReader):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Frame] = []
        self._response: Frame = {}
        self._open = ""
        """The type of the item that is being written."""
        self._has_thought = self._refused = False

    def read(self, frame: Frame) -> None:
        match frame.get("type"):
            case "response.output_text.delta":
                self._text += frame["delta"]
            case "response.refusal.delta":
                self._text += frame["delta"]
                self._refused = True
            case "response.reasoning_summary_part.added" if self._has_thought:
                self._reasoning += "\n\n"
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._reasoning += frame["delta"]
                self._has_thought = True
            case "response.output_item.added":
                self._open = frame["item"].get("type")
            case "response.output_item.done":
                self._items.append({**frame["item"]})
                self._open = ""
            case "response.completed" | "response.incomplete":
                self._response = {**frame["response"]}
                self.complete = self.ended = True
        self.ended = self.ended or frame is DONE
        self._busy = {"reasoning": THINKING, "function_call": CALLING}.get(self._open)

    def finish(self) -> Iterator[Delta]:
        cause = (self._response.get("incomplete_details") or {}).get("reason")
        if self._refused or cause == "content_filter":
            yield Finish("filtered", self._usage())
            return
        cut = self._response.get("status") == "incomplete"
        calls = [item for item in self._items if item.get("type") == "function_call"]
        for call in calls:
            yield tool_call(call.get("call_id"), call["name"], call.get("arguments"), cut=cut)
        # A thought that led to nothing is refused, and so is one that only a stored id stands for.
        thoughts = [item for item in self._items if item.get("type") == "reasoning"]
        whole = not cut and len(thoughts) < len(self._items)
        sealed = all(item.get("encrypted_content") or item.get("content") for item in thoughts)
        echo = echo_of("responses", self._items) if whole and sealed else None
        yield Finish("length" if cut else "tools" if calls else "stop", self._usage(), echo)

    def _usage(self) -> Usage | None:
        usage = self._response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        if not (prompt := count_of(usage.get("input_tokens"))):
            return None
        read, written = (count_of(details.get(n)) for n in ("cached_tokens", "cache_write_tokens"))
        return Usage(prompt, count_of(usage.get("output_tokens")) or 0, read, written)
