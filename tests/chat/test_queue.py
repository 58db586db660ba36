"""Questions that wait for their turn are stored, and belong to the conversation."""

import pytest

from chatcore.chat.actor import Actor
from chatcore.errors import ChatcoreError, MessageTooLong, NotAllowed
from chatcore.history.messages import Attachment
from tests.support.chats import wait_until


@pytest.fixture
def busy(make_core, server, gate):
    """A conversation whose reply is held until the gate opens."""
    server.reply(["Half", " done"], gate=gate)
    session = make_core(max_tokens=2000).new()
    session.send("First")
    wait_until(lambda: server.requests)
    return session


def queue(session, text, **options):
    turn = session.send(text, **options)
    turn.stored.result(30)
    return turn


def waiting(session):
    return [(queued.question.content, queued.problem) for queued in session.waiting()]


def asked(session):
    return [message.content for message in session.messages if message.role == "user"]


def test_a_queued_question_shows_in_another_process_until_it_is_asked(busy, make_core, gate):
    turn = queue(busy, "Second")
    elsewhere = make_core().open(busy.id)
    assert [text for text, _ in waiting(elsewhere)] == ["Second"]
    assert waiting(busy) == [("Second", "")]
    assert waiting(busy.core.new()) == []
    gate.set()
    turn.future.result(30)
    assert (waiting(elsewhere), asked(busy)) == ([], ["First", "Second"])


def test_a_question_outlasts_a_restart_whole_and_waits_for_its_author(busy, make_core, server):
    log = Attachment("build.log", "ERROR: no such table")
    id = queue(busy, "Second", attachments=[log]).ask.question.id
    busy.core.close()

    again = make_core().open(busy.id)
    assert waiting(again) == [("Second", "Chatcore stopped before this was asked.")]
    assert len(server.requests) == 1
    again.ask_queued(id).future.result(30)
    assert (waiting(again), again.messages[2].attachments) == ([], (log,))


@pytest.mark.parametrize("from_elsewhere", [False, True])
def test_a_withdrawn_question_is_never_asked(busy, make_core, gate, from_elsewhere):
    second, third = queue(busy, "Second"), queue(busy, "Third")
    session = make_core().open(busy.id) if from_elsewhere else busy
    assert session.withdraw(second.ask.question.id).question.content == "Second"
    with pytest.raises(ChatcoreError, match="no longer waiting"):
        session.withdraw(second.ask.question.id)
    gate.set()
    third.future.result(30)
    assert (asked(busy), waiting(busy)) == (["First", "Third"], [])


def test_a_guest_withdraws_only_their_own(busy):
    ada, bo = Actor("a", "Guest 1"), Actor("b", "Guest 2")
    id = queue(busy, "Mine", actor=ada).ask.question.id
    with pytest.raises(NotAllowed):
        busy.withdraw(id, bo)
    busy.withdraw(id, ada)
    assert waiting(busy) == []


def test_the_same_request_made_twice_is_answered_once(busy, gate, server):
    turn = queue(busy, "Second", id="a" * 24)
    assert busy.send("Second", id="a" * 24) is turn
    assert busy.has_question("a" * 24)
    gate.set()
    turn.future.result(30)
    assert len(server.requests) == 2


def test_a_queued_question_that_is_refused_stays_with_the_reason(busy, gate):
    busy.core.configure("defaults.chat_max_tokens", 500)
    turn = queue(busy, text := "1 " * 600)
    gate.set()
    with pytest.raises(MessageTooLong) as refusal:
        turn.future.result(30)
    assert waiting(busy) == [(text, str(refusal.value))]
