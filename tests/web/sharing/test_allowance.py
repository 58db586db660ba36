"""A link's limits, each just below and just past it."""

import threading
from types import SimpleNamespace

import httpx
import pytest

from chatcore.chat.sharing import ShareError
from chatcore.web.sharing.allowance import MAX_OPEN_TURNS, Rate
from chatcore.web.sharing.guest import MAX_CALLS_A_MINUTE, MAX_TABS, MAX_UPLOADS, Guest
from chatcore.web.sharing.guest_server import MAX_GUESTS
from tests.support.chats import wait_until
from tests.support.scripted import Reply
from tests.support.socket_client import Refused
from tests.web.sharing.helpers import answer_to, attach, cookie_from, folder_of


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


def test_a_links_last_reply_is_cut_to_the_tokens_that_are_left_and_says_so(host, server):
    host.configure(share_max_tokens=1000)
    guest = host.enter(host.share("local join"))
    server.default = as_long_as_allowed
    reply = answer_to(guest, "first")
    assert (reply["status"], reply["content"]) == ("cut", "Yes.") and "link's limit" in reply[
        "note"
    ]
    assert len(server.requests) == 1 and 500 < spent(host).tokens <= 1000
    assert "link" not in host.run("The owner goes on").turn.future.result(60).error
    assert server.requests[1]["max_tokens"] > 1000


def test_a_reply_cut_by_the_model_goes_on_for_as_long_as_the_link_can_pay(host, server):
    server.window = 200_000
    host.configure(share_max_tokens=40_000)
    guest = host.enter(host.share("local demo"))
    server.default = as_long_as_allowed
    reply = answer_to(guest, "first")
    assert reply["content"] == "Yes.Yes." and "link's limit" in reply["note"]
    first, second = (request["max_tokens"] for request in server.requests)
    assert first == 32_000 and 7000 < second < 8000 and spent(host).tokens <= 40_000


def test_a_question_whose_prompt_the_link_cannot_pay_for_is_not_stored(host, server, repo):
    repo.commit({"big.py": "".join(f"value_{n} = {n}\n" for n in range(400))})
    host.configure(share_max_tokens=2000)
    guest = host.enter(host.share("local join"))
    host.run("/add big.py")
    with pytest.raises(Refused, match="too few tokens left"):
        guest.call("send", text="Short")
    assert host.session.messages == server.requests == [] and spent(host).questions == 0
    host.run("/drop")
    assert answer_to(guest, "Short")["status"] == "done"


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
    guests = [host.enter(link) for _ in range(30)]
    for guest in guests:
        guest.start("send", text="Hello")
    errors = [guest.next("result").get("error") for guest in guests]
    wait_until(lambda: spent(host).questions == errors.count(None))
    assert 99_000 < spent(host).tokens <= 100_000 and len(server.requests) < len(guests)


@pytest.mark.parametrize(("max_tokens", "is_written"), [(10**6, True), (41_000, False)])
def test_a_summary_is_charged_to_the_link_or_near_its_limit_not_written(
    host, server, max_tokens, is_written
):
    host.configure(max_messages=4, share_max_tokens=max_tokens)
    guest = host.enter(link := host.share("local demo"))
    server.reply("Yes.", usage=(40_000, 5))
    server.default = Reply("Yes.", usage=(10, 5))
    for number in range(4):
        answer_to(guest, f"Question {number}")
    (theirs,) = host.served(link).tabs
    wait_until(lambda: theirs.session.summarising.done())
    assert bool(theirs.session.state.summary) == is_written
    assert spent(host).tokens == theirs.session.usage.total_tokens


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
    half = b"abc\n" * 2**17
    attach(guest, "a.txt", half), attach(guest, "b.txt", half)
    with pytest.raises(Refused, match="1 MB"):
        attach(guest, "c.txt", b"x")
    with pytest.raises(Refused, match="too large"):
        attach(guest, "c.txt", half * 2 + b"x")
    assert answer_to(guest, "Read")["status"] == "done"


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
