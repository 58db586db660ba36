"""A link's limits, each just below and just past it."""

import threading
from types import SimpleNamespace

import httpx
import pytest

from chatcore.chat.sharing import ShareError
from chatcore.history.links import Limits, Spent
from chatcore.prompt.budget import Budget
from chatcore.providers.protocol import ModelInfo
from chatcore.web.sharing.allowance import (
    LONGEST_REPLY,
    MAX_OPEN_TURNS,
    SHORTEST_REPLY,
    TOO_FEW_TOKENS,
    Allowance,
    Rate,
)
from chatcore.web.sharing.guest import MAX_CALLS_A_MINUTE, MAX_TABS, MAX_UPLOADS, Guest
from chatcore.web.sharing.guest_server import MAX_GUESTS
from tests.support.chats import ask, wait_until
from tests.support.scripted import Reply
from tests.support.socket_client import Refused
from tests.web.sharing.helpers import answer_to, cookie_from, folder_of


def spent(host):
    return host.core.links()[0].spent


def test_a_rate_says_how_long_to_wait_and_then_allows_more():
    rate = Rate(2)
    assert [rate.take(now) for now in (0, 10, 20, 59.5, 60, 61)] == [0, 0, 40, 1, 0, 9]


def test_every_way_of_asking_counts_towards_the_links_rate(host, server):
    host.configure(share_turns_per_minute=2)
    link = host.share("local demo")
    one, other = host.enter(link), host.enter(link)
    reply = answer_to(one, "first")
    answer_to(other, "second")
    for action, values in (
        ("send", {"text": "third"}),
        ("send", {"text": "/retry"}),
        ("retry", {"message": reply["id"]}),
        ("revise", {"message": reply["parent"], "text": "again"}),
    ):
        with pytest.raises(Refused, match=r"2 questions a minute.*again in \d+ s"):
            one.call(action, **values)
    assert len(server.requests) == 2 and one.call("download")


def as_long_as_allowed(body):
    return Reply("Yes.", usage=(80, body["max_tokens"]), finish="length")


def test_a_links_last_reply_is_cut_to_the_tokens_that_are_left(host, server):
    host.configure(share_max_tokens=1000)
    guest = host.enter(host.share("local join"))
    server.default = as_long_as_allowed
    assert answer_to(guest, "first")["status"] == "cut"
    assert answer_to(guest, "second " * 1000)["note"] == TOO_FEW_TOKENS
    wait_until(lambda: spent(host).questions == 2)
    assert len(server.requests) == 1 and 500 < spent(host).tokens <= 1000
    assert host.run("The owner goes on").turn.future.result(60).status == "cut"
    assert server.requests[1]["max_tokens"] > 1000


def test_a_question_must_leave_room_for_a_short_reply():
    allowance = Allowance(Limits(1, 1000, 10, 5), Spent(), 1, print)
    assert allowance.afford(100, 200) == 200
    longest = (1000 - SHORTEST_REPLY) // 2
    assert allowance.afford(longest, 200) == SHORTEST_REPLY
    with pytest.raises(ShareError, match="too few tokens"):
        allowance.afford(longest + 1, 200)


def test_a_link_that_is_used_up_takes_no_question(host, server):
    host.configure(share_max_tokens=1000)
    guest = host.enter(host.share("local join"))
    server.reply("Yes.", usage=(100, 900))
    answer_to(guest, "first")
    with pytest.raises(Refused, match="used up its 1,000 tokens"):
        guest.call("send", text="second")


def test_turns_at_the_same_time_stay_within_the_limit_together(host, server):
    host.configure(share_max_tokens=100_000)
    server.default = as_long_as_allowed
    link = host.share("local demo")
    guests = [host.enter(link, max_queue=None) for _ in range(30)]
    for guest in guests:
        guest.start("send", text="Hello")
    errors = [guest.next("result").get("error") for guest in guests]
    wait_until(lambda: spent(host).questions == errors.count(None))
    assert 99_000 < spent(host).tokens <= 100_000 and len(server.requests) < len(guests)


def test_no_summary_is_written_near_the_limit(host, server):
    host.configure(max_messages=4, share_max_tokens=20_000)
    server.default = Reply("Yes.", usage=(20_000, 5))
    ask(host.session, "The owner has spent enough to pay for a summary")
    guest = host.enter(host.share("local join"))
    server.default = Reply("Yes.", usage=(100, 5))
    for number in range(5):
        answer_to(guest, f"Question {number}")
    wait_until(lambda: spent(host).questions == 5 and host.session.summarising.done())
    assert len(server.requests) == 6 and spent(host).tokens == 5 * 105


def test_no_model_is_allowed_a_longer_reply_than_is_reserved():
    huge = ModelInfo(window=10**7, max_reply=10**6)
    assert Budget.of(huge, 8000, 50, 1.0).reply_tokens <= LONGEST_REPLY


def test_summaries_are_charged_to_the_link(host, server):
    host.configure(max_messages=4)
    server.default = Reply("Yes.", usage=(20_000, 5))
    guest = host.enter(host.share("local join"))
    for number in range(5):
        answer_to(guest, f"Question {number}")
    wait_until(lambda: host.session.state.summary)
    wait_until(lambda: spent(host).tokens == host.session.usage.total_tokens > 5 * 20_005)


def test_a_turn_stopped_before_its_first_word_is_charged(host, server):
    guest = host.enter(host.share("local demo"))
    server.reply("late", gate=threading.Event(), gate_after=0)
    guest.call("send", text="word " * 500)
    wait_until(lambda: server.requests)
    guest.call("stop")
    wait_until(lambda: spent(host).tokens > 500)


def test_one_guest_cannot_fill_the_queue(host, server):
    guest = host.enter(host.share("local join"))
    server.reply("one two", chunk=4, gate=threading.Event())
    for _ in range(MAX_OPEN_TURNS):
        guest.start("send", text="Hello")
    wait_until(lambda: len(host.session.turns) == MAX_OPEN_TURNS)
    with pytest.raises(Refused, match="Wait for a reply"):
        guest.call("send", text="One more")


def test_uploads_and_attachments_are_limited_in_size(host):
    host.configure(share_upload_mb=1)
    guest = host.enter(host.share("local demo"))
    guest.call("begin_upload", name="a.json", size=2**20)
    with pytest.raises(Refused, match="limit is 1 MB"):
        guest.call("begin_upload", name="a.json", size=2**20 + 1)
    half = {"name": "a.txt", "text": "abc\n" * 2**17}
    assert answer_to(guest, "Read", attachments=[half, half])["status"] == "done"
    with pytest.raises(Refused, match="1 MB"):
        guest.call("send", text="Read", attachments=[half, half, {"name": "b", "text": "x"}])


def test_uploads_are_limited_in_number_for_the_link(host):
    link = host.share("local demo")
    guest = host.enter(link)
    for _ in range(MAX_UPLOADS):
        guest.call("begin_upload", name="a.json", size=1)
    with pytest.raises(Refused, match=f"{MAX_UPLOADS} uploads"):
        host.enter(link).call("begin_upload", name="a.json", size=1)


def test_calls_are_limited_for_each_guest(host):
    link = host.share()
    guest = host.enter(link)
    for _ in range(MAX_CALLS_A_MINUTE):
        guest.call("visit")
    with pytest.raises(Refused, match="too many requests"):
        guest.call("visit")
    assert host.enter(link).call("visit")


def test_guests_and_tabs_are_limited_for_the_link(host):
    url = host.share()
    crowd = [Guest(host.served(url), str(number)) for number in range(MAX_GUESTS - 1)]
    for guest in crowd[: MAX_TABS - 1]:
        guest.joined(type("Tab", (), {"close": lambda self, reason: None})())
    assert host.enter(url).call("visit")
    with pytest.raises(ShareError, match=f"{MAX_TABS} tabs"):
        crowd[-1].joined(SimpleNamespace())
    answer = httpx.get(folder_of(url), headers={"cookie": cookie_from(url)}, timeout=60)
    assert answer.status_code == 403 and "1,000 guests" in answer.text
