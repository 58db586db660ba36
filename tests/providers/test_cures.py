"""Requests that a server refuses for something that they can do without."""

import re

import pytest

from chatcore.providers.endpoint import Endpoint, Key
from chatcore.providers.openai import DIALECTS, OpenAICompatible
from chatcore.providers.protocol import Note, PromptTooLong, ProviderError, ToolCall
from chatcore.providers.retry import Retrying
from tests.providers.talk import (
    READ,
    ask,
    at,
    collect,
    describe,
    every_wire,
    only,
    request,
    run,
    said,
    step_of,
)

USED_UP = "Request too large for model `m` in organization `org_01` on tokens per minute (TPM): "


def twice(server, wire, asked):
    async def job(registry):
        model = await registry.resolve(f"{wire}/test")
        return [await collect(model, asked) for _ in range(2)]

    return run(job, **at(server.url, wire))


@pytest.mark.parametrize(
    ("status", "message", "limits"),
    [
        (413, f"{USED_UP}Limit 8000, Requested 37000", [3000, 3000]),
        (429, f"{USED_UP}Limit 30000, Requested 32000.", [15000, 15000]),
        (402, "More credits, or fewer max_tokens. You requested up to 32000 tokens, but can only "
              "afford 3919.", [3904, 32000]),
        (400, "max_tokens is too large: 32000. gpt-4o-1106 takes at most 16384.", [16384, 16384]),
        (400, "maxOutputTokens must be from 1 (inclusive) to 8193 (exclusive)", [8192, 8192]),
    ],
)  # fmt: skip
def test_a_smaller_reply_limit_cures_an_allowance(server, status, message, limits):
    server.fail(status, message)
    first, _ = twice(server, "openai", request(reply_tokens=32000))
    assert [body["max_tokens"] for body in server.requests] == [32000, *limits]
    assert said(first) and f"{limits[0]:,}" in only(Note, first)[0].text


def test_an_allowance_that_the_prompt_fills_asks_for_a_shorter_prompt(server):
    server.fail(413, f"{USED_UP}Limit 8000, Requested 41000")
    with pytest.raises(PromptTooLong) as caught:
        ask(server.url, reply_tokens=32000)
    assert caught.value.window == 8000


def test_credit_for_next_to_nothing_is_spent(server):
    server.fail(402, "Use fewer max_tokens. You requested 32000 tokens, but can only afford 12.")
    with pytest.raises(ProviderError, match="Add credit"):
        ask(server.url, reply_tokens=32000)


@every_wire
def test_a_refused_effort_is_told_once_and_left_out(server, wire):
    refusals = {"ollama": '"test" does not support thinking'}
    server.fail(400, refusals.get(wire, "Unsupported parameter: 'reasoning.effort'."))
    first, second = twice(server, wire, request(effort="high"))
    assert ["high" in str(body) for body in server.requests] == [True, False, False]
    assert (len(only(Note, first)), only(Note, second)) == (1, [])


def test_an_organization_without_summaries_keeps_its_effort(server):
    server.fail(400, "Your organization must be verified to generate reasoning summaries.")
    assert not only(Note, ask(server.url, "responses", effort="high"))
    assert server.requests[1]["reasoning"] == {"effort": "high"}
    assert server.requests[1]["store"] is False


def after_a_call(server, wire):
    server.reply("Looking.", reasoning="Hmm.", tool_calls=[("read", {"path": "a"})])
    step = step_of(ask(server.url, wire, tools=[READ]))
    result = {"role": "tool", "content": "x = 1", "answers": step["tool_calls"][0]}
    return [{"role": "user", "content": "Why?"}, step, result]


@every_wire
def test_a_thought_goes_back_with_its_call(server, wire):
    ask(server.url, wire, messages=after_a_call(server, wire), tools=[READ])
    assert "Hmm." in str(server.requests[1])


def test_a_thought_whose_signature_no_longer_holds_is_dropped(server):
    messages = after_a_call(server, "anthropic")
    server.fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    assert said(ask(server.url, "anthropic", messages=messages, tools=[READ]))
    assert ["signed" in str(body) for body in server.requests[1:]] == [True, False]


@every_wire
def test_without_tools_earlier_calls_go_as_words(server, wire):
    ask(server.url, wire, messages=after_a_call(server, wire))
    sent = str(server.requests[1])
    assert "x = 1" in sent and not re.search("tool|function|Hmm", sent)


@pytest.mark.parametrize("wire", ["openai", "responses", "anthropic"])
def test_ids_from_other_models_become_valid_distinct_and_stay_so(server, wire):
    messages = [{"role": "user", "content": "Why?"}]
    for name in ("call_0", "call_0", "functions.read:0" * 5):
        call = ToolCall(name, "read", {})
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "content": "x", "answers": call})
        ask(server.url, wire, messages=messages, tools=[READ])
    *_, before, last = (re.findall(r"id': '([^']*)", str(body)) for body in server.requests)
    assert last[:4] == before and last[::2] == last[1::2] and len(set(last)) == 3
    assert all(re.fullmatch(r"\w{1,40}", name) for name in last)


def test_a_step_that_another_model_made_gets_what_each_host_insists_on():
    call = ToolCall("call_0", "read", {})
    messages = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "x", "answers": call},
        {"role": "user", "content": "Go on."},
    ]

    def sent(host):
        provider = OpenAICompatible(Endpoint("http://127.0.0.1", Key()), DIALECTS[host])
        return provider.body(request(messages=messages), set())["messages"]

    assert sent("api.deepseek.com")[0]["reasoning_content"] == ""
    assert "thought_signature" in str(sent("generativelanguage.googleapis.com")[0]["tool_calls"])
    assert [m["role"] for m in sent("api.mistral.ai")][1:] == ["tool", "assistant", "user"]


def test_a_call_that_groq_could_not_read_costs_a_retry_and_not_the_tools(server):
    server.fail(
        400, {"error": {"message": "Failed to call a function.", "code": "tool_use_failed"}}
    )
    assert only(Retrying, ask(server.url, tools=[READ]))


@pytest.mark.parametrize("name", ["gpt-6.2-sol", "gemini-3.8-flash", "deepseek-flash"])
def test_a_current_models_sizes_are_known_where_its_server_tells_none(server, name):
    server.window = None
    info = describe(server.url, name=name)
    assert info.window >= 1_000_000 and info.max_reply >= 32_000
