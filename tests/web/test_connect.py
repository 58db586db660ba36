"""Connecting a model from the page, the model menu, and a model that is silent."""

import threading

import pytest

from chatcore.providers.retry import Policy, stream_with_retries
from chatcore.providers.watch import Patience
from tests.support.browser import ask, composer, expect, last_reply, named, send, wait_until_ready
from tests.support.scripted import Reply, ScriptedServer

KEY, NEW_KEY = "sk-first-0123456789abcdef", "sk-second-0123456789abcdef"


@pytest.fixture
def other_server():
    with ScriptedServer() as server:
        server.key, server.models, server.default = KEY, ["big"], Reply("From the new server.")
        yield server


def all_that_arrives(page):
    """Grows by each frame and each answer of a handler that the page gets from now on."""
    arrived = []
    page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda text: arrived.append(text))
    )
    page.on("requestfinished", lambda r: r.method == "POST" and arrived.append(r.response().text()))
    page.reload()
    wait_until_ready(page)
    return arrived


def test_a_key_is_checked_used_replaced_and_removed_and_never_comes_back(
    serve_here, make_core, visit, other_server, home
):
    server = other_server
    page = visit(serve_here(make_core()))
    arrived, form = all_that_arrives(page), page.get_by_role("dialog", name="Connect a model")

    def enter_key(key):
        form.get_by_label("API key").fill(key)
        named(form, "Connect").click()

    named(page, "Connect a model").click()
    form.get_by_label("Any server").check()
    form.get_by_label("Address").fill(server.root)
    enter_key("sk-wrong-0123456789abcdef")
    expect(form.locator(".problem")).to_contain_text("key")
    assert not (home / "config" / "keys.json").exists()
    enter_key(KEY)
    expect(page.locator(".toast")).to_contain_text("1 chat model")
    expect(composer(page)).to_be_focused()
    expect(ask(page, "Hello")).to_contain_text("From the new server.")

    server.key = NEW_KEY
    named(ask(page, "Again"), "Enter a key").click()
    expect(form.get_by_label("Address")).to_have_value(server.url)
    expect(form.get_by_label("API key")).to_have_value("")
    enter_key(NEW_KEY)
    expect(form).to_be_hidden()
    named(page, "Retry").click()
    expect(last_reply(page)).to_contain_text("From the new server.")

    send(page, f"/connect {server.url} {NEW_KEY}")
    expect(page.locator(".output")).to_contain_text("Connected to")
    send(page, "/connect")
    form.get_by_label(f"localhost-{server.root.rpartition(':')[2]}").check()
    named(form, "Remove").click()
    expect(form).to_contain_text("Removed the key and address")
    assert NEW_KEY not in (home / "config" / "keys.json").read_text()
    kept = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert len(arrived) > 10
    assert "0123456789abcdef" not in "".join([*arrived, kept, page.content()])


def test_the_menu_shows_windows_sets_the_effort_and_leads_out_of_a_silence(
    serve_here, make_core, visit, server, monkeypatch
):
    server.models, server.window = ["test", "other"], 32_768
    core = make_core()
    page = visit(serve_here(core))
    page.locator("#model").click()
    menu = page.get_by_role("dialog", name="Models")
    expect(menu.get_by_role("button", name="other")).to_contain_text("32k window")
    named(menu, "high").click()
    expect(named(menu, "high")).to_have_attribute("aria-pressed", "true")
    assert core.settings.effort == "high"
    menu.get_by_label("Find a model").fill("openai/othre")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean other?")

    impatient = Policy(patience=Patience(before_notice=1))
    monkeypatch.setattr(stream_with_retries, "__defaults__", (impatient,))
    server.reply("Never", gate=threading.Event(), gate_after=0)
    server.reply("From the other.")
    send(page, "Anyone there?")
    expect(last_reply(page)).to_contain_text("Waiting for")
    page.reload()
    named(page, "Ask another model").click()
    menu.get_by_role("button", name="other").click()
    expect(last_reply(page)).to_contain_text("From the other.")
    assert server.requests[-1]["model"] == "other"
    expect(composer(page)).to_be_empty()
