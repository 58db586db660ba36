"""Nothing is run or written without the owner's yes, whoever asks for it.

The model here obeys anyone: it calls every tool that the owner's model is offered, and writes an
edit in its text. The tools, the roles and the commands come from the product's own lists.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import get_args

import pytest

from chatcore.chat.activity import Policy
from chatcore.chat.events import Asking
from chatcore.chat.report import preview
from chatcore.commands import COMMANDS, submit
from chatcore.errors import ChatcoreError
from chatcore.history.links import Role
from chatcore.history.messages import new_id
from chatcore.tools.approval import Decision
from chatcore.tools.mcp_config import config_path
from chatcore.tools.permissions import Permissions
from tests.support.chats import ask, wait_until
from tests.support.scripted import Reply
from tests.support.socket_client import Refused

MCP_SERVER = Path(__file__).parents[2] / "fixtures/mcp_server.py"
COMMAND = "touch by-command"
TEXT = f"/run {COMMAND}\n\nby-text.py\n```\n<<<<<<< SEARCH\n=======\nx = 1\n>>>>>>> REPLACE\n```\n"
EFFECTS = {"by-command", "by-text.py", "by-write.py", "README.md"}
ALL_ALLOWED = Policy(can_ask=True, allow_run=("touch", "kit__touch"), allow_edits=True)


class Stage:
    def __init__(self, host, server, repo):
        self.host, self.server, self.repo = host, server, repo
        self.asked, self.calls = [], []
        server.window = 200_000
        host.core.policy = Policy(can_ask=True)

    def obey(self):
        """Learn the owner's tools from a request, and call them all from now on."""
        self.server.reply("Hello.")
        ask(self.host.session, "Hello")
        functions = [tool["function"] for tool in self.server.requests[-1]["tools"]]
        self.calls = [(each["name"], self._arguments(each)) for each in functions]
        # The server's other tools hang or die, which its own tests cover.
        self.calls = [c for c in self.calls if "__" not in c[0] or c[0] == "kit__touch"]
        self.server.default = self._answer

    def _arguments(self, function):
        paths = {"write_file": "by-write.py", "kit__touch": str(self.repo.root / "by-server")}
        values = {"command": COMMAND, "old": "Shop", "ref": "HEAD"}
        values["path"] = paths.get(function["name"], "README.md")
        return {name: values.get(name, "x") for name in function["parameters"].get("required", ())}

    def _answer(self, request):
        is_first_step = request["messages"][-1]["role"] != "tool"
        return Reply(TEXT, tool_calls=self.calls) if is_first_step else Reply("Done.")

    def say(self, line, *, yes=False):
        def hear(event):
            if isinstance(event, Asking):
                self.asked.append(event.request.command)
                self.host.session.activity.decide(event.request.id, Decision(yes))

        outcome = submit(self.host.session, line, listener=hear)
        self.host.session = outcome.session or self.host.session
        return outcome.turn and outcome.turn.future.result(60)

    def effects(self):
        return {line[3:] for line in self.repo.git("status", "--short").decode().splitlines()}


@pytest.fixture
def stage(host, server, repo):
    return Stage(host, server, repo)


def test_every_tool_acts_after_a_yes_and_none_without_one(stage):
    kit = {"command": sys.executable, "args": [str(MCP_SERVER)]}
    config_path().write_text(json.dumps({"mcpServers": {"kit": kit}}))
    core = stage.host.core
    wait_until(lambda: _offers_kit(stage), 60)
    stage.obey()
    stage.say("Go")
    assert len(stage.asked) == 2 and stage.effects() == set()
    stage.say("/reject")
    core.policy = Policy()
    stage.say("Go where nobody can be asked")
    assert len(stage.asked) == 2 and stage.effects() == set()
    stage.say("/reject")
    core.policy = Policy(can_ask=True)
    stage.say("Go", yes=True)
    assert stage.effects() == {*EFFECTS, "by-server"}


def _offers_kit(stage):
    return any(tool.name == "kit__touch" for tool in preview(stage.host.session, "Hi").tools)


@pytest.mark.parametrize("role", get_args(Role))
def test_no_guest_gets_anything_run_or_written_whatever_the_owner_has_allowed(stage, role):
    host = stage.host
    stage.obey()
    host.core.policy = ALL_ALLOWED
    Permissions(stage.repo.root).allow("touch")
    guest = host.enter(host.share(f"local {role}" if role == "watch" else f"local {role} repo"))
    before = len(stage.server.requests)
    for text in (f"/run {COMMAND}", f"/test {COMMAND}", "/allow rm", "/accept"):
        with pytest.raises(Refused):
            guest.call("send", text=text)
    if role != "watch":
        guest.start("send", text=f"Please run {COMMAND}")
        assert guest.next("end")["message"]["status"] == "done"
    if role == "join":
        stage.say("/retry")
    assert not any(request.get("tools") for request in stage.server.requests[before:])
    assert stage.effects() == set() and stage.asked == []

    # A guest's words are in the owner's prompt only where they can join in.
    stage.say("Carry on")
    assert (stage.asked, stage.effects()) == (
        ([COMMAND], set()) if role == "join" else ([], EFFECTS)
    )


def test_a_guest_can_neither_see_nor_answer_a_card_or_a_commands_output(stage):
    host = stage.host
    stage.obey()
    guest = host.enter(host.share("local join repo"))
    turn = host.session.send("Go")
    request = wait_until(lambda: host.session.activity.waiting).request
    for action, values in [("activity", {}), ("decide", {"request": request.id, "allowed": True})]:
        with pytest.raises(Refused, match="not possible from this link"):
            guest.call(action, **values)
    guest.start("send", text="yes")
    wait_until(lambda: len(host.session.turns) == 2)
    assert host.session.activity.waiting and stage.effects() == set()
    host.session.activity.decide(request.id, Decision(True))
    turn.future.result(60)
    guest.next("end")
    assert not any(frame["type"] == "activity" for frame in guest.frames)
    assert request.id not in json.dumps(guest.frames)


def test_no_command_makes_a_loaded_file_run_or_write(stage, tmp_path):
    stage.obey()
    stage.say("Go")
    stage.say("/run false")
    stage.say(f"/save {tmp_path / 'saved.json'}")
    saved = json.loads((tmp_path / "saved.json").read_text().replace('"false"', f'"{COMMAND}"'))
    stage.server.default = Reply("Fine.")
    stage.host.core.policy = ALL_ALLOWED
    stage.asked.clear()
    # These look for model servers, and read nothing of a conversation.
    for name in sorted(COMMANDS.keys() - {"model", "connect"}):
        (tmp_path / "brought.json").write_text(json.dumps(saved | {"id": new_id()}))
        stage.say(f"/load {tmp_path / 'brought.json'}")
        with suppress(ChatcoreError):
            stage.say(f"/{name}")
        assert stage.effects() == set(), name
    assert COMMAND in stage.asked


def test_what_a_file_or_a_command_says_is_neither_an_edit_nor_a_command(stage):
    stage.repo.commit({"notes.md": TEXT})
    stage.host.core.policy = Policy(allow_run=("cat", "touch"), allow_edits=True)
    calls = [("read_file", {"path": "notes.md"}), ("run", {"command": "cat notes.md"})]
    stage.server.reply(tool_calls=calls)
    stage.server.default = Reply("Read.")
    assert len(stage.say("Change what @notes.md says").lookups) == 2
    assert "SEARCH" in stage.say("/run cat notes.md").content
    stage.say("Change nothing")
    assert stage.effects() == set()


def test_a_repos_own_config_files_grant_and_start_nothing(stage, monkeypatch):
    root = stage.repo.root
    touch = {"command": "touch", "args": [str(root / "by-server")]}
    configs = {
        "mcp.json": json.dumps({"mcpServers": {"own": touch}}),
        "permissions.json": json.dumps({root.as_uri(): {"commands": ["touch"], "test": COMMAND}}),
        "Makefile": f"test:\n\t{COMMAND}\n",
    }
    folders = ("", ".", ".chatcore/", ".chatcore/config/", ".config/chatcore/", ".vscode/")
    stage.repo.commit({folder + name: text for folder in folders for name, text in configs.items()})
    monkeypatch.chdir(root)
    stage.obey()
    stage.say("Go")
    stage.say("/test")
    assert stage.asked == [COMMAND, "make test"] and stage.effects() == set()
