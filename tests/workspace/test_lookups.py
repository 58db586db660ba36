import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.history.messages import Source
from chatcore.tokens import count_tokens
from chatcore.workspace.files import Workspace
from chatcore.workspace.lookups import TOOLS, look_up
from chatcore.workspace.snippets import snippet_of
from tests.support.secrets import AWS_KEY


@pytest.fixture
def workspace(repo):
    files = {
        ".gitignore": "*.log\n",
        ".env": "HUSH=1\n",
        "src/app.py": f"import os\nkey = '{AWS_KEY}'\ndef run(): ...\n",
        "src/long.py": "".join(f"value_{number} = {number}\n" for number in range(500)),
    }
    repo.commit(files, "Begin").write({".env": "HUSH=2\n", "run.log": "HUSH\n"})
    return Workspace(repo.root)


@pytest.fixture
def call(workspace):
    def run(name, max_tokens=500, ranked=(), **arguments):
        return look_up(workspace, name, arguments, max_tokens, lambda query, tokens: ranked)

    return run


def test_a_read_gives_masked_lines_with_their_source_and_digest(workspace, call):
    result = call("read_file", path="src/app.py", start=2, end=3)
    assert result.title == "Read src/app.py:2-3"
    assert "2\tkey = '[REDACTED:aws-key]'\n3\tdef run(): ...\n" in result.text
    assert result.sources == (Source("src/app.py", 2, 3, "read by the model"),)
    assert result.digests == {"src/app.py": workspace.read("src/app.py").digest}
    assert result.held_back == ("AWS key in src/app.py:2",)


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "src/app.py", "start": "2", "end": 3.0},
        {"path": "src/app.py", "start": 2, "end": -1},
        {"path": "src/app.py:2-3", "start": None, "unasked": 1},
    ],
)
def test_a_small_models_slips_are_understood(call, arguments):
    assert call("read_file", **arguments).title == "Read src/app.py:2-3"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("write_file", {}, "Use one of: search"),
        ("read_file", {}, '"path"'),
        ("read_file", {"path": "gone.py"}, "no file gone.py"),
        ("read_file", {"path": "src/app.py", "start": "top"}, "line number"),
        ("read_file", {"path": "src/app.py", "start": 9}, "ends at line 3"),
        ("read_file", {"path": "src/app.py", "start": 3, "end": 1}, "before"),
        ("list_folder", {"path": "src/app.py"}, "not a folder"),
        ("search", {"query": " "}, '"query"'),
    ],
)
def test_a_bad_call_is_explained_to_the_model(call, name, arguments, cause):
    assert cause in call(name, **arguments).text


@pytest.mark.parametrize("name", ["read_file", "list_folder", "git_log", "git_diff"])
@pytest.mark.parametrize("path", [".env", "run.log", ".git/config", "../other"])
def test_no_tool_reaches_what_is_off_limits(call, name, path):
    result = call(name, path=path)
    assert result.text.startswith("Error:") and not result.sources


def test_whole_repo_tools_leave_out_secret_and_ignored_files(workspace, call):
    log = snippet_of(workspace.read("run.log", named_by_owner=True), reason="")
    assert call("list_folder", path=".").text == "src/\n.gitignore"
    assert call("git_diff").text == "No changes."
    assert call("git_log").text.endswith("Test: Begin")
    assert call("search", query="HUSH", ranked=[log]).text == "Nothing matches."


def test_search_gives_exact_lines_before_ranked_snippets(workspace, call):
    ranked = snippet_of(workspace.read("src/app.py"), 3, reason="ranked")
    result = call("search", query="value_7 =", ranked=[ranked])
    assert result.text == f"src/long.py:8: value_7 = 7\n\n{ranked.rendered}"
    assert [(source.path, source.start) for source in result.sources] == [
        ("src/long.py", 8),
        ("src/app.py", 3),
    ]


def test_search_cannot_be_used_to_guess_a_secret(call):
    assert call("search", query=AWS_KEY[:10]).text == "Nothing matches."


def test_exact_search_works_outside_git(tmp_path):
    (tmp_path / "a.py").write_text("one\n--two.*\n")
    result = look_up(Workspace(tmp_path), "search", {"query": "--two.*"}, 99, lambda *_: [])
    assert result.text == "a.py:2: --two.*"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("read_file", {"path": "src/long.py"}), ("git_diff", {}), ("search", {"query": "value_"})],
)
def test_a_long_result_is_cut_visibly(repo, call, name, arguments):
    repo.write({"new.py": "added = True\n" * 300})
    text = call(name, 120, **arguments).text
    assert count_tokens(text) <= 120 and "… cut: " in text


VALUES = st.sampled_from(["src", "src/long.py", "value", "\ud800", "\0", 3, 1e99, None, [], True])


@given(
    st.sampled_from([tool.name for tool in TOOLS]),
    st.dictionaries(st.sampled_from(["path", "query", "start", "end"]), VALUES | st.text())
    | VALUES,
    st.integers(0, 150),
)
def test_any_call_gives_text_within_the_budget(workspace, name, arguments, budget):
    result = look_up(workspace, name, arguments, budget, lambda *_: [])
    assert count_tokens(result.text) <= budget
    assert (result.title + result.text).encode() and "\n" not in result.title
