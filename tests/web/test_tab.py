"""The socket's rules, and pages for viewers other than the owner."""

import base64
import sqlite3
import threading
from contextlib import closing
from dataclasses import dataclass

import pytest
from msgspec.structs import replace
from websockets.exceptions import ConnectionClosed

from chatcore.chat.actor import Actor
from chatcore.history.files import MAX_FILE_BYTES
from chatcore.web import actions
from chatcore.web.assets import Extension
from chatcore.web.gate import OwnerAdmission
from chatcore.web.page import Page
from chatcore.web.server import MAX_FRAME_BYTES, Server, listen
from chatcore.web.tab import MAX_OPEN_CALLS, MAX_UNSENT_FRAMES
from chatcore.web.viewer import Redactor, Viewer, table
from tests.support import chats
from tests.support.browser import composer, expect, named
from tests.support.socket_client import Client, Refused


@pytest.fixture
def client(shop):
    with Client(shop.site.link) as client:
        client.next("conversation")
        yield client


@pytest.fixture
def serve_to():
    """Serves a page whose one viewer is the given one, and returns its link."""
    servers = []

    def serve(core, viewer, extensions=()):
        admission, listener = OwnerAdmission(viewer), listen("127.0.0.1", 0)
        servers.append(Server(Page(core, admission, viewer.actions, extensions).app, listener))
        return f"http://127.0.0.1:{listener.getsockname()[1]}/?token={admission.token}"

    yield serve
    for server in servers:
        server.stop()


class Joining(Viewer):
    def joined(self, tab):
        self.tab = tab


def encoded(size):
    return base64.b64encode((b"word\n" * size)[:size]).decode()


def test_no_action_is_in_two_tables():
    names = ("WATCH", "TAKE_PART", "KEEP_CONVERSATIONS", "BROWSE_REPO", "OWNER_ONLY")
    assert sum(len(getattr(actions, name)) for name in names) == len(actions.ALL_ACTIONS)


def test_bad_calls_get_clear_errors_and_the_socket_lives_on(client):
    for action, values, complaint in [
        ("nothing", {}, "not possible"),
        ("send", {}, "missing required field `text`"),
        ("send", {"text": 3}, "Expected `str`"),
        ("open", {"conversation": "none"}, "no longer there"),
        ("earlier", {"message": "none"}, "has changed"),
        ("read_file", {"path": "../outside"}, "outside"),
        ("read_file", {"path": ".env"}, "secret"),
        ("continue_upload", {"data": ""}, "interrupted"),
        ("import_uploaded", {"indexes": [0]}, "interrupted"),
        ("download", {}, "nothing to download"),
    ]:
        with pytest.raises(Refused, match=complaint):
            client.call(action, **values)
    assert client.call("status")["branch"] == "trunk"


def test_an_unknown_conversation_gives_a_new_one_and_says_so(shop):
    with Client(shop.site.link, "c=gone") as client:
        assert client.next("conversation")["messages"] == []
        assert "not in this repo" in client.next("notice")["text"]


def test_a_tab_of_another_repo_is_not_let_back_in(shop):
    with Client(shop.site.link, "repo=x") as client, pytest.raises(ConnectionClosed, match="repo"):
        client.next("hello")


def test_uploads_and_frames_have_limits(client):
    client.call("begin_upload", name="a.json", size=MAX_FILE_BYTES)
    with pytest.raises(Refused, match="too large"):
        client.call("begin_upload", name="a.json", size=MAX_FILE_BYTES + 1)
    client.call("begin_upload", name="../a.json", size=4)
    with pytest.raises(Refused, match="interrupted"):
        client.call("continue_upload", data=encoded(5))
    with pytest.raises(Refused, match="not possible"):
        client.call("nothing", text="x" * (MAX_FRAME_BYTES - 100))
    with pytest.raises(ConnectionClosed):
        client.call("nothing", text="x" * MAX_FRAME_BYTES)


def test_a_flood_of_calls_or_frames_is_cut_short(make_core, serve_to):
    import asyncio

    async def wait(tab):
        await asyncio.Event().wait()

    async def flood(tab, *, frames: int):
        for _ in range(frames):
            tab.send('{"type": "noise"}')

    link = serve_to(make_core(), Viewer(Actor(), table(wait, flood)))
    with Client(link) as client:
        for _ in range(MAX_OPEN_CALLS - 1):
            client.start("wait")
        client.call("flood", frames=MAX_UNSENT_FRAMES - 3)
        client.start("wait")
        with pytest.raises(Refused, match="Too much"):
            client.call("wait")
    with Client(link) as client, pytest.raises(ConnectionClosed, match="1013"):
        client.call("flood", frames=MAX_UNSENT_FRAMES + 1)


class Shouting(Redactor):
    def message(self, message):
        return replace(message, content=message.content.upper())

    def streaming_text(self, text):
        return text.upper()


@dataclass(eq=False, kw_only=True)
class Watcher(Viewer):
    session: object

    def first_session(self, core):
        return self.session


def test_a_watcher_sees_a_reply_through_its_redactor_and_only_controls_on_offer(
    make_core, server, serve_to, visit, tmp_path
):
    def wave(tab, *, to: str):
        return f"Hello, {to}"

    script = tmp_path / "wave.js"
    script.write_text(
        'import { addHeaderButton, call, toast } from "./extend.js";'
        'const onclick = async () => toast(await call("wave", { to: "you" }));'
        'addHeaderButton({ label: "Wave", path: "M4 12h16", needs: "wave", onclick });'
        'addHeaderButton({ label: "Other", path: "M4 12h16", needs: "send", onclick });'
    )
    core = make_core()
    session = core.new()
    offered = {**actions.WATCH, **table(wave)}
    watcher = Watcher(Actor("g", sees_repo=False), offered, Shouting(), session=session)
    link = serve_to(core, watcher, [Extension(script)])
    page = visit(link)
    server.reply(["quiet ", "words"], gate=(gate := threading.Event()))
    turn = session.send("a question")
    expect(page.get_by_role("log")).to_contain_text("QUIET")
    gate.set()
    turn.future.result(30)
    expect(page.locator("article .text")).to_have_text(["A QUESTION", "QUIET WORDS"])
    named(page, "Wave").click()
    expect(page.locator(".toast")).to_contain_text("Hello, you")
    expect(composer(page)).to_be_hidden()
    for name in ("New", "Save", "Clear", "Upload JSON", "Regenerate", "Edit", "Pin", "Other"):
        expect(named(page, name)).to_have_count(0)
    with Client(link) as client, pytest.raises(Refused, match="not possible"):
        client.call("send", text="hello")


def test_a_replys_end_waits_for_neither_the_next_frame_nor_the_store(
    make_core, serve_to, server, monkeypatch
):
    monkeypatch.setattr("chatcore.web.feed.FRAME_SECONDS", 1000)
    monkeypatch.setattr("chatcore.chat.reply._SAVE_SECONDS", 1000)
    core = make_core()
    server.reply(["first ", "last"], gate=(gate := threading.Event()))
    with Client(serve_to(core, Viewer(Actor(), actions.ALL_ACTIONS))) as client:
        client.start("send", text="Hello")
        client.next("patch")
        with closing(sqlite3.connect(core.store.database.path, timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            gate.set()
            assert "first last" in client.next("patch")["patch"]["html"]
        assert client.next("end")["message"]["status"] == "done"


def test_turns_from_another_process_appear(make_core, serve_to):
    terminal, core = make_core(), make_core()
    session = terminal.new()
    chats.ask(session, "first")
    core.start_background()
    with Client(serve_to(core, Viewer(Actor(), actions.ALL_ACTIONS)), f"c={session.id}") as client:
        client.next("conversation")
        chats.ask(session, "second")
        assert client.next("conversation")["messages"][2]["content"] == "second"


def test_a_reader_further_up_is_not_moved_by_a_reconnect_or_another_process(
    make_core, server, serve_to, visit
):
    terminal, core = make_core(), make_core()
    session = terminal.new()
    for n in range(3):
        server.reply("".join(f"Line {n}.{line}\n\n" for line in range(40)))
        chats.ask(session, f"question {n}")
    core.start_background()
    viewer = Joining(Actor(), actions.ALL_ACTIONS)
    page = visit(f"{serve_to(core, viewer)}&c={session.id}")
    line = page.get_by_text("Line 1.20")
    line.evaluate("element => element.scrollIntoView({block: 'center'})")
    expect(named(page, "Go to the end")).to_be_visible()
    place = line.bounding_box()["y"]

    chats.ask(session, "from the terminal")
    expect(page.locator("article")).to_have_count(8)
    assert line.bounding_box()["y"] == pytest.approx(place, abs=2)

    page.locator("article").last.evaluate("element => element.classList.add('stale')")
    viewer.tab.close("")
    expect(page.locator("article.stale")).to_have_count(0)
    assert line.bounding_box()["y"] == pytest.approx(place, abs=2)
