import threading
from itertools import groupby

import pytest

from chatcore.chat.events import (
    Context,
    End,
    Notice,
    Reasoning,
    Retry,
    Started,
    Text,
    ending_note,
)
from chatcore.chat.report import context_report, preview
from chatcore.errors import ChatcoreError, MessageTooLong
from chatcore.history.messages import Attachment
from chatcore.tokens import count_tokens
from tests.support.chats import ask, of_type, sent_text, wait_until

NOW = {"Retry-After": "0"}
AWS_KEY = "AKIA" + "QYLPMN5HHHFPZAM2"


@pytest.fixture
def session(make_core):
    return make_core().new()


def roles(request):
    return [message["role"] for message in request["messages"]]


def notices(events):
    return " ".join(notice.text for notice in of_type(events, Notice))


def test_a_turn_streams_and_is_there_after_a_restart(session, server, make_core):
    server.reply("It parses.", chunk=3, usage=(70, 4, 20))
    _, events = ask(session, "What does it do?")
    session.core.close()

    question, reply = make_core().last().messages

    assert [kind for kind, _ in groupby(events, type)] == [Started, Context, Text, End]
    assert (question.content, question.token_count) == ("What does it do?", 5)
    assert (reply.content, reply.model, reply.token_count) == ("It parses.", "openai/test", 3)
    assert (reply.usage.prompt_tokens, reply.usage.cached_tokens) == (70, 20)
    assert question.timestamp <= reply.timestamp


def test_the_question_and_the_partial_reply_are_stored_while_it_streams(session, server):
    gate = threading.Event()
    server.reply("Half and half", chunk=4, gate=gate)
    turn = session.send("Go")

    stored = lambda: [message.content for message in session.core.store.messages(session.id)]  # noqa: E731
    wait_until(lambda: stored() == ["Go", "Half"])
    gate.set()

    assert turn.future.result().content == "Half and half"


def test_a_late_subscriber_gets_a_snapshot_and_then_the_rest(session, server):
    gate, seen = threading.Event(), []
    server.reply("abcdef", chunk=2, gate=gate)
    turn = session.send("Go")
    wait_until(lambda: session.messages and session.messages[-1].content)

    subscription = session.subscribe(lambda number, event: seen.append((number, event)))
    gate.set()
    turn.future.result()

    rest = "".join(event.text for _, event in seen if isinstance(event, Text))
    assert subscription.messages[-1].content + rest == "abcdef"
    assert [number - subscription.number for number, _ in seen] == [*range(1, len(seen) + 1)]


def test_stop_mid_reply_keeps_history_paired(session, server):
    server.reply("Partial text", chunk=7, gate=threading.Event())
    turn = session.send("First")
    wait_until(lambda: session.messages and session.messages[-1].content)
    session.stop()

    stopped = turn.future.result()
    ask(session, "Second")

    assert (stopped.status, stopped.content) == ("stopped", "Partial")
    assert roles(server.requests[-1]) == ["system", "user", "assistant", "user"]
    wait_until(lambda: server.abandoned == 1)


def test_a_failed_turn_stays_in_the_record_and_in_the_prompt(session, server):
    server.fail(401, "bad key")
    failed, _ = ask(session, "First")
    ask(session, "Second")

    assert failed.status == "failed"
    assert "CHATCORE_API_KEY" in ending_note(failed)
    assert [message.content for message in session.messages][::2] == ["First", "Second"]
    assert roles(server.requests[1]) == ["system", "user", "assistant", "user"]
    assert server.requests[1]["messages"][1]["content"] == "First"
    assert "bad key" not in sent_text(server.requests[1])


def test_an_unusable_model_fails_the_reply_and_keeps_the_question(make_core):
    session = make_core(chosen_model="nowhere/model", base_url=None).new()
    reply, _ = ask(session, "Hello")
    assert "provider/name" in reply.error
    assert session.messages[0].content == "Hello"


def test_a_retry_after_partial_text_repeats_nothing(session, server):
    server.reply("One two three", chunk=4, drop_after=2)
    server.fail(503, "busy", NOW)
    server.reply("One two three")

    reply, events = ask(session, "Count")

    assert reply.content == "One two three"
    assert [retry.reply.content for retry in of_type(events, Retry)] == ["", ""]


def test_empty_and_cut_off_replies_say_so(session, server):
    server.reply("")
    server.reply("It goes", " on", " and", finish="length")
    assert ending_note(ask(session, "One")[0]) == "[no reply]"
    assert "cut off" in ending_note(ask(session, "Two")[0])
    assert all(message["content"] for message in server.requests[-1]["messages"])


def test_reasoning_is_kept_but_not_sent_back(session, server):
    server.reply("Four.", reasoning="Adding pairs")
    reply, events = ask(session, "Two and two?")
    ask(session, "Sure?")
    assert reply.reasoning == "".join(e.text for e in of_type(events, Reasoning)) == "Adding pairs"
    assert "Adding pairs" not in str(server.requests[-1])


def test_a_message_that_cannot_fit_is_refused_and_not_stored(make_core, server):
    session = make_core(max_tokens=500).new()
    with pytest.raises(MessageTooLong, match="budget of 500"):
        ask(session, "1 " * 600)
    assert session.messages == server.requests == session.core.store.headers() == []


def test_a_blank_message_is_refused(session):
    with pytest.raises(ChatcoreError, match="Type a question"):
        session.send(" \n")


def test_a_long_chat_stays_in_budget_and_says_what_it_leaves_out(make_core, server):
    session = make_core(max_tokens=1000).new()
    server.default = lambda request: "An answer of some length. " * 12
    told = [notices(ask(session, f"Question {number}?")[1]) for number in range(30)]

    sizes = [count_tokens(sent_text(request)) for request in server.requests]
    assert 800 < max(sizes) <= 1000
    assert len(session.messages) == 60
    trims = [text for text in told if text]
    assert 1 < len(trims) < 12
    assert trims[0].startswith(("Context at 9", "Context at 100%"))
    assert "/1,000): leaving out the " in trims[0]


def test_the_message_limit_holds(make_core, server):
    session = make_core(max_messages=6).new()
    for number in range(8):
        ask(session, f"Question {number}")
    assert max(len(request["messages"]) for request in server.requests) == 6


def test_yes_near_the_limit_still_sees_the_question_that_it_answers(make_core, server):
    session = make_core(max_tokens=500).new()
    server.reply("Background. " * 900 + "Shall I rename it to fetch_user?")
    ask(session, "Is get a good name?")

    _, events = ask(session, "yes")

    assert "Shall I rename it to fetch_user?" in sent_text(server.requests[-1])
    assert "tokens cut" in sent_text(server.requests[-1])
    assert "last exchange was cut" in notices(events)


def test_a_small_window_leaves_room_for_the_reply(session, server):
    server.window = 2000
    ask(session, "Hello")
    assert context_report(session).limit == 1500


def test_too_long_for_the_server_refits_and_resends(session, server):
    server.default = lambda request: "Some words here. " * 150
    for number in range(6):
        ask(session, f"Question {number}")
    server.fail(400, {"error": {"code": "context_length_exceeded", "message": "too long"}})

    reply, events = ask(session, "One more")

    refused, resent = (count_tokens(sent_text(request)) for request in server.requests[6:8])
    assert reply.status == "done"
    assert resent < 0.75 * refused
    assert "resending" in notices(events)


def test_the_servers_count_corrects_ours(session, server):
    question = "digits " * 1000
    before = preview(session, question).tokens
    server.reply("Yes", usage=(before * 2, 1))
    ask(session, question)
    assert preview(session.core.new(), question).tokens == pytest.approx(before * 2, rel=0.05)


def test_preview_is_what_gets_sent_and_stores_nothing(session, server):
    ask(session, "One")
    prompt = preview(session, "Two <|endoftext|>")
    assert (len(session.messages), len(server.requests)) == (2, 1)

    reply, _ = ask(session, "Two <|endoftext|>")

    assert prompt.messages == server.requests[-1]["messages"] == session.prompt_of(reply.id)


def test_secrets_are_masked_in_every_later_prompt_until_the_owner_says_otherwise(session, server):
    attached = [Attachment("deploy.sh", f"export KEY={AWS_KEY}")]
    _, events = ask(session, f"Why is {AWS_KEY} refused?", attachments=attached)
    session.retry(masked=False).future.result()
    ask(session, "And now?")

    assert [sent_text(request).count(AWS_KEY) for request in server.requests] == [0, 2, 0]
    assert "Masked before sending" in notices(events)


def test_an_attachment_that_does_not_fit_is_cut_and_stored_whole(make_core, server):
    session = make_core(max_tokens=600).new()
    log = "".join(f"line {number}\n" for number in range(1, 2001))

    _, events = ask(session, "Why?", attachments=[Attachment("build.log", log)])

    sent = sent_text(server.requests[0])
    assert "line 1\n" in sent and "line 2000\n" in sent and sent.endswith("Why?")
    assert "build.log does not fit" in notices(events)
    assert session.messages[0].attachments[0].text == log


def test_edit_and_regenerate_lose_nothing(session, server):
    server.reply("First answer", "Second answer", "Third answer")
    first, _ = ask(session, "Question")
    second = session.retry().future.result()
    ask(session, "Better question", replacing=first.parent)
    assert [message.content for message in session.messages] == ["Better question", "Third answer"]
    assert [len(request["messages"]) for request in server.requests] == [2, 2, 2]

    session.switch(first.id)

    assert [message.content for message in session.messages] == ["Question", "First answer"]
    assert session.tree.siblings(first) == [first.id, second.id]


def test_turns_queue_in_order(session, server):
    server.default = lambda request: request["messages"][-1]["content"].upper()
    turns = [session.send(word) for word in ("one", "two", "three")]
    turns[-1].future.result()
    assert [m.content for m in session.messages] == ["one", "ONE", "two", "TWO", "three", "THREE"]


def test_two_cores_take_turns_in_one_conversation(session, server, make_core):
    gate = threading.Event()
    server.reply("From the page", gate=gate)
    server.reply("From the terminal")
    first = session.send("One")
    wait_until(lambda: server.requests)

    second = make_core().open(session.id).send("Two")
    gate.set()
    first.future.result(), second.future.result()
    session.sync()

    contents = [message.content for message in session.messages]
    assert contents == ["One", "From the page", "Two", "From the terminal"]


def test_closing_mid_reply_keeps_what_was_written(session, server, make_core):
    server.reply("Partial text", chunk=7, gate=threading.Event())
    session.send("First")
    wait_until(lambda: session.messages and session.messages[-1].content)
    session.core.close()
    reply = make_core().last().messages[-1]
    assert (reply.status, reply.content) == ("stopped", "Partial")


def test_a_damaged_database_is_set_aside(make_core, home):
    (home / "data").mkdir()
    (home / "data/chatcore.db").write_bytes(b"not a database" * 100)
    core = make_core()
    ask(core.new(), "Hello")
    assert [path.read_bytes()[:14] for path in home.glob("data/damaged-*.db")] == [
        b"not a database"
    ]
    assert "set aside" in core.notices[0]
