"""Asking and reading, in a real browser."""

import random

from chatcore.web import markup
from chatcore.web.streaming import GrowingHtml
from tests.support.browser import ask, composer, expect, last_reply, named, send, wait_until_ready
from tests.support.chats import sent_text, wait_until

RICH = (
    "# Title\n\nSome **bold** and `code`, see shop/auth.py:4.\n\n- one\n  - nested\n- two\n\n"
    '```python\ndef f():\n    """for each\n    in all"""\n    return 1\n```\n\n'
    "| a | b |\n|---|--:|\n| 1 | 2 |\n| 3 | 4 |\n\n> quoted\n\n1. first\n2. second\n\nThe end."
)
AS_HTML = "html => Object.assign(document.createElement('div'), {innerHTML: html}).innerHTML"


def test_a_reply_goes_on_live_after_a_reload_and_in_a_second_tab(shop, page, gate):
    shop.model.reply([RICH[:130], RICH[130:]], gate=gate)
    send(page, "Where is the token checked?")
    expect(last_reply(page)).to_contain_text("nested")
    composer(page).fill("a draft")
    page.reload()
    other = page.context.new_page()
    other.goto(page.url)
    expect(named(other, "Stop")).to_be_visible()
    expect(composer(page)).to_have_value("a draft")
    gate.set()
    for tab in (page, other):
        expect(tab.get_by_role("log")).to_contain_text("The end.")
        shown = last_reply(tab).locator(".text").inner_html()
        assert shown == tab.evaluate(AS_HTML, markup.render(RICH))


def test_the_browser_builds_the_one_shot_html_from_patches_however_cut(page):
    import msgspec

    for seed in range(8):
        chance, stream, patches, at = random.Random(seed), GrowingHtml(), [], 0
        while at < len(RICH):
            patches.append(stream.feed(RICH[at : (at := at + chance.randint(1, 4 * seed + 1))]))
        built = page.evaluate(
            """async patches => {
                const address = document.querySelector("link[href$='patch.js']").href;
                const { applyPatch } = await import(address);
                const body = document.createElement("div");
                for (const patch of patches) applyPatch(body, patch);
                return body.innerHTML;
            }""",
            msgspec.to_builtins(patches),
        )
        assert built == page.evaluate(AS_HTML, markup.render(RICH))


def test_text_is_shown_as_typed_and_markup_in_a_reply_does_nothing(shop, page):
    typed = "List<String>, $HOME and $PATH, $$, __init__.py"
    image = f"{shop.model.root}/pixel.png"
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    shop.model.reply(f'{typed}\n\n![x]({image})\n\n<img src="{image}" onerror="window.ran=1">')
    reply = ask(page, f"{typed} **not bold** <b>x</b>")
    expect(page.locator("article.user .text")).to_have_text(f"{typed} **not bold** <b>x</b>")
    expect(reply).to_contain_text(typed)
    expect(reply).to_contain_text("<img src=")
    assert image not in requests
    assert page.evaluate("window.ran") is None


def test_escape_stops_a_reply_and_retry_makes_a_second_version(shop, page, gate):
    shop.model.reply(["Half of", " it"], gate=gate)
    send(page, "Tell me")
    expect(last_reply(page)).to_contain_text("Half of")
    page.keyboard.press("Escape")
    expect(last_reply(page)).to_contain_text("[stopped]")
    named(page, "Retry").click()
    expect(last_reply(page)).to_contain_text("Fine.")
    expect(last_reply(page)).to_contain_text("2/2")
    named(page, "Previous version").click()
    expect(last_reply(page)).to_contain_text("Half of")


def test_editing_a_question_keeps_the_old_branch(shop, page):
    ask(page, "First wording")
    ask(page, "A follow-up")
    named(page, "Edit").first.click()
    page.get_by_label("Edited question").fill("Second wording")
    page.keyboard.press("Enter")
    expect(page.locator("article.user .text")).to_have_text(["Second wording"])
    expect(last_reply(page)).to_contain_text("Fine.")
    expect(named(page, "Regenerate")).to_be_visible()
    named(page, "Previous version").click()
    expect(page.locator("article.user .text")).to_have_text(["First wording", "A follow-up"])


def test_an_answer_is_redone_on_another_route_or_model(shop, page):
    ask(page, "What is the tax rate?")
    named(page, "Redo as edit").click()
    expect(page.locator(".route")).to_have_text("edit")
    named(page, "Answer with another model").click()
    page.locator(".models .item", has_text="other").first.click()
    expect(last_reply(page)).to_contain_text("3/3")
    assert shop.model.requests[-1]["model"] == "other"


def test_a_retry_counts_down_and_a_failure_says_why(shop, page):
    shop.model.fail(429, "slow down", {"Retry-After": "30"})
    send(page, "Hello there")
    expect(last_reply(page)).to_contain_text("Trying again in 2")
    named(page, "Stop").click()
    expect(named(page, "Retry")).to_be_visible()
    shop.model.fail(401, "bad key")
    expect(ask(page, "Again").locator(".ending.failed")).to_contain_text("key")
    shop.model.reply("")
    expect(ask(page, "Once more")).to_contain_text("[no reply]")


def test_reasoning_and_look_ups_are_folded(shop, page):
    shop.model.reply(tool_calls=[("read_file", {"path": "shop/tax.py"})], usage=(500, 9))
    shop.model.reply("It is 19%.", reasoning="Let me think", usage=(600, 9))
    reply = ask(page, "Find out how tax is worked out across the shop")
    expect(reply.locator(".timeline")).to_contain_text("shop/tax.py")
    expect(reply.get_by_text("Let me think")).to_be_hidden()
    reply.get_by_text("Reasoning").click()
    expect(reply.get_by_text("Let me think")).to_be_visible()
    expect(page.locator("#chart title")).to_contain_text("600 tokens, 1,100 over all")


def test_scrolling_up_holds_still_and_a_selection_survives(shop, page, gate):
    start = "".join(f"Paragraph {n}.\n\n" for n in range(80)) + "The open one"
    shop.model.reply([start, " grows.\n\n", *["More.\n\n"] * 40, "Done."], gate=gate)
    send(page, "A long one")
    expect(page.get_by_text("The open one")).to_be_in_viewport()
    page.get_by_text("The open one").dblclick(position={"x": 5, "y": 10})
    page.mouse.move(600, 300)
    top = "document.querySelector('#scroller').scrollTop"
    held = page.evaluate(top) - 400
    page.mouse.wheel(0, -400)
    wait_until(lambda: abs(page.evaluate(top) - held) < 1)
    gate.set()
    expect(named(page, "Regenerate")).to_be_attached()
    assert abs(page.evaluate(top) - held) < 1
    assert page.evaluate("String(getSelection())").strip() == "The"
    named(page, "Go to the end").click()
    expect(page.get_by_text("Done.")).to_be_in_viewport()


def test_code_and_messages_are_copied_as_written(shop, visit):
    page = visit(shop.site.link, permissions=["clipboard-read", "clipboard-write"])
    shop.model.reply(text := "Try:\n\n```py\nif a < b:\n\n    pass\n```")
    reply = ask(page, "Code please")
    named(reply, "Copy code").click()
    assert page.evaluate("navigator.clipboard.readText()") == "if a < b:\n\n    pass"
    named(reply, "Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == text


def test_commands_have_a_menu_and_never_reach_the_model(shop, page):
    before = len(shop.model.requests)
    composer(page).press_sequentially("/he")
    expect(page.get_by_role("option")).to_contain_text("/help")
    composer(page).press("Tab")
    composer(page).press("Enter")
    expect(page.get_by_role("log")).to_contain_text("/save [file]")
    send(page, "/x")
    expect(page.get_by_role("log")).to_contain_text(
        "Unknown command: /x (type /help for available commands)"
    )
    assert len(shop.model.requests) == before
    ask(page, "/api/users returns 500")
    assert sent_text(shop.model.requests[-1]).endswith("/api/users returns 500")


def test_up_and_down_walk_what_was_sent_and_keep_the_draft(page):
    ask(page, "one")
    ask(page, "two\nlines")
    page.reload()
    wait_until_ready(page)
    composer(page).fill("draft")
    composer(page).press("Home")
    walk = [("Up", "two\nlines"), ("Up", "one"), ("Down", "two\nlines"), ("Down", "draft")]
    for key, text in walk:
        composer(page).press(f"Arrow{key}")
        expect(composer(page)).to_have_value(text)


def test_an_input_method_keeps_its_enter_and_right_to_left_text_is_laid_out(shop, page):
    composer(page).fill("にほん")
    composer(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(composer(page)).to_have_value("にほん")
    shop.model.reply("שלום עולם\n\nHello")
    paragraphs = ask(page, "مرحبا").locator(".text p")
    expect(paragraphs.first).to_have_css("direction", "rtl")
    expect(paragraphs.last).to_have_css("direction", "ltr")


def test_a_phone_has_no_sideways_scroll_and_panels_that_fold(shop, visit):
    page = visit(shop.site.link, viewport={"width": 390, "height": 780})
    shop.model.reply(RICH + "\n\n```\n" + "wide " * 80 + "\n```\n\n" + "x" * 300)
    ask(page, "Show me")
    assert page.locator("#scroller").evaluate("e => e.scrollWidth <= e.clientWidth")
    expect(named(page, "Send")).to_be_in_viewport(ratio=1)
    for label in page.locator("header :is(h1, .fact > span)").all():
        assert label.evaluate("e => e.scrollWidth <= e.clientWidth")
    named(page, "Show conversations").click()
    named(page, "New").click()
    expect(named(page, "New")).to_be_hidden()
    page.keyboard.press("ControlOrMeta+/")
    expect(page.get_by_role("dialog")).to_contain_text("Stop the reply")
