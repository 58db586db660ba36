"""Time every command through the library, a script and the page, at two sizes.

    python -m benchmarks.wide [--wall] [--faces library terminal page] [--scales 1 10]

The inputs are cut from Python's own library and manual. Each figure is one run, in a process that
has done the steps above it. The model answers at once.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from pydoc_data.topics import topics

import psutil

from chatcore import Chat
from tests.support.editing import block
from tests.support.scripted import Reply, ScriptedServer

MESSAGES, CONVERSATIONS, FILES, EDITED_FILES = 1000, 200, 1000, 10
PINNED_BYTES, ATTACHED_BYTES = 50_000, 400_000
EDIT_REQUEST = "Change the revision of the first parts to 2"
DONE = "/that-was-all"
"""An unknown command, whose refusal shows that a script has finished the line before it."""

STEPS = {
    "First question (files)": "Where is the socket timeout set?",
    "Next question (files)": "How are the headers of an email parsed?",
    "`/refresh` (files)": "/refresh",
    "`/add` (pinned file)": "/add long.py",
    "Question (pinned file)": "What does the last class in it do?",
    "`/files` (pinned file)": "/files",
    "`/drop`": "/drop",
    "Propose (edit)": EDIT_REQUEST,
    "`/accept` (edit)": "/accept",
    "Question after it (files)": "Where is a temporary folder removed?",
    "Review (diff)": "Review my uncommitted changes",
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
    "`/share` (messages)": "/share local",
    "`/unshare`": "/unshare",
    "`/load` (conversations)": "/load many.jsonl #all",
    "First `/search` (conversations)": "/search context manager",
    "Next `/search` (conversations)": "/search keyword arguments",
    "`/open` (conversations)": "/open",
    "`/clear`": "/clear",
    "`/model`": "/model",
    "`/help`": "/help",
}
"""The last line of each is timed. The size that grows is in brackets."""


def library_source():
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(path.read_text("utf-8", "replace") for path in paths)


def part(number):
    return f"package{number // 50}/part{number}.py"


def write_repo(root, source, scale):
    lines = cycle(source.splitlines(keepends=True))
    for number in range(FILES * scale):
        path = root / part(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("REVISION = 1\n" + "".join(islice(lines, 40)), "utf-8")
    (root / "long.py").write_text(source[: PINNED_BYTES * scale], "utf-8")
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *words], check=True)


def write_conversations(folder, source, scale):
    words = cycle(" ".join(topics.values()).split())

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


def answer(request, scale):
    question = request["messages"][-1]["content"]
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
        if not line.startswith("/") or line in ("/retry", "/unmask", "/fix"):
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


FACES = {
    "library": lambda root, server: Piped("benchmarks.wide", "--library", root, server.url),
    "terminal": lambda root, server: Piped(
        "chatcore", "chat", "--repo", root, "--model", "openai/test", "--base-url", server.url
    ),
    "page": Page,
}


def time_steps(face, wall):
    process = psutil.Process(face.process.pid)
    clock = time.perf_counter if wall else lambda: sum(process.cpu_times()[:4])
    face.enter("/help")
    for label, lines in STEPS.items():
        for line in lines.split("\n"):
            began = clock()
            face.enter(line)
        yield label, clock() - began


def measure(scale, faces, wall):
    with tempfile.TemporaryDirectory() as name, ScriptedServer() as server:
        root, home, source = Path(name, "repo"), Path(name, "home"), library_source()
        # Search by meaning is measured by benchmarks.memory_search, so its model is kept away.
        os.environ.update(HF_HOME=name, HF_HUB_OFFLINE="1")
        os.environ.update(CHATCORE_HOME=str(home), OLLAMA_HOST=server.root)
        server.default = lambda request: answer(request, scale)
        write_repo(root, source, scale)
        with Chat(root, "openai/test", server.url) as chat:
            chat.ask("/refresh")
        for face in faces:
            shutil.rmtree(home / "data")
            (home / "data/sessions").mkdir(parents=True)
            write_conversations(home / "data/sessions", source, scale)
            with closing(FACES[face](root, server)) as running:
                yield face, dict(time_steps(running, wall))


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
