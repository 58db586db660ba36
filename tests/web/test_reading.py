"""Diagrams, checked citations and the file viewer."""

from chatcore.chat.actor import OWNER
from chatcore.chat.citations import Citation, Citations
from chatcore.history.messages import Attachment
from tests.support.browser import ask, composer, expect, named

DIAGRAMS = """The flow:

```mermaid
%%{init: {"securityLevel": "loose", "htmlLabels": true, "themeCSS": "body{display:none}"}}%%
flowchart LR
  A["Cart <img src=x onerror='window.ran=1'>"] --> B{Paid?}
  click A "javascript:window.ran=1"
```

```mermaid
sequenceDiagram
  Shop->>Bank: charge & wait
```

```mermaid
no such diagram
```
"""


def test_diagrams_are_drawn_as_inert_images_and_mermaid_loads_only_for_them(shop, visit):
    # Without the content security policy, which would stop any script by itself.
    page = visit(shop.site.link, bypass_csp=True)

    def mermaid_files():
        names = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
        return [name for name in names if "mermaid" in name]

    ask(page, "Anything")
    assert mermaid_files() == []
    shop.model.reply(DIAGRAMS)
    reply = ask(page, "Draw it")
    expect(reply.get_by_text("This diagram cannot be drawn")).to_be_visible()
    images = reply.get_by_role("img", name="Diagram")
    expect(images).to_have_count(2)
    for image, word in zip(images.all(), ("Paid", "charge"), strict=True):
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100
        assert word in image.get_attribute("src")
    images.first.click()
    assert page.evaluate("window.ran") is None
    expect(reply.locator("pre:visible")).to_have_text(["no such diagram"])
    named(reply, "Source").first.click()
    expect(reply.locator("pre:visible")).to_have_count(2)


def test_citations_are_marked_and_show_their_lines_on_hover(shop, page):
    shop.model.reply("See auth.py:4, shop/auth.py:400 and shop/nowhere.py:3.")
    reply = ask(page, "What does @shop/auth.py do?")
    for _ in ("as it arrives", "after a reload"):
        links = reply.locator("a[data-path]")
        for link, state in zip(links.all(), ("sound", "missing", "missing"), strict=True):
            expect(link).to_have_attribute("data-state", state)
        links.first.hover()
        expect(page.get_by_role("tooltip").locator(".marked")).to_contain_text("def check_token")
        links.nth(1).hover()
        expect(page.get_by_role("tooltip")).to_contain_text("There is no line 400")
        page.reload()
        expect(links).to_have_count(3)


def test_the_viewer_reaches_any_line_and_asks_about_a_selection(shop, page):
    long = shop.root / "shop" / "long.py"
    long.write_text("".join(f"value_{number} = {number}\n" for number in range(1, 9001)))

    def line(number):
        return page.locator(f'dialog [data-line="{number}"]')

    try:
        shop.model.reply("See shop/long.py:2500.")
        ask(page, "Where?").get_by_role("link").click()
        expect(line(2500)).to_be_in_viewport()
        page.locator("dialog .line").last.scroll_into_view_if_needed()
        expect(line(3400)).to_contain_text("value_3400")
        page.get_by_label("Go to line").fill("8990")
        page.keyboard.press("Enter")
        expect(line(8990)).to_be_in_viewport()
        line(8991).click(position={"x": 30, "y": 8})
        line(8993).click(position={"x": 30, "y": 8}, modifiers=["Shift"])
        named(page, "Ask about lines 8991-8993").click()
        expect(composer(page)).to_have_value("@shop/long.py:8991-8993 ")
        ask(page, composer(page).input_value() + "why?")
        assert "value_8992" in str(shop.model.requests[-1])
    finally:
        long.unlink()


def test_a_citation_is_judged_by_the_file_and_by_what_the_model_was_shown(make_core, repo, server):
    lines = "".join(f"value_{number} = {number}\n" for number in range(1, 3001))
    repo.commit({"src/long.py": lines, "a/twin.py": "a = 1\n", "b/twin.py": "b = 1\n"})
    session = make_core(repo.root).new()
    calls = [
        ("read_file", {"path": "src/long.py", "start": 90, "end": 110}),
        ("search", {"query": "^value_2900 ", "regex": True}),
        ("write_file", {"path": "new.py", "content": "one = 1\ntwo = 2\n"}),
    ]
    server.reply(tool_calls=calls)
    server.reply("Done.")
    session.send("Hello", attachments=[Attachment("build.log", "one\ntwo\n")]).future.result()
    expected = {
        ("src/long.py", 100, 104): "sound",
        ("long.py", 2900, 2900): "sound",
        ("build.log", 2, 2): "sound",
        ("new.py", 2, 2): "sound",
        ("src/long.py", 1500, 1510): "unseen",
        ("src/long.py", 2990, 3001): "missing",
        ("src/long.py", 0, 0): "missing",
        ("build.log", 3, 3): "missing",
        ("new.py", 3, 3): "missing",
        ("twin.py", 1, 1): "missing",
        ("../outside.py", 1, 1): "missing",
    }
    citations = Citations(session, session.leaf, OWNER)
    assert {cited: citations.check(Citation(*cited)).state for cited in expected} == expected
