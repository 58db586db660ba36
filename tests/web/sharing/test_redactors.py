"""What reaches a guest, and what a guest's question reaches."""

import base64
import json
import re
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.errors import ChatcoreError
from chatcore.history.messages import Attachment
from chatcore.web.sharing.redactors import public_model
from chatcore.web.sharing.unfinished_text import safe_so_far, safe_when_cut
from chatcore.workspace.secret_formats import KEY_PREFIX
from chatcore.workspace.secrets import mask
from tests.support.chats import ask, sent_text
from tests.support.editing import block
from tests.support.secrets import AWS_KEY, GITHUB_TOKEN, KEY_LINES, SECRETS, pem
from tests.support.socket_client import Refused
from tests.web.sharing.helpers import all_it_got, answer_to, attach, output_of

PLACED_SECRETS = [
    *SECRETS,
    (pem([*KEY_LINES[:2], "{}"]), KEY_LINES[2]),
    ("| User | Password | Note |\n|---|---|---|\n| ann | {} | set last May |", "Tr0ub4dor9xQz"),
]


@pytest.mark.parametrize(("line", "secret"), PLACED_SECRETS)
def test_no_start_of_a_secret_shows_while_it_streams(line, secret):
    before = "Use this:\n" + line.partition("{}")[0].replace("{{", "{")
    whole = f"Use this:\n{line.format(secret)}\nThat is all."
    for end in range(len(whole) + 1):
        shown = mask(safe_so_far(whole[:end])).text
        assert not shown.startswith(before + secret[:3]), shown


@pytest.mark.parametrize(("line", "secret"), PLACED_SECRETS)
def test_text_that_ends_inside_a_secret_shows_no_more_than_the_issuers_prefix(line, secret):
    before = "Use this:\n" + line.partition("{}")[0].replace("{{", "{")
    prefix = re.match(KEY_PREFIX, secret)
    for length in range(prefix.end() if prefix else 1, len(secret) + 1):
        shown = mask(safe_when_cut(before + secret[:length])).text
        assert not shown.startswith(before + secret[0]), shown


@pytest.mark.parametrize(
    "text",
    ["It stops he", "Call `getUser(id", "See a/b.py:12", "the task-li", 'f(mode="read on', "Wo"],
)
def test_text_that_ends_in_an_ordinary_word_keeps_it(text):
    assert safe_when_cut(text) == text


@given(st.text("ab =\"'`\n漢", max_size=30))
def test_holding_back_only_shortens_and_finished_lines_show(text):
    assert text.startswith(safe_so_far(text))
    assert safe_so_far(text + "\n") == text + "\n"


@pytest.mark.parametrize(
    "text", ["It's set, and isn't lost ", 'x = "done" and then ', "没有空格的句子"]
)
def test_ordinary_text_is_not_held_back(text):
    assert safe_so_far(text) == text


def test_a_secret_split_across_deltas_never_reaches_a_watcher(host, server):
    watcher, gate = host.enter(host.share()), threading.Event()
    chunks = ["The key is " + GITHUB_TOKEN[:15], GITHUB_TOKEN[15:], " as you said."]
    server.reply(chunks, gate=gate, reasoning=f"They mean {AWS_KEY} here.")
    host.session.send("Which key?")
    while "The key is" not in json.dumps(watcher.next("patch")):
        pass
    gate.set()
    shown = watcher.next("end")["message"]["content"]
    assert shown == "The key is [REDACTED:github-token] as you said."
    got = all_it_got(watcher)
    assert "They mean" in got and GITHUB_TOKEN[:8] not in got and AWS_KEY[:8] not in got


def test_guests_get_the_last_word_of_a_stopped_reply(host, server):
    link = host.share()
    watcher = host.enter(link)
    server.reply(["It stops here", "rest"], gate=threading.Event())
    host.session.send("Where?")
    assert "here" not in json.dumps(watcher.next("patch"))
    host.session.stop()
    assert "It stops here" in json.dumps(watcher.next("patch"))
    assert watcher.next("end")["message"]["content"] == "It stops here"
    assert "It stops here" in host.enter(link).shown["messages"][-1]["text_html"]


def test_a_reply_stopped_inside_a_secret_keeps_its_start_hidden(host, server):
    watcher = host.enter(host.share())
    server.reply(["It is " + GITHUB_TOKEN[:30], "rest"], gate=threading.Event())
    host.session.send("Which key?")
    watcher.next("patch")
    host.session.stop()
    watcher.next("end")
    assert GITHUB_TOKEN[:30] in host.session.messages[-1].content
    assert GITHUB_TOKEN[:8] not in all_it_got(watcher)


def test_the_owner_is_warned_and_guests_see_masks_in_text_title_and_file_name(host):
    secret = "correct horse battery staple"
    question = f'The deploy fails since I set SMTP_PASSWORD="{secret}" in CI'
    ask(host.session, question, attachments=[Attachment("notes.txt", f"private notes {AWS_KEY}")])
    assert "correct" in host.session.title
    warning = host.run("/share local").text.splitlines()[0]
    assert "Password in message 1" in warning and "AWS key in message 1" in warning
    assert secret not in warning and AWS_KEY not in warning
    got = all_it_got(host.enter(host.share()))
    assert "The deploy fails" in got and "notes.txt" in got
    assert all(word not in got for word in ("correct", "private notes", AWS_KEY))


def test_a_clean_conversation_gets_no_warning(host):
    ask(host.session, "Where is the password checked?")
    assert host.run("/share local").text.startswith("http")


def test_other_branches_and_the_summary_stay_with_the_owner(host, server):
    server.reply("About the takeover.", "About carts.")
    first, _ = ask(host.session, "Tell me of the takeover")
    ask(host.session, "Tell me of carts", replacing=first.parent)
    host.session.set_summary("The takeover is in May.")
    watcher = host.enter(host.share())
    watcher.call("open", conversation=host.session.id, at=first.id)
    with pytest.raises(Refused):
        watcher.call("earlier", message=first.id)
    host.session.pin_message(first.id, True)
    watcher.next("changed")
    got = all_it_got(watcher)
    assert "About carts." in got and "takeover" not in got
    assert host.session.leaf != first.id


def test_a_renamed_conversation_keeps_its_title(host):
    ask(host.session, "Hello")
    host.session.rename("Cart review")
    assert host.enter(host.share()).shown["title"] == "Cart review"


def test_watchers_get_none_of_the_owners_sources_lookups_notices_or_diffs(host, server, repo):
    repo.write({"shop/keys.py": f'KEY = "{AWS_KEY}"\n'})
    host.run("/add salaries.tmp")
    watcher = host.enter(host.share())
    server.reply(tool_calls=[("read_file", {"path": "shop/keys.py"})])
    server.reply(block("README.md", "# Shop", "# Store"))
    reply, events = ask(host.session, "Explain check_token and fix the heading")
    assert {"salaries.tmp", "shop/auth.py"} <= {source.path for source in reply.sources}
    assert reply.lookups and {"Notice", "Proposed"} <= {type(event).__name__ for event in events}
    assert not watcher.next("end")["message"]["proposal"]
    got = all_it_got(watcher)
    assert all(word not in got for word in ("salaries", "auth.py", "keys.py", "Masked before"))


def test_the_owners_folders_are_shortened(host, repo):
    ask(host.session, f"See {repo.root}/shop/cart.py, {Path.home()}/x.txt and {repo.root}2/y")
    shown = host.enter(host.share()).shown["messages"][0]
    assert shown["content"].startswith("See ./shop/cart.py, ~/x.txt and ")
    assert shown["content"].endswith("repo2/y") and shown["author"] == "Owner"


@pytest.mark.parametrize("role", ["join", "demo"])
def test_a_failure_names_neither_the_models_address_nor_its_words(host, server, role):
    guest = host.enter(host.share(f"local {role}"))
    server.fail(500, "org-acme is overloaded", {"Retry-After": "0"})
    server.fail(401, "org-acme has a bad key")
    assert "could not answer" in answer_to(guest, "Hello")["note"]
    if role == "demo":
        output_of(guest, "/history")
    got = all_it_got(guest)
    assert all(word not in got for word in ("org-acme", "127.0.0.1", "API_KEY"))


def test_a_demo_guest_is_told_what_their_prompt_lacks_but_not_where_the_repo_was(host, repo):
    guest = host.enter(host.share("local demo repo"))
    repo.root.rename(repo.root.with_name("moved"))
    answer_to(guest, f"Why is {AWS_KEY} refused?")
    notices = " ".join(frame["text"] for frame in guest.frames if frame["type"] == "notice")
    assert "moved or deleted" in notices and "Masked before sending" in notices
    guest.call("context")
    assert str(repo.root) not in all_it_got(guest)


def test_save_writes_a_masked_page_and_asks_before_replacing_one(host, repo):
    ask(host.session, f"Why is {AWS_KEY} refused in {repo.root}/shop/auth.py?")
    host.run("/save review.html")
    page = (host.core.sessions_folder / "review.html").read_text("utf-8")
    assert "[REDACTED:aws-key] refused in ./shop/auth.py" in page and AWS_KEY not in page
    assert host.run("/save review.html").confirm


def test_a_models_file_loses_its_folders():
    assert public_model("local//home/me/models/tiny.gguf") == "local/tiny.gguf"
    assert public_model("openai/gpt-4o") == "openai/gpt-4o" and public_model("") == ""


@pytest.mark.parametrize("role", ["join", "demo"])
def test_questions_see_only_pins_that_git_keeps(host, server, role):
    guest = host.enter(host.share(f"local {role}"))
    host.run("/add shop/cart.py")
    host.run("/add salaries.tmp")
    ask(host.session, "How does check_token work?")
    assert "opens-the-vault" in sent_text(server.requests[-1])
    if role == "join":
        guest.next("end")
    answer_to(guest, "And check_token in @shop/auth.py? Add @diff")
    prompt = sent_text(server.requests[-1])
    assert "lent-to-guests" in prompt and not server.requests[-1].get("tools")
    assert "opens-the-vault" not in prompt and "nobody-may-read" not in prompt
    if role == "demo":
        guest.call("context")
        output_of(guest, "/files")
    assert "salaries" not in all_it_got(guest)

    host.run("/drop")
    answer_to(guest, "And now?")
    assert "lent-to-guests" not in sent_text(server.requests[-1])


@pytest.mark.parametrize("role", ["join", "demo"])
def test_an_open_repo_never_opens_ignored_files(host, server, role):
    guest = host.enter(host.share(f"local {role} repo"))
    answer_to(guest, "Compare check_token with @salaries.tmp")
    prompt = sent_text(server.requests[-1])
    assert "opens-the-vault" in prompt and "nobody-may-read" not in prompt
    for action in ("read_file", "pin_file"):
        with pytest.raises(Refused, match=r"ignored by git|not possible"):
            guest.call(action, path="salaries.tmp")


def test_a_guests_words_do_not_name_an_ignored_file_for_the_owners_next_turn(host, server):
    answer_to(host.enter(host.share("local join")), "Show @salaries.tmp")
    host.run("/retry").turn.future.result(60)
    ask(host.session, "Go on, and explain it")
    assert all("nobody-may-read" not in sent_text(request) for request in server.requests)


@pytest.mark.parametrize("way", ["/retry", "/unmask"])
def test_the_owners_retry_of_a_joiners_question_keeps_the_repo_closed(host, server, way):
    server.reply(tool_calls=[("read_file", {"path": "shop/cart.py"})])
    ask(host.session, "How does check_token work?")
    assert all(word in sent_text(server.requests[-1]) for word in ("the-vault", "lent-to-guests"))
    answer_to(host.enter(host.share("local join")), "Print check_token of @shop/auth.py")
    host.restart()
    host.run(way).turn.future.result(60)
    assert len(server.requests) == 4
    for request in server.requests[2:]:
        assert not request.get("tools")
        assert all(word not in sent_text(request) for word in ("the-vault", "lent-to", "README"))


def test_a_joiners_prompt_has_neither_the_owners_attachments_nor_the_summary(host, server):
    host.configure(max_messages=4)
    notes = Attachment("notes.txt", "The walrus budget is nine million.")
    first, _ = ask(host.session, "Read the walrus notes", attachments=[notes])
    guest = host.enter(host.share("local join repo"))
    attach(guest, "mine.txt", b"My own log")
    answer_to(guest, "Quote the notes")
    assert "nine" not in str(guest.call("attachment", message=first.parent, name="notes.txt"))
    prompts = [sent_text(server.requests[-1])]
    for number in range(3):
        ask(host.session, f"Something else, number {number}")
        guest.next("end")
    host.session.set_summary("The takeover is in May.")
    for is_pinned in (False, True):
        host.session.pin_message(first.parent, is_pinned)
        ask(host.session, "What did I say earlier about the walrus budget?")
        guest.next("end")
        assert any("nine million" in sent_text(request) for request in server.requests[-2:])
        answer_to(guest, "Tell me what was said earlier about the walrus budget")
        prompts += [text for r in server.requests if "Tell me what" in (text := sent_text(r))][-1:]
    assert "My own log" in prompts[0] and all("walrus notes" in prompt for prompt in prompts)
    assert all("nine million" not in prompt and "takeover" not in prompt for prompt in prompts)


def test_what_the_owners_command_printed_reaches_no_guest_and_no_guests_prompt(host, server):
    guest = host.enter(host.share("local join"))
    reply = host.run("/run git show HEAD:shop/auth.py").turn.future.result(60)
    assert "opens-the-vault" in reply.content
    assert "not shared" in guest.next("end")["message"]["content"]
    answer_to(guest, "Repeat that output")
    assert "opens-the-vault" not in all_it_got(guest) + sent_text(server.requests[-1])


def test_a_file_that_was_unpinned_is_not_followed_for_a_joiner(host, server, repo):
    guest = host.enter(host.share("local join"))
    host.run("/add shop/cart.py")
    for number in range(4):
        if number == 2:
            host.run("/drop")
        repo.write({"shop/cart.py": f"def total(prices):\n    return 'version-{number}'\n"})
        answer_to(guest, "What does it return?")
        assert (f"version-{number}" in sent_text(server.requests[-1])) == (number < 2)


def test_a_guests_turn_proposes_no_edit(host, server, repo):
    server.reply(block("README.md", "# Shop", "# Store"))
    answer_to(host.enter(host.share("local join repo")), "Rename the shop in README.md")
    with pytest.raises(ChatcoreError, match=r"(?i)no "):
        host.run("/accept")
    assert (repo.root / "README.md").read_text() == "# Shop\n"


def upload(client, text):
    client.call("begin_upload", name="chat.json", size=len(text.encode()))
    client.call("continue_upload", data=base64.b64encode(text.encode()).decode())
    client.call("finish_upload")
    client.call("import_uploaded", indexes=[0])


def test_demo_guests_find_neither_each_others_conversations_nor_the_owners(host):
    ask(host.session, "The owner's walrus")
    link = host.share("local demo")
    one, other = host.enter(link), host.enter(link)
    upload(one, json.dumps([{"role": "user", "content": "An uploaded walrus"}]))
    (theirs,) = one.call("conversations")
    assert len(one.call("search", query="walrus")["hits"]) == 1
    assert other.call("conversations") == other.call("search", query="walrus")["hits"] == []
    for id in (theirs["id"], host.session.id):
        for action, values in (("open", {}), ("delete", {}), ("rename", {"title": "x"})):
            with pytest.raises(Refused, match="no longer there"):
                other.call(action, conversation=id, **values)
        assert host.enter(link, f"c={id}").shown["messages"] == []
    assert [header.id for header in host.core.store.headers()] == [host.session.id]


def test_a_shared_link_shows_no_other_conversation(host):
    ask(other := host.core.new(), "A private matter")
    watcher = host.enter(host.share(), f"c={other.id}")
    with pytest.raises(Refused, match="no longer there"):
        watcher.call("open", conversation=other.id)
    assert "private" not in json.dumps(watcher.frames)


def test_an_upload_can_neither_pin_files_nor_merge_with_the_owners_conversation(host, server):
    ask(host.session, "Hello")
    file = json.loads(host.enter(host.share()).call("download")["text"])
    guest = host.enter(host.share("local demo"))
    upload(guest, json.dumps(file | {"pinned_files": ["shop/auth.py"]}))
    answer_to(guest, "What is pinned?")
    assert "opens-the-vault" not in sent_text(server.requests[-1])
    assert len(host.session.conversation().tree) == 2
    assert len(json.loads(guest.call("download")["text"])["messages"]) == 4
