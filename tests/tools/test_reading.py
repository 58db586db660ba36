import asyncio
import json
import os
import re
from datetime import date
from itertools import product

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import to_builtins

from chatcore.history.messages import Attachment, Source
from chatcore.retrieval import Retriever
from chatcore.tokens import count_tokens
from chatcore.tools.git import git_actions
from chatcore.tools.reading import reading_actions
from chatcore.workspace.files import FileText, Workspace
from chatcore.workspace.grep import words_needed
from tests.support.secrets import AWS_KEY
from tests.support.tools import call_tool, caller

LONG = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(900))


@pytest.fixture
def pending():
    return {}


@pytest.fixture
def actions(repo, pending):
    files = {
        ".gitignore": "*.log\n",
        ".env": "HUSH=1\n",
        "src/app.py": f"import os\nkey = '{AWS_KEY}'\ndef sign_cookie(): ...\n",
        "src/long.py": LONG,
    }
    repo.commit(files, "Begin").write({".env": "HUSH=2\n", "run.log": "HUSH\n"})
    workspace = Workspace(repo.root)
    retriever = Retriever(workspace)
    attachments = [Attachment("build.txt", f"ok\r\nERROR disk full {AWS_KEY}\r\n")]
    yield [
        *reading_actions(workspace, retriever, attachments, lambda: pending),
        *git_actions(workspace, lambda: pending),
    ]
    retriever.close()


@pytest.fixture
def call(actions):
    return caller(actions)


def test_the_seven_descriptions_suit_a_small_budget(actions):
    assert count_tokens("\n".join(json.dumps(to_builtins(each.tool)) for each in actions)) < 700


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "src/app.py", "start": "2", "end": 3.0},
        {"path": "src/app.py", "start": 2, "end": -1},
        {"path": "src/app.py:2-3", "start": None, "unasked": 1},
    ],
)
def test_a_read_gives_numbered_masked_lines_with_their_source(call, arguments):
    result = call("read_file", **arguments)
    assert result.title == "Read src/app.py:2-3"
    assert "2\tkey = '[REDACTED:aws-key]'\n3\tdef sign_cookie(): ...\n" in result.text
    assert result.sources == (Source("src/app.py", 2, 3, "read by the model"),)
    assert list(result.digests) == ["src/app.py"]
    assert result.held_back == ("AWS key in src/app.py:2",)


def test_a_long_file_gives_its_outline_and_a_range_gives_its_lines(call):
    outline = call("read_file", 30_000, path="src/long.py").text
    assert "2797-2798 step_699" in outline and "value + 699" not in outline
    assert "3598\t    return value + 899" in call("read_file", path="src/long.py", start=3597).text
    assert "read on with start" in call("read_file", 300, path="src/long.py", start=1).text


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("read_file", {}, '"path"'),
        ("read_file", {"path": "app.py"}, "Did you mean src/app.py?"),
        ("read_file", {"path": "src/app.py", "start": "top"}, "whole number"),
        ("read_file", {"path": "src/app.py", "start": 9}, "ends at line 3"),
        ("read_file", {"path": "src/app.py", "start": 3, "end": 1}, "before"),
        ("list_folder", {"path": "src/app.py"}, "not a folder"),
        ("search", {"query": " "}, '"query"'),
        ("search", {"query": "(", "regex": True}, "not a valid regular expression"),
        ("search", {"query": "x", "path": "lib"}, "no file or folder lib"),
        ("git_log", {"path": "gone.py"}, "no file or folder gone.py"),
        ("git_diff", {"path": "gone.py"}, "no file or folder gone.py"),
        ("git_diff", {"ref": "nowhere"}, "Newest branches: main"),
        ("git_show", {"ref": "HEAD:gone.py"}, "no file gone.py"),
    ],
)
def test_a_bad_call_is_explained_to_the_model(call, name, arguments, cause):
    result = call(name, **arguments)
    assert result.failed and cause in result.text


def test_no_tool_reaches_what_is_off_limits(repo, actions, call):
    for action in actions:
        for path in (".env", "run.log", ".git/config", "../other"):
            assert call(action.tool.name, path=path, query="HUSH", ref="HEAD").failed
    blob = repo.git("rev-parse", "HEAD:.env").decode().strip()
    for ref in ("HEAD:.env", ":.env", blob, "HEAD^{tree}", "--output=made", "HEAD..--output=made"):
        for name in ("git_show", "git_diff", "git_log"):
            assert call(name, ref=ref).failed
    assert not (repo.root / "made").exists()
    everything = [
        call("git_diff"),
        call("git_show", ref="HEAD", path="."),
        call("search", query="HUSH"),
    ]
    assert not [result for result in everything if result.failed or "HUSH" in result.text]


def test_search_takes_words_a_pattern_a_folder_or_a_glob(call):
    assert "3\tdef sign_cookie" in call("search", query="signing cookies").text
    for path in ("src", "*.py", "src/**/*.py", "src/long.py"):
        found = call("search", query=r"step_89[89]\(", regex=True, path=path).text
        assert (
            found
            == "src/long.py:3593: def step_898(value):\nsrc/long.py:3597: def step_899(value):"
        )


def test_search_cannot_be_used_to_guess_a_secret(call):
    assert "No line matches." in call("search", query=AWS_KEY[:10]).text
    right, wrong = (
        call("search", query=f"{guess}|REDACTED", regex=True) for guess in (AWS_KEY[:9], "AKIA00")
    )
    assert right.text == wrong.text


def test_a_pattern_that_would_never_end_is_refused(repo, call, monkeypatch):
    monkeypatch.setattr("chatcore.workspace.grep.MAX_SECONDS_A_FILE", 0.05)
    repo.write({"a.txt": "a" * 5000 + "!"})
    assert "too slow" in call("search", query=r"^(a|aa)+\1$", regex=True, path="a.txt").text


def test_following_each_note_reads_every_match_once(call):
    rows, skip = [], 0
    while skip is not None:
        text = call("search", query="^def step", regex=True, skip=skip).text
        rows += re.findall(r"step_(\d+)", text)
        skip = (more := re.search(r"skip=(\d+)", text)) and more[1]
    assert rows == [str(number) for number in range(900)]


def test_an_attachment_is_read_and_searched_by_its_name(call):
    read = call("read_file", path="build.txt", start=2)
    assert "2\tERROR disk full [REDACTED:aws-key]" in read.text and not read.sources
    assert read.held_back == ("AWS key in build.txt:2",)
    assert call("search", query="error", path="build.txt").text.startswith("build.txt:2: ERROR")


def test_waiting_edits_are_what_every_tool_sees(call, pending):
    pending |= {"src/app.py": None, "lib/new.py": FileText("lib/new.py", "fresh = 1\n")}
    assert "1\tfresh = 1" in call("read_file", path="lib/new.py").text
    assert call("read_file", path="src/app.py").failed
    assert call("search", query="fresh|import os", regex=True).text == "lib/new.py:1: fresh = 1"
    assert call("list_folder", path="src").text == "long.py"
    assert "src/app.py (deleted" in (text := call("git_diff").text) and "+fresh = 1" in text


def test_a_branch_is_compared_from_where_it_left(repo, call):
    repo.git("checkout", "-q", ".env")
    repo.git("switch", "-qc", "weeks")
    repo.commit({"weeks.py": "week = 7\n"}, f"Add weeks\n\nUsers asked.\nKey {AWS_KEY}")
    repo.git("switch", "-q", "main")
    repo.commit({"later.py": "later = 1\n"}, "Move on")
    repo.git("switch", "-q", "weeks")
    assert 'ref="main"' in call("git_diff").text
    text = call("git_diff", ref="main").text
    assert "Add weeks" in text and "1\t+week = 7" in text and "later" not in text
    assert "-later = 1" in call("git_diff", ref="main..weeks").text
    for result in (call("git_log", ref="main..HEAD"), call("git_show", ref="weeks")):
        assert "Users asked." in result.text and AWS_KEY not in result.text and result.held_back
    assert call("git_show", ref="main:later.py").text == "1\tlater = 1"


def test_the_log_follows_a_rename_and_filters_by_whole_days(repo, call, monkeypatch):
    repo.git("mv", "src/app.py", "src/main.py")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-03-04T00:00:01")
    repo.commit(message="Rename")
    assert "Begin" in call("git_log", path="src/main.py").text
    that_day = call("git_log", since="2090-03-04", until="2090-03-04").text
    assert "Rename" in that_day and "Begin" not in that_day


def test_the_log_takes_today_for_a_whole_day_and_refuses_what_is_no_time(repo, call, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{date.today()}T00:00:01")
    repo.commit(message="Early")
    assert "Early" in call("git_log", since="today").text
    assert "Early" in call("git_log", since="2 weeks ago").text
    assert call("git_log", since="v1.2").failed


def test_blame_names_each_lines_commit(repo, call):
    text = f"import sys\nkey = '{AWS_KEY}'\n"
    repo.commit({"src/app.py": text}, "Use sys").write({"src/app.py": text + "new\n"})
    repo.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    lines = call("git_blame", path="src/app.py").text.splitlines()
    assert lines[0].endswith("Test: Use sys") and lines[2].endswith("Test: Begin")
    assert lines[1::2] == ["1\timport sys", "2\tkey = '[REDACTED:aws-key]'", "3\tnew"]
    assert lines[4] == "not committed yet"


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for git is a shell script")
def test_stop_ends_a_git_that_hangs(actions, tmp_path, monkeypatch):
    (hanging := tmp_path / "git").write_text(
        f"#!/bin/sh\necho $$ >{tmp_path}/pid\nexec sleep 600\n"
    )
    hanging.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    async def stop():
        task = asyncio.create_task(call_tool(actions, "git_log"))
        while not ((tmp_path / "pid").exists() and (tmp_path / "pid").read_text()):
            await asyncio.sleep(0.01)
        process = psutil.Process(int((tmp_path / "pid").read_text()))
        task.cancel()
        return process

    process = asyncio.run(stop())
    assert not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


VALUES = st.sampled_from(["src", "src/long.py", "value", "HEAD", "\ud800", "\0", 3, 1e99, None, []])
NAMES = st.sampled_from(["path", "query", "start", "end", "ref", "skip", "since"])


@settings(max_examples=60)
@given(st.integers(0, 6), st.dictionaries(NAMES, VALUES | st.text()), st.integers(0, 150))
def test_any_call_gives_text_within_the_budget(actions, call, which, arguments, budget):
    result = call(actions[which].tool.name, budget, **arguments)
    assert count_tokens(result.text) <= budget
    assert (result.title + result.text).encode() and "\n" not in result.title


PARTS = [
    "ab",
    "c",
    "B",
    "1",
    "|",
    "(",
    "(?:",
    "(?!",
    ")",
    "?",
    "*",
    "+",
    "{0,2}",
    "[a|(]",
    r"\(",
    r"\b",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=8).map("".join))
def test_the_quick_first_look_of_a_search_misses_no_match(pattern):
    try:
        compiled = re.compile(pattern)
    except re.error:
        return
    words = words_needed(pattern)
    for text in map("".join, product(["", "a", "ab", "c", "B", "1", "("], repeat=3)):
        assert not (words and compiled.search(text)) or any(word in text.lower() for word in words)
