"""Time every command through the library, a script, the terminal and the page, at two sizes.

    python -m benchmarks.wide [--wall] [--faces library script terminal page] [--scales 1 10]

The inputs are cut from Python's own library and manual. Each figure is one run, in a process that
has done the steps above it. The model answers at once.
"""

import argparse
import json
import math
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from itertools import count, cycle, islice
from pathlib import Path
from pydoc_data.topics import topics

import pexpect
import psutil

from chatcore import Chat
from tests.support.documents import pdf, picture
from tests.support.editing import block
from tests.support.scripted import Reply, ScriptedServer

MESSAGES, CONVERSATIONS, FILES, EDITED_FILES = 1000, 200, 1000, 10
PINNED_BYTES, ATTACHED_BYTES, REPLY_BYTES = 50_000, 400_000, 100_000
PINS, TOOL_STEPS, PDF_PAGES, PICTURE_PIXELS = 10, 5, 20, 2_000_000
WINDOW = 200_000
LOOK_REQUEST = "Look around"
TOOL_EDIT_REQUEST = "Use your tools to make the revision 3"
LONG_REQUEST = "Write out the manual"
EDIT_REQUEST = "Change the revision of the first parts to 2"
DONE = "/that-was-all"
"""An unknown command, whose refusal shows that a script has finished the line before it."""
MANUAL = "\n".join(topics.values())

STEPS = {
    "First question (files)": "Where is the socket timeout set?",
    "Next question (files)": "How are the headers of an email parsed?",
    "`/refresh` (files)": "/refresh",
    "`/add` (pinned file)": "/add long.py",
    "Question (pinned file)": "What does the last class in it do?",
    "`/files` (pinned file)": "/files",
    "`/drop`": "/drop",
    "`/add`, one by one (pins)": lambda scale: [f"/add {part(n)}" for n in range(PINS * scale)],
    "Question (pins)": "What do these have in common?",
    "`/drop` (pins)": "/drop",
    "Turn with tools (steps)": f"/clear\n{LOOK_REQUEST}",
    "`/prompt` (steps)": "/prompt",
    "Reply in pieces of 8 (reply)": f"/clear\n{LONG_REQUEST}",
    "Question after it (reply)": "Thanks. Which part was about classes?",
    "`/attach` (log)": "/clear\n/attach dump.log",
    "Question (log)": "Why does this fail?",
    "`/attach` (PDF)": "/clear\n/attach manual.pdf",
    "`/attach` (picture)": "/attach photo.jpg",
    "Question (PDF, picture)": "What do they show?",
    "`/run` (output)": "/clear\n/run cat dump.log",
    "`/test` (output)": "/test cat dump.log",
    "Edit with tools (edit)": f"/clear\n{TOOL_EDIT_REQUEST}",
    "`/changes` (edit)": "/changes",
    "Propose (edit)": f"/reject\n/clear\n{EDIT_REQUEST}",
    "`/accept` (edit)": "/accept",
    "Question after it (files)": "Where is a temporary folder removed?",
    "Review (diff)": "Review my uncommitted changes",
    "`@diff:REF` (diff)": "What is in @diff:HEAD~1",
    "`/undo` (edit)": "/undo",
    "`/retry` (edit)": f"{EDIT_REQUEST}\n/retry",
    "`/reject` (edit)": "/reject",
    "`/fix` (edit)": f"Carelessly: {EDIT_REQUEST}\n/fix",
    "`/load` (attachment)": "/load attached",
    "Question (attachment)": "What did the file that I attached say about threads?",
    "Next question (attachment)": "Earlier, what did it say about signals?",
    "`/context` (attachment)": "/context",
    "`/load` (messages)": "/load long",
    "First question (messages)": "What did we say earlier about descriptors?",
    "Next question (messages)": "What did you tell me about generators?",
    "`/context` (messages)": "/context",
    "`/history` (messages)": "/history",
    "`/prompt` (messages)": "/prompt",
    "`/pin` (messages)": "/pin 3",
    "`/summary` (messages)": "/summary We went through the manual.",
    "`/unmask` (messages)": "/unmask",
    "`/save` (messages)": "/save copy",
    "`/save` as Markdown (messages)": "/save copy.md",
    "`/share` (messages)": "/share local",
    "`/unshare`": "/unshare",
    "`/delete` (messages)": "/delete",
    "`/restore` (messages)": "/restore",
    "`/trash empty` (messages)": "/delete\n/trash empty",
    "`/load` (conversations)": "/load many.jsonl #all",
    "First `/search` (conversations)": "/search context manager",
    "Next `/search` (conversations)": "/search keyword arguments",
    "`/open` (conversations)": "/open",
    "`/folders`": "/folders",
    "`/clear`": "/clear",
    "`/model`": "/model",
    "`/help`": "/help",
}
"""Of a text, the last line is timed; of a list, all. The size that grows is in brackets."""
TURNS = ("/retry", "/unmask", "/fix", "/run", "/test")
"""The commands that end with a reply."""


def library_source():
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(path.read_text("utf-8", "replace") for path in paths)


def part(number):
    return f"package{number // 50}/part{number}.py"


def write_repo(root, source, scale):
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    root.mkdir()
    (root / ".gitignore").write_text("dump.log\nmanual.pdf\nphoto.jpg\n")
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    lines = cycle(source.splitlines(keepends=True))
    for number in range(FILES * scale):
        path = root / part(number)
        path.parent.mkdir(exist_ok=True)
        path.write_text("REVISION = 1\n" + "".join(islice(lines, 40)), "utf-8")
    (root / "long.py").write_text(source[: PINNED_BYTES * scale], "utf-8")
    for words in (["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "Add the parts"]):
        subprocess.run([*git, *words], check=True)


def write_attachments(root, source, scale):
    (root / "dump.log").write_text(source[-ATTACHED_BYTES * scale :], "utf-8")
    words = cycle(re.findall("[a-z]+", MANUAL))
    pages = (" ".join(islice(words, 400)) for _ in range(PDF_PAGES * scale))
    (root / "manual.pdf").write_bytes(pdf(*pages))
    side = math.isqrt(PICTURE_PIXELS * scale)
    (root / "photo.jpg").write_bytes(picture((side, side), "JPEG"))


def write_conversations(folder, source, scale):
    words = cycle(MANUAL.split())

    def talk(length):
        turns = islice(cycle([("user", 25), ("assistant", 150)]), length)
        return [{"role": role, "content": " ".join(islice(words, size))} for role, size in turns]

    attached = talk(4)
    attached[2]["attachments"] = [{"name": "dump.txt", "text": source[-ATTACHED_BYTES * scale :]}]
    own = {"format": "chatcore", "version": 1, "id": "attached", "messages": attached}
    many = [json.dumps({"messages": talk(20)}) for _ in range(CONVERSATIONS * scale)]
    (folder / "attached.json").write_text(json.dumps(own))
    (folder / "long.json").write_text(json.dumps(talk(MESSAGES * scale)))
    (folder / "many.jsonl").write_text("\n".join(many))


def look_up(step):
    calls = [
        ("read_file", {"path": part(step)}),
        ("search", {"query": f"timeout {step}"}),
        ("search", {"query": rf"def \w+{step}\(", "regex": True}),
        ("list_folder", {"path": f"package{step // 5}"}),
        ("git_blame", {"path": part(step)}),
    ]
    return calls[step % len(calls)]


def answer(request, scale):
    messages = request["messages"]
    asked = max(at for at, message in enumerate(messages) if message["role"] == "user")
    question, taken = str(messages[asked]["content"]), (len(messages) - asked) // 2
    if question.endswith(LOOK_REQUEST) and taken < TOOL_STEPS * scale:
        return Reply(tool_calls=[look_up(taken)])
    if question.endswith(TOOL_EDIT_REQUEST) and not taken:
        change = {"old": "REVISION = 1\n", "new": "REVISION = 3\n"}
        parts = map(part, range(EDITED_FILES * scale))
        return Reply(tool_calls=[("edit_file", {"path": path, **change}) for path in parts])
    if question.endswith(LONG_REQUEST):
        return Reply("".join(islice(cycle(MANUAL), REPLY_BYTES * scale)), chunk=8)
    if not question.endswith(EDIT_REQUEST):
        return Reply(["It is in the second part. " * 20])
    parts = map(part, range(EDITED_FILES * scale))
    old = "REVISION = 0\n" if f"Carelessly: {EDIT_REQUEST}" in question else "REVISION = 1\n"
    return Reply([block(path, old, "REVISION = 2\n") for path in parts])


class Piped:
    """A process that takes a line at a time."""

    def __init__(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen([sys.executable, "-m", *arguments], text=True, **pipes)

    def enter(self, line):
        print(line, DONE, sep="\n", file=self.process.stdin, flush=True)
        said = []
        while DONE not in (text := self.process.stderr.readline()):
            assert text, said
            said.append(text)

    def close(self):
        self.process.communicate(timeout=60)


class Terminal:
    """The interactive terminal, on a pseudo-terminal whose output is thrown away."""

    CLEAR_LINE = "\x15"

    def __init__(self, *arguments):
        variables = os.environ | {"TERM": "xterm-256color"}
        words = ["-m", *map(str, arguments)]
        self.process = pexpect.spawn(sys.executable, words, 600, maxread=2**16, env=variables)
        self.process.expect_exact("] >")
        self._marks = (f"zq{number}qz" for number in count())

    def enter(self, line):
        """A word that is typed ahead shows once the next prompt is there."""
        mark = next(self._marks)
        self.process.send(f"{self.CLEAR_LINE}{line}\r{mark}")
        self.process.expect_exact(mark)

    def close(self):
        self.process.send(f"{self.CLEAR_LINE}/exit\r")
        self.process.expect(pexpect.EOF)


class Page:
    def __init__(self, root, server):
        from tests.support.browser import Site
        from tests.support.socket_client import Client

        self._site = Site(root, server)
        self.process = self._site.process
        self._client = Client(self._site.link)

    def enter(self, line):
        self._client.frames.clear()
        self._client.call("send", text=line)
        if not line.startswith("/") or line.startswith(TURNS):
            ends = (frame for frame in self._client.frames if frame["type"] == "end")
            assert next(ends, None) or self._client.next("end")

    def close(self):
        self._client.socket.close()
        self._site.stop()


def serve_library(root, url):
    """The library runs first, and raises at any step that fails."""
    with Chat(root, "openai/test", url) as chat:
        for line in map(str.strip, sys.stdin):
            print(DONE if line == DONE else len(chat.ask(line)), file=sys.stderr, flush=True)


def chat_words(root, server):
    return "chatcore", "chat", "--repo", root, "--model", "openai/test", "--base-url", server.url


FACES = {
    "library": lambda root, server: Piped("benchmarks.wide", "--library", root, server.url),
    "script": lambda root, server: Piped(*chat_words(root, server)),
    "terminal": lambda root, server: Terminal(*chat_words(root, server)),
    "page": Page,
}


def time_steps(face, scale, wall):
    process = psutil.Process(face.process.pid)
    clock = time.perf_counter if wall else lambda: sum(process.cpu_times()[:4])
    face.enter("/help")
    for label, step in STEPS.items():
        *before, last = [None] if callable(step) else step.split("\n")
        for line in before:
            face.enter(line)
        began = clock()
        for line in step(scale) if callable(step) else [last]:
            face.enter(line)
        seconds = clock() - began
        print(f"{seconds:7.2f}  {label}", file=sys.stderr, flush=True)
        yield label, seconds


def measure(scale, faces, wall):
    with tempfile.TemporaryDirectory() as name, ScriptedServer() as server:
        root, home, source = Path(name, "repo"), Path(name, "home"), library_source()
        # Search by meaning is measured by benchmarks.memory_search, so its model is kept away.
        os.environ.update(HF_HOME=name, HF_HUB_OFFLINE="1")
        os.environ.update(CHATCORE_HOME=str(home), OLLAMA_HOST=server.root)
        server.default = lambda request: answer(request, scale)
        server.window = WINDOW
        write_repo(root, source, scale)
        write_attachments(root, source, scale)
        with Chat(root, "openai/test", server.url) as chat:
            chat.ask("/refresh")
        for face in faces:
            shutil.rmtree(home / "data")
            (home / "data/sessions").mkdir(parents=True)
            write_conversations(home / "data/sessions", source, scale)
            server.requests.clear()
            server.calls.clear()
            with closing(FACES[face](root, server)) as running:
                yield face, dict(time_steps(running, scale, wall))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--wall", action="store_true", help="wall time in place of CPU time")
    parser.add_argument("--faces", nargs="+", choices=FACES, default=list(FACES))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--library", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.library:
        serve_library(*options.library)
        return
    runs = defaultdict(list)
    for scale in options.scales:
        for face, seconds in measure(scale, options.faces, options.wall):
            runs[face].append(seconds)
    print("| Step |", " | ".join(map(str.title, runs)), "|")
    print("|---" * (len(runs) + 1) + "|")
    for step in STEPS:
        cells = (" / ".join(f"{run[step] * 1000:,.0f}" for run in each) for each in runs.values())
        print(f"| {step} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
