from chatcore.history.messages import Usage
from chatcore.providers.protocol import ModelInfo
from tests.providers.talk import READ, ask, describe, step_of
from tests.support.scripted import Reply, anthropic_frames


def chat(*texts):
    roles = ["system", *["user", "assistant"] * len(texts)]
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


def marked(body):
    blocks = body["system"] + [block for turn in body["messages"] for block in turn["content"]]
    return [block.get("text") or block["content"] for block in blocks if "cache_control" in block]


def test_cache_points_end_the_system_prompt_the_last_request_and_this_one(server):
    ask(server.url, "anthropic", messages=chat("Rules", "Q1"))
    ask(server.url, "anthropic", messages=chat("Rules", "Q1", "A1", "Q2", "A2", "Q3"))
    assert [marked(body) for body in server.requests] == [["Rules", "Q1"], ["Rules", "Q2", "Q3"]]


def test_the_request_names_a_version_and_no_sampling(server):
    ask(server.root, "anthropic")
    [call] = server.calls
    assert call.path == "/v1/messages" and "anthropic-version" in call.headers
    assert call.body.keys() == {"model", "max_tokens", "stream", "messages"}


def test_blank_messages_are_left_out(server):
    ask(server.url, "anthropic", messages=chat(" ", "Q1", "\n", "Q2"))
    blocks = [{"type": "text", "text": text} for text in ("Q1", "Q2")]
    blocks = [block | {"cache_control": {"type": "ephemeral"}} for block in blocks]
    assert server.requests[0]["messages"] == [{"role": "user", "content": blocks}]
    assert "system" not in server.requests[0]


def test_results_go_back_in_one_turn_after_the_signed_thought(server):
    server.reply(reasoning="Look.", tool_calls=[("read", {"path": "a"}), ("read", {"path": "b"})])
    step = step_of(ask(server.url, "anthropic", tools=[READ]))
    calls = step["tool_calls"]
    messages = [*chat("Rules", "Q"), step]
    messages += [{"role": "tool", "content": c.arguments["path"], "answers": c} for c in calls]
    ask(server.url, "anthropic", messages=messages, tools=[READ], may_call_tools=False)
    body = server.requests[1]
    _, asked, results = body["messages"]
    assert asked["content"] == [
        {"type": "thinking", "thinking": "Look.", "signature": "signed"},
        {"type": "tool_use", "id": "call_0", "name": "read", "input": {"path": "a"}},
        {"type": "tool_use", "id": "call_1", "name": "read", "input": {"path": "b"}},
    ]
    assert [block["tool_use_id"] for block in results["content"]] == ["call_0", "call_1"]
    assert marked(body) == ["Rules", "Q", "b"]
    assert body["tool_choice"] == {"type": "none"}
    assert body["tools"][0]["input_schema"] == READ.parameters


def test_the_prompt_size_includes_what_was_read_from_and_written_to_the_cache(server):
    before, _, after = anthropic_frames(Reply(usage=(105, 9, 100)))
    written = b'"cache_creation_input_tokens": 30, "input_tokens"'
    server.raw(before.replace(b'"input_tokens"', written) + after)
    assert ask(server.url, "anthropic")[-1].usage == Usage(135, 9, 100, 30)


def test_an_alias_finds_its_dated_model(server):
    entry = {"id": "claude-x-20260101", "max_input_tokens": 200000, "max_tokens": 64000}
    server.pages["/v1/models"] = {"data": [entry]}
    assert describe(server.url, "anthropic", "claude-x") == ModelInfo(200000, 64000, True)
