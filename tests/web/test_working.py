"""While a reply is being written: its timeline, the queue behind it, and the panel beside it."""

import threading

from chatcore.history.messages import CallPart, Message, ResultPart, TextPart
from chatcore.web import timeline
from tests.support.browser import ask, composer, expect, last_reply, named, send, wait_until_ready
from tests.support.chats import sent_text, wait_until

READ_TAX = [("read_file", {"path": "shop/tax.py"})]


def test_only_short_remarks_before_calls_leave_the_answer():
    def reply(*texts):
        parts = [p for t in texts[:-1] for p in (TextPart(len(t)), CallPart("x"), ResultPart("X"))]
        return Message("assistant", "".join(texts), parts=tuple(parts))

    long = "The cause is this. " * 30
    assert timeline.answer_start(reply("Looking.", "More.", "Found.")) == len("Looking.More.")
    assert timeline.answer_start(reply("Looking.", long, "Now a test.", "Done.")) == len("Looking.")
    rows = timeline.rows(reply("Looking.", long, "Done."))
    assert [row.text for row in rows] == ["Looking.", "X", "X"]


def test_steps_are_open_while_they_run_and_a_message_reaches_the_next_one(shop, page):
    gate = threading.Event()
    shop.model.reply("I will check the rate.", tool_calls=READ_TAX, usage=(900, 20))
    shop.model.reply(["Also", " this."], tool_calls=[("list_folder", {})], gate=gate)
    shop.model.reply("Understood.")
    send(page, "What is the tax?")
    steps = page.locator("article.assistant .timeline").first
    expect(steps.get_by_text("Read shop/tax.py")).to_be_visible()
    expect(steps.locator("summary")).to_contain_text("920 tokens")
    expect(last_reply(page).locator(".text")).to_have_text("Also")
    expect(page.locator("#facts")).to_contain_text("920")
    expect(page.locator(".legend .part-results + dd")).not_to_have_text("0")
    send(page, "Only the VAT, please")
    expect(page.locator("#queued")).to_contain_text("Only the VAT")
    gate.set()
    expect(last_reply(page)).to_contain_text("Understood.")
    told = sent_text(shop.model.requests[-1])
    assert told.index("RATE = 0.19") < told.index("Only the VAT, please")
    for _ in ("as it ended", "after a reload"):
        expect(steps.locator("summary")).to_contain_text("2 tool calls")
        expect(steps.get_by_text("I will check the rate.")).to_be_hidden()
        expect(page.locator("article.assistant .text").first).to_be_empty()
        page.reload()


def test_the_queue_survives_a_reload_and_its_author_takes_a_question_back(shop, page):
    ask(page, "First")
    shop.model.reply(["Half", " done"], gate=(gate := threading.Event()))
    send(page, "Second")
    expect(last_reply(page)).to_contain_text("Half")
    send(page, "Third")
    expect(page.locator("#queued")).to_contain_text("Third")
    page.locator("article.user").first.hover()
    named(page, "Edit").first.click()
    page.get_by_label("Edited question").fill("First, reworded")
    named(page, "Ask again").click()
    expect(page.locator(".editor")).to_have_count(0)

    page.reload()
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator(".queued .words")).to_have_text(["Third", "First, reworded"])
    named(page, "Withdraw").last.click()
    expect(composer(page)).to_have_value("First, reworded")
    expect(other.locator(".queued .words")).to_have_text(["Third"])
    named(other, "New").click()
    expect(other.locator("#queued")).to_be_empty()
    gate.set()
    expect(page.locator("article.user .text")).to_have_text(["First", "Second", "Third"])


def test_a_question_whose_answer_was_lost_is_not_asked_again(shop, visit):
    page, before, cut = visit(shop.site.link), len(shop.model.requests), []

    def relay(socket):
        server = socket.connect_to_server()

        def pass_on(frame):
            if '"type":"turn"' in frame and not cut:
                cut.append(socket)
                socket.close()
            elif socket not in cut:
                socket.send(frame)

        server.on_message(pass_on)

    page.route_web_socket("**/socket*", relay)
    page.reload()
    wait_until_ready(page)
    send(page, "Asked once")
    expect(last_reply(page)).to_contain_text("Fine.")
    expect(composer(page)).to_have_value("")
    assert (len(cut), len(shop.model.requests)) == (1, before + 1)


def test_the_panel_is_the_next_request_and_every_pin_and_drop_can_be_undone(shop, page):
    def total():
        return int(page.locator(".total strong").inner_text().replace(",", ""))

    def click(name):
        named(page, name).focus()
        named(page, name).press("Enter")

    (gone := shop.root / "gone.py").write_text("".join(f"x{n} = {n}\n" for n in range(200)))
    ask(page, "Where is the token checked?")
    expect(named(page, "Drop shop/auth.py")).to_be_attached()
    page.reload()
    unpinned = total()
    send(page, "/add gone.py")
    wait_until(lambda: total() > unpinned + 1000)
    gone.unlink()
    page.reload()
    expect(page.locator("#files")).to_contain_text("not sent")
    click("Unpin gone.py")
    expect(page.locator("#files")).not_to_contain_text("gone.py")
    assert total() == unpinned

    click("Drop shop/auth.py")
    wait_until(lambda: total() < unpinned)
    click("Allow shop/auth.py again")
    wait_until(lambda: total() == unpinned)
