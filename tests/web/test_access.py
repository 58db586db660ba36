"""The page without a mouse, and as assistive software sees it."""

import pytest

from tests.support.browser import ask, composer, expect, named, send
from tests.support.editing import block

REPLY = "See shop/tax.py:1.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```py\nx = 'y'  # z\n```\n\n"


def serious_findings(page):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page.evaluate("document.getAnimations().forEach(animation => animation.cancel())")
    return [
        (finding["id"], [node["html"] for node in finding["nodes"]])
        for finding in axe.run(page).response["violations"]
        if finding["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious_in_either_of_the_systems_schemes(shop, visit, scheme):
    page = visit(shop.site.link, color_scheme=scheme)
    expect(named(page, "All models…")).to_be_visible()
    red = page.locator("#app").evaluate("e => parseInt(getComputedStyle(e).background.slice(4))")
    assert (red < 128) == (scheme == "dark")
    assert serious_findings(page) == []
    edits = block("shop/tax.py", "RATE = 0.19\n", "RATE = 0.2\n")
    shop.model.reply(REPLY + edits + block("shop/cart.py", "absent\n", "x\n"), reasoning="Hm")
    ask(page, "Change shop/tax.py")
    send(page, "/x")
    expect(page.get_by_role("alert")).to_be_visible()
    assert serious_findings(page) == []
    page.keyboard.press("ControlOrMeta+p")
    expect(page.get_by_role("checkbox", name="README.md")).to_be_visible()
    assert serious_findings(page) == []


def test_the_keyboard_alone_pins_asks_rejects_and_searches(shop, page):
    keys = page.keyboard
    expect(composer(page)).to_be_focused()
    keys.press("ControlOrMeta+p")
    keys.type("tax\n")
    expect(named(page, "Unpin shop/tax.py")).to_be_attached()
    keys.press("Escape")
    expect(composer(page)).to_be_focused()

    shop.model.reply(block("shop/tax.py", "RATE = 0.19\n", "RATE = 0.2\n"))
    keys.type("Tax the marmalade\n")
    reject = named(page, "Reject")
    expect(reject).to_be_visible()
    for _ in range(20):
        keys.press("Shift+Tab")
        if reject.evaluate("element => element === document.activeElement"):
            break
    keys.press("Enter")
    expect(page.locator(".proposal")).to_contain_text("Rejected")

    keys.press("ControlOrMeta+Shift+O")
    expect(page.locator("article")).to_have_count(0)
    keys.press("ControlOrMeta+k")
    keys.type("marmalade\n")
    expect(page.get_by_role("log")).to_contain_text("Tax the marmalade")
