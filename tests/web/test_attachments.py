"""Dropping and pasting files on the page."""

from tests.support.browser import ask, composer, expect, named, send, wait_until_ready
from tests.support.chats import sent_text
from tests.support.documents import pdf, picture

TRANSFER = """([kind, files, text]) => {
    const data = new DataTransfer();
    for (const [name, bytes] of files) data.items.add(new File([new Uint8Array(bytes)], name));
    if (text) data.setData("text/plain", text);
    const event = kind === "drop"
        ? new DragEvent(kind, { dataTransfer: data, bubbles: true, cancelable: true })
        : new ClipboardEvent(kind, { clipboardData: data, bubbles: true, cancelable: true });
    return document.querySelector("#message").dispatchEvent(event);
}"""


def transfer(page, kind, files=(), text=""):
    """Returns whether the browser would go on to insert the text."""
    return page.evaluate(TRANSFER, [kind, [[name, list(data)] for name, data in files], text])


def test_dropped_and_pasted_files_go_with_the_question(shop, page):
    files = {"a.log": "größe\r\n".encode("utf-16"), ".env": b"A=1", "spec.pdf": pdf("Pay first")}
    transfer(page, "drop", files.items())
    expect(page.get_by_text(".env is a file for secrets")).to_be_visible()
    for colour in ("red", "blue"):
        transfer(page, "paste", [("image.png", picture(colour=colour))])
    assert transfer(page, "paste", [("image.png", picture())], "cells of a sheet")
    assert not transfer(page, "paste", text="a line of a log\n" * 1000)
    expect(named(page, "Remove pasted.txt")).to_be_visible()
    expect(page.locator("#attached img")).to_have_count(2)
    expect(page.locator("#cautions")).to_contain_text("not masked")

    page.reload()
    wait_until_ready(page)
    named(page, "Remove image.png").click()
    expect(page.locator("#attached img")).to_have_count(1)
    ask(page, "")
    expect(page.locator("#attached .chip, #cautions p")).to_have_count(0)
    request = str(shop.model.requests[-1])
    assert request.count("data:image/png") == 1
    assert all(text in request for text in ("größe\\n", "Pay first", "a line of a log"))

    page.reload()
    page.locator("article.user .chip:has(img)").click()
    expect(page.get_by_role("dialog").get_by_role("img", name="image-2.png")).to_be_visible()


def test_a_waiting_file_stays_with_its_conversation(shop, page):
    ask(page, "The first conversation")
    address = page.url
    transfer(page, "drop", [("notes.txt", b"for the first one")])
    send(page, "/attach shop/tax.py")
    expect(page.locator("#attached .chip")).to_have_count(2)
    send(page, "/clear")
    expect(page.locator("#attached .chip, article")).to_have_count(0)
    ask(page, "The second conversation")
    assert "for the first one" not in sent_text(shop.model.requests[-1])

    composer(page).fill("Like @shots/home.png?")
    expect(page.locator("#cautions")).to_contain_text("not masked")
    page.goto(address)
    expect(named(page, "Remove notes.txt")).to_be_visible()
