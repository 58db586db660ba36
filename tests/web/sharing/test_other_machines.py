"""A `network` link from a second network namespace, and the main job in Firefox."""

import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.browser import (
    PROJECT,
    QUIET_FLAGS,
    WAIT_MS,
    ask,
    chromium_path,
    expect,
    last_reply,
    wait_until_ready,
)
from tests.support.chats import sent_text
from tests.support.firefox import ENTER, ESCAPE
from tests.web.sharing.conftest import FILES
from tests.web.sharing.helpers import link_in

OWNER, GUEST = "10.77.0.1", "10.77.0.2"
PAGE_WITH_A_MODEL = """
import os, sys
from chatcore.cli import main
from tests.support.scripted import ScriptedServer

with ScriptedServer() as model:
    os.environ |= {"OLLAMA_HOST": model.root, "HF_HUB_OFFLINE": "1"}
    main([*sys.argv[1:], "--model", "openai/test", "--base-url", model.url])
"""


@pytest.fixture
def driver():
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=WAIT_MS)
    with playwright.sync_playwright() as started:
        yield started


@pytest.fixture
def machines():
    """How to run a command in each of two namespaces, which reach only each other."""
    programs = all(map(shutil.which, ("ip", "unshare", "nsenter"))) and chromium_path()
    if not programs or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("It needs Chromium, and the right to make network namespaces")

    def hold(*unshare):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = exits.enter_context(subprocess.Popen([*unshare, "sh", "-c", "echo; cat"], **pipes))
        holder.stdout.readline()
        return holder.pid, ["nsenter", "-t", str(holder.pid), "-U", "-n", "--preserve-credentials"]

    def ip(machine, *lines):
        subprocess.run([*machine, "ip", "-batch", "-"], input="\n".join(lines).encode(), check=True)

    with ExitStack() as exits:
        _, owner = hold("unshare", "-rn")
        pid, guest = hold(*owner, "unshare", "-n")
        ip(owner, f"link add eth0 type veth peer name eth0 netns {pid}")
        for machine, address in ((owner, OWNER), (guest, GUEST)):
            ip(machine, f"addr add {address}/24 dev eth0", "link set eth0 up", "link set lo up")
        yield SimpleNamespace(owner=owner, guest=guest)


def test_a_teammate_on_another_machine_asks_and_reaches_nothing_else(
    machines, driver, repo, tmp_path
):
    command = [*machines.owner, sys.executable, "-c", PAGE_WITH_A_MODEL, "--no-browser"]
    command += ["--repo", repo.commit(FILES).root, "--share", "network", "--share-repo"]
    (launcher := tmp_path / "chromium").write_text(
        f'#!/bin/sh\nexec {" ".join(machines.guest)} {chromium_path()} "$@"\n'
    )
    launcher.chmod(0o700)
    flags = [*QUIET_FLAGS[:-1], f"{QUIET_FLAGS[-1]}, EXCLUDE {OWNER}"]
    with ExitStack() as exits:
        site = subprocess.Popen(command, cwd=PROJECT, stdout=subprocess.PIPE, text=True)
        exits.enter_context(site)
        exits.callback(site.terminate)
        owners_link, link = (link_in(site.stdout.readline()) for _ in range(2))
        assert link.startswith(f"http://{OWNER}:")
        theirs = driver.chromium.launch(executable_path=launcher, args=flags)
        exits.callback(theirs.close)
        guest, faults = theirs.new_page(), []
        guest.on("pageerror", faults.append)

        guest.goto(link)
        wait_until_ready(guest)
        # Browsers withhold some of their features from plain HTTP anywhere but on loopback.
        assert guest.evaluate("isSecureContext") is False
        expect(ask(guest, "How does check_token work?")).to_contain_text("auth.py")
        guest.reload()
        expect(last_reply(guest)).to_contain_text("Hello from the scripted model.")
        assert faults == []

        with pytest.raises(Exception, match="ERR_CONNECTION_REFUSED"):
            guest.goto(owners_link.replace("127.0.0.1", OWNER))


def test_in_firefox_the_owner_asks_follows_a_source_and_shares(firefox, launch, repo, server):
    def ask(window, text):
        window.find("#app:has(#log[data-conversation])")
        window.click("#message")
        window.type(text + ENTER)

    owner, gate = firefox.visit(launch(repo.commit(FILES).root, server).link), threading.Event()
    server.reply("It compares the token, in shop/auth.py:2.\n```mermaid\ngraph LR; a-->b\n```")
    ask(owner, "How does check_token work?")
    owner.find("mermaid-diagram:state(folded)")
    owner.click("article.assistant:not(.live) a", "shop/auth.py:2")
    owner.find("dialog", "opens-the-vault")
    assert "opens-the-vault" in sent_text(server.requests[0])
    owner.type(ESCAPE)

    owner.click("button[aria-label=Share]")
    for choice in ("Join in", "This machine"):
        owner.click("dialog label", choice)
    owner.click("dialog button", "Create link")
    owner.find(".share-link input")
    guest = firefox.visit(
        owner.evaluate("document.querySelector('.share-link input').value")["value"]
    )
    server.reply(["The first half ", "and the second."], gate=gate)
    ask(guest, "May I ask?")
    guest.find("article.live", "The first half")
    gate.set()
    owner.find("article.assistant", "The first half and the second.")

    owner.click("dialog button", "Revoke")
    guest.find("a", "Download your conversations")
    assert firefox.faults == []
