import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.routing import review_in
from chatcore.workspace.changes import Review, changes_asked_for
from chatcore.workspace.files import Workspace
from tests.support.secrets import AWS_KEY

LONG = "".join(f"line_{number} = {number}\n" for number in range(1, 3601))


@pytest.fixture
def ask(repo):
    repo.commit({"long.py": LONG, "old.py": "old = 1\n", "moved.py": "moved = 1\n"}, "Begin")

    def ask(question, tokens=20_000, skip=(), by_owner=True, **more):
        workspace = Workspace(repo.root)
        review = review_in(question) if isinstance(question, str) else question
        return changes_asked_for(
            workspace, review, tokens, skip=frozenset(skip), by_owner=by_owner, **more
        )

    return ask


@pytest.fixture
def branch(repo, ask):
    repo.git("switch", "-qc", "feature/weeks")
    repo.commit({"weeks.py": "week = 7\n"}, "Add weeks\n\nUsers asked for them.")
    return repo.commit({"days.py": f"day = '{AWS_KEY}'\n"}, "Add days")


def text_of(changes):
    return "\n".join(snippet.rendered for snippet in changes.snippets)


def test_a_base_that_does_not_exist_is_not_replaced_in_silence(branch, ask):
    assert list(ask("Review my branch against main").notes) == []
    assert list(ask("Review my branch against develop").notes) == [
        "No such base was found, so these are the changes since main."
    ]


@pytest.mark.parametrize(
    "question", ["Review my branch against main", "review this PR", "@diff:main", "review changes"]
)
def test_a_branch_comes_with_its_commits(branch, ask, question):
    text = text_of(changes := ask(question))
    assert "+week = 7" in text and "Users asked for them." in text and "Begin" not in text
    assert AWS_KEY not in text and any(snippet.held_back for snippet in changes.snippets)


def test_the_last_commit_and_another_branch_leave_local_work_out(branch, ask):
    branch.write({"local.py": "local = 1\n"})
    assert [each.path for each in ask("review the last commit").snippets[1:]] == ["days.py"]
    branch.git("switch", "-q", "main")
    snippets = ask("review the feature/weeks branch").snippets
    assert [each.path for each in snippets[1:]] == ["days.py", "weeks.py"]


def test_a_guess_takes_little_room_and_is_silent_if_nothing_changed(repo, ask):
    unsure = Review("what about now?", "any", is_guess=True)
    guess = ask(unsure, guess_tokens=900)
    assert not (guess.snippets or guess.notes)
    repo.write({"long.py": LONG.replace(" = ", " =  "), "old.py": "old = 2\n"})
    guess = ask(unsure, guess_tokens=900)
    assert "+old = 2" in text_of(guess) and sum(s.tokens for s in guess.snippets) <= 900


def test_a_guest_gets_no_commits(branch, ask):
    for question in ("@diff:main", "review changes", "review changes since main", "review HEAD~1"):
        assert not ask(question, by_owner=False).snippets


def test_nothing_to_review_is_said(ask, tmp_path):
    assert ask("review my changes").notes == ("There are no uncommitted changes.",)
    assert '"nowhere"' in ask("@diff:nowhere").notes[0]
    plain = changes_asked_for(
        Workspace(tmp_path), review_in("@diff"), 999, skip=frozenset(), by_owner=True
    )
    assert "not a git repository" in plain.notes[0]


def test_each_place_and_each_kind_of_change_is_a_source_of_its_own(repo, ask):
    repo.git("mv", "moved.py", "here.py")
    repo.git("rm", "-q", "old.py")
    changed = LONG.replace("line_1 = 1\n", "first\n").replace("line_3600 = 3600", "last")
    repo.write({"long.py": changed, "logo.png": b"\0\1", "dropped.py": "DROPPED\n"})
    changes = ask("review changes", skip={"dropped.py"})
    assert [(each.path, each.start, each.end) for each in changes.snippets[1:]] == [
        ("here.py", 0, 0),
        ("long.py", 1, 1),
        ("long.py", 3600, 3600),
        ("old.py", 0, 0),
        ("logo.png", 0, 0),
    ]
    assert changes.notes[:2] == ("here.py: renamed from moved.py.", "old.py: deleted.")
    assert "binary" in changes.notes[2] and "dropped" not in text_of(changes).lower()


def test_only_what_is_staged_or_a_diff_that_was_brought_is_reviewed(repo, ask):
    repo.write({"old.py": "staged = 1\n"}).git("add", "old.py")
    repo.write({"old.py": "later = 1\n"})
    assert (
        "+staged = 1" in (text := text_of(ask("review my staged changes"))) and "later" not in text
    )
    assert not ask("review this diff", attached=["@@ -1 +1 @@\n-a\n+b\n"]).snippets


def test_own_files_come_before_installed_and_built_ones(repo, ask):
    repo.write(
        {f"{top}/p{n}/index.js": "x()\n" * 40 for n in range(60) for top in ("node_modules", "out")}
    )
    repo.write({"src/zebra.js": "mine()\n"})
    text = text_of(ask("review changes", 1500))
    assert "+mine()" in text and "node_modules/p" not in text
    assert not [path for path in Workspace(repo.root).files() if "node_modules" in path]


def test_a_submodule_is_listed_and_its_changes_are_shown(repo, ask, tmp_path):
    inner = type(repo)(tmp_path / "inner").commit({"leak.py": "leak(7)\n", ".gitignore": "*.tmp\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner.root), "core")
    repo.commit(message="Add core").write({"core/a.tmp": "ignored\n"})
    workspace = Workspace(repo.root)
    assert "core/leak.py" in workspace.files()
    assert not workspace.allows("core/a.tmp")
    repo.write({"core/leak.py": "leak(9)\n"})
    assert "-leak(7)\n1\t+leak(9)" in text_of(ask("review my changes"))
    repo.git("-C", "core", "commit", "-qam", "Leak more")
    assert "+leak(9)" in text_of(ask("review my changes"))
    repo.commit(message="Move core")
    assert "+leak(9)" in text_of(ask("review the last commit"))


@settings(max_examples=20)
@given(st.integers(0, 4000))
def test_any_budget_is_kept_and_small_changes_stay_whole(repo, ask, tokens):
    repo.write(
        {"long.py": LONG.replace("00 =", "00 +="), "big.py": LONG[:20_000], "old.py": "new\n"}
    )
    changes = ask("@diff", tokens)
    assert sum(snippet.tokens for snippet in changes.snippets) <= tokens
    assert "big.py" in changes.notes[-1]
    assert tokens < 600 or ("+new" in text_of(changes) and "… cut" in text_of(changes))
