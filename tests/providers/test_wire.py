"""What must hold on all four wire formats."""

import asyncio
import json
import threading
from contextlib import aclosing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.providers.frames import Framer
from chatcore.providers.protocol import Finish, ProviderError, Reasoning, Text, ToolCall
from chatcore.providers.retry import Policy, Retrying, stream_with_retries
from chatcore.providers.watch import Patience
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
)
from tests.support.scripted import (
    Raw,
    Reply,
    anthropic_frames,
    ollama_frames,
    openai_frames,
    responses_frames,
)

FRAMES = {
    "openai": openai_frames,
    "responses": responses_frames,
    "anthropic": anthropic_frames,
    "ollama": ollama_frames,
}
AWKWARD = "é\u2028日\u0085🙂\r\ndata: [DONE]"


def stream_bytes(wire, reply):
    before, texts, after = FRAMES[wire](reply)
    return before + b"".join(texts) + after


def with_model(server, wire, job):
    async def resolved(registry):
        return await job(await registry.resolve(f"{wire}/test"))

    return run(resolved, **at(server.url, wire))


@every_wire
def test_reasoning_text_and_usage_arrive_apart(server, wire):
    server.reply("An answer in pieces.", reasoning="Hmm.", usage=(120, 7, 100))
    deltas = ask(server.url, wire)
    usage = deltas[-1].usage
    assert (said(deltas, Reasoning), said(deltas)) == ("Hmm.", "An answer in pieces.")
    assert (usage.prompt_tokens, usage.completion_tokens) == (120, 7)
    assert usage.cached_tokens == (None if wire == "ollama" else 100)


@every_wire
def test_an_empty_reply_is_only_a_finish(server, wire):
    server.reply("")
    assert ask(server.url, wire) == [Finish("stop", None)]


@pytest.mark.parametrize("wire", ["openai", "responses", "anthropic"])
def test_a_call_that_the_limit_cut_off_says_so(server, wire):
    body = stream_bytes(wire, Reply(tool_calls=[("read", {"path": "a"}), ("read", {"path": "b"})]))
    for finished, cut in [
        (b'"finish_reason": "tool_calls"', b'"finish_reason": "length"'),
        (b'"stop_reason": "tool_use"', b'"stop_reason": "max_tokens"'),
        (b'"status": "completed"', b'"status": "incomplete"'),
        (rb"b\"}", b"b"),
    ]:
        body = body.replace(finished, cut)
    server.raw(body)
    whole, cut, finish = ask(server.url, wire)
    assert (whole.arguments, whole.problem, finish.reason) == ({"path": "a"}, "", "length")
    assert cut.arguments == {} and "limit" in cut.problem


@pytest.mark.parametrize("wire", ["openai", "responses", "anthropic"])
def test_a_refusal_finishes_as_filtered(server, wire):
    server.reply("", finish="filtered")
    assert ask(server.url, wire) == [Finish("filtered")]


@every_wire
def test_parallel_tool_calls_arrive_whole(server, wire):
    wanted = [("read", {"path": "é.py"}), ("read", {"path": "b.py"}), ("log", {})]
    server.reply(tool_calls=wanted)
    deltas = ask(server.url, wire, tools=[READ])
    calls = only(ToolCall, deltas)
    assert [(call.name, call.arguments) for call in calls] == wanted
    assert len({call.id for call in calls}) == 3
    assert deltas[-1].reason == "tools"


@every_wire
def test_inline_think_tags_become_reasoning(server, wire):
    server.reply("\n<think>a < b</think>\n\n    code <think>", chunk=3)
    deltas = ask(server.url, wire)
    assert (said(deltas, Reasoning), said(deltas)) == ("a < b", "    code <think>")


@every_wire
def test_characters_split_across_chunks_survive(server, wire):
    body = stream_bytes(wire, Reply(AWKWARD))
    server.raw(pieces := [bytes([byte]) for byte in body])
    assert said(ask(server.url, wire)) == AWKWARD
    # Over HTTP they are mostly joined again on the way.
    apart = Framer("server")
    assert [frame for piece in pieces for frame in apart.feed(piece)] == [*Framer("").feed(body)]


@every_wire
def test_crlf_a_bom_and_comments_change_nothing(server, wire):
    body = stream_bytes(wire, Reply(AWKWARD)).replace(b"\n", b"\r\n")
    server.raw(b"\xef\xbb\xbf: waiting\r\n\r\n" + body, content_type="text/plain")
    assert said(ask(server.url, wire)) == AWKWARD


@every_wire
def test_half_a_surrogate_pair_breaks_neither_direction(server, wire):
    server.raw(stream_bytes(wire, Reply("a_b")).replace(b"a_b", rb"a\ud83db"))
    assert said(ask(server.url, wire, text="caf\udce9.py")) == "a?b"
    assert "caf?.py" in str(server.requests[0])


@every_wire
def test_a_stream_cut_anywhere_is_never_taken_for_a_whole_reply(server, wire):
    reply = Reply(["é", "🙂"])
    body = stream_bytes(wire, reply)
    text_ends = len(body) - len(FRAMES[wire](reply)[2])
    server.default = reply

    async def job(model):
        for cut in range(0, len(body), len(body) // 160 * 2 + 1):
            # Neighbouring cuts differ in whether HTTP itself notices.
            server.raw(body[:cut], then=("end", "drop")[cut % 2])
            deltas = await collect(model, request())
            assert said(deltas) == "é🙂" and [end.reason for end in only(Finish, deltas)] == [
                "stop"
            ], cut
            assert cut > text_ends or only(Retrying, deltas), cut

    with_model(server, wire, job)


@every_wire
def test_an_error_inside_a_200_is_retried_without_repeating_text(server, wire):
    before, texts, _ = FRAMES[wire](Reply("Half of it"))
    error = {
        "openai": b'data: {"error": {"message": "Overloaded", "code": 502}}\n\n',
        "anthropic": b'event: error\ndata: {"type": "error", "error": '
        b'{"type": "overloaded_error", "message": "Overloaded"}}\n\n',
        "responses": b'data: {"type": "response.failed", "response": {"error": '
        b'{"code": "server_error", "message": "Overloaded"}}}\n\n',
        "ollama": b'{"error": "Overloaded"}\n',
    }
    server.raw(before + texts[0] + error[wire])
    server.reply("All of it")
    deltas = ask(server.url, wire)
    assert deltas[0] == Text("Half of ") and said(deltas) == "All of it"
    assert "Overloaded" in only(Retrying, deltas)[0].reason


@every_wire
def test_a_plain_json_error_with_status_200_is_an_error(server, wire):
    server.raw(b'{\n "error": {\n  "code": 401,\n  "message": "No."\n }\n}')
    with pytest.raises(ProviderError, match="refused the API key"):
        ask(server.url, wire)


@every_wire
@pytest.mark.parametrize("started", [False, True])
def test_a_stall_times_out(server, wire, started):
    before, texts, _ = FRAMES[wire](Reply("Half of it"))
    server.default = Raw(before + texts[0] * started, then="stall")
    silence = "within_reply" if started else "before_reply"
    with pytest.raises(ProviderError, match=r"sent nothing for 0\.05 seconds.*2 attempts"):
        ask(
            server.url, wire, Policy(attempts=2, first_wait=0, patience=Patience(**{silence: 0.05}))
        )


@every_wire
def test_a_server_that_stays_open_after_the_end_does_not_hold_up_the_reply(server, wire):
    server.raw(stream_bytes(wire, Reply("Done.")), then="stall")
    deltas = ask(server.url, wire)
    assert (said(deltas), deltas[-1].reason) == ("Done.", "stop")


@every_wire
def test_a_web_page_in_place_of_json_names_the_cause(server, wire):
    page = Raw(b"<!doctype html>\n<style>\n{}\n</style>\n<p>Sign in", "text/html")
    server.pages = dict.fromkeys(["/v1/models", "/api/show"], page)
    server.default = page
    with pytest.raises(ProviderError, match=r"web page.*Check the address"):
        ask(server.url, wire)
    assert len(server.requests) == 1


@every_wire
def test_closing_the_stream_hangs_up(server, wire):
    server.reply("one two three", chunk=4, gate=threading.Event())

    async def job(model):
        async with aclosing(stream_with_retries(model.provider, request())) as deltas:
            first = await anext(deltas)
        while not server.abandoned:
            await asyncio.sleep(0.005)
        return first

    assert with_model(server, wire, job) == Text("one ")


@every_wire
def test_the_window_is_found_without_calling_the_model(server, wire):
    server.window = 4321
    info = describe(server.url, wire)
    assert (info.window, info.tools, server.requests) == (4321, True, [])


@every_wire
def test_a_description_is_kept(server, wire):
    async def job(model):
        await model.provider.describe("test")
        server.window = 1
        return await model.provider.describe("test")

    assert with_model(server, wire, job).window == 32768


@every_wire
def test_a_server_that_was_loading_is_asked_again(server, wire):
    server.pages = dict.fromkeys(["/v1/models", "/api/show"], Raw(b"Loading", status=503))

    async def job(model):
        assert (await model.provider.describe("test")).window is None
        server.pages = {}
        while not (info := await model.provider.describe("test")).window:
            await asyncio.sleep(0.01)
        return info

    assert with_model(server, wire, job).window == 32768


NAMES = st.sampled_from(
    """choices delta content message tool_calls function name arguments index id usage error
    prompt_tokens finish_reason type content_block text thinking partial_json stop_reason done
    message_start content_block_start content_block_delta message_delta message_stop tool_use data
    models model_info capabilities prompt_progress total cache reasoning_details item response
    response.output_item.done response.output_text.delta response.completed function_call""".split()  # noqa: SIM905
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=12,
)


@every_wire
def test_any_json_gives_a_reply_or_a_clear_error(server, wire):
    @settings(max_examples=40)
    @given(st.lists(JSON, min_size=1, max_size=3))
    def check(frames):
        lines = b"".join(b"data: %b\n\n" % json.dumps(frame).encode() for frame in frames)
        server.default = Raw(lines + FRAMES[wire](Reply())[2])
        server.pages = dict.fromkeys(["/v1/models", "/api/show", "/api/tags"], frames[0])
        with suppress(ProviderError):
            deltas = ask(server.url, wire, Policy(attempts=1))
            assert isinstance(deltas[-1], Finish)
            assert all(type(delta.text) is str for delta in only(Text | Reasoning, deltas))

    check()
