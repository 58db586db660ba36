import pytest

from chatcore import Chat, ChatcoreError
from tests.support.editing import block

A, B = block("a.py", "a = 1\n", "a = 2\n"), block("b.py", "b = 1\n", "b = 2\n")


@pytest.fixture
def chat(repo, server):
    repo.commit({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    with Chat(repo=repo.root, model="openai/test", base_url=server.url) as chat:
        yield chat


def values(repo):
    return "".join((repo.root / name).read_text()[4] for name in ("a.py", "b.py"))


def test_one_accept_writes_the_edits_of_several_replies(chat, server, repo):
    server.reply(A, B)
    chat.ask("Change a.py")
    chat.ask("Change b.py too")
    chat.ask("/accept")
    with pytest.raises(ChatcoreError, match="No edits are waiting"):
        chat.ask("/accept")
    assert values(repo) == "22"
    chat.ask("/undo")
    with pytest.raises(ChatcoreError, match="no accepted edit"):
        chat.ask("/undo")
    assert values(repo) == "11"
    chat.ask("/accept")
    assert values(repo) == "22"
    chat.ask("/undo"), chat.ask("Try it another way")
    with pytest.raises(ChatcoreError, match="No edits are waiting"):
        chat.ask("/accept")
    assert values(repo) == "11"


def test_a_retry_replaces_the_edits_of_the_reply_before(chat, server, repo):
    server.reply(A + B, A.replace("2", "3"))
    chat.ask("Change a.py")
    chat.ask("/retry")
    chat.ask("/accept")
    assert values(repo) == "31"


def test_a_rejected_file_is_listed_and_written_only_if_named(chat, server, repo):
    server.reply(A + B)
    chat.ask("Change a.py and b.py")
    chat.ask("/reject b.py")
    chat.ask("/accept")
    assert chat.ask("/changes").split() == [
        "a.py",
        "+1",
        "-1",
        "accepted",
        "b.py",
        "+1",
        "-1",
        "rejected",
    ]
    assert chat.ask("/changes b.py").endswith("-b = 1\n+b = 2")
    for line, cause in [("", "waiting"), ("a.py", "already"), ("z.py", "Choose from")]:
        with pytest.raises(ChatcoreError, match=cause):
            chat.ask(f"/accept {line}")
    assert values(repo) == "21"
    chat.ask("/accept b.py")
    assert values(repo) == "22"


def test_a_rewritten_definition_is_an_edit_only_when_a_change_was_asked_for(chat, server, repo):
    server.reply(*["a.py\n```python\na = 2\n```"] * 2)
    chat.ask("What does a.py hold?")
    with pytest.raises(ChatcoreError, match="No edits have been proposed"):
        chat.ask("/accept")
    chat.ask("Change a to 2 in a.py")
    chat.ask("/accept")
    assert values(repo) == "21"
