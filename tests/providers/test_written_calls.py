import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.providers.protocol import Tool, ToolCall
from chatcore.providers.written_calls import written_calls
from tests.providers.talk import READ, ask, every_wire, only, said

CALL = '{"name": "read", "arguments": {"path": "a.py"}}'


@pytest.mark.parametrize(
    "written",
    [
        CALL,
        CALL.replace("arguments", "parameters"),
        f"```json\n{CALL}\n```\n",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"```xml\n<tool_call>\n{CALL}\n</tool_call>\n```",
        f"<|tool_call|>[{CALL}]",
        f"[TOOL_CALLS] [{CALL}]",
        '[TOOL_CALLS]read[ARGS]{"path": "a.py"}',
        '<function=read>{"path": "a.py"}</function>',
        f'{{"type": "function", "function": {CALL}}}',
        "<tool_call>\n<function=read>\n<parameter=path>\na.py\n</parameter>\n</function>",
    ],
)
@pytest.mark.parametrize("words", ["", "Let me look.", "See:\n```py\nx = 1\n```"])
def test_a_call_is_found_in_each_form(written, words):
    left, [call] = written_calls(f"{words}\n{written}", [READ])
    assert (left, call.name, call.arguments) == (words, "read", {"path": "a.py"})


@pytest.mark.parametrize(
    "text",
    [
        f"A call looks like {CALL}, and the server runs it.",
        CALL.replace("read", "launch"),
        '{"name": "read", "description": "Read a file.", "parameters": {}}',
        '{"name": "read", "version": "1.0"}',
        '{"name": "read"}',
        f"call.json\n<<<<<<< SEARCH\n=======\n{CALL}\n>>>>>>> REPLACE",
    ],
)
def test_other_json_is_left_alone(text):
    assert written_calls(text, [READ]) == (text, [])


def test_what_a_model_makes_up_after_its_opening_call_is_dropped():
    words, [call] = written_calls(f"{CALL}\n\nThe file says x = 1.", [READ])
    assert (words, call.name) == ("", "read")


def test_an_element_takes_its_types_from_the_tool():
    tool = Tool("f", "", {"properties": {"n": {"type": "integer"}, "s": {"type": "string"}}})
    text = "<function=f><parameter=n>3</parameter><parameter=s>3</parameter></function>"
    assert written_calls(text, [tool])[1][0].arguments == {"n": 3, "s": "3"}


@given(st.lists(st.sampled_from([CALL, '{"name"', ":", "}", "[", "```", "<function=", "x", "\n"])))
def test_no_words_are_invented(pieces):
    text = "".join(pieces)
    words, calls = written_calls(text, [READ])
    assert text.startswith(words) and (calls or words == text)


@every_wire
def test_written_calls_arrive_as_calls_only_where_they_were_offered(server, wire):
    server.default = lambda body: f"Looking.\n{CALL}\n{CALL}"
    deltas = ask(server.url, wire, tools=[READ])
    assert (said(deltas), len(only(ToolCall, deltas)), deltas[-1].reason) == (
        "Looking.",
        2,
        "tools",
    )
    assert not only(ToolCall, ask(server.url, wire))
    assert not only(ToolCall, ask(server.url, wire, tools=[READ], may_call_tools=False))
