"""The real program, on pipes and on a pseudo-terminal whose screen is emulated."""

import os
import subprocess
import sys
import time

import pyte
import pytest

from tests.support.signals import hear_all

PATIENCE = 60


@pytest.fixture
def command(repo, server, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    repo.commit({"shop/cart.py": "def cart_total(items):\n    return sum(items)\n"})
    program = [sys.executable, "-m", "chatcore", "chat", "--repo", str(repo.root)]
    return [*program, "--model", "openai/test", "--base-url", server.url]


@pytest.fixture
def start(command):
    """Start a script with pipes on all three streams."""
    processes = []

    def start(*words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([*command, *words], **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def script(start):
    """Run a script to its end."""

    def script(*words, stdin=b"", **environment):
        process = start(*words, env=os.environ | environment)
        out, err = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin)
        assert b"Traceback" not in err, err.decode()
        return subprocess.CompletedProcess(words, process.returncode, out.decode(), err.decode())

    return script


class Terminal:
    def __init__(self, command, rows, environment):
        pexpect = pytest.importorskip("pexpect")
        inherited = {
            k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "COLUMNS", "LINES")
        }
        environment = inherited | {"TERM": "xterm-256color"} | environment
        self.child = pexpect.spawn(
            command[0], command[1:], dimensions=(rows, 100), env=environment, preexec_fn=hear_all
        )
        self.child.delaybeforesend = None
        self.screen = pyte.HistoryScreen(100, rows, history=10_000)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        self._pexpect = pexpect

    @property
    def rows(self):
        """Those that scrolled away, then those on the screen."""
        return [
            *self.screen.history.top,
            *(self.screen.buffer[y] for y in range(self.screen.lines)),
        ]

    @property
    def text(self):
        lines = ("".join(row[x].data for x in range(100)).rstrip() for row in self.rows)
        return "\n".join(lines).rstrip()

    @property
    def line(self):
        return self.screen.display[self.screen.cursor.y].rstrip()

    def type(self, keys):
        self.child.send(keys)

    def until(self, wanted):
        """Wait for a text to show, or for a function to hold."""
        holds = wanted if callable(wanted) else lambda: wanted in self.text
        deadline = time.monotonic() + PATIENCE
        while not holds():
            assert self._read() or holds(), self.text
            assert time.monotonic() < deadline, self.text

    def prompt(self, typed=""):
        self.until(
            lambda: self.line.startswith("[") and self.line.endswith(f"] > {typed}".rstrip())
        )

    def enter(self, line):
        """Send a line, and wait for the prompt after it."""
        self.prompt()
        self.type(line)
        self.prompt(line)
        self.type("\r")
        self.prompt()

    def wait(self):
        while self._read():
            pass
        self.child.wait()
        assert "Traceback" not in self.text, self.text
        return self.child.exitstatus

    def _read(self):
        try:
            data = self.child.read_nonblocking(65_536, timeout=0.05)
        except self._pexpect.TIMEOUT:
            return True
        except self._pexpect.EOF:
            return False
        self.raw += data
        self._stream.feed(data)
        return True


@pytest.fixture
def terminal(command):
    opened = []

    def terminal(*words, rows=40, program=command, **environment):
        opened.append(Terminal([*program, *words], rows, environment))
        return opened[-1]

    yield terminal
    for each in opened:
        each.child.close(force=True)


@pytest.fixture
def stored(repo):
    """The messages of the latest conversation, as another process finds them."""

    def stored():
        from chatcore.chat.core import Core
        from chatcore.settings import Settings

        core = Core(Settings(), repo.root)
        try:
            return list(core.last().messages)
        finally:
            core.close()

    return stored


@pytest.fixture
def edit():
    """A reply that changes the repo's one file."""
    return (
        "shop/cart.py\n```\n<<<<<<< SEARCH\n    return sum(items)\n=======\n"
        "    return max(items)\n>>>>>>> REPLACE\n```\n"
    )
