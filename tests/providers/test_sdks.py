"""The vendors' own SDKs judge our requests, and the replies of the scripted server."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import pytest
from ollama import ChatResponse, Message
from pydantic import TypeAdapter, ValidationError

from chatcore.providers.protocol import Image, ToolCall
from tests.providers.talk import READ, ask, every_wire, only, step_of
from tests.support.scripted import WIRES, Reply

REPLY = Reply("Looking.", reasoning="Hmm.", tool_calls=[("read", {"path": "a"})], usage=(9, 2, 1))
MODELS = {"responses": "gpt-6-luna", "anthropic": "claude-sonnet-5-6"}


@cache
def request_type(wire):
    match wire:
        case "openai":
            from openai.types.chat.completion_create_params import (
                CompletionCreateParamsStreaming as Params,
            )
        case "responses":
            from openai.types.responses.response_create_params import (
                ResponseCreateParamsStreaming as Params,
            )
        case "anthropic":
            from anthropic.types.message_create_params import MessageCreateParamsStreaming as Params
        case "ollama":
            from ollama._types import ChatRequest

            return TypeAdapter(ChatRequest)
    return TypeAdapter(Params)


def unrolled(value):
    """The SDKs' types hold iterables, whose items pydantic checks only as they are read."""
    if isinstance(value, dict):
        return {name: unrolled(item) for name, item in value.items()}
    return [*map(unrolled, value)] if isinstance(value, list | Iterator) else value


def judge(wire, body):
    """Raises if the SDK's type refuses the body. A field that it does not know is dropped."""
    accepted = request_type(wire).validate_python(body)
    if wire == "ollama":
        # Its Python client lags behind its server, against which these fields are tested too.
        assert body.keys() - accepted.model_fields_set <= {"truncate", "shift"}
        for message in body["messages"]:
            images = [{"value": data} for data in message.get("images", ())]
            known = Message.model_validate(message | {"images": images}).model_fields_set
            assert message.keys() - known <= {"tool_call_id"}
    else:
        assert unrolled(accepted) == body


@every_wire
@pytest.mark.parametrize("echoed", [True, False])
def test_the_sdk_accepts_a_conversation_with_everything_in_it(server, wire, echoed):
    # OpenAI's own chat completions have no field for a thought.
    server.default = replace(REPLY, reasoning="") if wire == "openai" else REPLY
    fields = {"model": MODELS.get(wire, "test"), "tools": [READ], "effort": "low", "cache_key": "c"}
    messages = [
        {"role": "system", "content": "Rules"},
        {"role": "user", "content": "What is this?", "images": [Image("image/png", "iVBORw0K")]},
    ]
    for _ in range(2):
        deltas = ask(server.url, wire, messages=messages, **fields)
        messages += [step_of(deltas) | ({} if echoed else {"echo": None})]
        messages += [{"role": "tool", "content": "x", "answers": c} for c in only(ToolCall, deltas)]
    messages.append({"role": "user", "content": "Go on."})
    ask(server.url, wire, messages=messages, may_call_tools=False, **fields)
    for body in server.requests:
        judge(wire, body)
    last = json.dumps(server.requests[-1])
    assert "iVBORw0K" in last and '"low"' in last
    assert ("Hmm." in last) == (echoed and wire != "openai")


@every_wire
def test_the_judge_can_refuse(server, wire):
    ask(server.url, wire)
    [body] = server.requests
    turns = "input" if wire == "responses" else "messages"
    for wrong in ({"colour": "red"}, {turns: [{"role": 7, "content": 7}]}):
        with pytest.raises((AssertionError, ValidationError)):
            judge(wire, body | wrong)


def frames_of(path, reply):
    before, texts, after = WIRES[path][0](reply)
    lines = (before + b"".join(texts) + after).split(b"\n")
    return [json.loads(line.removeprefix(b"data: ")) for line in lines if line.endswith(b"}")]


@pytest.mark.parametrize("reply", [REPLY, Reply("Cut", finish="length"), Reply(finish="filtered")])
def test_the_sdks_accept_the_scripted_replies(reply):
    from anthropic.types import RawMessageStreamEvent
    from openai.types.chat import ChatCompletionChunk
    from openai.types.responses import ResponseStreamEvent

    kinds = [ChatCompletionChunk, ResponseStreamEvent, RawMessageStreamEvent, ChatResponse]
    for path, kind in zip(WIRES, kinds, strict=True):
        frames = [frame for frame in frames_of(path, reply) if frame != {"type": "ping"}]
        assert TypeAdapter(list[kind]).validate_python(frames)
