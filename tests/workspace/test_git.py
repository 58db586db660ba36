import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.errors import FileError
from chatcore.workspace import git_history as history
from chatcore.workspace.files import FileText, Workspace
from chatcore.workspace.git import changed_files, diffs
from tests.support.secrets import AWS_KEY, KEY_LINES, noise, pem


@pytest.fixture
def workspace(repo):
    files = {"a.py": "one\n", "b.py": "two\n", "src/c.py": "three\n", ".gitignore": "*.log\n"}
    return Workspace(repo.commit(files | {".env": "A=old\n"}, "Begin").root)


def diff(workspace, under=""):
    return "\n".join(file.text for file in diffs(workspace, history.uncommitted(workspace), under))


def subjects(workspace, *arguments):
    return [commit.message.strip() for commit in history.log(workspace, *arguments)]


def test_the_diff_has_staged_unstaged_deleted_and_untracked_changes(repo, workspace):
    repo.write({"a.py": "staged\n"}).git("add", "a.py")
    repo.write({"b.py": "unstaged\n", "new dir/é.py": "untracked\n"})
    (repo.root / "src/c.py").unlink()
    assert changed_files(workspace) == ["a.py", "b.py", "new dir/é.py", "src/c.py"]
    assert diff(workspace) == (
        "=== a.py (+1 -1)\n@@ -1,1 +1,1 @@\n\t-one\n1\t+staged\n"
        "=== b.py (+1 -1)\n@@ -1,1 +1,1 @@\n\t-two\n1\t+unstaged\n"
        "=== src/c.py (deleted, +0 -1)\n@@ -1,1 +0,0 @@\n\t-three\n"
        "=== new dir/é.py (new, +1 -0)\n@@ -0,0 +1,1 @@\n1\t+untracked"
    )
    assert diff(workspace, "src").count("===") == 1


def test_a_staged_change_that_was_undone_on_disk_still_shows(repo, workspace):
    repo.write({"a.py": "staged\n"}).git("add", "a.py")
    repo.write({"a.py": "one\n"})
    assert "+staged" in diff(workspace)


def test_a_rename_is_one_line(repo, workspace):
    repo.git("mv", "a.py", "z.py")
    assert diff(workspace) == "=== z.py (renamed from a.py)"


def test_secret_and_ignored_files_stay_out_even_when_renamed(repo, workspace):
    repo.write({"run.log": "noise\n"}).git("mv", ".env", "plain.txt")
    assert changed_files(workspace) == []
    for under in ("", "plain.txt"):
        assert diff(workspace, under) == "=== plain.txt (a file for secrets, never shown)"


def test_a_file_just_untracked_and_ignored_stays_out(repo, workspace):
    repo.git("rm", "--cached", "a.py")
    repo.write({".git/info/exclude": "a.py\n"})
    assert diff(workspace) == ""


@pytest.mark.parametrize(("old", "new"), [(AWS_KEY, "gone"), ("none", AWS_KEY)])
def test_a_key_is_masked_on_either_side(repo, workspace, old, new):
    repo.commit({"a.py": old}).write({"a.py": new})
    [changes] = diffs(workspace, history.uncommitted(workspace))
    assert AWS_KEY not in changes.text
    assert changes.held_back == ("AWS key in a.py:1",)


def test_a_change_in_the_middle_of_a_private_key_shows_none_of_it(repo, workspace):
    changed = [*KEY_LINES[:6], noise(64), noise(64), *KEY_LINES[7:]]
    repo.commit({"a.py": pem()}).write({"a.py": pem(changed)})
    text = diff(workspace)
    assert "a.py" in text
    assert not [line for line in changed + KEY_LINES if line in text]


def test_binaries_are_named_and_links_out_are_not_followed(repo, workspace, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (repo.root / "link.txt").symlink_to(tmp_path / "private.txt")
    repo.write({"logo.png": b"\0\1"})
    assert diff(workspace) == "=== logo.png (new, binary, a link or too big to show)"


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["a", "b", "", "-c", "+d", "\te"]), max_size=25))
def test_a_diff_turns_the_old_lines_into_the_new_and_numbers_them(repo, lines):
    old = ["a", "b", "a", "", "-c", *"fghijklmno", "b"]
    if not (repo.root / "x.txt").exists():
        repo.commit({"x.txt": "\n".join(old) + "\n"})
    new = [*lines[:12], *old[4:], *lines[12:]]
    workspace, pending = Workspace(repo.root), {"x.txt": FileText("x.txt", "\n".join(new) + "\n")}
    [file] = diffs(workspace, history.uncommitted(workspace), pending=pending)
    assert file.added - file.removed == len(new) - len(old)
    for row in (row for hunk in file.hunks for row in hunk.text.split("\n")[1:]):
        number, _, line = row.partition("\t")
        assert line[1:] == new[int(number) - 1] if number else line[1:] in old


def test_a_repo_without_commits_has_changes_and_an_empty_log(repo):
    workspace = Workspace(repo.write({"a.py": "one\n"}).root)
    assert "+one" in diff(workspace)
    assert subjects(workspace) == []


def test_a_worktree_has_its_own_diff(repo, workspace, tmp_path):
    repo.git("worktree", "add", str(tmp_path / "tree"))
    (tmp_path / "tree/a.py").write_text("there\n")
    assert "-one\n1\t+there" in diff(Workspace(tmp_path / "tree"))


def test_without_git_the_cause_is_named(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for place, cause in (
        (Workspace(tmp_path), "not a git repository"),
        (workspace, "not installed"),
    ):
        assert changed_files(place) == []
        for look in (diff, subjects):
            with pytest.raises(FileError, match=cause):
                look(place)


def test_a_hooks_variables_do_not_redirect_git(repo, workspace, tmp_path, monkeypatch):
    other = type(repo)(tmp_path / "other").commit({"a.py": "other\n"}, "Other")
    monkeypatch.setenv("GIT_DIR", str(other.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other.root / ".git/index"))
    assert changed_files(workspace) == []
    assert "Begin" in subjects(workspace)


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
    assert "+ONE" in diff(workspace) and "Begin" in subjects(workspace, "a.py")
    assert history.blame(workspace, "a.py", 1, 1) == [(1, 1, None)]
    assert not (tmp_path / "ran").exists()
    assert (repo.root / ".git/index").read_bytes() == index
