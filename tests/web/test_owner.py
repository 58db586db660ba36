"""The process: starting, restarting and stopping."""

import signal
import socket
import sys
import threading

import httpx
import psutil
import pytest

from chatcore.errors import ChatcoreError
from chatcore.web.server import listen
from tests.support import chats
from tests.support.browser import ask, composer, expect, last_reply, named, send, wait_until_ready
from tests.support.chats import wait_until


def test_a_tab_outlives_a_crash_and_exit_asks_before_it_stops(repo, server, home, launch, visit):
    site = launch(repo.commit({"a.py": "x = 1\n"}).root, server, "The first question")
    page = visit(site.link)
    expect(page.locator("article.user")).to_contain_text("The first question")
    expect(named(page, "Regenerate")).to_be_visible()
    server.reply(["Partly", " never"], gate=(gate := threading.Event()))
    send(page, "The second")
    database = [home / "data" / name for name in ("chatcore.db", "chatcore.db-wal")]
    wait_until(lambda: any(b"Partly" in file.read_bytes() for file in database))
    send(page, "Still in the queue")
    expect(page.locator("#queued")).to_contain_text("Still in the queue")
    site.process.kill()
    site.process.wait()
    gate.set()
    expect(page.locator("#offline")).to_contain_text("Reconnecting")
    send(page, "Too early")
    expect(composer(page)).to_have_value("Too early")

    again = launch(repo.root, server, port=site.port)
    expect(page.locator("#offline")).to_be_hidden()
    expect(last_reply(page)).to_contain_text("Partly")
    expect(last_reply(page)).to_contain_text("interrupted")
    expect(page.locator("#queued")).to_contain_text("Chatcore stopped before this was asked")
    named(page, "Ask now").click()
    expect(page.locator("article.user").last).to_contain_text("Still in the queue")
    expect(page.locator("#queued")).to_be_empty()
    expect(page.locator("article.live")).to_have_count(0)
    ask(page, "The third")
    page.reload()
    wait_until_ready(page)
    expect(page.locator("article")).to_have_count(8)

    send(page, "/exit")
    named(page, "Cancel").click()
    assert again.process.poll() is None
    send(page, "/exit")
    named(page, "Yes").click()
    expect(page.locator("#offline")).to_contain_text("stopped")
    assert again.process.wait(30) == 0


def test_resume_opens_the_last_conversation_and_trimming_is_told(
    repo, server, make_core, launch, visit
):
    session = make_core(repo.commit({"a.py": "x = 1\n"}).root).new()
    for n in range(2):
        chats.ask(session, f"Earlier question {n}")
    page = visit(launch(repo.root, server, "--resume", "--max-messages", "4").link)
    expect(page.get_by_role("log")).to_contain_text("Earlier question 1")
    expect(ask(page, "One more")).to_contain_text("leaving out the 2 oldest messages")


def test_a_real_model_answers_about_a_pinned_file(repo, server, embedded_model, launch, visit):
    site = launch(repo.commit({"a.py": "x = 1\n"}).root, server, "--model", embedded_model)
    page = visit(site.link)
    expect(page.locator("#welcome")).to_contain_text("is for tests")
    send(page, "/add a.py")
    send(page, "What is x?")
    expect(page.get_by_role("group", name="Sources")).to_contain_text("a.py", timeout=120_000)
    expect(last_reply(page).locator(".text")).not_to_be_empty(timeout=120_000)
    assert server.requests == []


def test_a_connection_that_goes_silent_is_noticed_and_made_again(shop, page):
    page.clock.install()
    page.reload()
    expect(page.locator("#budget")).to_contain_text("tokens")
    process = psutil.Process(shop.site.process.pid)
    process.suspend()
    try:
        wait_until(lambda: page.clock.run_for(20_000) or page.locator("#offline").is_visible())
    finally:
        process.resume()
    expect(page.locator("#offline")).to_be_hidden()
    expect(ask(page, "Still there?")).to_contain_text("Fine.")


def test_a_second_instance_takes_the_next_port_and_leaves_the_first_alone(
    shop, tmp_path, server, launch
):
    second = launch(tmp_path, server, port=shop.site.port)
    assert second.port > shop.site.port
    with httpx.Client(follow_redirects=True, timeout=60) as browser:
        browser.get(shop.site.link)
        assert browser.get(second.address).status_code == 401
        browser.get(second.link)
        assert [browser.get(site.address).status_code for site in (shop.site, second)] == [200, 200]
    if sys.platform != "win32":
        second.process.send_signal(signal.SIGTERM)
        assert second.process.wait(30) == 0


def test_the_page_starts_under_variables_that_httpx_cannot_read(repo, server, launch):
    variables = {"ALL_PROXY": f"socks://{server.root.removeprefix('http://')}/"}
    variables |= {"NO_PROXY": "127.0.0.1,fd00::/8", "SSL_CERT_FILE": str(repo.root / "gone.pem")}
    site = launch(repo.root, server, variables=variables)
    assert httpx.get(site.link, follow_redirects=True, timeout=60).status_code == 200


def test_no_free_port_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("chatcore.web.server.PORTS_TRIED", 1)
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(ChatcoreError, match="busy"),
    ):
        listen("127.0.0.1", taken.getsockname()[1])
