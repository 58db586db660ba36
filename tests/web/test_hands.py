"""Double clicks, slips of the keyboard and small screens."""

import threading

from tests.support.browser import ask, composer, expect, last_reply, named, send

PHONE = {"viewport": {"width": 375, "height": 667}}
EDIT = "shop/tax.py\n```\n<<<<<<< SEARCH\nRATE = 0.19\n=======\nRATE = 0.2\n>>>>>>> REPLACE\n```\n"


def double_click(control, between):
    """The second click comes when the page has changed, and lands on whatever is there then."""
    control.hover()
    mouse = control.page.mouse
    for count in (1, 2):
        mouse.down(click_count=count)
        mouse.up(click_count=count)
        between()


def settle(page):
    """All that the page has asked for so far has been answered once this returns."""
    send(page, "/effort")
    named(page.locator(".output"), "Dismiss").click()


def test_the_second_click_of_a_double_click_does_nothing(shop, page):
    asked, tax = len(shop.model.requests), shop.root / "shop" / "tax.py"
    page.locator(".starter").first.dblclick()
    expect(named(last_reply(page), "Regenerate")).to_be_visible()
    named(page, "Regenerate").dblclick()
    expect(page.locator(".versions")).to_have_text("2/2")
    expect(named(last_reply(page), "Regenerate")).to_be_visible()
    assert len(shop.model.requests) == asked + 2

    shop.model.reply(EDIT)
    reply = ask(page, "Change the tax rate to 0.2")
    double_click(named(reply, "Accept"), expect(named(reply, "Undo")).to_be_visible)
    settle(page)
    assert tax.read_text() == "RATE = 0.2\n"
    double_click(named(reply, "Undo"), expect(named(reply, "Accept again")).to_be_visible)
    settle(page)
    assert tax.read_text() == "RATE = 0.19\n"

    send(page, "/add shop/*.py")
    unpin = page.get_by_role("button", name="Unpin")
    expect(unpin).to_have_count(3)
    page.locator("#files .entry").first.hover()
    double_click(unpin.first, lambda: expect(unpin).to_have_count(2))
    page.locator("#model").dblclick()
    expect(page.get_by_role("dialog", name="Models")).to_be_visible()
    expect(unpin).to_have_count(2)


def test_a_question_that_starts_with_a_slash_is_asked_and_a_refused_one_is_kept(shop, page):
    ask(page, "/login returns 500, why?")
    assert "/login returns 500, why?" in str(shop.model.requests[-1])
    send(page, "/login fails")
    expect(page.get_by_role("alert")).to_contain_text("Unknown command")
    expect(composer(page)).to_have_value("/login fails")


def test_on_a_phone_a_drawer_holds_the_focus_and_esc_only_closes_it(shop, visit):
    page = visit(shop.site.link, **PHONE)
    expect(composer(page)).to_have_attribute("placeholder", "Ask, @ for files, / for commands")
    shop.model.reply("One and two.", chunk=4, gate=(gate := threading.Event()))
    send(page, "Count")
    expect(last_reply(page)).to_contain_text("One")
    for name, drawer in (("conversations", "#sidebar"), ("context", "#panel")):
        named(page, f"Show {name}").click()
        expect(page.locator(f"{drawer}:focus-within")).to_be_visible()
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Shift+Tab")
        expect(page.locator("#main:focus-within")).to_have_count(0)
        page.keyboard.press("Escape")
        expect(named(page, f"Show {name}")).to_be_focused()
    gate.set()
    expect(last_reply(page).locator(".text")).to_have_text("One and two.")

    named(page, "Show conversations").click()
    named(page, "Save").click()
    named(page.get_by_role("dialog"), "Save").click()
    expect(page.locator(".toast")).to_be_in_viewport(ratio=1)
    named(page.locator(".toast"), "Dismiss").click()
