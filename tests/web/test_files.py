"""The repo's files on the page: sources, pins and edits."""

from tests.support.browser import ask, composer, expect, named, send
from tests.support.chats import sent_text
from tests.support.editing import block
from tests.support.secrets import AWS_KEY


def test_the_first_screen_names_the_repo_and_a_starter_asks(shop, page):
    expect(page.locator("header")).to_contain_text("trunk")
    expect(page.locator("header")).to_contain_text("Stays on this machine")
    expect(page.locator("#greeting")).to_contain_text("files indexed")
    offers = page.get_by_role("group", name="Models on offer")
    for model in ("openai/other", "openai/test"):
        named(offers, model).click()
        expect(named(offers, model)).to_have_attribute("aria-pressed", "true")
    named(page, "Review my uncommitted changes").click()
    expect(page.locator("article.assistant")).to_contain_text("Fine.")


def test_a_source_chip_and_a_cited_line_open_the_file(shop, page):
    shop.model.reply("See `auth.py:6`, and not gone.py:3.")
    reply = ask(page, "Where is the login token checked?")
    reply.get_by_role("link", name="auth.py:6").click()
    expect(page.locator("dialog .marked")).to_have_text("return hmac.compare_digest(token, secret)")
    page.keyboard.press("Escape")
    reply.get_by_role("link", name="gone.py:3").click()
    expect(page.get_by_role("alert")).to_contain_text("There is no file gone.py")
    reply.get_by_role("button", name="auth.py").click()
    expect(page.get_by_label("Why these lines")).not_to_be_empty()
    named(page.get_by_role("dialog"), "Pin").click()
    expect(named(page, "Unpin shop/auth.py")).to_be_attached()


def test_what_the_model_saw_is_the_request(shop, page):
    shop.model.reply("Yes.", usage=(200, 5, 100))
    ask(page, "How is the cart total computed?")
    expect(page.locator("#facts")).to_contain_text("50%")
    expect(page.locator("#chart g")).to_have_count(1)
    named(page, "What the model saw").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    shown = page.locator(".prompt-part pre").all_text_contents()
    assert all(message["content"] in shown for message in shop.model.requests[-1]["messages"])


def test_the_picker_pins_from_the_tree_and_by_search_and_hides_ignored_files(shop, page):
    named(page, "Pin files").click()
    picker = page.get_by_role("dialog")
    picker.get_by_text("shop", exact=True).click()
    picker.get_by_label("shop/tax.py").check()
    expect(picker).to_contain_text("1 file pinned")
    expect(picker).not_to_contain_text("scratch.tmp")
    expect(picker).not_to_contain_text(".env")
    picker.get_by_label("Find a file").fill("usrgd")
    picker.get_by_label("docs/user guide.md").check()
    expect(picker).to_contain_text("2 files pinned")
    named(page, "Done").click()
    ask(page, "Hello")
    assert "RATE = 0.19" in sent_text(shop.model.requests[-1])
    expect(page.locator("#files")).to_contain_text("tokens")
    send(page, "/clear")
    expect(page.locator("#facts")).to_contain_text("0 of 0")
    expect(page.locator("#budget dt.part-history + dd")).to_have_text("0")


def test_the_panel_says_what_was_cut_and_what_was_held_back(shop, page):
    big = shop.root / "docs" / "big.txt"
    big.write_text(f"key = '{AWS_KEY}'\n" + "a line of filler\n" * 5_000)
    send(page, "/add docs/big.txt")
    expect(page.locator("#files")).to_contain_text("tokens, cut")
    expect(page.locator("#files")).to_contain_text("Held back:")
    ask(page, "Hello")
    big.unlink()
    assert AWS_KEY not in sent_text(shop.model.requests[-1])


def test_a_mention_completes_even_a_path_with_spaces(shop, page):
    composer(page).press_sequentially("Sum up @guide")
    expect(page.get_by_role("option").first).to_contain_text("user guide.md")
    composer(page).press("Enter")
    ask(page, composer(page).input_value())
    assert "Put things in the cart." in sent_text(shop.model.requests[-1])


def test_edits_are_shown_as_diffs_and_written_only_when_accepted(shop, page):
    tax, cart = shop.root / "shop/tax.py", shop.root / "shop/cart.py"
    shop.model.reply(
        "Two changes.\n\n"
        + block("shop/tax.py", "RATE = 0.19\n", "RATE = 0.21\n")
        + block("shop/cart.py", "    return sum(prices)\n", "    return sum(prices, 0)\n")
    )
    reply = ask(page, "Change the rate in shop/tax.py and shop/cart.py")
    expect(reply).to_contain_text("Update 2 files?")
    expect(reply.locator(".add mark").first).to_contain_text("21")
    expect(reply.get_by_text("<<<<<<< SEARCH").first).to_be_hidden()
    assert "0.19" in tax.read_text()
    page.reload()
    named(page, "Reject shop/cart.py").click()
    expect(reply).to_contain_text("Rejected")
    named(page, "Accept").click()
    expect(reply).to_contain_text("Changed 1 file")
    assert ("0.21" in tax.read_text(), ", 0" in cart.read_text()) == (True, False)
    named(page, "Undo").click()
    expect(reply).to_contain_text("Undone")
    assert "0.19" in tax.read_text()


def test_each_card_undoes_its_own_edits(shop, page):
    proposals = page.locator(".proposal")
    for place, name in enumerate(["first.py", "second.py"]):
        shop.model.reply(block(name, "", "x = 1\n"))
        named(ask(page, f"Create {name}"), "Accept").click()
        expect(named(proposals.nth(place), "Undo")).to_be_visible()
    named(proposals.last, "Undo").click()
    named(proposals.first, "Undo").click()
    expect(named(page, "Accept again")).to_have_count(2)
    assert not list(shop.root.glob("*.py"))
    named(proposals.last, "Accept again").click()
    expect(named(proposals.last, "Undo")).to_be_visible()
    (shop.root / "second.py").unlink()


def test_an_edit_that_does_not_match_says_why_and_can_be_sent_back(shop, page):
    shop.model.reply(block("shop/tax.py", "RATE = 0.5\n", "RATE = 0.6\n"))
    reply = ask(page, "Change the rate in shop/tax.py")
    expect(reply.locator(".problem")).to_contain_text("RATE = 0.19")
    expect(reply.locator(".problem")).not_to_contain_text("```")
    expect(named(page, "Accept")).to_have_count(0)
    named(page, "Have the model try again").click()
    expect(reply).to_contain_text("Fine.")
    assert "Send every edit to that file again" in sent_text(shop.model.requests[-1])
