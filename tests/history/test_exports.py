import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from chatcore.errors import FileError
from chatcore.history.database import Database
from chatcore.history.exports import export, file_name, holds_other, save_conversation
from chatcore.history.files import read_conversations
from chatcore.history.messages import (
    Attachment,
    CallPart,
    Conversation,
    Message,
    ResultPart,
    Source,
    Summary,
    TextPart,
    Usage,
)
from chatcore.history.store import Store
from tests.support.conversations import PLAIN, adopt, said

QUESTION = Message("user", "時刻?", id="q", attachments=(Attachment("a.log", "```"),))
STOPPED = Message("assistant", "```go\nx", id="a", parent="q", status="stopped", model="<b>")
AGAIN = Message("user", "Go on", id="q2", parent="a")
CHAT = Conversation(id="chat", title="Times", tree=[QUESTION, STOPPED, AGAIN], leaf="q2")

text = st.text(max_size=12)
counts = st.integers(0, 10**9)
times = st.datetimes(datetime(1971, 1, 2), datetime(2100, 1, 1), timezones=st.just(UTC)).map(
    datetime.isoformat
)


def few(strategy):
    return st.lists(strategy, max_size=2).map(tuple)


messages = st.builds(
    Message,
    role=st.sampled_from(["system", "user", "assistant"]),
    content=text,
    timestamp=times | st.just(""),
    token_count=counts,
    status=st.sampled_from(["done", "stopped", "failed", "cut"]),
    error=text,
    pinned=st.booleans(),
    author=text,
    attachments=few(st.builds(Attachment, text, text)),
    model=text,
    intent=st.sampled_from([None, "query", "research", "edit"]),
    usage=st.none() | st.builds(Usage, counts, counts, counts, st.none(), st.floats(0, 99)),
    largest_request=counts,
    reasoning=text,
    sources=few(st.builds(Source, text, counts, counts, text)),
    recalled=few(text),
    parts=few(
        st.builds(TextPart, counts)
        | st.builds(CallPart, text, st.dictionaries(text, text | counts, max_size=2))
        | st.builds(ResultPart, text, st.booleans())
    ),
    sees_repo=st.booleans(),
)


@st.composite
def conversations(draw):
    ids, tree = [], []
    for number, message in enumerate(draw(st.lists(messages, min_size=1, max_size=8))):
        tree.append(replace(message, id=f"m{number}", parent=draw(st.sampled_from([*ids, None]))))
        ids.append(f"m{number}")
    return Conversation(
        id="chat",
        title=draw(st.text(min_size=1)),
        created=draw(times),
        updated=draw(times),
        tree=tree,
        leaf=draw(st.sampled_from(ids)),
        pinned_files=draw(few(text)),
        summary=draw(st.none() | st.builds(Summary, text, st.sampled_from(ids))),
    )


@given(conversations())
def test_download_then_upload_loses_nothing(read_file, conversation):
    assert read_file(export(conversation)) == [conversation]


def test_our_format_is_readable_utf8_with_the_four_fields_on_every_message():
    data = export(CHAT)
    assert "時刻?".encode() in data
    file = json.loads(data)
    assert (file["format"], file["version"], file["title"]) == ("chatcore", 2, "Times")
    assert [list(entry)[:4] for entry in file["messages"]] == [
        ["role", "content", "timestamp", "token_count"]
    ] * 3


def test_the_openai_list_has_only_roles_and_text_with_attachments_inline():
    assert json.loads(export(CHAT, "openai")) == [
        {"role": "user", "content": "時刻?\n\na.log:\n````\n```\n````"},
        {"role": "assistant", "content": "```go\nx"},
        {"role": "user", "content": "Go on"},
    ]


def test_markdown_keeps_every_heading_though_a_reply_stopped_inside_a_fence():
    html = MarkdownIt().render(export(CHAT, "markdown").decode())
    assert "<h1>Times</h1>" in html
    assert "<h2>Assistant · &lt;b&gt;</h2>" in html
    assert html.endswith("<p>[stopped]</p>\n<h2>User</h2>\n<p>Go on</p>\n")


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Мой чат 時刻", "Мой чат 時刻.json"),
        ('../a/b: "c"?\n', "a b c.json"),
        ("...", "conversation.json"),
        ("con", "_con.json"),
        ("NUL.txt", "_NUL.txt.json"),
        ("時" * 300, "時" * 50 + ".json"),
    ],
    ids=range(6),
)
def test_file_names_are_safe_everywhere_and_keep_other_scripts(title, name):
    assert file_name(title, "chatcore") == name


@given(st.text(), st.sampled_from(["chatcore", "markdown"]))
def test_any_title_gives_a_name_that_is_saved_and_found_again(tmp_path, title, format):
    path = tmp_path / file_name(title, format)
    save_conversation(CHAT, path)
    assert path.parent == tmp_path
    assert path.read_bytes() == export(CHAT, format)


@pytest.mark.parametrize("name", ["chat.json", "chat.MD"])
def test_only_a_file_of_this_conversation_is_replaced_without_asking(tmp_path, name):
    path = tmp_path / name
    assert not holds_other(path, CHAT)
    save_conversation(CHAT, path)
    assert not holds_other(path, CHAT)
    assert holds_other(path, Conversation(id="another", tree=[Message("user", "Q")]))
    path.write_text("# My notes")
    assert holds_other(path, CHAT)


@pytest.mark.parametrize(
    "last", [replace(AGAIN, id="added"), replace(AGAIN, content="Edited")], ids=["added", "edited"]
)
def test_a_file_that_changed_elsewhere_is_not_replaced_without_asking(tmp_path, last):
    path = tmp_path / "chat.json"
    save_conversation(replace(CHAT, tree=[QUESTION, STOPPED, last], leaf=last.id), path)
    assert holds_other(path, CHAT)


def test_markdown_is_replaced_without_asking_only_by_a_longer_copy_of_its_branch(tmp_path):
    save_conversation(CHAT, path := tmp_path / "chat.md")
    later, other = Message("assistant", "More", parent="q2"), Message("user", "Else", parent="a")
    assert not holds_other(path, replace(CHAT, tree=[*CHAT.tree, later], leaf=later.id))
    assert holds_other(path, replace(CHAT, tree=[*CHAT.tree, other], leaf=other.id))
    path.write_bytes(path.read_bytes() + b"A note of my own")
    assert holds_other(path, CHAT)


def test_an_export_of_many_is_never_replaced_without_asking(tmp_path):
    path = tmp_path / "all.json"
    path.write_text(json.dumps([json.loads(export(CHAT)), {"messages": PLAIN}]))
    assert holds_other(path, CHAT)


def test_load_edit_by_hand_load_add_a_turn_and_save_under_the_same_name(tmp_path):
    path, store = tmp_path / "chat.json", Store(Database(tmp_path / "db"), "")
    adopt(store, CHAT, may_pin=bool)
    path.write_bytes(export(CHAT).replace(b"Go on", b"Edited"))
    id = adopt(store, read_conversations(path)[0], may_pin=bool)
    store.write(id, [Message("assistant", "New", id="n", parent="q2")], leaf="n")
    conversation = store.conversation(store.header(id))
    assert not holds_other(path, conversation)
    save_conversation(conversation, path)
    assert said(read_conversations(path)[0])[2:] == ["Edited", "New"]


@pytest.mark.parametrize(
    ("name", "cause"), [("gone/a.json", "folder does not exist"), (".", "it is a folder")]
)
def test_a_save_that_cannot_be_made_names_the_cause(tmp_path, name, cause):
    with pytest.raises(FileError, match=cause):
        save_conversation(CHAT, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="Uses POSIX modes and limits.")
@pytest.mark.parametrize(
    ("obstacle", "cause"),
    [
        ("os.chmod('.', 0o555); os.chmod('a.json', 0o666)", "read-only"),
        ("os.chmod('.', 0o777); os.chmod('a.json', 0o444)", "read-only"),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))", "File too large"),
    ],
    ids=["read-only folder", "read-only file", "no room"],
)
def test_a_refused_save_leaves_the_old_file_and_no_draft(obstacle, cause):
    # Modes do not bind root, so the child gives that up, in a folder that anyone can reach.
    code = f"""
import os, resource, tempfile
from chatcore.history.exports import Conversation, FileError, save_conversation
with tempfile.TemporaryDirectory(dir="/tmp") as folder:
    os.chdir(folder)
    open("a.json", "w").write("old")
    os.chmod(".", 0o777); os.chmod("a.json", 0o666)
    {obstacle}
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        save_conversation(Conversation(), "a.json")
    except FileError as error:
        print(error, os.listdir(), open("a.json").read())
    os.seteuid(user)
"""
    output = subprocess.check_output([sys.executable, "-B", "-c", code], text=True)
    assert cause in output
    assert output.endswith("['a.json'] old\n")
