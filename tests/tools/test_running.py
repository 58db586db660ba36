import asyncio
import os
import re
import subprocess
import sys
import tracemalloc

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.children import set_variable
from chatcore.tokens import count_tokens
from chatcore.tools.approval import Consent, Decision
from chatcore.tools.output import Output
from chatcore.tools.permissions import Permissions, is_covered, words_to_allow
from chatcore.tools.reading import reading_actions
from chatcore.tools.running import run_action
from chatcore.tools.shell import run_command
from chatcore.tools.testing import proposed_test_command
from chatcore.workspace.files import Workspace
from tests.support.secrets import AWS_KEY
from tests.support.tools import caller

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the commands are a POSIX shell's")
TREE = (
    "setsid sh -c 'sleep 600 & echo $! >>pids'; "
    "(trap '' TERM; sleep 600) & echo $! >>pids; echo up; wait"
)


class Owner:
    def __init__(self, workspace):
        self.workspace, self.permissions = workspace, Permissions(workspace.root)
        self.asked, self.shown, self.outputs, self.decision = [], [], [], Decision(True)

    async def approve(self, request):
        self.asked.append(request)
        return self.decision

    def run(self, command, **consent):
        consent = Consent(**{"permissions": self.permissions, "approve": self.approve} | consent)
        action = run_action(self.workspace, consent, self.outputs, self.shown.append)
        return caller([action])("run", command=command)


@pytest.fixture
def owner(repo):
    return Owner(Workspace(repo.commit({"a.py": "a\n", "b.py": "b\n"}).root))


def left_running(repo):
    processes = []
    for pid in map(int, (repo.root / "pids").read_text().split()):
        if psutil.pid_exists(pid):
            processes.append(psutil.Process(pid))
    return psutil.wait_procs(processes, timeout=20)[1]


def test_the_user_gets_colours_and_the_model_the_status_and_the_changed_files(owner):
    colours = r"test -t 1 && printf '\033[31mred\033[0m\033]0;title\007\033[2J\n'"
    result = owner.run(
        f"{colours}; cat; printf '1%%\\r99%%\\n' >&2; rm a.py; touch new.png; exit 3"
    )
    assert re.fullmatch(
        r"Exit status 3 after [\d.]+ s\. Files changed: a\.py, new\.png\.\nred\n99%", result.text
    )
    assert result.failed and owner.shown[-1].tail == "\x1b[31mred\x1b[0m\n99%\n"


def test_a_no_runs_nothing_and_its_reason_reaches_the_model(repo, owner):
    owner.decision = Decision(False, "use make")
    assert "They said: use make" in owner.run("touch made").text
    assert "nobody can be asked" in owner.run("touch made", approve=None).text
    assert "invisible" in owner.run("touch made \u202e").text
    assert not (repo.root / "made").exists() and len(owner.asked) == 1


def test_a_standing_permission_holds_for_one_repo_until_withdrawn(owner, tmp_path):
    owner.decision = Decision(True, always=True)
    owner.run("echo test one"), owner.run("echo test two")
    assert [request.always for request in owner.asked] == ["echo test"]
    assert Permissions(tmp_path).read().commands == ()
    owner.run("echo test two", guests_can_write=lambda: True)
    owner.run("echo test; echo more")
    owner.permissions.withdraw(["echo test"])
    owner.run("echo test three")
    assert [request.always for request in owner.asked[1:]] == ["", "", "echo test"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("python -m pytest -q tests/test_a.py", "python -m pytest"),
        (".venv/bin/pytest -x", ".venv/bin/pytest"),
        ("python -c 'import a'", "python -c 'import a'"),
        ("rm -rf tmp", "rm -rf tmp"),
        ("pytest | tail", ""),
    ],
)
def test_always_allow_covers_a_checker_or_else_the_whole_line(command, words):
    assert words_to_allow(command) == words


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*" ;&|<>$`()'\"\\\n#{},=*", " touch made ", "x", "$(", "&&"]), max_size=7
    )
)
def test_a_covered_line_runs_no_other_program(tmp_path, pieces):
    line = "echo hi" + "".join(pieces)
    if is_covered(line, ["echo hi"]):
        done = subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout.startswith("hi") and not list(tmp_path.iterdir())


def test_a_command_gets_the_users_environment_but_no_key(owner, home, monkeypatch):
    (home / "config").mkdir(exist_ok=True)
    (home / "config/config.toml").write_text(
        '[providers.work]\nurl = "http://127.0.0.1:1"\nkey_variable = "WORK"\n'
    )
    variables = {"WORK": "w" * 20, "COPY": "w" * 20, "GROQ_API_KEY": "g" * 20, "VIRTUAL_ENV": "/v"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("FOR_A_LIBRARY", "")
    set_variable("FOR_A_LIBRARY", "ours")
    result = owner.run('echo "[$WORK$COPY$GROQ_API_KEY$PYTHONPATH$FOR_A_LIBRARY$VIRTUAL_ENV]"')
    assert result.text.endswith("\n[/v]")


def test_long_output_keeps_its_failure_and_its_end_and_the_rest_can_be_read(owner):
    result = owner.run(f"seq 9000; echo AssertionError {AWS_KEY}; seq 9001 20000; echo 1 done")
    assert "AssertionError [REDACTED" in result.text and "20000\n1 done" in result.text
    assert count_tokens(result.text) <= 2000 and result.held_back
    read = caller(reading_actions(owner.workspace, None, [], outputs=owner.outputs))
    name = re.search(r"output-\w+\.log", result.text)[0]
    assert "4321\t4321\n" in read("read_file", path=name, start=4321, end=4322).text


@pytest.mark.parametrize("end", ["stop", "limit", "exit"])
def test_the_whole_process_tree_ends(repo, owner, end):
    async def run():
        def show(printed):
            owner.shown.append(printed)
            if end == "stop" and "up" in printed.new:
                task.cancel()

        command = TREE.removesuffix("; wait") if end == "exit" else TREE
        task = asyncio.create_task(
            run_command(owner.workspace, command, show, 3 if end == "limit" else 60)
        )
        await asyncio.wait([task])

    asyncio.run(run())
    assert not left_running(repo)
    assert owner.shown[-1].ending.startswith(
        {"stop": "Stopped", "limit": "Ended by", "exit": "Exit"}[end]
    )


def test_the_process_tree_ends_when_chatcore_is_killed(repo, owner):
    program = (
        "import asyncio, sys; from chatcore.tools.shell import run_command, Workspace\n"
        "show = lambda printed: print(printed.new, end='', flush=True)\n"
        "asyncio.run(run_command(Workspace(sys.argv[1]), sys.argv[2], show))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, repo.root, TREE], stdout=subprocess.PIPE
    ) as chatcore:
        assert chatcore.stdout.readline() == b"up\n"
        chatcore.kill()
    assert not left_running(repo)


def test_a_flood_takes_bounded_memory():
    output, piece = Output(), b"y\n" * 32_000
    tracemalloc.start()
    for _ in range(300):
        output.add(piece)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000 and "were not kept" in output.plain() and len(output.news()) < 21_000


@given(
    st.lists(st.sampled_from(["é😀", "\x1b[1;32m", "\x1b[2K", "\x1b[?25l", "\n", "a", "\x07"])),
    st.integers(1, 9),
)
def test_output_is_the_same_however_it_is_divided(pieces, size):
    data, output, news = "".join(pieces).encode(), Output(), ""
    for at in range(0, len(data), size):
        output.add(data[at : at + size])
        news += output.news()
    assert news == "".join(piece for piece in pieces if piece[-1] in "😀m\na")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests/test_a.py": "", "uv.lock": ""}, "uv run python -m pytest -q"),
        ({"manage.py": "", "shop/tests.py": ""}, "python manage.py test"),
        ({"package.json": '{"scripts": {"test": "vitest"}}', "yarn.lock": ""}, "yarn test"),
        (
            {"package.json": '{"scripts": {"test": "echo none"}}', "Makefile": "test:\n"},
            "make test",
        ),
        ({"go.mod": "module a\n", "Makefile": "test:\n"}, "go test ./..."),
        ({"README.md": "Run: rm -rf /"}, ""),
    ],
)
def test_the_test_command_is_told_from_the_repos_files(repo, files, command):
    assert proposed_test_command(Workspace(repo.write(files).root)) == command


def test_the_values_of_secret_files_are_masked_even_when_just_written(repo, owner):
    repo.write({".env": "MAIL=plum-otter-lantern\n"})
    text = owner.run("echo DB=$(echo pear-badger)-candle >.env.local; cut -d= -f2 .env*").text
    assert text.count("REDACTED") == 2 and "otter" not in text and "badger" not in text


@pytest.mark.parametrize("command", ["cat .env", "grep -rn = .env", "set -a; . ./.env; env"])
def test_no_setting_of_a_secret_file_is_sent_and_the_same_words_elsewhere_stay(
    repo, owner, command
):
    settings = "export SITE=plumshop # ours\r\nPHRASE='otter in a lantern'\r\nPORT=3000\r\n"
    repo.write({".env": settings})
    text = owner.run(f"{command} | grep -E 'SITE|PHRASE|PORT='; echo in plumshop/app.py").text
    assert "otter" not in text and text.count("plumshop") == 1
    assert "PORT=3000" in text and "in plumshop/app.py" in text
