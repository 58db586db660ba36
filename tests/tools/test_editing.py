import asyncio
import json

import msgspec
import pytest

from chatcore.providers.protocol import ToolCall
from chatcore.tokens import count_tokens
from chatcore.tools.editing import editing_actions
from chatcore.tools.registry import Toolbox
from tests.support.editing import snapshot

CODE = (
    "def fetch(url, retries=3):\n    for n in range(retries):\n        get(url)\n\n    return 1.5\n"
)


@pytest.fixture
def call(desk, repo):
    repo.write({"src/net.py": CODE})
    seen = desk.digests(["src/net.py"])
    box = Toolbox(editing_actions(desk.changes, "reply", lambda: seen))

    def call(name, **arguments):
        results = []
        calls = [ToolCall("1", name, arguments)]
        asyncio.run(box.run(calls, 2_000, lambda _, result: results.append(result)))
        return results[0]

    call.tools = box.tools
    return call


def pending(desk, path="src/net.py"):
    return desk.changes.files()[path].text


def test_both_tools_are_described_briefly(call):
    assert count_tokens(json.dumps(msgspec.to_builtins(call.tools))) < 220


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("retries=3", "retries=5", CODE.replace("=3", "=5")),
        ("get(url)\n\n    return", "put(url)\n\n    return", CODE.replace("get", "put")),
        ("3\t        get(url)\n", "3\t        put(url)\n", CODE.replace("get", "put")),
        (
            "        get(url)\n\n5\t    return 1.5",
            "        put(url)\n\n5\t    return 1.5",
            CODE.replace("get", "put"),
        ),
        ("get(url)", "log()\nget(url)", CODE.replace("get", "log()\n        get")),
        ("get(url)", "log()\n        get(url)", CODE.replace("get", "log()\n        get")),
        ("    return 1.5", "", CODE.replace("    return 1.5\n", "")),
        (
            "for n in range(retries):\r\n    get(url)",
            "get(url)",
            CODE.replace("for n in range(retries):\n        ", ""),
        ),
    ],
)
def test_edit_file_takes_the_text_as_models_give_it(desk, call, old, new, result):
    before = snapshot(desk.root)
    answer = call("edit_file", path="src/net.py", old=old, new=new)
    assert not answer.failed, answer.text
    assert pending(desk) == result
    assert snapshot(desk.root) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"old": "for n in range(tries):"}, "closest lines, from line 2:\n```\n    for n in"),
        ({"old": "url"}, "2 places (lines 1, 3)"),
        ({"old": "return 1"}, "not in the file"),
        ({"old": ""}, "file exists"),
        ({"old": CODE, "new": "def fetch(url, retries=4):\n    # 其余不变\n"}, "leaves code out"),
        ({"old": "x"}, "the same"),
        ({"old": None}, 'Give "old" as a string'),
        ({"path": "../out.py"}, "outside"),
        ({"path": ".env"}, "secrets"),
        ({"path": " "}, '"path"'),
        ({"path": "nope.py"}, "no such file"),
    ],
)
def test_a_failed_edit_says_why_at_once_and_leaves_nothing_behind(desk, call, arguments, cause):
    answer = call("edit_file", **{"path": "src/net.py", "old": "get", "new": "x", **arguments})
    assert answer.failed and cause in answer.text
    assert desk.changes.undecided() is None


def test_rounds_of_edit_and_accept_share_a_card_and_are_undone_together(desk, call):
    before = snapshot(desk.root)
    for n in (3, 4):
        call("edit_file", path="src/net.py", old=f"retries={n}", new="retries=0")
        call("edit_file", path="src/net.py", old="retries=0", new=f"retries={n + 1}")
        call("write_file", path="new/deep/n.py", content=f"n = {n}")
        desk.changes.accept(desk.changes.pending().ids)
    assert desk.read("src/net.py") == CODE.replace("3", "5").encode()
    assert desk.read("new/deep/n.py") == b"n = 4\n"
    card = desk.changes.cards(["reply"])["reply"]
    assert [file.state for file in card.files] == ["accepted"] * 4
    desk.changes.undo(desk.changes.history().steps)
    assert snapshot(desk.root) == before


def test_write_file_keeps_the_files_form_and_spares_what_the_model_has_not_seen(desk, repo, call):
    repo.write({"w.txt": b"\xef\xbb\xbfa\r\n", "src/net.py": CODE + "mine = 1\n"})
    assert "changed since" in call("write_file", path="src/net.py", content="x = 1\n").text
    assert not call("edit_file", path="src/net.py", old="mine", new="yours").failed
    call("write_file", path="w.txt", content="1\ta\n2\tb\n")
    desk.changes.accept(desk.changes.pending().ids)
    assert desk.read("w.txt") == b"\xef\xbb\xbfa\r\nb\r\n"


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.py", "if a:\n    b()\n", "if a:\nb()\n"),
        ("a.ts", "let a: number = 1;\nf(a);\n", "let a: number = 1;\nf(a;\n"),
        ("a.go", "package a\nfunc f() {}\n", "package a\nfunc f( {}\n"),
        ("a.json", '{\n"a": 1}\n', '{\n"a": }\n'),
        ("a.toml", "a = 1\nb = 2\n", "a = 1\nb = = 2\n"),
        ("a.yaml", "a: !Ref x\nb: 2\n", "a: !Ref x\nb: c: 2\n"),
    ],
)
def test_only_a_syntax_error_that_the_edit_brought_in_is_reported(repo, call, path, good, bad):
    repo.write({path: good, f"old/{path}": bad})
    assert "Syntax error at line 2" in call("write_file", path=path, content=bad).text
    assert "Syntax" not in call("write_file", path=path, content=f"{good}\n").text
    assert "Syntax" not in call("write_file", path=f"old/{path}", content=f"\n{bad}").text


def test_a_notebook_is_edited_as_cells(desk, repo, call):
    plot = {"output_type": "display_data", "data": {"image/png": "AAAA"}, "metadata": {}}
    cell = {"cell_type": "code", "metadata": {}, "outputs": [plot], "source": ["x = 1\n", "f(x)"]}
    repo.write({"n.ipynb": json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4})})
    call("edit_file", path="n.ipynb", old="x = 1", new='x = "a"')
    call("edit_file", path="n.ipynb", old="f(x)", new="g(x)")
    assert '+x = "a"' in desk.changes.pending().diff_text
    desk.changes.accept(desk.changes.pending().ids)
    assert json.loads(desk.read("n.ipynb"))["cells"] == [cell | {"source": ['x = "a"\n', "g(x)"]}]
