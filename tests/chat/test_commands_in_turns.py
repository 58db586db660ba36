"""Editing and running inside a turn, through the library."""

import json
import sys
from pathlib import Path

import pytest

from chatcore import Chat
from chatcore.chat.activity import Policy
from chatcore.chat.ask import OwnCommand
from chatcore.chat.events import Asking, Notice, Printed, Proposed
from chatcore.errors import ChatcoreError
from chatcore.tokens import count_tokens
from chatcore.tools.approval import Decision
from chatcore.tools.mcp_config import config_path
from chatcore.tools.permissions import Permissions
from tests.support.chats import ask, of_type, sent_text, wait_until

CHECK = f"{sys.executable} check.py"
RUN = ("run", {"command": CHECK})
FILES = {
    "sums.py": b"def add(a, b):\r\n    return a - b\r\n",
    ".gitignore": "__pycache__\n",
    "check.py": "from sums import add\nassert add(2, 3) == 5, f'got {add(2, 3)}'\nprint('green')\n",
}


def edit(old, new, path="sums.py"):
    return ("edit_file", {"path": path, "old": old, "new": new})


def results(server):
    return [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "tool"]


@pytest.fixture
def chat_with(repo, server, monkeypatch):
    # With Python's cache on, two quick edits of one size must still be told apart.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    server.window = 200_000
    repo.commit(FILES)
    return lambda approve=None: Chat(repo.root, "openai/test", server.url, approve=approve)


@pytest.fixture
def session(chat_with, make_core, repo):
    core = make_core(repo.root)
    core.policy = Policy(can_ask=True)
    return core.new()


def test_one_yes_for_each_round_and_undo_restores_every_byte(chat_with, server, repo):
    server.reply(tool_calls=[edit("a - b", "a * b"), ("read_file", {"path": "sums.py"}), RUN])
    server.reply(tool_calls=[edit("a * b", "a + b"), RUN])
    server.reply("Fixed.")
    asked = []
    with chat_with(lambda request: asked.append(request) or True) as chat:
        assert chat.ask("Make the check pass") == "Fixed."
        assert [(each.command, each.paths) for each in asked] == [(CHECK, ("sums.py",))] * 2
        assert "+    return a + b" in asked[1].diff
        _, read, failure, _, success = results(server)
        assert "a * b" in read and "got 6" in failure and "Exit status 1" in failure
        assert "green" in success
        chat.ask("/undo")
        chat.ask("/undo")
    assert (repo.root / "sums.py").read_bytes() == FILES["sums.py"]


@pytest.mark.parametrize("approve", [None, lambda request: False, lambda request: "use tox"])
def test_without_a_yes_nothing_runs_and_the_edits_wait(chat_with, server, repo, approve):
    server.reply(tool_calls=[edit("a - b", "a + b"), ("run", {"command": "echo > ran"})])
    server.reply("Over to you.")
    with chat_with(approve) as chat:
        chat.ask("Make the check pass")
        assert repo.git("status", "--short") == b""
        assert ("use tox" in results(server)[1]) == bool(approve and approve(None))
        chat.ask("/accept")
    assert b"a + b\r\n" in (repo.root / "sums.py").read_bytes()


def test_a_standing_permission_does_not_get_round_a_programs_approve(chat_with, server, repo):
    Permissions(repo.root).allow("touch")
    server.reply(tool_calls=[("run", {"command": "touch ran"})])
    server.reply("Over to you.")
    with chat_with() as chat:
        chat.ask("Touch it")
    assert not (repo.root / "ran").exists()


def test_a_stopped_command_keeps_what_it_had_printed(session):
    events = []
    turn = session.run(OwnCommand("echo so far; sleep 600"), events.append)
    wait_until(lambda: any("so far" in event.tail for event in of_type(events, Printed)))
    turn.stop()
    reply = turn.future.result(30)
    assert reply.status == "stopped" and "so far" in reply.content


def test_a_failed_edit_shows_the_closest_lines_and_costs_the_user_no_question(chat_with, server):
    server.reply(tool_calls=[edit("def add(x, y):\n    return x - y", "pass"), RUN])
    server.reply("Sorry.")
    with chat_with(lambda request: pytest.fail("asked")) as chat:
        chat.ask("Fix it")
    failure, skipped = results(server)
    assert "return a - b" in failure and "Not run" in skipped


def test_a_program_is_asked_about_edits_that_end_a_reply(chat_with, server, repo):
    server.reply(tool_calls=[("write_file", {"path": "new.py", "content": "x = 1\n"})])
    server.reply("Done.")
    with chat_with(lambda request: (request.command, request.paths) == ("", ("new.py",))) as chat:
        [card] = of_type(list(chat.stream("Add a module")), Proposed)
    assert card.proposal.files[0].state == "accepted"
    assert (repo.root / "new.py").read_text() == "x = 1\n"


def test_a_rename_in_the_text_is_part_of_the_same_steps_card(chat_with, server, repo):
    server.reply("*** Rename File: sums.py -> adding.py", tool_calls=[("run", {"command": "ls"})])
    server.reply("Renamed.")
    with chat_with(lambda request: "adding.py" in request.paths) as chat:
        [card] = of_type(list(chat.stream("Rename it")), Proposed)
    assert "sums.py" not in results(server)[0].partition("\n")[2]
    assert [file.state for file in card.proposal.files] == ["accepted"]


def test_a_fault_in_approve_reaches_the_caller_and_ends_the_turn(chat_with, server):
    server.reply(tool_calls=[RUN])
    with chat_with(lambda request: 1 / 0) as chat:
        with pytest.raises(ZeroDivisionError):
            chat.ask("Check it")
        assert chat.messages[-1].status == "stopped"


def test_stop_takes_down_the_card_and_keeps_the_edits_on_offer(session, server):
    server.reply(tool_calls=[edit("a - b", "a + b"), RUN])
    events = []
    turn = session.send("Fix it", listener=events.append)
    request = wait_until(lambda: session.activity.waiting).request
    session.stop()
    assert turn.future.result(30).status == "stopped"
    assert not session.activity.decide(request.id, Decision(True))
    assert of_type(events, Proposed)[0].proposal.files[0].state == "pending"
    assert not of_type(events, Printed)


def test_a_message_in_place_of_an_answer_is_a_no_to_the_whole_step(session, server):
    server.reply(tool_calls=[RUN, RUN])
    server.reply("As you wish.")
    first = session.send("Fix it")
    wait_until(lambda: session.activity.waiting)
    _, events = ask(session, "Use tox")
    assert first.future.result(30).lookups == (f"Did not run {CHECK}"[:120],) * 2
    assert not of_type(events, Asking)


def test_the_flags_let_a_turn_edit_and_run_unasked(session, server, repo):
    session.core.policy = Policy(allow_run=(CHECK,), allow_edits=True)
    server.reply(tool_calls=[edit("a - b", "a + b"), RUN, ("run", {"command": "echo > ran"})])
    server.reply(tool_calls=[edit("green", "fine", "check.py")])
    server.reply("Done.")
    ask(session, "Fix it")
    assert "green" in results(server)[1] and CHECK in sent_text(server.requests[0])
    assert "even in quotes" in results(server)[2]
    assert repo.git("status", "--short") == b" M check.py\n M sums.py\n"


def test_the_users_own_command_reaches_the_model_as_data_and_can_be_fixed(chat_with, server, repo):
    repo.write({".env": "DATABASE_PASSWORD=correct-horse-9-battery\n"})
    with chat_with() as chat:
        assert "correct-horse" not in chat.ask("/run cat .env")
        with pytest.raises(ChatcoreError, match="No edit has failed"):
            chat.ask("/fix")
        assert "got -1" in chat.ask(f"/run {CHECK}")
        assert not server.requests
        server.reply("I see.")
        chat.ask("/fix")
    [holder] = [m for m in server.requests[0]["messages"] if "got -1" in m["content"]]
    assert holder["role"] == "user"
    assert "[no reply]" not in sent_text(server.requests[0])
    assert "correct-horse" not in sent_text(server.requests[0])


def test_the_test_command_is_proposed_once_and_remembered_after_a_yes(chat_with, repo):
    repo.write({"Makefile": "test:\n\t@echo all fine\n"})
    with chat_with() as chat, pytest.raises(ChatcoreError, match="/test make test"):
        chat.ask("/test")
    answers = [False, True]
    with chat_with(lambda request: request.command == "make test" and answers.pop(0)) as chat:
        assert chat.ask("/test") == ""
        assert "Exit status" in chat.ask("/test")
    with chat_with() as chat:
        assert "Exit status 127" in chat.ask("/test no-such-program")
        chat.ask("/test")
        assert chat.messages[-1].own_command == "make test"


def test_an_mcp_tool_asks_and_counts_in_the_budget(chat_with, server, home):
    with chat_with() as chat:
        without = chat.preview("Hi").parts.tools
    script = str(Path(__file__).parents[1] / "fixtures/mcp_server.py")
    servers = {"kit": {"command": sys.executable, "args": [script]}, "bad": {"command": "no-such"}}
    config_path().write_text(json.dumps({"mcpServers": servers}))
    server.reply(tool_calls=[("kit__repeat", {"text": "hi"})])
    server.reply("Done.")
    asked = []
    with chat_with(lambda request: asked.append(request.command) or True) as chat:
        wait_until(lambda: chat.preview("Hi").parts.tools > without, 60)
        events = list(chat.stream("Say it again"))
    assert asked == ['kit__repeat {"text": "hi"}'] and results(server) == ["0 hi"]
    assert any('"bad" failed' in notice.text for notice in of_type(events, Notice))


def test_the_instructions_and_every_tool_take_1750_tokens_at_most(chat_with, server):
    server.reply("Hello.")
    with chat_with() as chat:
        chat.ask("Hi")
    [request] = server.requests
    assert {"edit_file", "write_file", "run"} <= {t["function"]["name"] for t in request["tools"]}
    told = request["messages"][0]["content"] + json.dumps(request["tools"])
    assert count_tokens(told) <= 1750


def test_a_file_dropped_after_a_review_leaves_the_prompt_with_its_diff(chat_with, server, repo):
    repo.write({"sums.py": "private = 1\n", "check.py": "public = 1\n"})
    server.reply("Fine.", "Fine.")
    with chat_with() as chat:
        for line in ("review changes", "/drop sums.py", "review changes again"):
            chat.ask(line)
    assert ["+private" in sent_text(request) for request in server.requests] == [True, False]
    assert "+public" in sent_text(server.requests[1])
