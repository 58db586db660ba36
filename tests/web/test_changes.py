"""The change set on the page: its card, and the panel's list."""

from tests.support.browser import ask, expect, named
from tests.support.editing import block


def test_undecided_files_move_to_the_newest_card_and_back_on_regenerate(shop, page):
    cards = page.locator(".proposal")
    for name in ("one.py", "two.py"):
        shop.model.reply(block(name, "", "x = 1\n"))
        ask(page, f"Create {name}")
    expect(cards.first).to_contain_text("Carried on to a later reply")
    expect(cards.last).to_contain_text("Create 2 files?")
    named(page.locator("article.assistant").last, "Regenerate").click()
    expect(cards).to_have_count(1)
    expect(cards).to_contain_text("Create 1 file?")


def test_the_panel_keeps_diff_undo_and_rejected_files_after_a_regenerate(shop, page):
    panel = page.locator("#changes")
    shop.model.reply(block("kept.py", "", "kept = 1\n") + block("spare.py", "", "spare = 1\n"))
    reply = ask(page, "Create kept.py and spare.py")
    named(reply, "Reject spare.py").click()
    expect(reply).to_contain_text("Rejected")
    named(reply, "Accept").dblclick()
    expect(reply).to_contain_text("Changed 1 file")
    named(reply, "Regenerate").click()
    expect(page.locator("article .proposal")).to_have_count(0)
    assert (shop.root / "kept.py").exists()

    named(panel, "Diff of kept.py").click()
    expect(page.get_by_role("dialog")).to_contain_text("kept = 1")
    page.keyboard.press("Escape")
    named(panel, "Undo: kept.py").click()
    expect(panel).to_contain_text("Undone")
    assert not (shop.root / "kept.py").exists()

    named(panel, "Bring back: spare.py").click()
    named(page.locator("article .proposal"), "Accept").click()
    expect(named(panel, "Undo: spare.py")).to_be_visible()
    (shop.root / "spare.py").unlink()
