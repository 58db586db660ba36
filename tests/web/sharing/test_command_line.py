"""--share and /share in real processes."""

import subprocess
import sys

import pytest

from tests.support.browser import PROJECT
from tests.support.chats import sent_text
from tests.support.socket_client import Client
from tests.web.sharing.conftest import FILES
from tests.web.sharing.helpers import answer_to, link_in, why_cut_off


@pytest.fixture
def chat(server, repo):
    model = ["--model", "openai/test", "--base-url", server.url]
    return [sys.executable, "-m", "chatcore", "chat", "--repo", str(repo.root), *model]


def run(*words):
    return subprocess.run(words, cwd=PROJECT, input="", capture_output=True, text=True)


def test_share_and_share_repo_print_a_demo_link_that_outlasts_a_kill(launch, repo, server):
    site = launch(repo.commit(FILES).root, server, "--share", "local", "--share-repo")
    link = link_in(site.process.stdout.readline())
    with Client(link) as guest:
        answer_to(guest, "How does check_token work?")
        assert "opens-the-vault" in sent_text(server.requests[0])
        site.process.kill()
    site.process.wait()

    site = launch(repo.root, server, "--share", "local", "--share-repo")
    assert link_in(site.process.stdout.readline()) == link
    told = next(line for line in site.process.stdout if line.startswith("Still shared"))
    assert "local demo link with the repo open" in told and "It is live." in told
    with Client(link, cookie=guest.cookie) as again:
        assert len(again.call("conversations")) == 1
        site.process.terminate()
        assert "stopped Chatcore" in why_cut_off(again)


def test_a_script_must_name_the_reach(chat):
    for words in ([sys.executable, "-m", "chatcore", "--share"], [*chat, "/share"]):
        result = run(*words)
        assert result.returncode == 1 and result.stdout == ""
        assert "local, network or public" in result.stderr


def test_a_question_after_share_is_not_taken_for_a_reach():
    result = run(sys.executable, "-m", "chatcore", "--share", "where is the cart?")
    assert result.returncode == 2 and '--share local "a question"' in result.stderr


def test_a_terminal_is_asked_for_the_reach_and_told_when_its_link_ends(chat):
    pexpect = pytest.importorskip("pexpect")
    words = [*chat[1:], "--json", "Hello", "--share"]
    with pexpect.spawn(chat[0], words, cwd=PROJECT, timeout=90, encoding="utf-8") as terminal:
        for answer in ("", "Local"):
            terminal.expect("Who should be able to open the link")
            terminal.sendline(answer)
        terminal.expect(r"http://127\.0\.0\.1:\d+/\w+/\?token=")
        terminal.expect("Your links work again")


def test_a_chat_that_shares_nothing_does_not_load_the_page(chat):
    result = run(sys.executable, "-X", "importtime", *chat[1:], "/unshare")
    assert result.stdout == "Nothing is shared.\n" and "chatcore.web" not in result.stderr
