"""Commands on the page, in Chromium."""

import os
import sys

import pytest

from tests.support.browser import expect, last_reply, named, send, wait_until_ready

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the commands are a POSIX shell's")
CHECK = f"{sys.executable} -B check.py"
RUN = ("run", {"command": CHECK})
FILES = {
    "sums.py": b"\xef\xbb\xbfdef add(a, b):\r\n    return a - b\r\n",
    "check.py": (
        "import sys\nfrom sums import add\n"
        "ok = add(2, 3) == 5\n"
        "print('\\x1b[32mgreen\\x1b[0m' if ok else f'\\x1b[31m<b>got {add(2, 3)}</b>\\x1b[0m')\n"
        "sys.exit(not ok)\n"
    ),
    "Makefile": "test:\n\t@true\n",
}


def edit(old, new):
    return ("edit_file", {"path": "sums.py", "old": old, "new": new})


def answer(page, label):
    named(page.locator(".approval"), label).click()


def test_a_failing_test_is_mended_in_two_rounds_and_undone(repo, server, launch, visit):
    server.window = 200_000
    page = visit(launch(repo.commit(FILES).root, server).link)
    card, source = page.locator(".approval"), repo.root / "sums.py"

    send(page, f"/run {CHECK}")
    expect(page.locator(".run .red")).to_have_text("<b>got -1</b>")
    assert "mono" in page.locator(".run pre").evaluate("e => getComputedStyle(e).fontFamily")
    server.reply("It subtracts.", tool_calls=[edit("a - b", "a * b"), RUN])
    server.reply("Not that either.", tool_calls=[edit("a * b", "a + b"), RUN])
    server.reply("It passes now.")
    named(page, "Fix it").click()

    expect(card).to_contain_text("Apply this file and run this?")
    page.reload()
    wait_until_ready(page)
    for words in ("a * b", CHECK, "Undo does not cover"):
        expect(card).to_contain_text(words)
    assert page.title().startswith("● Needs your yes")
    assert source.read_bytes() == FILES["sums.py"]
    answer(page, "Run")
    expect(card).to_contain_text("a + b")
    expect(last_reply(page).locator(".run .red")).to_have_text("<b>got 6</b>")
    answer(page, "Run")

    expect(last_reply(page)).to_contain_text("It passes now.")
    expect(last_reply(page).locator(".run .green")).to_have_text("green")
    expect(page.locator("#changes .changed")).to_have_count(2)
    assert b"a + b\r\n" in source.read_bytes() and "Needs" not in page.title()
    named(last_reply(page), "Undo").click()
    expect(last_reply(page)).to_contain_text("No files changed")
    assert source.read_bytes() == FILES["sums.py"] and repo.git("status", "--short") == b""

    named(last_reply(page), "Accept again").click()
    named(page, "Run the tests").click()
    expect(card).to_contain_text("make test")
    answer(page, "No")
    expect(last_reply(page)).to_contain_text("[not run]")

    server.reply(tool_calls=[RUN])
    server.reply(tool_calls=[("run", {"command": "touch made"})])
    server.reply(tool_calls=[("run", {"command": "touch made too"})])
    server.reply("Done.")
    send(page, "Check again")
    card.get_by_label("Reason for a no").fill("make a file instead")
    answer(page, "No")
    expect(card).to_contain_text("touch made")
    assert "make a file instead" in server.requests[-1]["messages"][-1]["content"]
    answer(page, "Always allow in this repo")
    expect(last_reply(page)).to_contain_text("Files changed: made, too")
    expect(last_reply(page)).to_contain_text("Done.")
    send(page, "/permissions")
    page.locator(".output").get_by_role("button", name="touch made").click()
    expect(page.locator(".output").last).to_contain_text("Withdrawn: touch made")

    send(page, "/run yes endless")
    expect(page.get_by_label("Output of yes endless")).to_contain_text("endless")
    named(page, "Stop").click()
    expect(last_reply(page).locator(".run small")).to_contain_text("Stopped after")
    expect(last_reply(page)).to_contain_text("[stopped]")
