"""`server` plays the host that the user avoids, and `own` the model that they asked for."""

import pytest

from chatcore import Chat, ChatcoreError
from chatcore.settings import save_setting
from tests.support.scripted import ScriptedServer


@pytest.fixture
def own(server):
    with ScriptedServer() as own:
        save_setting("providers.own.url", own.url)
        save_setting("providers.usual.url", server.url)
        save_setting("defaults.model", "usual/test")
        own.fail(400, "Broken.")
        yield own


def fail(chat, line):
    with pytest.raises(ChatcoreError, match="Broken"):
        chat.ask(line)


def resumed(make_core, **flags):
    return make_core(**{"chosen_model": None, "base_url": None} | flags).last()


def test_retry_keeps_the_model_that_failed_until_another_is_chosen(server, own):
    with Chat(repo=None) as chat:
        chat.ask("Hi")
        fail(chat, "/retry own/test")
        chat.ask("/retry")
        assert (len(server.requests), len(own.requests)) == (1, 2)
        chat.ask("/model usual/test")
        chat.ask("/retry")
        assert (len(server.requests), len(own.requests)) == (2, 2)


def test_after_a_restart_only_a_flag_counts_as_a_choice(server, own, make_core, monkeypatch):
    monkeypatch.setenv("CHATCORE_MODEL", "usual/test")
    with Chat(repo=None, model="own/test") as chat:
        fail(chat, "Hi")
    assert resumed(make_core).retry().future.result().model == "own/test"
    assert not server.requests
    told = resumed(make_core, chosen_model="usual/other")
    assert told.retry().future.result().model == "usual/other"


def test_a_name_that_now_means_another_host_is_not_retried(own, make_core):
    with Chat(repo=None, model="openai/test", base_url=own.url) as chat:
        fail(chat, "Hi")
    with pytest.raises(ChatcoreError, match=r"on this machine then, and is on api\.openai\.com"):
        resumed(make_core).retry()


def test_a_loaded_file_chooses_no_model(server, own, tmp_path, monkeypatch):
    with Chat(repo=None, model="own/test") as chat:
        fail(chat, "Hi")
        path = chat.save(tmp_path / "failed.json")
    monkeypatch.setenv("CHATCORE_HOME", str(tmp_path / "another home"))
    save_setting("providers.own.url", own.url)
    with Chat(repo=None) as chat:
        chat.load(path)
        with pytest.raises(ChatcoreError, match="Say which model"):
            chat.ask("/retry")
    assert len(own.requests) == 1
