import json

import pytest

from chatcore.history.messages import Usage
from chatcore.providers.endpoint import Endpoint, Key
from chatcore.providers.openai import DIALECTS, OpenAICompatible
from chatcore.providers.protocol import Finish, ModelInfo, ProviderError, Text
from chatcore.providers.retry import Retrying
from tests.providers.talk import READ, ask, describe, only, request, said, step_of


def body_for(host, asked):
    provider = OpenAICompatible(Endpoint("http://127.0.0.1", Key()), DIALECTS[host])
    return provider.body(asked, set())


def events(*frames, done=True):
    lines = [json.dumps(frame) for frame in frames] + ["[DONE]"] * done
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def test_a_result_goes_back_with_its_call_and_the_thought_behind_it(server):
    server.reply(reasoning="Look first.", tool_calls=[("read", {"path": "a.py"})])
    step = step_of(ask(server.url, tools=[READ]))
    [call] = step["tool_calls"]
    messages = [
        step,
        {"role": "tool", "content": "x = 1", "answers": call},
    ]
    ask(server.url, messages=messages, tools=[READ], may_call_tools=False)
    first, second = server.requests
    function = {"name": "read", "arguments": '{"path": "a.py"}'}
    assert first["tools"][0]["function"]["parameters"] == READ.parameters
    assert "tool_choice" not in first and second["tool_choice"] == "none"
    assert second["messages"] == [
        {
            "role": "assistant",
            "content": None,
            "reasoning_content": "Look first.",
            "tool_calls": [{"id": "call_0", "type": "function", "function": function}],
        },
        {"role": "tool", "content": "x = 1", "tool_call_id": "call_0"},
    ]


@pytest.mark.parametrize("ids", [("a", "b"), ("", "")])
def test_geminis_calls_have_no_index_finish_with_stop_and_carry_a_signature(server, ids):
    signature = {"google": {"thought_signature": "abc"}}
    pieces = [
        {"id": ids[0], "function": {"name": "read", "arguments": '{"path":'}},
        {"function": {"arguments": '"a.py"}'}},
        {"extra_content": signature},
        {"id": ids[1], "function": {"name": "read", "arguments": '{"path":"b.py"}'}},
    ]
    server.raw(events(*(delta(tool_calls=[piece]) for piece in pieces), delta("stop")))
    *calls, finish = ask(server.url)
    assert [call.arguments["path"] for call in calls] == ["a.py", "b.py"]
    assert finish.reason == "tools"
    ask(server.url, messages=[step_of([*calls, finish])], tools=[READ])
    sent = server.requests[1]["messages"][0]["tool_calls"]
    assert [call.get("extra_content") for call in sent] == [signature, None]


def test_arguments_that_are_not_json_are_a_problem(server):
    server.raw(events(delta(tool_calls=[{"id": "1", "function": {"name": "f", "arguments": "{"}}])))
    call = ask(server.url)[0]
    assert call.arguments == {} and "not a JSON object" in call.problem


def test_usage_that_repeats_is_not_added_up_and_a_reported_cost_is_kept(server):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 40, "cost": 0.5}
    server.raw(events(delta(content="a") | {"usage": usage}, {"x_groq": {"usage": usage}}))
    assert ask(server.url)[-1].usage == Usage(10, 30, cost=0.5)


@pytest.mark.parametrize("frame", [delta("error"), {"x_groq": {"error": "over_capacity"}}])
def test_a_stream_that_a_provider_marks_as_failed_is_retried(server, frame):
    server.raw(events(delta(content="Half"), frame))
    assert only(Retrying, ask(server.url))


def test_stop_on_every_frame_does_not_hide_a_cut(server):
    server.raw(events(delta("stop", content="a"), delta("stop", content="b"), done=False))
    server.raw(events(*(delta("stop", content=text) for text in "abc")))
    assert said(ask(server.url)) == "abc"


def test_a_server_that_does_not_stream_still_answers(server):
    whole = {"choices": [{"message": {"content": "All at once."}}]}
    server.raw(json.dumps(whole, indent=2).encode(), content_type="application/json")
    assert ask(server.url) == [Text("All at once."), Finish()]


def test_a_field_that_a_gateway_refuses_is_changed(server):
    server.fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    server.fail(422, {"detail": [{"loc": ["body", "stream_options"], "msg": "Not permitted"}]})
    assert said(ask(server.url))
    assert server.requests[2].keys() == {"model", "messages", "stream", "max_completion_tokens"}


def test_a_refusal_that_no_change_mends_is_reported(server):
    for _ in range(3):
        server.fail(400, "Neither max_completion_tokens nor stream_options is right")
    with pytest.raises(ProviderError, match="Neither"):
        ask(server.url)


def test_each_host_gets_only_the_fields_that_it_knows():
    def fields(host):
        body = body_for(host, request(cache_key="chat-1"))
        return body.keys() - {"model", "messages", "stream", "stream_options"}

    assert fields("api.openai.com") == {"max_completion_tokens", "prompt_cache_key"}
    assert fields("api.groq.com") == {"max_completion_tokens"}
    assert fields("generativelanguage.googleapis.com") == {"max_tokens"}
    assert fields("openrouter.ai") == {"max_completion_tokens", "session_id", "plugins"}


def test_claude_through_openrouter_gets_cache_points():
    messages = [{"role": "system", "content": "Rules"}, {"role": "user", "content": "Why?"}]
    asked = request(model="anthropic/claude-sonnet-4.5", messages=messages)
    system, question = body_for("openrouter.ai", asked)["messages"]
    assert "cache_control" in system["content"][0] and "cache_control" in question["content"][0]


@pytest.mark.parametrize(
    ("entry", "info"),
    [
        ({"context_window": 9000, "max_completion_tokens": 800}, ModelInfo(9000, 800, True)),
        (
            {
                "context_length": 9000,
                "top_provider": {"max_completion_tokens": 800},
                "supported_parameters": ["seed"],
            },
            ModelInfo(9000, 800, False),
        ),
        ({}, ModelInfo(None, None, True)),
    ],
)
def test_each_kind_of_model_list_is_read(server, entry, info):
    server.pages["/v1/models"] = {"data": [{"id": "other"}, {"id": "test", **entry}]}
    assert describe(server.url) == info


def test_lm_studio_gives_the_window_that_the_model_was_loaded_with(server):
    loaded = {"id": "test", "max_context_length": 131072, "loaded_context_length": 4096}
    server.pages = {"/v1/models": {"data": [{"id": "test"}]}, "/api/v0/models": {"data": [loaded]}}
    assert describe(server.url).window == 4096


def test_geminis_malformed_call_is_tried_again_and_its_recitation_is_no_answer(server):
    server.raw(events(delta("function_call_filter: MALFORMED_FUNCTION_CALL")))
    server.raw(events(delta("content_filter: RECITATION", content="Once")))
    deltas = ask(server.url)
    assert "MALFORMED" in only(Retrying, deltas)[0].reason and deltas[-1].reason == "filtered"


def replayed_step(server, *frames):
    call = delta("tool_calls", tool_calls=[{"id": "1", "function": {"name": "read"}}])
    server.raw(events(*frames, call))
    ask(server.url, messages=[step_of(ask(server.url, tools=[READ]))], tools=[READ])
    return server.requests[1]["messages"][0]


def test_mistrals_lists_of_parts_are_read_and_sent_back(server):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    frames = [delta(content=[thought]), delta(content=[{"type": "text", "text": "Hi"}])]
    step = replayed_step(server, *frames, delta(content="!"))
    assert step["content"] == [thought, {"type": "text", "text": "Hi!"}]


def test_openrouters_pieces_of_a_thought_go_back_merged_and_signed(server):
    thought, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted"}
    pieces = [thought | more for more in ({"text": "a"}, {"text": "b"}, {"signature": "s"})]
    pieces += [sealed | {"data": "x"}, sealed | {"data": "y"}]
    step = replayed_step(server, *(delta(reasoning="", reasoning_details=[p]) for p in pieces))
    assert step["reasoning_details"] == [thought | {"text": "ab", "signature": "s"}, *pieces[3:]]
    assert "reasoning" not in step


@pytest.mark.parametrize("thought", [{"reasoning": "Hmm."}, {"reasoning_content": ""}])
def test_a_thought_goes_back_under_the_name_that_it_came_by(server, thought):
    assert thought.items() <= replayed_step(server, delta(**thought)).items()
