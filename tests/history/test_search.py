import os
import subprocess
import sys
import textwrap
import unicodedata
from contextlib import suppress

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from chatcore.history.database import Database
from chatcore.history.messages import Message
from chatcore.history.query import MAX_QUERY_CHARACTERS
from chatcore.history.search import Search
from chatcore.history.store import Store
from chatcore.history.vectors import MAX_EMBEDDED_PASSAGES
from chatcore.history.word_index import RANKED_MATCHES
from tests.support.chats import wait_until

PASSWORDS = "We added password validation: twelve characters at least."
OTHERS = ("How do I centre a div?", "The migration failed on Postgres.")


@pytest.fixture
def store(tmp_path):
    database = Database(tmp_path / "chat.db")
    yield Store(database, "repo")
    database.close()


@pytest.fixture
def search(store):
    search = Search(store, idle_seconds=0)
    yield search
    search.close()


def converse(store, *texts, guest=""):
    conversation = store.create(guest=guest)
    messages = [Message("user", text, "2025-03-04T10:00:00+00:00") for text in texts]
    store.write(conversation, messages, leaf=messages[-1].id, title="A title")
    return conversation, messages


def excerpts(hits):
    return [hit.excerpt for hit in hits]


def marked(hit):
    return [hit.excerpt[start:end] for start, end in hit.marks]


def embedders():
    found = []
    for child in psutil.Process().children():
        # It may end, or be a zombie, by the time it is asked.
        with suppress(psutil.NoSuchProcess):
            if "chatcore.search.embedder" in child.cmdline():
                found.append(child)
    return found


def test_a_hit_says_where_its_message_is(store, search):
    conversation, messages = converse(store, PASSWORDS, *OTHERS)
    [hit] = search.words("password validation")
    assert (hit.conversation, hit.title, hit.message) == (conversation, "A title", messages[0].id)
    assert (hit.role, hit.timestamp, hit.by_meaning) == ("user", messages[0].timestamp, False)
    assert marked(hit) == ["password", "validation"]


@pytest.mark.parametrize(
    ("text", "query", "marks"),
    [
        ("It validates passwords", "validation password ", ["validates", "passwords"]),
        ("Call getUserName first", "get_user_name", ["getUserName"]),
        ("Call get_user_name first", "getusername", ["get_user_name"]),
        ("Call getUserName first", "getusern", ["getUserName"]),
        ("The HTTPServer class", "server", ["Server"]),
        ("written in javascript", "JavaScript", ["javascript"]),
        ("Un café noir", "CAFE", ["café"]),
        (unicodedata.normalize("NFD", "Un café noir"), "café", ["café"]),
        ("Проверка ПАРОЛЯ", "пароля", ["ПАРОЛЯ"]),
        ("我们需要密码验证功能，验收以后", "密码验证", ["密码验证"]),
        ("我们需要密码验证功能", "码", ["码"]),
        ("使用redis缓存", "redis", ["redis"]),
        ("パスワードを確認する", "パスワード", ["パスワード"]),
        ("비밀번호를 확인합니다", "비밀번호", ["비밀번호"]),
        ("ตรวจสอบรหัสผ่านก่อน", "รหัสผ่าน", ["รหัสผ่าน"]),
        ("पासवर्ड की जाँच", "पासवर्ड", ["पासवर्ड"]),
        ("tokens expire hourly", "when do the tokens expire?", ["tokens", "expire"]),
        ("to be or not to be", "or not ", ["or", "not"]),
        ("near the cache", 'NEAR("cache" *', ["near", "cache"]),
        ("words: the -rf flag", "words:-rf^", ["words", "rf"]),
    ],
)
def test_words_match_as_people_type_them(store, search, text, query, marks):
    converse(store, text, "unrelated 无关")
    assert [marked(hit) for hit in search.words(query)] == [marks]


def test_every_keystroke_keeps_the_match(store, search):
    converse(store, PASSWORDS)
    typed = "password validation"
    assert all(search.words(typed[:length]) for length in range(1, len(typed) + 1))
    assert search.words("passw ") == []


def test_the_phrase_ranks_above_its_scattered_words(store, search):
    phrase = "Somewhere in a long sentence about much else, the refresh token comes up"
    converse(store, phrase, "token token refresh")
    assert excerpts(search.words("refresh token")) == [phrase, "token token refresh"]


def test_the_excerpt_shows_where_the_words_meet(store, search):
    converse(store, "A token. " + "filler\n" * 500 + "the refresh token expires " + "more " * 500)
    [hit] = search.words("refresh token")
    assert marked(hit) == ["refresh", "token"]
    assert len(hit.excerpt) < 240 and hit.excerpt[0] == hit.excerpt[-1] == "…"


def test_any_text_finds_itself_and_any_query_is_answered(store, search):
    @given(st.text(max_size=40), st.text(st.characters(exclude_categories=[]), max_size=20))
    def check(text, query):
        guest = os.urandom(4).hex()
        converse(store, f"zebra {text}", guest=guest)
        hits = search.words(f"zebra {text}", guest=guest)
        assert len(hits) == 1
        for hit in hits + search.words(query, guest=guest):
            assert all(0 <= start < end <= len(hit.excerpt) for start, end in hit.marks)

    check()


def test_a_query_is_read_up_to_its_limit(store, search):
    converse(store, "zebra")
    assert search.words("zebra".ljust(MAX_QUERY_CHARACTERS - 1) + "q") == []
    assert search.words("zebra".ljust(MAX_QUERY_CHARACTERS) + "q")


def test_only_the_newest_of_very_many_matches_are_ranked(store, search):
    converse(store, "zebra zebra", *["a zebra and a horse"] * (RANKED_MATCHES - 1))
    assert excerpts(search.words("zebra", limit=1)) == ["zebra zebra"]
    converse(store, "a zebra and a horse")
    assert excerpts(search.words("zebra", limit=1)) == ["a zebra and a horse"]


def test_a_streamed_reply_is_found_by_its_latest_text(store, search):
    conversation, [message] = converse(store, "zebra")
    assert search.words("zebra")
    for text in ("gir", "giraffe"):
        store.write(conversation, [replace(message, content=text)])
    assert (search.words("zebra"), excerpts(search.words("giraffe"))) == ([], ["giraffe"])


def test_meaning_finds_what_words_miss(store, search):
    converse(store, PASSWORDS, "The login rules page", *OTHERS, "密码验证")
    hits = search.find("login rules", wait=True)
    assert [(hit.excerpt, hit.by_meaning) for hit in hits] == [
        ("The login rules page", False),
        (PASSWORDS, True),
    ]
    assert (search.backlog(), search.problem) == (0, "")
    assert search.find("数据库迁移", wait=True) == []


def test_meaning_reads_a_long_message_up_to_its_limit(store, search):
    filler = "The build is slow on the old laptop because it compiles all of it. " * 4 + "\n"
    ending = PASSWORDS + " It also checks a new password against a list of leaked ones."
    _, [within] = converse(store, filler * (MAX_EMBEDDED_PASSAGES - 1) + ending)
    converse(store, filler * MAX_EMBEDDED_PASSAGES + ending)
    [hit] = search.find("login rules", wait=True)
    assert hit.message == within.id and PASSWORDS in hit.excerpt


def test_search_stays_within_the_repo_and_the_guest(store, search):
    mine, _ = converse(store, PASSWORDS)
    theirs, _ = converse(store, PASSWORDS, guest="visitor")
    converse(Store(store.database, "another repo"), PASSWORDS)
    for query in ("password", "login rules"):
        assert [hit.conversation for hit in search.find(query, wait=True)] == [mine]
        hits = search.find(query, guest="visitor", wait=True)
        assert [hit.conversation for hit in hits] == [theirs]


def test_deleting_hides_a_conversation_and_purging_erases_its_words(store, search):
    doomed = [converse(store, PASSWORDS + " zebrafish")[0] for _ in range(2)]
    converse(store, *OTHERS)
    assert len(search.find("login rules", wait=True)) == 2
    for conversation in doomed:
        store.delete(conversation)
    assert search.words("zebrafish") == search.find("login rules", wait=True) == []
    store.restore(doomed[0])
    assert len(search.words("zebrafish")) == len(search.find("login rules", wait=True)) == 1

    store.delete(doomed[0])
    store.purge(older_than=0)
    assert store.database.query("SELECT count(*) FROM vectors") == [(len(OTHERS),)]
    assert search.words("postgres")
    search.close()
    store.database.close()
    assert b"ebrafish" not in store.database.path.read_bytes()


def test_the_background_indexes_words_without_running_the_model(store, search):
    converse(store, PASSWORDS)
    search.start()
    wait_until(lambda: not store.database.query("SELECT * FROM unindexed"), seconds=60)
    assert search.words("password")
    assert (search.backlog(), embedders(), search.is_catching_up) == (1, [], False)


def test_a_search_starts_the_embedding_and_the_model_stops_when_idle(store, search):
    converse(store, PASSWORDS, *OTHERS * 40)
    assert PASSWORDS in excerpts(search.find("password"))
    wait_until(lambda: search.backlog() == 0 and not embedders(), seconds=60)
    assert excerpts(search.find("login rules")) == [PASSWORDS]


def test_a_model_that_died_starts_again(store):
    search = Search(store)
    converse(store, PASSWORDS)
    assert search.find("login rules", wait=True)
    [process] = embedders()
    process.kill()
    assert search.find("login rules", wait=True) and not search.problem
    search.close()
    assert embedders() == []


def test_words_work_when_the_model_does_not_run(store, search, tmp_path, monkeypatch):
    converse(store, PASSWORDS)
    (tmp_path / "onnxruntime.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    assert excerpts(search.find("password", wait=True)) == [PASSWORDS]
    assert "did not run" in search.problem


def test_words_work_when_the_model_cannot_be_downloaded(store, tmp_path):
    converse(store, PASSWORDS)
    script = """
        import sys
        from pathlib import Path
        from chatcore.history.database import Database
        from chatcore.history.search import Search
        from chatcore.history.store import Store

        search = Search(Store(Database(Path(sys.argv[1])), "repo"))
        print(len(search.find("password")), len(search.find("password", wait=True)), search.problem)
    """
    # The stand-in for Ollama answers 404 to everything.
    hub = {"HF_ENDPOINT": f"http://{os.environ['OLLAMA_HOST']}", "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", textwrap.dedent(script), store.database.path]
    result = subprocess.run(command, env=os.environ | hub, capture_output=True, text=True)
    assert result.stdout.startswith("1 1 Search by meaning is off. Cannot get")
    assert (result.returncode, result.stderr) == (0, "")
