"""Making links, using them together, and their end."""

import threading
import time

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore import Chat
from chatcore.chat.sharing import ShareError
from chatcore.commands import CommandError
from chatcore.web.sharing.guest import MAX_NAME_LENGTH, checked_name
from chatcore.web.sharing.links import MAX_HOURS, MAX_LINKS
from tests.support.chats import ask, sent_text, wait_until
from tests.support.scripted import Reply
from tests.support.socket_client import Refused
from tests.web.sharing.helpers import answer_to, cookie_from, folder_of, id_of, link_in, why_cut_off


def test_with_no_reach_it_asks_and_shares_nothing(host):
    outcome = host.run("/share join")
    assert outcome.must_choose and host.core.links() == []
    lines = [choice.line for choice in outcome.choices]
    assert lines == ["/share local join", "/share network join", "/share public join"]


@pytest.mark.parametrize("words", ["everyone", "local public", "local join demo", "local repo"])
def test_unclear_words_are_refused(host, words):
    with pytest.raises(CommandError):
        host.run(f"/share {words}")
    assert host.core.links() == []


def test_the_same_terms_give_the_same_link_and_others_a_new_one(host):
    watching = host.share("LOCAL")
    assert host.share("watch local") == watching != host.share("local join")
    assert "send" not in host.enter(watching).frames[0]["actions"]
    assert len(watching.partition("token=")[2]) == 32
    assert host.core.links()[0].expires.timestamp() == pytest.approx(
        time.time() + 72 * 3600, abs=99
    )


def test_the_token_leaves_the_address_and_opening_the_link_again_keeps_the_guest(host):
    link = host.share()
    answer = httpx.get(link, timeout=60)
    cookie = answer.headers["set-cookie"]
    assert answer.headers["location"] == "./" and answer.headers["referrer-policy"] == "same-origin"
    assert "HttpOnly" in cookie and "Path" not in cookie and link[-32:] not in cookie
    assert cookie.startswith(cookie_from(link, headers={"cookie": cookie.partition(";")[0]}))
    assert host.core.links()[0].guests == ()


def test_joiners_ask_under_their_names_and_in_order(host, server):
    link, gate = host.share("local join"), threading.Event()
    ada, lin = host.enter(link), host.enter(link)
    label = ada.call("set_name", name=" Ada ")["label"]
    server.reply("one two", chunk=4, gate=gate)
    host.session.send("first")
    for count, guest in enumerate((ada, lin), 2):
        wait_until(lambda count=count: len(host.session.turns) == count - 1)
        guest.start("send", text=f"number {count}")
    wait_until(lambda: len(host.session.turns) == 3)
    lin.call("stop")
    gate.set()
    assert [lin.next("end")["message"]["status"] for _ in range(3)] == ["done"] * 3
    asked = [(m.content, m.author) for m in host.session.messages[::2]]
    assert asked == [("first", ""), ("number 2", label), ("number 3", lin.call("visit")["label"])]
    assert label.startswith("Ada (guest ") and f"{label}: number 2" in sent_text(server.requests[2])


@pytest.mark.parametrize(
    "name",
    ["Owner", "o w n e r", "ＯＷＮＥＲ", "Guest 1", "ada", "A.da", "Lin (guest 1)", "a\u202eb"],
)
def test_a_name_that_poses_as_another_is_refused(host, name):
    link = host.share("local join")
    host.enter(link).call("set_name", name="Ada")
    with pytest.raises(Refused, match="name"):
        host.enter(link).call("set_name", name=name)


@pytest.mark.parametrize("name", ["Zoë O’Neil", "李雷", "प्रिया", "x" * MAX_NAME_LENGTH])
def test_real_names_pass(name):
    assert checked_name(name, []) == name


@given(st.text(max_size=8) | st.just("x" * (MAX_NAME_LENGTH + 1)))
def test_any_name_is_one_short_plain_line_or_refused(typed):
    try:
        name = checked_name(typed, [])
    except ShareError:
        return
    assert name.isprintable() and len(name) <= MAX_NAME_LENGTH and not set(name) & set("():<")


def test_the_owner_sees_who_is_connected_and_what_they_spent(host, server):
    link = host.share("local demo")
    ada, lin = host.enter(link), host.enter(link)
    ada.call("set_name", name="Ada")
    server.reply("Yes.", usage=(1200, 34))
    answer_to(ada, "Hello")
    lin.socket.close()
    wait_until(lambda: "left; 0 questions" in host.run("/share").text)
    wait_until(lambda: "connected; 1 question, 1,234 tokens" in host.run("/share").text)
    assert "Ada (guest" in host.run("/share").text
    assert "1,234 tokens" in host.run("/unshare").text


def test_unshare_cuts_tabs_stops_the_running_turn_and_drops_the_queued(host, server):
    link = host.share("local join")
    guest, cookie = host.enter(link), cookie_from(link)
    server.reply("one two", chunk=4, gate=threading.Event())
    guest.call("send", text="running")
    guest.start("send", text="queued")
    wait_until(lambda: len(host.session.turns) == 2 and server.requests)
    late = host.session.turns[0].ask.actor
    owners = host.session.send("the owner's")
    host.run("/unshare")
    assert why_cut_off(guest) == "The owner has revoked this link."
    assert owners.future.result(60).status == "done"
    with pytest.raises(ShareError, match="revoked"):
        ask(host.session, "on its way at that moment", actor=late)
    assert [m.content for m in host.session.messages[::2]] == ["running", "the owner's"]
    assert host.session.messages[1].status == "stopped" and len(server.requests) == 2
    for address in (link, folder_of(link)):
        answer = httpx.get(address, headers={"cookie": cookie}, timeout=60)
        assert (answer.status_code, answer.text) == (403, "The owner has revoked this link.")
    assert host.share("local join") != link


def test_unshare_with_an_id_leaves_the_other_links(host):
    watching, joining = host.share(), host.share("local join")
    watcher = host.enter(watching)
    with pytest.raises(CommandError, match="no live link"):
        host.run("/unshare 1234")
    host.run(f"/unshare {id_of(joining)}")
    assert watcher.call("visit")["role"] == "watch"
    host.run(f"/unshare {watching}")
    assert host.run("/unshare").text == "Nothing is shared."


def test_deleting_the_conversation_ends_its_link_for_good(host):
    ask(host.session, "Hello")
    watcher = host.enter(link := host.share())
    host.core.delete(host.session)
    assert "deleted" in why_cut_off(watcher)
    wait_until(lambda: not host.core.sharing.served)
    host.core.restore(host.session.id)
    assert httpx.get(link, timeout=60).status_code == 403


def test_links_are_limited_in_number(host):
    for _ in range(MAX_LINKS):
        host.session = host.core.new()
        host.share()
    with pytest.raises(ShareError, match="/unshare"):
        host.share("local join")


def test_a_program_can_share_but_is_not_asked_and_serves_its_links_only_while_it_runs(host, server):
    with Chat(None, "openai/test", server.url) as chat:
        with pytest.raises(CommandError, match="cannot be asked"):
            chat.ask("/share")
        watcher = host.enter(link_in(chat.ask("/share local")))
        chat.ask("Hello")
        assert watcher.next("end")["message"]["content"] == "Hello from the scripted model."
    assert "stopped Chatcore" in why_cut_off(watcher)
    with Chat(None, "openai/test", server.url) as chat:
        assert chat.ask("/unshare").startswith("Revoked")


def test_a_crowd_streaming_at_once_each_get_their_own_whole_reply(host, server):
    def reply(body):
        name = body["messages"][-1]["content"].split()[-1]
        return Reply([f"{name}.{at} " for at in range(60)], delay=0.005, reasoning="Hm.", gate=gate)

    server.default, gate, link = reply, threading.Event(), host.share("local demo")
    guests = {f"g{number}": host.enter(link) for number in range(15)}
    for name, guest in guests.items():
        guest.start("send", text=name)
    wait_until(lambda: len(server.requests) == len(guests))
    gate.set()
    for name, guest in guests.items():
        assert guest.next("end")["message"]["content"].split() == [f"{name}.{n}" for n in range(60)]


@pytest.mark.parametrize("hours", [MAX_HOURS, MAX_HOURS + 1])
def test_a_link_lasts_a_year_at_most(host, hours):
    host.configure(share_hours=hours)
    host.share()
    lifetime = host.core.links()[0].expires.timestamp() - time.time()
    assert lifetime == pytest.approx(MAX_HOURS * 3600, abs=600)
