import pytest

from tests.support.editing import block, snapshot

OLD, NEW = "a\nb\n\nc\nd\n", "a\nb\n\nC\nd\n"
HEAD = "--- a/f.py\n+++ b/f.py\n"
HUNK = "@@ -2,4 +2,4 @@\n b\n \n-c\n+C\n d\n"


@pytest.fixture(autouse=True)
def files(repo):
    repo.commit({"f.py": OLD})


@pytest.mark.parametrize(
    "reply",
    [
        f"```diff\n{HEAD}{HUNK}```",
        f"```\n{HEAD}{HUNK}```",
        f"{HEAD}{HUNK}",
        f"Try:\n{HEAD}{HUNK}\n- This renames it.\n",
        f"```diff\n{HEAD}@@ -40,9 +7,1 @@\nb\n\n-c\n+C\nd\n```",
        f"```diff\n--- f.py.orig\t2024-01-01\n+++ f.py\t2024-01-02\n{HUNK}```",
        "f.py\n```diff\n-c\n+C\n```",
        "1. So:\n   ```diff\n   --- f.py\n   +++ f.py\n   @@ ... @@\n   -c\n   +C\n   ```",
        "*** Begin Patch\n*** Update File: f.py\n@@ def x\n-c\n+C\n d\n*** End Patch",
        "f.py\n" + block("", "c\n", "C\n").replace("```\n<", "```diff\n<"),
    ],
)
def test_a_diff_is_applied_however_it_is_dressed(desk, reply):
    desk.apply(reply)
    assert desk.read("f.py") == NEW.encode()


def git_diff_of_every_kind(repo):
    text = "".join(f"line {n}\n" for n in range(30))
    repo.commit({"old.txt": text, "gone.txt": "x\n", "end.txt": "a\nb", "é.md": "```\n-- a\n```\n"})
    before = snapshot(repo.root)
    (repo.root / "old.txt").unlink()
    (repo.root / "gone.txt").unlink()
    repo.write({"sub/new name.txt": text + "more\n", "made.txt": "m", "empty.txt": ""})
    repo.commit({"end.txt": "a\nb\n", "f.py": NEW, "é.md": "```\nb\n```\n"})
    return before, f"```diff\n{repo.git('show', '-M', '--format=').decode()}```\n"


def test_gits_own_diff_is_applied_exactly(desk, repo):
    before, reply = git_diff_of_every_kind(repo)
    after = snapshot(repo.root)
    repo.git("revert", "--no-edit", "HEAD")
    desk.apply(reply)
    assert snapshot(repo.root) == after
    desk.undo()
    assert snapshot(repo.root) == before


def test_a_review_that_quotes_changes_already_on_disk_proposes_nothing(desk, repo):
    assert desk.propose(git_diff_of_every_kind(repo)[1]) is None
    assert desk.propose(f"```diff\n{HEAD}@@ -1,1 +1,2 @@\n a\n+b\n```") is None
    assert desk.propose("In f.py:\n```diff\n-c\n ...\n+C\n```", seen=["f.py"]) is None


def test_a_diff_of_spacing_alone_is_proposed_once(desk):
    for hunk in (" a\n+\n b\n", "-c\n+    c\n"):
        desk.apply(reply := f"```diff\n{HEAD}@@\n{hunk}```")
        assert desk.propose(reply) is None
    assert desk.read("f.py") == b"a\n\nb\n\n    c\nd\n"


def test_a_diff_of_some_other_project_proposes_nothing(desk):
    assert desk.propose(f"```diff\n{HEAD.replace('f.py', 'x.c')}{HUNK}```") is None
    assert desk.propose("For example:\n```diff\n-old\n+new\n```", seen=["f.py"]) is None


def test_an_exact_line_number_picks_between_equal_places(desk, repo):
    repo.write({"f.py": "x\ny\nx\ny\n"})
    assert "2 places" in desk.refusal(f"```diff\n{HEAD}@@ -2 +2 @@\n-x\n+z\n```")
    desk.apply(f"```diff\n{HEAD}@@ -3 +3 @@\n-x\n+z\n```")
    assert desk.read("f.py") == b"x\ny\nz\ny\n"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (f"```diff\n{HEAD}@@ -2,4 +2,4 @@\n b\n \n-c\n", "cut off"),
        (f"{HEAD}@@ -2,4 +2,4 @@\n b\n \n-c\n", "cut off"),
        ("*** Begin Patch\n*** Update File: f.py\n@@\n-c\n", "cut off"),
        (f"```diff\n{HEAD}@@ -2,0 +3 @@\n+x\n```", "quotes no line"),
        (f"```diff\n{HEAD}@@\n b\n-wrong\n+C\n```", "not in the file"),
        ("```diff\n--- /dev/null\n+++ b/f.py\n@@ -0,0 +1 @@\n+x\n```", "file exists"),
        ("```diff\ndiff --git a/f.py b/f.py\nold mode 100644\nnew mode 100755\n```", "only text"),
    ],
)
def test_a_broken_diff_is_never_guessed_at(desk, reply, cause):
    assert cause in desk.refusal(reply)
