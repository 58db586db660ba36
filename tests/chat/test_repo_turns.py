import pytest

from chatcore.chat.actor import Actor
from chatcore.chat.events import Lookup, Notice, Proposed
from chatcore.chat.pins import pin_files
from chatcore.chat.report import context_report, preview
from chatcore.commands import submit
from chatcore.errors import NotAllowed
from chatcore.settings import save_setting
from chatcore.tokens import count_tokens
from tests.support.chats import ask, of_type, sent_text

COOKIE = "return hmac_digest(salt + value)"
EDIT = """greet.py
```python
<<<<<<< SEARCH
    return "Hello"
=======
    return "Olá"
>>>>>>> REPLACE
```
"""


@pytest.fixture
def session(make_core, repo):
    repo.commit(
        {
            "auth/cookie.py": f"def sign_session_cookie(value, salt):\n    {COOKIE}\n",
            "greet.py": 'def greet():\n    return "Hello"\n',
            ".gitignore": "*.log\n",
            "error.log": "disk on fire\n",
        }
    )
    return make_core(repo.root, max_tokens=8000).new()


def test_a_pinned_file_is_read_fresh_each_turn_and_never_enters_a_message(session, server, repo):
    pin_files(session, "greet.py")
    ask(session, "Explain")
    repo.write({"greet.py": "\ufeffGREETING = 'Grüß dich'\r\n"})
    reply, _ = ask(session, "And now?")

    assert 'return "Hello"' in server.requests[0]["messages"][0]["content"]
    assert "GREETING = 'Grüß dich'\n" in sent_text(server.requests[1])
    assert "greet.py has changed" in server.requests[1]["messages"][-1]["content"]
    assert reply.sources[0].path == "greet.py"
    assert "GREETING" not in str(session.conversation())


def test_a_pinned_file_that_is_too_big_is_cut_visibly(session, server, repo):
    repo.write({"big.py": "".join(f"value_{n} = {n}\n" for n in range(5000))})
    pin_files(session, "big.py")

    _, events = ask(session, "Explain")

    assert count_tokens(sent_text(server.requests[0])) <= 8000
    assert "big.py is too big" in of_type(events, Notice)[0].text
    assert context_report(session).pinned_files[0].is_cut


def test_a_dropped_file_is_sent_again_only_when_named_with_an_at_sign(session, server, repo):
    repo.write({"zoo.py": "def feed_quokka():\n    return 'leaves'\n"})
    submit(session, "/drop zoo.py")

    ask(session, "How is the quokka fed in zoo.py?")
    ask(session, "How is the quokka fed in @zoo.py?")

    assert ["leaves" in sent_text(request) for request in server.requests] == [False, True]


def test_a_pinned_file_that_is_gone_is_reported_and_the_turn_goes_on(session, repo):
    pin_files(session, "greet.py")
    (repo.root / "greet.py").unlink()
    reply, events = ask(session, "Explain")
    assert reply.status == "done"
    assert "greet.py" in of_type(events, Notice)[0].text


def test_a_follow_up_has_its_subject_once(session, server):
    ask(session, "Explain the session cookie")
    ask(session, "now add a test for it")
    assert [sent_text(request).count(COOKIE) for request in server.requests] == [1, 1]


def test_a_dropped_file_is_not_gathered_again(session):
    ask(session, "Explain the session cookie")
    submit(session, "/drop auth/cookie.py")
    paths = [snippet.path for snippet in preview(session, "Explain the session cookie").snippets]
    assert "auth/cookie.py" not in paths
    assert COOKIE not in str(preview(session, "Explain the session cookie").messages)


def test_each_route_has_its_own_model_and_none_forbids_an_edit(make_core, repo, server):
    save_setting("defaults.model", "openai/test")
    save_setting("models.edit", "openai/editor")
    session = make_core(repo.commit({"a.py": "x = 1\n"}).root, chosen_model=None).new()

    asked, _ = ask(session, "What does a.py do?")
    edited, _ = ask(session, "Rename x to total in a.py")

    assert (asked.intent, edited.intent) == ("query", "edit")
    assert [request["model"] for request in server.requests] == ["test", "editor"]
    assert server.requests[0]["messages"][0] == server.requests[1]["messages"][0]


def test_the_model_looks_things_up_but_not_in_ignored_files(session, server):
    calls = [("read_file", {"path": "auth/cookie.py"}), ("read_file", {"path": "error.log"})]
    server.reply("Let me look.", tool_calls=calls)
    server.reply("It signs.")

    reply, events = ask(session, "Hello there")

    assert reply.content == "Let me look.\n\nIt signs."
    assert len(of_type(events, Lookup)) == len(reply.lookups) == 2
    assert COOKIE in sent_text(server.requests[1])
    assert "disk on fire" not in sent_text(server.requests[1])
    assert "auth/cookie.py" in [source.path for source in reply.sources]
    assert [part["role"] for part in session.prompt_of(reply.id)][-2:] == ["tool", "tool"]


def test_a_model_that_refuses_tools_gets_the_plain_turn(session, server):
    server.fail(400, {"error": {"message": "test does not support tools"}})
    assert ask(session, "Explain greet")[0].status == "done"
    ask(session, "Again")
    assert ["tools" in request for request in server.requests] == [True, False, False]


def test_edits_wait_for_accept_and_the_next_turn_knows(session, server, repo):
    server.reply(EDIT)
    _, events = ask(session, "What does greet.py return?")
    assert of_type(events, Proposed)[0].proposal.files[0].path == "greet.py"
    assert "Hello" in (repo.root / "greet.py").read_text("utf-8")

    submit(session, "/accept")
    ask(session, "What does greet.py return now?")

    last = server.requests[-1]["messages"][-1]
    assert 'return "Olá"' in last["content"]
    assert "accepted" in last["content"].lower()
    submit(session, "/undo")
    assert "Hello" in (repo.root / "greet.py").read_text("utf-8")


def test_a_follow_up_has_the_file_that_an_accepted_edit_created(session, server):
    server.reply(EDIT.replace("greet.py", "new.py").replace('    return "Hello"\n', ""))
    ask(session, "Add a variant of greet.py")
    submit(session, "/accept")
    sent = str(preview(session, "now make it shorter").messages)
    assert "def greet" in sent and "Olá" in sent and "accepted" in sent.lower()


def test_fix_asks_again_for_the_edits_that_failed(session, server):
    server.reply(EDIT.replace("Hello", "Howdy"), EDIT)
    ask(session, "Translate greet.py")
    submit(session, "/fix").turn.future.result()
    assert "accepted" in submit(session, "/accept").text


def test_a_guest_gets_pinned_files_alone_and_no_edits(session, server):
    guest = Actor("g1", "Guest", sees_repo=False)
    pin_files(session, "greet.py")
    pin_files(session, "error.log")
    ask(session, "Explain the session cookie")
    server.reply(EDIT)

    reply, events = ask(session, "Show auth/cookie.py and error.log", actor=guest)

    owners, guests = map(sent_text, server.requests)
    assert COOKIE in owners and "disk on fire" in owners
    assert "def greet" in guests
    assert COOKIE not in guests and "disk on fire" not in guests
    assert "tools" not in server.requests[1]
    assert not of_type(events, Proposed)
    with pytest.raises(NotAllowed):
        session.prompt_of(reply.id, guest)


def test_the_owner_retrying_a_guests_question_does_not_unlock_ignored_files(session, server):
    ask(session, "What's in error.log?", actor=Actor("g1", "Guest"))
    session.retry().future.result()
    assert not any("disk on fire" in sent_text(request) for request in server.requests)


@pytest.mark.parametrize("sees_repo", [False, True])
def test_a_guests_question_keeps_its_rights_when_the_owner_retries(session, server, sees_repo):
    ask(session, "Explain auth/cookie.py")
    ask(session, "Show auth/cookie.py", actor=Actor("g1", "Guest", sees_repo))
    session.retry().future.result()
    assert (COOKIE in sent_text(server.requests[-1])) is sees_repo
    assert "tools" not in server.requests[-1]


def test_the_owner_keeps_what_was_read_across_a_guests_turn_which_sees_none_of_it(session, server):
    server.reply(tool_calls=[("read_file", {"path": "auth/cookie.py"})])
    ask(session, "Hello")
    ask(session, "Hello too", actor=Actor("g1", "Guest", sees_repo=False))
    ask(session, "Thanks")
    _, owners, guests, last = (request["messages"] for request in server.requests)
    assert COOKIE in str(owners) and COOKIE not in str(guests)
    assert last[: len(owners)] == owners and "Hello too" in str(last)
