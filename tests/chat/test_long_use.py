"""What months of use bring: forks, forgotten chats, vanished folders and a growing database."""

import os
import shutil
import subprocess
import sys
import threading
from textwrap import dedent

import psutil
import pytest

from chatcore import Chat, ChatcoreError
from chatcore.chat.events import Notice
from chatcore.commands import submit
from chatcore.providers import prices
from chatcore.providers.registry import Model
from tests.support.chats import ask, of_type, sent_text, wait_until
from tests.support.editing import block

AUTH = {"auth.py": "def check_token(token):\n    return token == 'opens-the-vault'\n"}


def run_with_chat(program, repo, server):
    opening = f"""
        import os, sys
        from chatcore import Chat
        chat = Chat({str(repo.commit(AUTH).root)!r}, "openai/test", {server.url!r})
        chat.ask("What does check_token do?")
    """
    command = [sys.executable, "-Wignore", "-c", dedent(opening) + dedent(program)]
    done = subprocess.run(command, capture_output=True, timeout=90)
    assert (done.returncode, done.stderr.decode()) == (0, "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_forked_children_exit_or_go_on_even_after_the_parent_has_closed(repo, server, make_core):
    program = """
        if (idle := os.fork()) == 0:
            sys.exit()
        assert os.waitpid(idle, 0)[1] == 0
        asked, closed = os.pipe(), os.pipe()
        if (child := os.fork()) == 0:
            chat.ask("Who calls check_token?")
            os.write(asked[1], b".")
            os.read(closed[0], 1)
            chat.ask("From the child, last")
            os._exit(0)
        os.close(asked[1])
        os.read(asked[0], 1)
        chat.ask("From the parent")
        chat.close()
        os.write(closed[1], b".")
        assert os.waitpid(child, 0)[1] == 0
    """
    run_with_chat(program, repo, server)
    questions = [message.content for message in make_core(repo.root).last().messages[2::2]]
    assert questions == ["Who calls check_token?", "From the parent", "From the child, last"]


@pytest.mark.skipif(sys.platform == "win32", reason="it counts file descriptors")
def test_a_chat_that_is_never_closed_gives_back_its_files_and_threads(repo, server):
    def held():
        threads = [each for each in threading.enumerate() if each.name.startswith("chatcore")]
        return psutil.Process().num_fds(), len(threads)

    root = repo.commit(AUTH).root
    with Chat(root, "openai/test", server.url) as chat:
        chat.ask("What does check_token do?")
    files, threads = held()
    for _ in range(6):
        Chat(root, "openai/test", server.url).ask("What does check_token do?")
    wait_until(lambda: held()[0] <= files + 2 and held()[1] <= threads)


@pytest.mark.parametrize("leaves_a_folder", [False, True])
def test_a_vanished_repo_is_told_of_and_used_again_once_it_is_back(
    make_core, repo, server, leaves_a_folder
):
    session, aside = make_core(repo.commit(AUTH).root).new(), repo.root.with_name("aside")
    server.reply(block("new/file.py", "", "x = 1\n"))
    ask(session, "Add a file")
    repo.root.rename(aside)
    if leaves_a_folder:
        repo.root.mkdir()

    _, events = ask(session, "What does check_token do?")

    assert any(f"{repo.root}, is gone" in notice.text for notice in of_type(events, Notice))
    assert "moved or deleted" in sent_text(server.requests[-1])
    for command in ("/accept", "/add auth.py", "/refresh", "/run ls"):
        with pytest.raises(ChatcoreError, match="is gone"):
            submit(session, command)
    assert not list(repo.root.glob("*"))

    shutil.rmtree(repo.root, ignore_errors=True)
    aside.rename(repo.root)
    _, events = ask(other := session.core.new(), "What does check_token do?")
    assert not of_type(events, Notice) and other.messages[-1].sources[0].path == "auth.py"


def test_pins_are_stored_once_over_many_turns_and_deleting_gives_the_space_back(
    make_core, repo, server
):
    text = "".join(f"def step_{n}(value):\n    return value * {n}\n" for n in range(1000))
    server.window = 200_000
    core = make_core(repo.commit({"big.py": text}).root, max_tokens=100_000, max_messages=6)
    session, database = core.new(), core.store.database

    def size():
        database.shrink()
        return database.path.stat().st_size

    empty = size()
    submit(session, "/add big.py")
    for number in range(12):
        ask(session, f"Question {number}")
    assert "step_999" in str(session.prompt_of(session.leaf))
    assert 20_000 < size() - empty < 3 * len(text)

    core.delete(session)
    submit(core.new(), "/trash empty")
    assert database.path.stat().st_size < empty + 20_000


def test_a_slow_price_look_up_holds_up_no_other_reply(make_core, monkeypatch):
    looking, released = threading.Event(), threading.Event()

    def slow_the_first_time(*facts):
        if not looking.is_set():
            looking.set()
            released.wait(30)
        return 0.5

    monkeypatch.setattr(Model, "hosted", True)
    monkeypatch.setattr(prices, "catalogued_cost", slow_the_first_time)
    core = make_core()
    first = core.new().send("One")
    assert looking.wait(30)
    assert core.new().send("Two").future.result(20).status == "done"
    released.set()
    assert first.future.result(20).usage.cost == 0.5
