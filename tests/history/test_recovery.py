import threading
from contextlib import closing

import pytest

from chatcore.errors import StoreError
from chatcore.history.messages import Message
from chatcore.history.recovery import open_record
from chatcore.history.store import Store
from tests.support.chats import ask, wait_until


def test_damage_met_later_sets_the_file_aside_untouched_and_recovers_the_rest(tmp_path):
    path = tmp_path / "record.db"
    with closing(open_record(path)[0]) as database:
        store = Store(database, "repo")
        for name in ("sound", "harmed"):
            store.create(name)
            for number in range(30):
                parent = str(number - 1) if number else None
                message = Message("user", f"{name} {number} " * 200, id=str(number), parent=parent)
                store.write(name, [message], leaf=message.id, title=name)
    data = bytearray(path.read_bytes())
    page = data.index(b"harmed 15 harmed") // 4096 * 4096
    data[page : page + 4096] = b"\xff" * 4096
    path.write_bytes(data)

    with closing(open_record(path)[0]) as database, pytest.raises(StoreError, match="Restart"):
        Store(database, "repo").messages("harmed")
    database, notice = open_record(path)

    with closing(database):
        store = Store(database, "repo")
        lengths = {h.title: len(store.conversation(h).messages) for h in store.headers()}
    assert lengths == {"sound": 30, "harmed": 29}
    assert "recovered from it: 2" in notice
    assert [aside.read_bytes() for aside in tmp_path.glob("damaged-*.db")] == [data]


def test_a_reply_that_fills_the_disk_is_shown_and_saved_once_there_is_room(make_core, server):
    session, gate = make_core().new(), threading.Event()
    database = session.core.store.database
    server.reply("word " * 40_000, chunk=20_000, gate=gate, gate_after=0)
    turn = session.send("Write a lot")
    wait_until(lambda: server.requests)
    database.query("PRAGMA max_page_count = 1")
    gate.set()

    reply = turn.future.result()
    assert (reply.status, len(reply.content)) == ("done", 200_000)
    assert session.conversation().messages[-1] == reply
    with pytest.raises(StoreError, match="disk"):
        ask(session, "More")

    database.query("PRAGMA max_page_count = 100000")
    ask(session, "Thanks")
    assert make_core().last().messages[1] == reply
