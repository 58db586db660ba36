"""What outlasts a restart, and what outlasts the end of a link."""

import socket
import threading
import time
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import pytest

from chatcore import read_conversations
from chatcore.chat.core import Core
from chatcore.commands import submit
from chatcore.commands.sharing import resume_links
from chatcore.history.links import DOWNLOAD_DAYS
from chatcore.history.messages import Message
from chatcore.library import load_sharing
from tests.support.chats import ask, wait_until
from tests.support.scripted import Reply
from tests.support.secrets import AWS_KEY
from tests.support.socket_client import Refused
from tests.web.sharing.helpers import answer_to, cookie_from, folder_of, id_of, link_in, why_cut_off


def own_work(link, cookie):
    address = f"{folder_of(link)}my-conversations.json"
    return httpx.get(address, headers={"cookie": cookie}, timeout=60)


def downloaded(link, guest, tmp_path):
    (path := tmp_path / "mine.json").write_bytes(own_work(link, guest.cookie).content)
    return read_conversations(path)


def guests_conversations(host):
    return host.core.store.database.query("SELECT id FROM conversations WHERE guest != ''")


def test_a_link_keeps_its_port_guests_spending_and_limits_over_a_restart(host, server):
    host.configure(share_max_tokens=5000)
    ada = host.enter(link := host.share("local demo"))
    label = ada.call("set_name", name="Ada")["label"]
    server.reply("Yes.", usage=(1000, 4000))
    answer_to(ada, "Hello")
    host.configure(share_max_tokens=10**6)

    told = host.restart()

    assert link in told and "It is live." in told
    again = host.enter(link, cookie=ada.cookie)
    assert again.call("visit")["label"] == label
    assert [each["title"] for each in again.call("conversations")] == ["Hello"]
    assert host.enter(link).call("conversations") == []
    assert "1 question, 5,000 tokens" in host.run("/share").text
    with pytest.raises(Refused, match="used up its 5,000 tokens"):
        again.call("send", text="More")


def test_a_joiners_waiting_question_outlasts_a_restart_but_not_a_revoke(host, server):
    guest = host.enter(link := host.share("local join"))
    server.default = Reply("one two", chunk=4, gate=threading.Event())
    host.session.send("The owner's")
    guest.call("send", text="Kept")
    host.restart()
    host.session.send("The owner's next")
    host.enter(link, cookie=guest.cookie).call("send", text="Dropped")
    host.run("/unshare")
    assert [queued.question.content for queued in host.session.waiting()] == ["Kept"]


def test_a_link_that_ended_meanwhile_does_not_come_back(host):
    revoked, expired = host.share(), host.share("local join")
    host.run(f"/unshare {id_of(revoked)}")
    host.served(expired).update(expires=time.time())
    assert host.restart() == "" and host.core.links() == []
    with pytest.raises(httpx.ConnectError):
        httpx.get(revoked)


def test_a_link_whose_port_is_taken_says_so_and_is_served_once_it_is_free(host):
    link = host.share()
    host.core.close()
    with socket.create_server(("127.0.0.1", urlsplit(link).port)):
        assert f"Not served yet. Port {urlsplit(link).port} is in use" in host.restart()
    wait_until(lambda: not host.core.links()[0].problem)
    assert host.enter(link).call("visit")["role"] == "watch"


def test_another_process_lists_revokes_and_takes_over_links(host):
    kept, revoked = host.share(), host.share("local join")
    joiner, other = host.enter(revoked), host.second_core()
    assert kept in resume_links(other)
    submit(other.new(), f"/unshare {id_of(revoked)}")
    assert "revoked" in why_cut_off(joiner)
    host.core.close()
    wait_until(lambda: [link.problem for link in other.links()] == [""])
    assert host.enter(kept).call("visit")["role"] == "watch"


def test_sharing_again_gives_a_new_link_once_the_old_cannot_pay_for_a_question(host, server):
    host.configure(share_max_tokens=3000)
    guest = host.enter(first := host.share("local join"))
    server.reply("Yes.", usage=(100, 10))
    server.reply("Yes.", usage=(100, 2750))
    answer_to(guest, "One")
    assert host.share("local join") == first
    answer_to(guest, "Two")
    wait_until(lambda: host.core.links()[0].spent.questions == 2)
    host.restart()
    assert first != (second := host.share("local join")) == host.share("local join")
    assert answer_to(host.enter(second), "Three")["status"] == "done"


def test_no_two_guests_of_a_conversation_ever_have_one_number(host):
    imported = Message("user", "From a file", author="Lin (guest 2)")
    host.session.change([imported], leaf=imported.id)
    labels = []
    for words in ("local join", "local watch", "local join repo"):
        labels.append(host.enter(host.share(words)).call("visit")["label"])
        host.restart()
    assert labels == ["Guest 3", "Guest 4", "Guest 5"]


def test_after_a_revoke_a_guest_downloads_all_of_their_own_and_nothing_else(host, tmp_path):
    link = host.share("local demo")
    ada, lin = host.enter(link), host.enter(link)
    for number in range(12):
        reply = answer_to(ada, f"Question {number}")
    ada.start("retry", message=reply["id"])
    ada.next("end")
    ada.call("new")
    answer_to(ada, "Another conversation")
    answer_to(lin, "Lin's own")
    stranger = cookie_from(link)

    assert "2 guests to download" in host.run("/unshare").text
    assert "2 guests to download" in host.restart()

    assert [len(each.tree) for each in downloaded(link, ada, tmp_path)] == [2, 25]
    assert [each.title for each in downloaded(link, lin, tmp_path)] == ["Lin's own"]
    forged = ada.cookie.rpartition(".")[0] + "." + lin.cookie.rpartition(".")[2]
    for cookie in (stranger, forged, "none=1"):
        assert own_work(link, cookie).text == "The owner has revoked this link."
    for path in ("alive", "theme.css"):
        assert httpx.get(folder_of(link) + path, headers={"cookie": ada.cookie}).status_code == 403

    assert host.run(f"/unshare {id_of(link)}").confirm and guests_conversations(host)
    submit(host.session, f"/unshare {id_of(link)}", confirmed=True)
    assert own_work(link, ada.cookie).status_code == 403 and not guests_conversations(host)


def test_a_joiner_downloads_their_exchanges_but_nothing_of_the_owners_or_later(
    host, server, tmp_path
):
    ask(host.session, "The owner's question")
    guest = host.enter(link := host.share("local join"))
    server.reply(f"It is {AWS_KEY} there.", "Written after the end")
    answer_to(guest, "My question")
    host.run("/unshare")
    (mine,) = downloaded(link, guest, tmp_path)
    assert [m.content for m in mine.messages] == ["My question", "It is [REDACTED:aws-key] there."]

    host.session.retry().future.result(60)
    ask(host.session, "Later")
    (mine,) = downloaded(link, guest, tmp_path)
    assert [m.content for m in mine.messages] == ["My question"]


def test_expiry_ends_the_visit_and_its_turn_and_a_week_later_the_conversations(host, server):
    guest = host.enter(link := host.share("local demo"))
    server.reply("one two", chunk=4, gate=threading.Event())
    guest.call("send", text="running")
    guest.next("patch")
    host.served(link).update(expires=time.time())
    assert httpx.get(link, timeout=60).text == why_cut_off(guest) == "This link has expired."
    wait_until(lambda: server.abandoned == 1 and host.core.sharing.ended())
    assert "running" in own_work(link, guest.cookie).text

    host.core.store.database.query("UPDATE links SET ended = ended - ?", DOWNLOAD_DAYS * 86_400)
    wait_until(lambda: not guests_conversations(host))
    wait_until(lambda: own_work(link, guest.cookie).text == "This link has expired.")


def test_another_repo_leaves_a_sleeping_links_port_alone(host):
    link = host.share("network")
    host.core.close()
    with closing(Core(host.core.settings, None, load_sharing=load_sharing)) as other:
        theirs = link_in(submit(other.new(), "/share network").text)
    assert urlsplit(theirs).port != urlsplit(link).port
