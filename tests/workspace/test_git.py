import os

import pytest

from chatcore.errors import FileError
from chatcore.workspace.files import Workspace
from chatcore.workspace.git import MAX_DIFF_CHARACTERS, changed_files, diff, log, unchanged_files
from tests.support.secrets import AWS_KEY, KEY_LINES, noise, pem


@pytest.fixture
def workspace(repo):
    files = {"a.py": "one\n", "b.py": "two\n", "src/c.py": "three\n", ".gitignore": "*.log\n"}
    return Workspace(repo.commit(files | {".env": "A=old\n"}, "Begin").root)


def test_the_diff_has_staged_unstaged_deleted_and_untracked_changes(repo, workspace):
    repo.write({"a.py": "staged\n"}).git("add", "a.py")
    repo.write({"b.py": "unstaged\n", "new dir/é.py": "untracked\n"})
    (repo.root / "src/c.py").unlink()
    assert changed_files(workspace) == ["a.py", "b.py", "new dir/é.py", "src/c.py"]
    assert diff(workspace).text == (
        "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-one\n+staged\n"
        "--- a/b.py\n+++ b/b.py\n@@ -1 +1 @@\n-two\n+unstaged\n"
        "--- a/src/c.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-three\n"
        "--- /dev/null\n+++ b/new dir/é.py\n@@ -0,0 +1 @@\n+untracked\n"
    )
    assert diff(workspace, "src").text.count("+++") == 1


def test_only_committed_files_that_nobody_touched_are_unchanged(repo, workspace, tmp_path_factory):
    assert {"a.py", "b.py", "src/c.py"} <= unchanged_files(workspace)
    repo.write({"a.py": "staged\n", "added.py": "new\n"}).git("add", "a.py", "added.py")
    repo.write({"b.py": "unstaged\n", "untracked.py": "new\n"})
    assert unchanged_files(workspace) - {".env"} == {".gitignore", "src/c.py"}
    assert unchanged_files(Workspace(tmp_path_factory.mktemp("plain"))) is None


def test_a_staged_change_that_was_undone_on_disk_still_shows(repo, workspace):
    repo.write({"a.py": "staged\n"}).git("add", "a.py")
    repo.write({"a.py": "one\n"})
    assert "+staged" in diff(workspace).text


def test_a_rename_is_one_line(repo, workspace):
    repo.git("mv", "a.py", "z.py")
    assert diff(workspace).text == "a.py was renamed to z.py\n"


def test_secret_and_ignored_files_stay_out_even_when_renamed(repo, workspace):
    repo.write({"run.log": "noise\n", "site.key": "key\n"}).git("mv", ".env", "plain.txt")
    assert (changed_files(workspace), diff(workspace).text) == ([], "")
    for look in (diff, log):
        for path in (".env", "run.log"):
            with pytest.raises(FileError):
                look(workspace, path)


def test_a_file_just_untracked_and_ignored_stays_out(repo, workspace):
    repo.git("rm", "--cached", "a.py")
    repo.write({".git/info/exclude": "a.py\n"})
    assert (changed_files(workspace), diff(workspace).text) == ([], "")


@pytest.mark.parametrize(("old", "new"), [(AWS_KEY, "gone"), ("none", AWS_KEY)])
def test_a_key_is_masked_on_either_side(repo, workspace, old, new):
    repo.commit({"a.py": old}).write({"a.py": new})
    changes = diff(workspace)
    assert AWS_KEY not in changes.text
    assert changes.held_back == ("AWS key in a.py:1",)


def test_a_change_in_the_middle_of_a_private_key_shows_none_of_it(repo, workspace):
    changed = [*KEY_LINES[:6], noise(64), noise(64), *KEY_LINES[7:]]
    repo.commit({"a.py": pem()}).write({"a.py": pem(changed)})
    text = diff(workspace).text
    assert "a.py" in text
    assert not [line for line in changed + KEY_LINES if line in text]


def test_binaries_are_named_and_links_out_are_not_followed(repo, workspace, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (repo.root / "link.txt").symlink_to(tmp_path / "private.txt")
    repo.write({"logo.png": b"\0\1"})
    assert diff(workspace).text == "logo.png changed; it is binary, a link or too big to show\n"


@pytest.mark.parametrize(("lines", "is_cut"), [(-1, False), (1, True)])
def test_a_huge_diff_stops_visibly(repo, workspace, lines, is_cut):
    big = ("x" * 98 + "\n") * (MAX_DIFF_CHARACTERS // 100 + lines)
    repo.write({"big.txt": big, "last.txt": "last\n"})
    ending = "1 more changed files left out\n" if is_cut else "+last\n"
    assert diff(workspace).text.endswith(ending)


def test_the_log_is_newest_first_masked_and_scoped(repo, workspace):
    repo.commit({"a.py": "1\n"}, f"Use {AWS_KEY}").commit({"b.py": "2\n"}, "Ändere b")

    def subjects(*arguments):
        return [line.partition(": ")[2] for line in log(workspace, *arguments).text.splitlines()]

    assert subjects() == ["Ändere b", "Use [REDACTED:aws-key]", "Begin"]
    assert subjects("b.py", 1) == ["Ändere b"]
    assert subjects("*.py") == subjects("--all") == []


def test_a_repo_without_commits_has_changes_and_an_empty_log(repo):
    workspace = Workspace(repo.write({"a.py": "one\n"}).root)
    assert "+one" in diff(workspace).text
    assert log(workspace).text == ""


def test_a_worktree_has_its_own_diff(repo, workspace, tmp_path):
    repo.git("worktree", "add", str(tmp_path / "tree"))
    (tmp_path / "tree/a.py").write_text("there\n")
    assert "-one\n+there" in diff(Workspace(tmp_path / "tree")).text


def test_without_git_the_cause_is_named(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for place, cause in ((Workspace(tmp_path), "not a git repository"), (workspace, "git status")):
        assert changed_files(place) == []
        for look in (diff, log):
            with pytest.raises(FileError, match=cause):
                look(place)


def test_a_hooks_variables_do_not_redirect_git(repo, workspace, tmp_path, monkeypatch):
    other = type(repo)(tmp_path / "other").commit({"a.py": "other\n"}, "Other")
    monkeypatch.setenv("GIT_DIR", str(other.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other.root / ".git/index"))
    assert changed_files(workspace) == []
    assert "Begin" in log(workspace).text


def test_a_repos_config_runs_no_program_and_the_index_is_not_written(repo, workspace, tmp_path):
    repo.commit({".gitattributes": "*.py diff=x filter=a=b\n*.txt filter=c\n", "d.txt": "four\n"})
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    keys = "core.fsmonitor core.pager diff.external diff.x.textconv diff.x.command"
    for key in (*keys.split(), "filter.a=b.clean", "filter.c.process"):
        repo.git("config", key, str(program))
    repo.git("config", "filter.a=b.required", "true")
    repo.write({"a.py": "ONE\n", "d.txt": "FOUR\n"})
    os.utime(repo.root / "b.py", (1, 1))
    index = (repo.root / ".git/index").read_bytes()

    assert workspace.resolve("new.py") and workspace.files() and workspace.branch()
    assert "+ONE" in diff(workspace).text and "Begin" in log(workspace, "a.py").text
    assert not (tmp_path / "ran").exists()
    assert (repo.root / ".git/index").read_bytes() == index
