import os
import time
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.errors import FileError
from chatcore.workspace.files import Workspace
from chatcore.workspace.listing import list_files
from chatcore.workspace.paths import MAX_PATH_LENGTH
from chatcore.workspace.reading import LOG_TAIL_BYTES, MAX_FILE_BYTES
from tests.support.secrets import AWS_KEY

FILES = {
    ".gitignore": "*.log\nbuild/\n!keep.log\n",
    "app.py": "print('hi')\n",
    "src/app.py": "x = 1\n",
    "src/my notes.md": "# Notes\n",
    "src/.gitignore": "/local.py\n",
    "src/local.py": "mine\n",
    "keep.log": "kept\n",
    "error.log": "boom\n",
    "build/out.js": "built\n",
    ".env": "A=1\n",
    ".env.example": "A=\n",
    "logo.png": b"\x89PNG\0",
    "blob.dat": b"\0\1\2\3",
    "Makefile": "all:\n".encode("utf-16"),
    ".docker/config.json": "{}",
    "src/secrets.yml": "a: 1\n",
}
OFFERED = [
    *(".env.example", ".gitignore", "Makefile", "app.py", "keep.log"),
    *("src/.gitignore", "src/app.py", "src/my notes.md"),
]


@pytest.fixture
def workspace(repo):
    return Workspace(repo.commit(FILES).root)


@pytest.fixture(params=["committed", "no commits", "no repo", "no git program"])
def any_workspace(request, repo, tmp_path, monkeypatch):
    repo.write(FILES)
    if request.param == "committed":
        repo.commit()
    elif request.param == "no repo":
        (repo.root / ".git").rename(tmp_path / "elsewhere")
    elif request.param == "no git program":
        monkeypatch.setenv("PATH", "")
    return Workspace(repo.root)


def test_a_listing_refuses_what_reading_refuses_and_no_more(repo):
    offered = ["bin/class", "v1.2/a.py", ".config/git/a", ".aws/config.example", "zip"]
    refused = ["git~1/a/b.py", "v1.2/id_rsa", "a/.config/gh/b/hosts.yml", "a/b/server.key"]
    workspace = Workspace(repo.write(dict.fromkeys(offered + refused, "text\n")).root)
    assert workspace.files() == sorted(offered)
    assert [path for path in offered + refused if workspace.allows(path)] == offered


def test_ignored_secret_and_binary_files_are_not_offered(any_workspace):
    assert any_workspace.files() == OFFERED


@pytest.mark.parametrize("path", ["error.log", "build/out.js", "src/local.py", "build/new.js"])
def test_an_ignored_path_is_only_for_the_owner_to_name(any_workspace, path):
    with pytest.raises(FileError, match="ignored by git"):
        any_workspace.resolve(path)
    assert any_workspace.resolve(path, named_by_owner=True) == path


def test_a_file_that_becomes_ignored_is_refused_at_once(repo, workspace):
    repo.write({"draft.py": "x\n"})
    time.sleep(0.1)
    assert "draft.py" in workspace.files()
    assert workspace.read("draft.py").text == "x\n"
    repo.write({".gitignore": "draft.py\n"})
    with pytest.raises(FileError, match="ignored"):
        workspace.read("draft.py")


def test_a_tracked_file_is_not_ignored_whatever_the_patterns_say(repo, workspace):
    repo.git("add", "-f", "error.log")
    assert workspace.resolve("error.log") == "error.log"
    assert "error.log" in workspace.files()


def test_names_are_literal_never_patterns_or_options(repo, workspace):
    names = ["--help", ":(top)a", "[id].tsx", "-x", "'quoted'", "back\\slash", "naïve 文.py"]
    repo.write(dict.fromkeys([*names, "*.log"], "x\n"))
    assert [workspace.read(name).path for name in names] == names
    assert set(names) <= set(workspace.files())
    with pytest.raises(FileError, match="ignored"):
        workspace.read("*.log")


@pytest.mark.parametrize(
    "typed",
    ["src/app.py", " src/app.py\n", '"src/app.py"', "`src/app.py`", "src\\app.py", "./src//app.py"],
)
def test_a_path_may_be_typed_in_many_ways(workspace, typed):
    assert workspace.resolve(typed) == "src/app.py"


def test_absolute_paths_inside_work_also_through_a_link_to_the_repo(workspace, tmp_path):
    (tmp_path / "alias").symlink_to(workspace.root)
    assert workspace.resolve(str(workspace.root / "app.py")) == "app.py"
    assert workspace.resolve(str(tmp_path / "alias/src/new.py")) == "src/new.py"


def test_started_in_a_subfolder_paths_may_be_relative_to_it(repo):
    workspace = Workspace(repo.commit(FILES).root / "src")
    assert (workspace.root, workspace.start, workspace.name) == (repo.root, "src", "repo")
    typed = ["my notes.md", "app.py", "./app.py", "../app.py", "new.py"]
    meant = ["src/my notes.md", "app.py", "src/app.py", "app.py", "new.py"]
    assert [workspace.resolve(path) for path in typed] == meant


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        *((path, "outside") for path in ("../x", "src/../../x", "..\\x", "../repo2/x", "C:\\x")),
        *((path, "git's own") for path in (".git/config", ".GIT/config", "a/.git/x", ".git")),
        *((path, "git's own") for path in (".git./x", "GIT~1/x", ".g\u200cit/x", ".git::$I/x")),
        *((path, "secrets") for path in (".env", "src/../.env", ".ENV", ".env.", ".env::$DATA")),
        ("a\0b", "control character"),
        ("a\nb", "control character"),
        (" ", "No path"),
    ],
)
def test_even_the_owner_is_refused_with_the_cause(workspace, path, cause):
    with pytest.raises(FileError, match=cause):
        workspace.resolve(path, named_by_owner=True)


def test_a_path_may_be_as_long_as_the_limit(workspace):
    path = ("a/" * MAX_PATH_LENGTH)[: MAX_PATH_LENGTH - 1] + "b"
    assert workspace.resolve(path) == path
    with pytest.raises(FileError, match="longer than"):
        workspace.resolve(path + "b")


def test_a_link_gets_the_rules_of_what_it_leads_to(workspace, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    refused = {
        "out.txt": (tmp_path / "private.txt", "outside"),
        "dangling.txt": (tmp_path / "absent.txt", "outside"),
        "settings.txt": (".env", "secrets"),
        "config.txt": (".git/config", "git's own"),
        "errors.txt": ("error.log", "ignored"),
        "loop.txt": ("loop.txt", "Cannot read"),
    }
    for name, (target, cause) in refused.items():
        (workspace.root / name).symlink_to(target)
        with pytest.raises(FileError, match=cause):
            workspace.read(name)
    (workspace.root / "same.py").symlink_to("app.py")
    assert workspace.read("same.py").path == "app.py"
    assert workspace.files() == OFFERED


def test_a_tracked_folder_replaced_by_a_link_out_is_not_followed(workspace, tmp_path):
    workspace.files()
    (workspace.root / "src").rename(tmp_path / "moved")
    (workspace.root / "src").symlink_to(tmp_path / "moved")
    with pytest.raises(FileError, match="outside"):
        workspace.read("src/app.py")
    assert "src/app.py" not in workspace.files()


@given(st.lists(st.sampled_from([*"/\\.~\"' :*", "..", "src", ".git", ".env", "app.py", "\ud800"])))
def test_any_path_is_refused_or_stays_inside(tmp_path, pieces):
    workspace = Workspace(tmp_path)
    try:
        path = workspace.resolve("".join(pieces), named_by_owner=True)
    except FileError:
        return
    assert not path.startswith("/")
    assert not {"..", ".", ".git"} & set(path.split("/"))


def test_the_listing_follows_the_disk(repo, workspace):
    before = workspace.stamps()
    repo.write({"new.py": "", "app.py": "changed\n"})
    (repo.root / "Makefile").unlink()
    after = workspace.stamps()
    assert set(after) ^ set(before) == {"new.py", "Makefile"}
    assert after["app.py"] != before["app.py"]


def test_a_submodule_is_listed_by_its_own_rules_and_a_nested_repo_is_not(repo, workspace):
    for name in ("module", "clone"):
        type(repo)(repo.root / name).commit({"a.log": "x\n", ".gitignore": "own.txt\n"})
    repo.git("submodule", "add", "./module", "module")
    repo.write({"module/own.txt": ""})
    added = {".gitmodules", "module/.gitignore", "module/a.log"}
    assert set(workspace.files()) == {*OFFERED, *added}
    assert list(workspace.stamps_of(["module/a.log", "module/own.txt"])) == ["module/a.log"]
    assert Workspace(repo.root).read("module/a.log").text == "x\n"
    with pytest.raises(FileError, match="ignored"):
        workspace.resolve("module/own.txt")


def test_a_few_paths_are_judged_as_the_whole_listing_is(any_workspace):
    assert any_workspace.stamps_of([*FILES, "gone.py", "src"]) == any_workspace.stamps()


def test_untracked_packages_are_not_offered(repo, workspace):
    repo.write({"web/node_modules/a/index.js": "", ".venv/lib/a.py": ""})
    assert workspace.files() == OFFERED


@pytest.mark.parametrize("name", [".chatcoreignore", ".aiderignore", "src/.cursorignore"])
def test_an_assistants_ignore_file_hides_even_tracked_files_at_once(repo, any_workspace, name):
    assert any_workspace.allows("src/my notes.md") and any_workspace.files()
    repo.write({name: "\ufeff*.md\r\n\r\n", ".geminiignore": "!*.md\n"})
    with pytest.raises(FileError, match=f"ignored by {name}"):
        any_workspace.read("src/my notes.md")
    assert "src/my notes.md" not in any_workspace.files()
    assert any_workspace.read("src/my notes.md", named_by_owner=True).text == "# Notes\n"


def test_a_start_in_the_home_folder_offers_nothing_hidden(repo, tmp_path):
    repo.write({"app.py": ""})
    for name in (".config/tool.json", ".ssh/config", "node_modules/a.js", ".bash_history"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    workspace = Workspace(tmp_path)
    assert (workspace.files(), workspace.branch()) == (["repo/app.py"], "")
    with pytest.raises(FileError, match="ignored"):
        workspace.read(".config/tool.json")


def test_a_project_below_a_repo_of_dotfiles_is_its_own_root(repo):
    repo.write({".gitignore": "*\n", "code/shop/app.py": ""})
    assert Workspace(repo.root / "code/shop").files() == ["app.py"]


@pytest.mark.parametrize("in_git", [True, False])
def test_past_the_cap_the_deepest_files_are_left_out(repo, in_git):
    repo.write(dict.fromkeys(["a/b/deep.py", "a/mid.py", "z.py"], ""))
    whole, capped = (list_files(repo.root, in_git, limit) for limit in (3, 2))
    assert (len(whole.stamps), whole.is_capped) == (3, False)
    assert (list(capped.stamps), capped.is_capped) == (["a/mid.py", "z.py"], True)


def test_the_branch_is_known_unborn_detached_and_in_a_worktree(repo, tmp_path):
    workspace = Workspace(repo.root)
    assert workspace.branch() == "main"
    repo.commit(FILES).git("worktree", "add", "-b", "fix/login", str(tmp_path / "tree"))
    assert Workspace(tmp_path / "tree/src").branch() == "fix/login"
    repo.git("checkout", "--detach")
    assert workspace.branch() == repo.git("rev-parse", "--short", "HEAD").decode().strip()


def test_a_start_that_is_no_folder_is_named(repo):
    with pytest.raises(FileError, match="absent is not a folder"):
        Workspace(repo.root / "absent")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(repo, encoding, line_end):
    data = f"# Le café est prêt{line_end}key = '{AWS_KEY}'{line_end}".encode(encoding)
    file = Workspace(repo.write({"a.py": data}).root).read("a.py")
    assert file.text == "# Le café est prêt\nkey = '[REDACTED:aws-key]'\n"
    assert (file.held_back, file.digest) == (("AWS key in a.py:2",), sha256(data).hexdigest())


def test_an_unmasked_read_leaves_later_reads_masked(repo):
    workspace = Workspace(repo.write({"a.py": AWS_KEY}).root)
    time.sleep(0.1)
    for masked in (False, True, False, True):
        assert (AWS_KEY in workspace.read("a.py", masked=masked).text) != masked


def test_a_cached_read_is_never_stale(workspace):
    file = workspace.root / "app.py"
    time.sleep(0.1)
    assert workspace.read("app.py") is workspace.read("app.py")
    before = file.stat()
    for digit in "123":
        file.write_text(digit * before.st_size)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert workspace.read("app.py").text == digit * before.st_size


@pytest.mark.parametrize(
    ("path", "cause"),
    [("gone.py", "no file"), ("app.py/x", "no file"), ("src", "folder"), ("blob.dat", "binary")],
)
def test_what_cannot_be_read_says_why(workspace, path, cause):
    with pytest.raises(FileError, match=cause):
        workspace.read(path)


def test_a_named_pipe_is_refused_without_waiting_on_it(workspace):
    os.mkfifo(workspace.root / "pipe")
    assert "pipe" not in workspace.files()
    with pytest.raises(FileError, match="is a pipe"):
        workspace.read("pipe")


def test_a_file_may_be_as_big_as_the_limit(repo, workspace):
    repo.write({"fits.txt": b"a" * MAX_FILE_BYTES, "over.txt": b"a" * (MAX_FILE_BYTES + 1)})
    assert len(workspace.read("fits.txt").text) == MAX_FILE_BYTES
    with pytest.raises(FileError, match="too big"):
        workspace.read("over.txt")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_huge_log_is_read_by_its_tail(repo, workspace, encoding):
    line = "résumé " * 20
    repo.write({"error.log": (f"{line}\n" * 15_000 + "the end\n").encode(encoding)})
    file = workspace.read("error.log", named_by_owner=True)
    assert "left out" in file.lines[0]
    assert (set(file.lines[1:-1]), file.lines[-1]) == ({line}, "the end")
    assert len(file.text) < LOG_TAIL_BYTES
