import pytest

from chatcore.routing import review_in
from chatcore.routing.training.examples import labelled

WORDINGS = {
    "any": """review changes|Review my changes|can you look over my edits?|check the diff please
        |what did I change?|write a commit message|review|anything wrong with my latest changes
        |go over what I've done|summarise the current changes|any bugs in these changes?
        |give me feedback on my work|revisa mis cambios|帮我审查一下这些改动
        |am I ready to commit?|review everything I changed today|review the changes in a.py
        |did I break anything?|is this safe to commit?|roast my patch|revisa los cambios
        |I changed a few files. Can you check them?""",
    "uncommitted": """review my uncommitted work|look at the working tree|anything in @diff?
        |请看@diff的问题|what changed since the last commit?""",
    "staged": "review the staged changes|check what I staged",
    "branch": """Review my branch against main|review this PR|review this branch|review PR #12
        |what changed on this branch?|write a PR description|look over the pull request
        |review the feature/weeks branch|is this branch ready?""",
    "commit": """review the last commit|what did my latest commit do?|explain commit 3f54c4a
        |review HEAD~2|check what I just committed""",
    "ref": "review @diff:main.|review the last three commits|review main..weeks",
    None: """how does the watcher detect changes?|explain how changes are tracked|fix diff.py
        |write a migration|write a makefile
        |why is this branch never taken?|explain the diff algorithm
        |check the branch logic in route()|mail me at a@diff.example|explain @diff.py
        |what does commit() do?|where is the commit message template read?""",
}


def kind_of(question):
    asked = review_in(question)
    return asked and ("guess" if asked.is_guess else asked.kind)


@pytest.mark.parametrize("kind", WORDINGS)
def test_ordinary_wordings_are_understood(kind):
    questions = [question.strip() for question in WORDINGS[kind].split("|")]
    kinds = {question: kind_of(question) for question in questions}
    assert kinds == dict.fromkeys(questions, kind)


@pytest.mark.parametrize(
    ("question", "ref"),
    [
        ("review my latest commit", "HEAD"),
        ("explain commit 3f54c4a.", "3f54c4a"),
        ("what did 3f54c4a do?", "3f54c4a"),
        ("explain commit 1234567", "1234567"),
        ("review HEAD~2", "HEAD~2"),
        ("review the last Three commits", "HEAD~3..HEAD"),
        ("summarise the last 12 commits", "HEAD~12..HEAD"),
        ("review v1.0..v1.1.", "v1.0..v1.1"),
    ],
)
def test_the_commits_are_those_that_were_named(question, ref):
    assert review_in(question).ref == ref


def test_a_review_of_some_code_does_not_take_the_whole_diff():
    assert kind_of("review the parser") in (None, "guess")


def test_most_held_out_requests_bring_a_diff_and_few_other_messages_do():
    examples = labelled("changes_held_out")
    assert not set(examples) & set(labelled("changes"))
    wanted = [bool(review_in(text)) for text, label in examples if label != "none"]
    unwanted = [bool(review_in(text)) for text, label in examples if label == "none"]
    assert sum(wanted) >= 0.85 * len(wanted) and sum(unwanted) <= 0.15 * len(unwanted)


@pytest.mark.parametrize("message", ["", "???", "...", "thanks", "go on", "1700000000"])
def test_a_message_that_says_next_to_nothing_brings_no_diff(message):
    assert review_in(message) is None
