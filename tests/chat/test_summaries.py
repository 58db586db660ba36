import threading

import pytest

from chatcore.chat.report import context_report, preview
from chatcore.commands import submit
from chatcore.tokens import count_tokens
from tests.support.chats import ask, sent_text, wait_until
from tests.support.scripted import Raw, Reply


def is_summary(request):
    return "running summary" in request["messages"][0]["content"]


@pytest.fixture
def talk(make_core, server):
    session = make_core(max_tokens=2000).new()

    def talk(turns, summary, wait=True):
        server.default = lambda body: summary if is_summary(body) else "A long answer. " * 50
        for number in range(turns):
            assert ask(session, f"Question {number}?")[0].status == "done"
            wait_until(
                lambda: not (wait and session.summarising and not session.summarising.done())
            )
        return session

    return talk


def test_dropped_turns_are_summarised_for_under_a_tenth_of_the_tokens(talk, server):
    session = talk(40, "Goals: ship the parser.")

    summaries = [request for request in server.requests if is_summary(request)]
    spent = [sum(count_tokens(sent_text(r)) for r in part) for part in (summaries, server.requests)]
    assert "Question 0?" in sent_text(summaries[0])
    assert "Goals: ship the parser." in sent_text(summaries[1])
    assert spent[0] < spent[1] / 10
    assert session.usage.total_tokens > session.tree.usage.total_tokens
    assert "Goals: ship the parser." in str(preview(session, "Next?").messages)
    assert context_report(session).parts.summary > 0


def test_no_reply_waits_for_a_summary(talk, server):
    session = talk(20, Reply("Never finished", gate=threading.Event()), wait=False)
    assert sum(map(is_summary, server.requests)) == 1
    assert session.state.summary is None


@pytest.mark.parametrize("answer", [Raw(b"boom", status=500), Reply("Goals: sh", finish="length")])
def test_a_failed_or_cut_off_summary_is_not_kept(talk, server, answer):
    session = talk(20, answer)
    assert any(map(is_summary, server.requests))
    assert session.state.summary is None


def test_the_user_can_read_and_edit_the_summary(talk):
    session = talk(16, "By the model.")
    assert submit(session, "/summary").text == "By the model."
    submit(session, "/summary By me.")
    assert "By me." in str(preview(session, "Next?").messages)


def test_a_pinned_message_is_in_every_prompt(talk):
    session = talk(1, "")
    submit(session, "/pin 1")
    assert sent_text({"messages": preview(session, "Next").messages}).count("Question 0?") == 1
    for number in range(20):
        ask(session, f"Other {number}")
    assert "Question 0?" in preview(session, "Next").messages[0]["content"]


def test_pins_that_no_longer_fit_are_reported(talk):
    session = talk(14, "")
    told = [submit(session, f"/pin {number}").text for number in range(2, 26, 2)]
    assert "no longer fit" not in told[0]
    assert "no longer fit" in told[-1]
    assert preview(session, "Next").tokens <= 2000
