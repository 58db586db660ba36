"""The page in real Chromium, served by a real process.

    site = launch(repo.root, model_server, *flags)    a `chatcore` process; site.link opens it
    page = visit(site.link)                           a tab in a fresh browser profile
    ask(page, "question")                             send it, and wait for the reply to end

A page that logs an error, or asks any host but loopback for anything, fails its test.
"""

import os
import re
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pytest

PROJECT = Path(__file__).parents[2]
UNWANTED_FEATURES = [
    # Each window would load its address bar's menus as pages, which takes a third of a tab's time.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    # This list replaces Playwright's own, of which these matter here.
    *("PaintHolding", "HttpsUpgrades", "MediaRouter", "OptimizationHints"),
    *("NetworkTimeServiceQuerying", "AimEnabled", "PreconnectToSearch"),
]
QUIET_FLAGS = [
    "--disable-gpu",
    f"--disable-features={','.join(UNWANTED_FEATURES)}",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
WAIT_MS = 30_000


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return next(filter(None, map(shutil.which, names)), None)


class Site:
    """A `chatcore` process that serves the page."""

    def __init__(self, root, model_server, *flags, home=None, port=0, variables=()):
        command = [sys.executable, "-m", "chatcore", "--no-browser", "--port", str(port)]
        command += ["--repo", str(root), "--model", "openai/test", "--base-url", model_server.url]
        environment = os.environ | {"HF_HUB_OFFLINE": "1", "OLLAMA_HOST": model_server.root}
        environment.update(variables)
        if home:
            environment["CHATCORE_HOME"] = str(home)
        self.process = subprocess.Popen(
            [*command, *flags], cwd=PROJECT, env=environment, stdout=subprocess.PIPE, text=True
        )
        self.link = re.search(r"http://\S+", self.process.stdout.readline())[0]
        self.port = urlsplit(self.link).port

    @cached_property
    def address(self):
        """The page's own folder, where the link leads."""
        import httpx

        return urljoin(self.link, httpx.get(self.link, timeout=60).headers["location"])

    def stop(self):
        self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()


@pytest.fixture
def launch():
    sites = []

    def start(*arguments, **options):
        sites.append(Site(*arguments, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.stop()


# Playwright keeps an event loop running on this thread, which would break asyncio.run in other
# modules' tests, so the browser does not outlive a module.
@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not chromium_path():
        pytest.skip("Chromium is not on PATH")
    playwright.expect.set_options(timeout=WAIT_MS)
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=chromium_path(), args=QUIET_FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    contexts, faults = [], []

    def watch_request(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", "localhost", None):
            faults.append(f"asked for {request.url}")

    def watch_console(message):
        # A test that stops the server makes the browser log its failed connections.
        if message.type == "error" and not re.search(
            "net::|WebSocket|status of 40[13]", message.text
        ):
            faults.append(message.text)

    def open_tab(link, *, ready=True, **options):
        context = browser.new_context(**{"viewport": {"width": 1360, "height": 860}, **options})
        context.set_default_timeout(WAIT_MS)
        context.on("request", watch_request)
        context.on("console", watch_console)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        contexts.append(context)
        page = context.new_page()
        page.goto(link)
        if ready:
            wait_until_ready(page)
        return page

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []


def wait_until_ready(page):
    page.wait_for_selector("#log[data-conversation]", state="attached")


def composer(page):
    return page.get_by_role("textbox", name="Message")


def send(page, text):
    composer(page).fill(text)
    composer(page).press("Enter")


def last_reply(page):
    return page.locator("article.assistant").last


def ask(page, text):
    replies = page.locator("article.assistant")
    before = f":not(#{replies.last.get_attribute('id')})" if replies.count() else ""
    send(page, text)
    page.wait_for_selector(f"article.assistant:last-of-type:not(.live){before}")
    return last_reply(page)


def named(scope, name):
    """The button with exactly that accessible name."""
    return scope.get_by_role("button", name=name, exact=True)


def expect(subject):
    from playwright.sync_api import expect

    return expect(subject)
