"""The model's look-ups within one turn: bounded in steps and in tokens."""

import json
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from chatcore.chat.actor import Actor
from chatcore.chat.models import Pick
from chatcore.prompt.passages import Passage
from chatcore.providers.protocol import PromptMessage, Tool, ToolCall
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens
from chatcore.workspace.lookups import TOOLS, LookupResult, look_up

if TYPE_CHECKING:
    from chatcore.chat.core import Repo

MAX_STEPS = 6
MAX_CALLS_A_STEP = 4

_TOOLS = tuple(Tool(spec.name, spec.description, spec.parameters) for spec in TOOLS)
_LEAST_ROOM = 2500
"""With less than this, the tools' own descriptions would crowd out the code."""
_ALL_RESULTS_SHARE = 0.55
_ONE_RESULT_SHARE = 0.25
_LEAST_STEP_TOKENS = 400
_PREAMBLE_TOKENS = 100
_ARGUMENT_TOKENS = 60
_CALL_OVERHEAD = 4 * MESSAGE_OVERHEAD


def tools_for(repo: "Repo | None", actor: Actor, pick: Pick, room: int) -> tuple[Tool, ...]:
    # A guest gets none: git's log and diff hold more than the owner opened to them.
    usable = repo is not None and actor.is_owner and pick.info.tools and room >= _LEAST_ROOM
    return _TOOLS if usable else ()


def tool_tokens(tools: Sequence[Tool]) -> int:
    return _described().tokens if tools else 0


@cache
def _described() -> Passage:
    return Passage.plain("\n".join(json.dumps(asdict(tool)) for tool in _TOOLS))


def as_seen(messages: Sequence[PromptMessage], tools: Sequence[Tool]) -> list[dict[str, str]]:
    """A request as text, for "What the model saw"."""
    seen = [{"role": "tools", "content": _described().text}] if tools else []
    for message in messages:
        calls = [call_text(call) for call in message.get("tool_calls", ())]
        seen.append({"role": message["role"], "content": "\n".join([message["content"], *calls])})
    return seen


class Lookups:
    def __init__(self, room: int) -> None:
        self.messages: list[PromptMessage] = []
        """The calls and their results, which follow the question in the next request."""
        self.results: list[LookupResult] = []
        self.tokens = 0
        self._room = room
        self._steps = 0

    @property
    def used_up(self) -> bool:
        return self._steps >= MAX_STEPS or self._left < _LEAST_STEP_TOKENS

    @property
    def held_back(self) -> list[str]:
        return [line for result in self.results for line in result.held_back]

    @property
    def _left(self) -> int:
        return int(self._room * _ALL_RESULTS_SHARE) - self.tokens

    def step(self, repo: "Repo", preamble: str, calls: Sequence[ToolCall]) -> list[LookupResult]:
        """Answer the calls of one reply. Blocks."""
        calls = calls[: min(MAX_CALLS_A_STEP, self._left // (_LEAST_STEP_TOKENS // 2))]
        said = Passage.masked(preamble, "the reply").within(_PREAMBLE_TOKENS)
        echoed = [_modest(call) for call in calls]
        self.tokens += said.tokens + sum(
            count_tokens(call_text(call)) + _CALL_OVERHEAD for call in echoed
        )
        each = min(self._left // len(calls), int(self._room * _ONE_RESULT_SHARE))
        results = [
            look_up(repo.workspace, call.name, call.arguments, each, repo.retriever.search)
            for call in calls
        ]
        self.messages.append({"role": "assistant", "content": said.text, "tool_calls": echoed})
        for call, result in zip(echoed, results, strict=True):
            self.messages.append({"role": "tool", "content": result.text, "answers": call})
            self.tokens += count_tokens(result.text)
        self.results += results
        self._steps += 1
        return results


def call_text(call: ToolCall) -> str:
    return f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})"


def _modest(call: ToolCall) -> ToolCall:
    """The call as it is sent back, without arguments that would break the budget."""
    fits = count_tokens(call_text(call)) <= _ARGUMENT_TOKENS
    return call if fits else replace(call, name=call.name[:64], arguments={})
