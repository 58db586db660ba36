"""Stopping, deleting and closing at awkward moments, and other writers on the store."""

import asyncio
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest

from chatcore.chat.events import Context, Proposed, Started, Text
from chatcore.errors import ChatcoreError, StoreError
from chatcore.history.messages import Message
from tests.support.chats import ask, of_type, sent_text, wait_until
from tests.support.scripted import Reply


@pytest.fixture
def session(make_core):
    return make_core().new()


@pytest.fixture
def endless(server):
    server.default = Reply("Partial text", chunk=7, gate=threading.Event())


def outcome(turn):
    with suppress(ChatcoreError):
        return turn.future.result(20).status
    return "refused"


def test_a_stop_straight_after_sending_is_heard(session, endless):
    for _ in range(10):
        turn = session.send("Go")
        session.stop()
        assert outcome(turn) in ("refused", "stopped")


@pytest.mark.parametrize("moment", [Started, Context, Text])
@pytest.mark.parametrize("act", ["stop", "delete", "close"])
def test_a_turn_ends_paired_at_any_moment(session, endless, make_core, moment, act):
    core, reached = session.core, threading.Event()
    turn = session.send("Go", listener=lambda event: isinstance(event, moment) and reached.set())
    assert reached.wait(20)

    {"stop": session.stop, "delete": lambda: core.delete(session), "close": core.close}[act]()

    assert outcome(turn) == "stopped"
    again = make_core().restore(session.id)
    assert [message.status for message in again.messages] == ["done", "stopped"]
    assert not again.core.store.is_claimed(session.id)


def test_deleting_stops_the_waiting_turns_too(session, server, endless):
    turns = [session.send(word) for word in ("one", "two", "three")]
    wait_until(lambda: server.requests)
    session.core.delete(session)
    assert [outcome(turn) for turn in turns] == ["stopped", "refused", "refused"]
    assert len(session.core.restore(session.id).messages) == 2


def test_an_erased_conversation_does_not_come_back_by_a_retry(session, make_core):
    ask(session, "One")
    ask(session, "Two")
    other = make_core()
    other.delete(other.open(session.id))
    other.close()
    with pytest.raises(StoreError, match="deleted"):
        session.retry().future.result(20)
    assert session.core.store.header(session.id) is None


def test_closing_leaves_another_process_its_undo(session, make_core):
    ask(session, "Keep me")
    session.core.delete(session)
    make_core().close()
    assert session.core.restore(session.id).messages[0].content == "Keep me"


def test_work_after_closing_is_refused(session):
    session.core.close()
    with pytest.raises(ChatcoreError, match="closed"):
        session.send("Go")
    assert session.turns == []


def test_a_listener_that_raises_harms_nobody(session, caplog):
    def broken(*values):
        raise KeyError("a fault in the caller")

    heard = []
    session.subscribe(broken)
    session.subscribe(lambda number, event: heard.append(event))
    session.core.watch(broken)

    reply = session.send("Go", listener=broken).future.result(20)

    assert reply.status == "done"
    assert "".join(event.text for event in of_type(heard, Text)) == reply.content
    assert "a fault in the caller" in caplog.text


def test_a_stop_after_the_last_word_keeps_the_reply_and_its_diff(make_core, repo, server):
    session = make_core(repo.commit({"a.py": "x = 1\n"}).root).new()
    server.reply("a.py\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE\n")
    events = []
    turn = session.send("Change a.py", listener=events.append)
    wait_until(lambda: [message.status for message in session.messages] == ["done", "done"])
    turn.stop()
    assert turn.future.result(20).status == "done"
    assert of_type(events, Proposed)


def test_the_loop_goes_on_while_another_process_holds_the_store(session, server):
    core, gate = session.core, threading.Event()
    server.reply("word " * 40, chunk=5, delay=0.02, gate=gate)
    turn = session.send("Go")
    wait_until(lambda: session.messages and session.messages[-1].content)

    with closing(sqlite3.connect(core.store.database.path, isolation_level=None)) as importer:
        importer.execute("BEGIN IMMEDIATE")
        gate.set()
        other = core.new().send("Me too")
        wait_until(lambda: session.messages[-1].content == "word " * 40, 10)
        core.loop.submit(asyncio.to_thread(core.store.headers)).result(10)

    assert outcome(turn) == outcome(other) == "done"


def test_a_reply_whose_writer_dies_is_closed_before_the_waiting_turn(session, server):
    store, waiting = session.core.store, threading.Event()
    question = Message("user", "One")
    orphan = Message("assistant", "Half an answer", parent=question.id, status="streaming")
    store.claim(store.create(session.id))
    store.write(session.id, [question, orphan], leaf=orphan.id)
    turn = session.send("Two", listener=lambda event: waiting.set())
    assert waiting.wait(20)

    store.release(session.id)

    assert outcome(turn) == "done"
    assert "Half an answer" in sent_text(server.requests[0])


def test_pinning_from_a_stale_window_keeps_the_finished_reply(session, server, make_core):
    gate = threading.Event()
    server.reply("Whole answer", chunk=5, gate=gate)
    turn = session.send("Go")
    wait_until(lambda: server.requests)
    stale = make_core().open(session.id)
    gate.set()

    stale.pin_message(turn.future.result(20).id, True)

    assert (stale.messages[-1].content, stale.messages[-1].pinned) == ("Whole answer", True)


def test_a_program_that_never_closes_its_chat_exits_with_the_reply_stored(
    server, endless, make_core
):
    program = f"""if True:
        from chatcore import Chat
        from chatcore.chat.events import Text
        chat = Chat(repo=None, model="openai/test", base_url="{server.url}")
        events = chat.stream("Go")
        while not isinstance(next(events), Text):
            pass
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=40)
    assert (done.returncode, done.stderr) == (0, b"")
    assert make_core().last().messages[-1].content == "Partial"
