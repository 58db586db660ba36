"""Every provider here is a server that the test started."""

import asyncio
import io

import pytest

from chatcore import Chat, ChatcoreError
from chatcore.cli import main
from chatcore.keys import saved_keys
from chatcore.providers import connect as connecting
from chatcore.providers.protocol import KeyRefused
from chatcore.providers.rows import azure_row
from chatcore.settings import config_path, load_settings, save_setting
from tests.support.scripted import ScriptedServer

KEY = "made-up-key-0123456789"


def connect(*words, **options):
    return asyncio.run(connecting.connect(*words, **options))


def row_of(name):
    return next(row for row in connecting.connections() if row.name == name)


@pytest.fixture
def work(server):
    server.key = KEY
    save_setting("providers.work.url", server.url)
    save_setting("providers.work.key_variable", "WORK_API_KEY")
    return server


def test_a_server_is_used_at_once_and_after_a_restart(server):
    server.key, server.models = KEY, ["text-embedding-3", "coder"]
    with Chat(repo=None) as chat:
        assert "chatcore config connect" in chat.ask(f"/connect {server.root}")
        said = chat.ask(f"/connect {server.root} {KEY}")
        assert "1 chat model" in said and "/coder" in said and KEY not in said
        chat.ask("Hi")
    with Chat(repo=None) as chat:
        chat.ask("Hi again")
    assert [call.headers["authorization"] for call in server.calls] == [f"Bearer {KEY}"] * 2
    assert KEY not in config_path().read_text() + repr(connecting.connections())


def test_the_config_command_reads_the_key_from_standard_input(server, monkeypatch, capsys):
    server.key = KEY
    assert main(["config", "connect", "work", server.root, KEY]) == 1
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"\ufeff{KEY}\r\n".encode())))
    assert main(["config", "connect", "work", server.root]) == main(["config", "connect"]) == 0
    with Chat(repo=None) as chat:
        assert chat.ask("Hi") and chat.messages[-1].model == "work/test"
    assert main(["config", "disconnect", "work"]) == 0 and not saved_keys()
    printed = "".join(capsys.readouterr())
    assert "has a saved key" in printed and KEY not in printed


def test_a_built_in_provider_keeps_its_address_when_only_its_variable_is_set():
    save_setting("providers.groq.key_variable", "TEAM_API_KEY")
    with Chat(repo=None) as chat:
        assert "api.groq.com" in (said := chat.ask("/model groq/x")) and "TEAM_API_KEY" in said


def test_a_wrong_key_is_not_kept(work):
    connect("work", KEY)
    with pytest.raises(KeyRefused, match="Wrong key"):
        connect("work", "another-made-up-key")
    assert saved_keys() == {work.url: KEY}


@pytest.mark.parametrize("pasted", [f" {KEY}\n", f'export WORK_API_KEY="{KEY}"', f"Bearer {KEY}"])
def test_a_key_works_as_people_paste_it(work, pasted):
    assert connect("Work", pasted).models == ["test"] and row_of("work").key_source == "saved"


def test_an_entered_key_replaces_the_variables_until_it_is_removed(work, monkeypatch):
    monkeypatch.setenv("WORK_API_KEY", "an-expired-key")
    assert row_of("work").key_source == "WORK_API_KEY"
    with Chat(repo=None, model="work/test") as chat:
        with pytest.raises(ChatcoreError, match="/connect work"):
            chat.ask("Hi")
        chat.ask(f"/connect work {KEY}")
        assert chat.ask("Hi")
        assert "WORK_API_KEY" in chat.ask("/disconnect work")
    assert not saved_keys() and not load_settings().providers and not load_settings().model


def test_no_key_follows_a_provider_to_another_address(work, monkeypatch):
    monkeypatch.setenv("WORK_API_KEY", KEY)
    connect("work", KEY)
    with ScriptedServer() as other, Chat(repo=None, model="work/test") as chat:
        chat.ask(f"/connect work {other.url}")
        chat.ask("Hi")
        assert "authorization" not in other.calls[0].headers
    assert not saved_keys()


def test_the_model_in_use_stays_when_its_key_is_replaced(work):
    work.models = ["first", "mine"]
    assert connect("work", KEY).model_after("work/mine") == "work/mine"


@pytest.mark.parametrize("words", [KEY, f"work {KEY}-wrong", f"http://me:{KEY}@127.0.0.1/v1"])
def test_a_refusal_never_repeats_a_key(work, words):
    with Chat(repo=None) as chat, pytest.raises(ChatcoreError) as caught:
        chat.ask(f"/connect {words}")
    assert KEY not in str(caught.value)


def test_a_model_without_a_key_or_a_listing_is_not_taken_in_silence(work):
    with Chat(repo=None) as chat:
        assert "needs an API key" in chat.ask("/model work/test")
        chat.ask(f"/connect work {KEY}")
        assert "Did you mean test?" in chat.ask("/model work/tset")
        assert chat.ask("/model work/test") == "Now using work/test, on this machine."


def test_the_menu_has_windows_and_prices_and_only_what_can_chat(work):
    priced = {"context_length": 1_048_576, "pricing": {"prompt": "0.0000003", "completion": "2e-6"}}
    mistrals = {"max_context_length": 262_144, "capabilities": {"completion_chat": True}}
    work.pages["/v1/models"] = {
        "data": [
            {"id": "priced", **priced},
            {"id": "mistrals", **mistrals},
            {"id": "gpt-6-luna", "shutdown_date": "2999-01-01"},
            {"id": "gone", "shutdown_date": "2020-01-01"},
            {"id": "classifier", "capabilities": {"completion_chat": False}},
            {"id": "painter", "architecture": {"output_modalities": ["image"]}},
            *({"id": name} for name in ("gemini-3.8-live", "lyria-3", "llama-guard-4", "x-tts")),
        ]
    }
    with Chat(repo=None) as chat:
        chat.ask(f"/connect work {KEY}")
        rows = [" ".join(line.split()) for line in chat.ask("/model").splitlines()]
    assert [row for row in rows if row.startswith("/model work/")] == [
        "/model work/priced this machine · 1M window · $0.30 in, $2 out",
        "/model work/mistrals this machine · 262k window",
        "/model work/gpt-6-luna this machine · 1M window",
    ]


def test_azure_is_given_its_path_and_keeps_its_query(server):
    assert azure_row("https://me.openai.azure.com/").url == "https://me.openai.azure.com/openai/v1"
    old = f"{server.root}/openai/deployments/mine/chat/completions?api-version=2025-01-01"
    with Chat(repo=None) as chat:
        assert "azure/mine" in chat.ask(f"/connect azure {old} {KEY}")
        chat.ask("Hi")
    [call] = server.calls
    assert f"{server.root}{call.path}?{call.query}" == old
