"""Reading a streamed chat completion, with the additions of each server that speaks it."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from chatcore.history.messages import Usage
from chatcore.providers.frames import DONE, Frame
from chatcore.providers.protocol import Delta, Finish, Progress, ProviderError
from chatcore.providers.wire import (
    CALLING,
    THINKING,
    TextReader,
    count_of,
    echo_of,
    text_of,
    tool_call,
)

_THOUGHT_FIELDS = ("reasoning_content", "reasoning")
_CUT_SHORT = ("length", "model_length", "max_tokens")
# Gemini writes a cause after a colon, as in "function_call_filter: MALFORMED_FUNCTION_CALL".
_FAILED = (
    "error",
    "function_call_filter",
    "malformed_function_call",
    "insufficient_system_resource",
)
_FILTERED = (
    "content_filter",
    "safety",
    "recitation",
    "prohibited_content",
    "refusal",
    "blocklist",
    "spii",
)


class _PartialCall(Struct):
    index: Any
    id: Any
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    signed: Frame = field(default_factory=dict)


class ChunkReader(TextReader):
    def __init__(self, *, keeps_every_thought: bool, one_call: bool = False) -> None:
        """Most servers want a thought back only if it led to a call."""
        super().__init__()
        self._keeps_every_thought = keeps_every_thought
        self._one_call = one_call
        self._reason = ""
        self._usage: Usage | None = None
        self._progress: list[Progress] = []
        self._calls: list[_PartialCall] = []
        self._thoughts: dict[str, list[str]] = {}
        """By the field that they came in."""
        self._details: list[Frame] = []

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
        ending = text_of(choice.get("finish_reason"))
        reason = ending.partition(":")[0].lower()
        if groq.get("error") or choice.get("error") or reason in _FAILED:
            self.complete = False
            cause = f" ({ending[:80]!r})" if ending else ""
            raise ProviderError(
                f"The model failed partway through its reply{cause}.", retryable=True
            )
        if usage := frame.get("usage") or groq.get("usage"):
            self._usage = _usage(usage)
        if (progress := frame.get("prompt_progress")) and progress["total"] > progress["cache"]:
            done, total = (progress[name] - progress["cache"] for name in ("processed", "total"))
            self._progress.append(Progress("Reading the prompt", done / total))
        # A server that does not stream sends one whole message.
        delta = choice.get("delta") or choice.get("message") or {}
        self._read_delta(delta)
        if self._one_call and len(self._calls) > 1:
            del self._calls[1:]
            self.complete = self.ended = True
        elif self._reason and delta.get("content"):
            # Some gateways say "stop" on every frame. Then only the closing frame counts.
            self.complete = False
        elif reason or ("message" in choice and "delta" not in choice):
            self.complete = True
        self._reason = reason or self._reason

    def _read_delta(self, delta: Frame) -> None:
        # Some servers send a thought under both names.
        name = next((name for name in _THOUGHT_FIELDS if isinstance(delta.get(name), str)), None)
        if name:
            self._think(name, delta[name] or delta.get("reasoning") or "")
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        content = delta.get("content") or delta.get("refusal") or ""
        for part in content if isinstance(content, list) else ():
            self._text += part.get("text") or ""
            for thought in part.get("thinking") or ():
                self._think("content", thought.get("text") or "")
        if not isinstance(content, list):
            self._text += content
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)

    def _think(self, name: str, thought: str) -> None:
        self._reasoning += thought
        self._thoughts.setdefault(name, []).append(thought)

    def _add_detail(self, piece: Frame) -> None:
        """OpenRouter streams a thought in pieces, the signature last, and wants it back whole."""
        self._busy = THINKING
        last = self._details[-1] if self._details else {}
        same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
        if not (last and same) or "data" in piece:
            self._details.append({**piece})
            return
        for name, value in piece.items():
            if value:
                last[name] = (
                    (last.get(name) or "") + value if name in ("text", "summary") else value
                )

    def _add_to_call(self, piece: Frame) -> None:
        self._busy = CALLING
        # Gemini gives parallel calls one index, or none, so a new id also starts a new call.
        index, call_id, function = piece.get("index"), piece.get("id"), piece.get("function") or {}
        same = (
            c for c in reversed(self._calls) if c.index == index and call_id in (None, "", c.id)
        )
        call = next(same, None)
        if call is None or (function.get("name") and call.arguments and not call_id):
            self._calls.append(call := _PartialCall(index, call_id))
        call.name = call.name or text_of(function.get("name"))
        if arguments := function.get("arguments"):
            call.arguments.append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
        if signature := piece.get("extra_content"):
            call.signed = {"extra_content": signature}

    def finish(self) -> Iterator[Delta]:
        if self._reason in _FILTERED:
            yield Finish("filtered", self._usage)
            return
        cut = self._reason in _CUT_SHORT
        for call in self._calls:
            yield tool_call(call.id, call.name, "".join(call.arguments), cut=cut)
        yield Finish(
            "length" if cut else "tools" if self._calls else "stop", self._usage, self._echo()
        )

    def _echo(self) -> Any:
        """Thinking models refuse a tool's result unless the thought that led to it comes back."""
        if not (self._calls or self._keeps_every_thought):
            return None
        fields: Frame = {name: "".join(pieces) for name, pieces in self._thoughts.items()}
        thought = fields.pop("content", "")
        echo = {
            "fields": {"reasoning_details": self._details} if self._details else fields,
            "parts": thought
            and [{"type": "thinking", "thinking": [{"type": "text", "text": thought}]}],
            "calls": any(call.signed for call in self._calls)
            and [call.signed for call in self._calls],
        }
        return echo_of("openai", {name: value for name, value in echo.items() if value})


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
