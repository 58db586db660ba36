"""The system's own Firefox, which Playwright cannot drive, over WebDriver BiDi."""

import json
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.chats import wait_until

ENTER, ESCAPE = "\ue007", "\ue00c"


class Firefox:
    def __init__(self, connection):
        self.faults = []
        """The errors that its pages logged or threw."""
        self._connection = connection
        self.command("session.new", capabilities={})
        self.command("session.subscribe", events=["log.entryAdded"])

    def command(self, method, **params):
        self._connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (answer := json.loads(self._connection.recv(120)))["type"] == "event":
            if answer["params"]["level"] == "error":
                self.faults.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def visit(self, link):
        context = self.command("browsingContext.create", type="window")["context"]
        size = {"width": 1360, "height": 860}
        self.command("browsingContext.setViewport", context=context, viewport=size)
        self.command("browsingContext.navigate", context=context, url=link, wait="complete")
        return Window(self, context)


class Window:
    def __init__(self, firefox, context):
        self.firefox = firefox
        self.context = context

    def find(self, selector, text=""):
        """Wait for a visible element that holds the text."""
        code = (
            f"[...document.querySelectorAll({json.dumps(selector)})].find(each =>"
            f" each.checkVisibility() && each.textContent.includes({json.dumps(text)}))"
        )
        return {"sharedId": wait_until(lambda: self.evaluate(code).get("sharedId"), 90)}

    def evaluate(self, code):
        options = {"target": {"context": self.context}, "awaitPromise": False}
        return self.firefox.command("script.evaluate", expression=code, **options)["result"]

    def click(self, selector, text=""):
        origin = {"type": "element", "element": self.find(selector, text)}
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", steps)

    def type(self, keys):
        steps = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._perform("key", steps)

    def _perform(self, device, steps):
        actions = [{"type": device, "id": device, "actions": steps}]
        self.firefox.command("input.performActions", context=self.context, actions=actions)


@pytest.fixture
def firefox(tmp_path_factory):
    """Its requests for any host but loopback come to a dead end."""
    from websockets.sync.client import connect

    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    with ExitStack() as exits:
        dead_end = exits.enter_context(socket.create_server(("127.0.0.1", 0)))
        proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
        for scheme in ("http", "ssl"):
            proxy |= {scheme: "127.0.0.1", f"{scheme}_port": dead_end.getsockname()[1]}
        preferences = {f"network.proxy.{name}": value for name, value in proxy.items()}
        preferences["network.dns.disabled"] = True
        lines = [
            f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items()
        ]
        (profile / "user.js").write_text("\n".join(lines))

        log = profile / "errors.txt"
        command = [path, "--headless", "--no-remote", "--profile", profile]
        process = subprocess.Popen(
            [*command, "--remote-debugging-port", "0"], stderr=exits.enter_context(log.open("w"))
        )
        exits.enter_context(process)
        exits.callback(process.terminate)
        address = wait_until(lambda: re.search(r"(ws://\S+)\n", log.read_text()), 120)[1]
        yield Firefox(exits.enter_context(connect(f"{address}/session", proxy=None, max_size=None)))
