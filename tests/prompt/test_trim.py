import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore import MessageTooLong, trim

contents = st.text("ab ", max_size=30)


@st.composite
def conversations(draw):
    messages = [{"role": "system", "content": draw(contents)}] if draw(st.booleans()) else []
    for _ in range(draw(st.integers(0, 12))):
        messages += [{"role": role, "content": draw(contents)} for role in ("user", "assistant")]
    messages.append({"role": "user", "content": draw(contents)})
    return [message | {"number": number} for number, message in enumerate(messages)]


def size(messages):
    return sum(len(message["content"]) for message in messages)


@given(conversations(), st.integers(0, 400))
def test_trim_keeps_the_system_message_the_question_and_as_many_whole_pairs_as_fit(messages, limit):
    before = [dict(message) for message in messages]
    system = [message for message in messages if message["role"] == "system"]
    if size([*system, messages[-1]]) > limit:
        with pytest.raises(MessageTooLong):
            trim(messages, limit, len)
        return

    kept = trim(messages, limit, len)

    turns = kept[len(system) :]
    assert size(kept) <= limit
    assert kept[: len(system)] == system
    assert turns == messages[-len(turns) :]
    assert [m["role"] for m in turns] == ["user", "assistant"] * (len(turns) // 2) + ["user"]
    if len(kept) < len(messages):
        assert size(system + messages[-len(turns) - 2 :]) > limit
    assert trim(kept, limit, len) == kept
    assert messages == before


@given(conversations(), st.integers(1, 20))
def test_the_message_limit_counts_all_but_the_system_message(messages, limit):
    turns = [m for m in trim(messages, 10_000, len, limit) if m["role"] != "system"]
    given_turns = sum(m["role"] != "system" for m in messages)
    assert len(turns) == min(given_turns, limit - 1 + limit % 2)


def test_a_history_that_ends_with_an_answer_is_trimmed_by_pairs():
    messages = [{"role": role, "content": "four"} for role in ["user", "assistant"] * 3]
    assert trim(messages, 20, len) == messages[2:]


def test_tool_results_go_with_the_exchange_that_asked_for_them():
    roles = ["user", "assistant", "tool", "assistant", "user"]
    messages = [
        {"role": role, "content": None if i == 1 else "four"} for i, role in enumerate(roles)
    ]
    assert trim(messages, 12, len) == messages[-1:]
    assert trim(messages, 16, len) == messages


def test_special_tokens_count_as_plain_text():
    messages = [{"role": "user", "content": "<|endoftext|>"}]
    assert trim(messages, 20) == messages
    with pytest.raises(MessageTooLong):
        trim(messages, 2)
