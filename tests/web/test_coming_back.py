"""The trash, titles, branches and other folders, in the browser."""

import pytest

from tests.conftest import Repo
from tests.support import chats
from tests.support.browser import ask, composer, expect, last_reply, named, send


@pytest.fixture
def page(serve_here, make_core, visit, repo):
    return visit(serve_here(make_core(repo.commit({"a.py": "x = 1\n"}).root)))


def choose(page, title, option):
    entry = page.locator("nav .entry", has_text=title)
    entry.hover()
    named(entry, "Options").click()
    named(page, option).click()


def test_deleted_renamed_and_foreign_conversations_are_found_again(
    launch, visit, repo, server, make_core, tmp_path
):
    page = visit(launch(repo.commit({"a.py": "x = 1\n"}).root, server).link)
    for title in ("About otters", "About herons"):
        ask(page, title)
        choose(page, title, "Delete")
        expect(page.locator("nav")).not_to_contain_text(title)
        expect(page.locator("article")).to_have_count(0)
    page.reload()
    named(page, "Trash").click()
    page.get_by_role("dialog").get_by_role("button", name="About otters").click()
    expect(page.get_by_role("log")).to_contain_text("About otters")
    named(page, "Trash").click()
    named(page, "Empty the trash…").click()
    named(page.get_by_role("dialog", name="Erase 1 conversation"), "Erase").click()
    database = make_core().store.database
    chats.wait_until(lambda: len(database.query("SELECT id FROM conversations")) == 1)

    choose(page, "About otters", "Rename")
    page.get_by_label("Title").fill("River survey")
    page.keyboard.press("Enter")
    expect(page.locator("nav")).to_contain_text("River survey")
    page.get_by_label("Search conversations").fill("surveys")
    expect(page.locator("nav .hit").first).to_contain_text("River survey")

    chats.ask(make_core(Repo(tmp_path / "other").root).new(), "About <b>marmots</b>")
    named(page, "Other folders").click()
    page.get_by_label("Find by folder, title or words").fill("marmot")
    page.get_by_role("dialog").get_by_role("button", name="About <b>marmots</b>").click()
    expect(page.get_by_role("log")).to_contain_text("About <b>marmots</b>")


def test_another_tab_says_that_its_conversation_was_deleted_and_can_bring_it_back(page):
    ask(page, "About otters")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_role("log")).to_contain_text("About otters")
    choose(page, "About otters", "Delete")
    expect(other.locator(".toast")).to_contain_text("Moved “About otters” to the trash")
    expect(composer(other)).to_be_editable()
    named(other, "Undo").click()
    expect(other.get_by_role("log")).to_contain_text("About otters")
    expect(page.locator("nav")).to_contain_text("About otters")


def test_a_route_is_asked_about_and_a_saved_branch_comes_back(page, server):
    server.reply("The saved answer", "The later answer")
    ask(page, "/login returns 500, why?")
    send(page, "/save plan")
    expect(page.locator("body")).to_contain_text("Saved 2 messages")
    ask(page, "/retry")
    send(page, "/clear")
    expect(page.locator("article")).to_have_count(0)
    send(page, "/load plan")
    expect(last_reply(page)).to_contain_text("The saved answer")
