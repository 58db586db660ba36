import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from chatcore.errors import StoreError
from chatcore.history.database import Database
from chatcore.history.messages import Message
from chatcore.history.store import Store
from chatcore.prompt.archive import Archive
from chatcore.prompt.blocks import Block, Ledger


@pytest.fixture
def store(tmp_path):
    with closing(Database(tmp_path / "store.db")) as database:
        yield Store(database, "repo")


def filled(store, text="Hello"):
    id, message = store.create(), Message("user", text)
    store.write(id, [message], leaf=message.id, title=text)
    return id


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_the_database_is_readable_by_its_owner_alone(store, tmp_path):
    filled(store)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("store.db*")} == {0o600}


def test_conversations_are_listed_for_their_own_repo_and_guest(store):
    id = filled(store)
    elsewhere = Store(store.database, "other")
    assert [header.id for header in store.headers()] == [id]
    assert store.headers("guest") == elsewhere.headers() == []
    assert elsewhere.header(id) is None


def test_a_delete_can_be_undone_until_it_is_purged(store):
    id = filled(store)
    Archive(store.database, id).keep("reply", Ledger((Block("user", "Hello"),)))
    store.delete(id)
    store.restore(id, "someone else")
    assert store.headers() == []
    store.purge()
    store.restore(id)
    assert store.messages(id)[0].content == "Hello"

    store.delete(id)
    store.purge(older_than=0)
    for table in ("conversations", "messages", "sent_prompts", "sent_blocks"):
        assert store.database.query(f"SELECT * FROM {table}") == []


def test_the_trash_keeps_each_conversation_for_30_days_in_any_repo(store):
    elsewhere = Store(store.database, "other")
    ids = {days: filled(elsewhere, f"{days} days") for days in (29, 31)}
    for days, id in ids.items():
        elsewhere.delete(id)
        store.database.query(
            "UPDATE conversations SET deleted = deleted - ? WHERE id = ?", days * 86_400, id
        )
    store.empty_trash()
    assert len(elsewhere.trash()) == 2 and store.trash() == elsewhere.trash("guest") == []
    store.purge()
    assert [each.title for each in elsewhere.trash()] == ["29 days"]
    assert store.messages(ids[31]) == []


@pytest.mark.parametrize("released", [False, True])
def test_emptying_the_trash_gives_the_space_back(tmp_path, released):
    path = tmp_path / "store.db"
    if released:
        shutil.copy(Path(__file__).parents[1] / "fixtures/database-v1.db", path)
    with closing(Database(path)) as database:
        store = Store(database, "repo")
        kept = filled(store)
        for _ in range(2):
            store.delete(filled(store, "many words " * 300_000))
            store.empty_trash()
            assert sum(each.stat().st_size for each in tmp_path.iterdir()) < 400_000
        assert store.messages(kept)[0].content == "Hello"


def test_prompts_come_back_exactly_and_share_their_parts(store):
    archive, system = Archive(store.database, filled(store)), Block("system", "Be brief\0é")
    ledgers = [Ledger((system, Block("user", text)), "owner") for text in ("one", "two")]
    for name, ledger in zip("ab", ledgers, strict=True):
        archive.keep(name, ledger)
    assert [archive.read(name) for name in "ab"] == ledgers
    assert store.database.query("SELECT count(*) FROM sent_blocks") == [(3,)]


def test_a_newer_database_is_refused_by_name(tmp_path):
    with closing(sqlite3.connect(tmp_path / "new.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match=r"newer Chatcore \(format 99"):
        Database(tmp_path / "new.db")


def test_erased_text_is_in_no_file_while_the_store_stays_open(store, tmp_path):
    store.delete(filled(store, "a private remark"))
    store.empty_trash()
    assert not any(b"private remark" in path.read_bytes() for path in tmp_path.glob("store.db*"))


def test_a_message_is_on_the_disk_before_its_write_returns(store):
    store.keep_claim(store.create())
    filled(store)
    full = 2
    assert store.database.query("PRAGMA synchronous") == [(full,)]


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot rename an open file")
def test_nothing_is_written_to_a_file_that_another_process_set_aside(store, tmp_path):
    store.database.path.rename(tmp_path / "aside.db")
    store.database.path.touch()
    with pytest.raises(StoreError, match="Restart"):
        filled(store)


def test_a_purge_that_fails_halfway_cannot_be_undone_and_is_finished_later(store):
    id = store.create()
    messages = [Message("user", str(number)) for number in range(1200)]
    store.write(id, messages, leaf=messages[-1].id)
    store.delete(id)
    store.database.query(
        "CREATE TRIGGER fault BEFORE DELETE ON messages WHEN old.content = '700'"
        " BEGIN SELECT raise(ABORT, 'disk trouble'); END"
    )
    with pytest.raises(StoreError, match="disk trouble"):
        store.purge(older_than=0)
    store.restore(id)
    assert store.headers() == []

    store.database.query("DROP TRIGGER fault")
    store.purge()
    assert store.messages(id) == []
