import re
import sys
import threading
from pathlib import Path

import pytest

import chatcore
from chatcore import Chat, ChatcoreError, ProviderError, read_conversations
from chatcore.chat.events import Text
from chatcore.cli import main
from chatcore.errors import FileError

MANUAL = (Path(__file__).parents[1] / "docs/library.md").read_text("utf-8")
EXAMPLES = re.findall(r"^```python\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)


@pytest.fixture
def chat(server, tmp_path):
    with Chat(repo=None, model="openai/test", base_url=server.url, sessions=tmp_path) as chat:
        yield chat


def test_every_public_name_loads():
    assert [getattr(chatcore, name).__name__ for name in chatcore.__all__] == chatcore.__all__
    assert not hasattr(chatcore, "Core")


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manuals_examples_run(example, repo, server, monkeypatch):
    monkeypatch.chdir(repo.commit({"auth.py": "def check_token(token):\n    return token\n"}).root)
    names = {"BASE_URL": server.url}
    server.reply("In auth.py.")

    exec(example, names)

    assert bool(server.requests) == ("BASE_URL" in example and "app" not in names)
    if "app" in names:
        from fastapi.testclient import TestClient

        with names["chat"]:
            response = TestClient(names["app"]).post("/ask", params={"question": "Where?"})
        assert response.json() == {"reply": "In auth.py."}


def test_a_failed_reply_raises_and_the_chat_goes_on(chat, server):
    server.fail(401, "bad key")
    server.reply("Fine.")
    with pytest.raises(ProviderError, match="key"):
        chat.ask("One")
    assert chat.ask("Two") == "Fine."


def test_leaving_a_stream_early_stops_the_reply(chat, server):
    server.reply("Partial text", chunk=7, gate=threading.Event())
    for event in chat.stream("One"):
        if isinstance(event, Text):
            break
    assert (chat.messages[-1].status, chat.messages[-1].content) == ("stopped", "Partial")


def test_commands_work_and_never_reach_the_model(chat, server):
    chat.ask("One")
    assert "2 sent of 2" in chat.ask("/context")
    chat.ask("/clear")
    assert chat.messages == []
    assert len(server.requests) == 1


def test_save_replaces_another_conversation_only_when_told_to(chat):
    chat.ask("One")
    path = chat.save("plan")
    chat.ask("/clear")
    chat.ask("Two")
    with pytest.raises(FileError):
        chat.save("plan")
    with pytest.raises(ChatcoreError, match="Not done"):
        chat.ask("/save plan")
    assert read_conversations(path)[0].title == "One"
    assert read_conversations(chat.save("plan", overwrite=True))[0].title == "Two"


def test_loading_again_finds_the_turns_added_since(chat):
    chat.ask("One")
    chat.save("plan")
    chat.ask("Two")
    chat.ask("/clear")
    chat.load("plan")
    assert [message.content for message in chat.messages][::2] == ["One", "Two"]


def test_a_missing_repo_is_named(tmp_path):
    with pytest.raises(FileError, match="nowhere is not a folder"):
        Chat(repo=tmp_path / "nowhere")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_repo_whose_name_is_not_utf8_can_be_discussed(server, tmp_path):
    (root := tmp_path / "caf\udce9").mkdir()
    (root / "auth.py").write_text("def check_token(token):\n    return token\n")
    with Chat(root, "openai/test", server.url) as chat:
        chat.ask("What does check_token do?")
        assert chat.messages[-1].sources[0].path == "auth.py"


def test_options_before_the_command_are_not_taken_for_a_question(capsys):
    assert main(["--model", "openai/test", "chat"]) == 1
    assert "chatcore chat" in capsys.readouterr().err
