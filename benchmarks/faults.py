"""Crash, starve and crowd Chatcore, then count what was lost.

    python -m benchmarks.faults [--kills 300] [--turns 5000] [--small-disk DIR]

DIR is an empty file system of a few megabytes, which the run fills.
"""

import argparse
import asyncio
import gc
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, count
from pathlib import Path

import psutil

from chatcore import Chat, ChatcoreError, read_conversations
from chatcore.chat.activity import Policy
from chatcore.chat.core import Core
from chatcore.chat.events import End, Printed, Started
from chatcore.commands import submit
from chatcore.settings import load_settings
from tests.support.browser import Site
from tests.support.chats import wait_until
from tests.support.scripted import Reply, ScriptedServer
from tests.support.socket_client import Client

KINDS = ("reply", "save", "import", "accept", "card", "command")
CHUNK_SECONDS = 0.02
SLOW_REPLY = [f"w{number} " for number in range(90)]
EDITED_FILES = [f"part{number}.py" for number in range(12)]
IMPORTED_MESSAGES = 200
# It leaves a daemon and a process that ignores SIGTERM, and names them beside the repo.
COMMAND = (
    "setsid sh -c 'sleep 600 & echo $! >>../pids'; (trap '' TERM; sleep 600) & echo $! >>../pids; "
    "echo up; while true; do echo working; sleep 0.01; done"
)


def answer(request):
    question = request["messages"][-1]["content"]
    if question.endswith("slowly"):
        return Reply(SLOW_REPLY, delay=CHUNK_SECONDS)
    if question.endswith("Change every part"):
        block = "{}\n<<<<<<< SEARCH\nstate = 'old'\n=======\nstate = 'new'\n>>>>>>> REPLACE\n"
        return Reply(["\n".join(block.format(name) for name in EDITED_FILES)])
    if question.endswith("Edit and run"):
        edits = [("edit_file", {"path": name, "old": "old", "new": "new"}) for name in EDITED_FILES]
        return Reply(tool_calls=[*edits, ("run", {"command": COMMAND})])
    return Reply(["An answer about the parts. " * 20])


def open_chat(folder, url, approve=None):
    return Chat(folder / "repo", "openai/test", url, sessions=folder / "sessions", approve=approve)


def edit_and_run(kind, folder, url):
    """Gets as far as a card that waits, or a command that runs, and stays there."""

    def approve(request):
        if kind == "card":
            print("ready", flush=True)
            threading.Event().wait()
        return True

    for event in open_chat(folder, url, approve).stream("Edit and run"):
        if isinstance(event, Printed) and "up" in event.new:
            print("ready", flush=True)


def check_restart(kind, folder, server):
    """The command is gone, nothing starts by itself, and the edits can still be decided."""
    pids = folder / "pids"
    started = pids.read_text() if pids.exists() else ""
    assert len(started.split()) == (2 if kind == "command" else 0)
    wait_until(lambda: not any(psutil.pid_exists(int(pid)) for pid in started.split()))
    part, requests = folder / "repo" / EDITED_FILES[0], len(server.calls)
    assert ("new" in part.read_text()) == (kind == "command")
    settings = load_settings(chosen_model="openai/test", base_url=server.url)
    with closing(Core(settings, folder / "repo")) as core:
        core.policy = Policy(can_ask=True, allow_edits=True)
        core.start_background()
        session = core.last()
        assert not (session.turns or session.activity.waiting)
        assert session.send("Where were we?").future.result(60).status == "done"
        assert len(server.calls) == requests + 1
        submit(session, "/undo" if kind == "command" else "/accept")
    assert ("new" in part.read_text()) == (kind == "card")
    assert (pids.read_text() if pids.exists() else "") == started


def work(kind, folder, url):
    """Runs in the process that gets killed. Each line that it prints is a promise to check."""
    if kind in ("card", "command"):
        edit_and_run(kind, folder, url)
    chat = open_chat(folder, url)
    chat.ask("Change every part" if kind == "accept" else "Warm up")
    if kind == "save":
        chat.load(write_export(folder, 1))
        chat.save("saved")
    export = write_export(folder, 150) if kind == "import" else None
    print("ready", flush=True)
    for number in count():
        if kind == "reply":
            for event in chat.stream(f"Question {number}, {'slowly' if number % 2 else 'fast'}"):
                if isinstance(event, Started | End):
                    print(type(event).__name__, event.reply.id, flush=True)
        elif kind == "save":
            chat.save("saved")
        elif kind == "import":
            chat.load(export)
        else:
            chat.ask("/accept")
            chat.ask("/undo")
            chat.ask("Change every part")


def write_export(folder, conversations):
    path = folder / "export.jsonl"
    with path.open("w") as file:
        for number in range(conversations):
            messages = [
                {"role": ("user", "assistant")[turn % 2], "content": f"Turn {turn} of {number}"}
                for turn in range(IMPORTED_MESSAGES)
            ]
            print(json.dumps({"messages": messages}), file=file)
    return path


@contextmanager
def scene(home=None):
    """A fresh repo, store and model server."""
    with tempfile.TemporaryDirectory() as name, ScriptedServer() as server:
        folder = Path(name)
        (folder / "repo").mkdir()
        for file in EDITED_FILES:
            (folder / "repo" / file).write_text("state = 'old'\n")
        os.environ.update(CHATCORE_HOME=str(home or folder / "home"), OLLAMA_HOST=server.root)
        server.default = answer
        yield folder, server


def stored_conversations(folder):
    """Opens the store as a restart does."""
    with closing(Core(load_settings(), folder / "repo")) as core:
        assert not core.notices, core.notices
        assert core.store.database.query("PRAGMA integrity_check") == [("ok",)]
        return [list(core.open(header.id).messages) for header in core.store.headers()]


def kill_once(kind, delay):
    """Returns how many seconds of a partial reply were lost. Asserts that nothing else was."""
    with scene() as (folder, server):
        command = [sys.executable, "-m", "benchmarks.faults", "--work", kind, folder, server.url]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as worker:
            assert worker.stdout.readline() == "ready\n", worker.stderr.read()
            time.sleep(delay)
            assert worker.poll() is None, worker.stderr.read()
            worker.kill()
            killed = time.time()
            promises = [line.split() for line in worker.stdout]
            # An edit's watchdog shares this pipe, so its end is the watchdog's.
            assert worker.stderr.read() == ""

        files = {path.name: path.read_text() for path in (folder / "repo").iterdir()}
        assert sorted(files) == sorted(EDITED_FILES) and len(set(files.values())) == 1, files
        conversations = stored_conversations(folder)
        by_id = {message.id: message for messages in conversations for message in messages}
        assert all(message.status != "streaming" for message in by_id.values())
        for event, reply in promises:
            assert by_id[by_id[reply].parent].role == "user"
            assert event == "Started" or by_id[reply].status == "done"
        if kind == "save":
            saved = read_conversations(folder / "sessions/saved.json")
            assert len(saved[0].messages) == IMPORTED_MESSAGES
        if kind == "import":
            assert {len(messages) for messages in conversations} <= {2, IMPORTED_MESSAGES}
        if kind in ("card", "command"):
            check_restart(kind, folder, server)
        return seconds_lost(conversations[0], server.calls[-1], killed) if kind == "reply" else 0


def seconds_lost(messages, call, killed):
    question, reply = messages[-2:]
    asked = call.body["messages"][-1]["content"]
    assert any(asked.endswith(message.content) for message in messages[-4::2])
    if reply.status == "done" or not asked.endswith(question.content) or "fast" in asked:
        return 0
    assert "".join(SLOW_REPLY).startswith(reply.content)
    return max(killed - call.arrived - len(reply.content.split()) * CHUNK_SECONDS, 0)


def kills(total):
    randomness = random.Random(1)
    done, worst = Counter(), 0
    for number in range(total):
        kind = KINDS[number % len(KINDS)]
        worst = max(worst, kill_once(kind, randomness.uniform(0, 2 if kind == "reply" else 0.4)))
        done[kind] += 1
    assert worst <= 1, f"a partial reply was {worst:.2f} s short"
    print(f"kill -9: {dict(done)}; nothing lost; a partial reply at most {worst:.2f} s short")


def full_disk(disk):
    with scene(home=disk / "home") as (folder, server), open_chat(folder, server.url) as chat:
        chat.ask("Before")
        filler = disk / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(4096)):
                pass
        errors = []
        for line in ["While full"] * 10 + [f"/save {disk / 'saved.json'}"]:
            try:
                chat.ask(line)
            except ChatcoreError as error:
                errors.append(str(error))
        filler.unlink()
        chat.ask("After")
        shown = chat.messages
        assert stored_conversations(folder) == [shown]
    assert errors and all(re.search("full|space", error) for error in errors), errors
    print(f"full disk: {len(errors)} of 11 actions refused with the cause; nothing shown was lost")


def ask_on_page(site, conversation, questions):
    """Over the page's own socket, as a browser tab does."""
    with Client(site.link, f"c={conversation}") as tab:
        for text in questions:
            tab.call("send", text=text)


def crowd(each):
    """Two page servers and a terminal, all asking in one conversation at once."""
    asked = [[f"Question {n} from {who}" for n in range(each)] for who in ("A", "B", "terminal")]
    with scene() as (folder, server), ExitStack() as running, ThreadPoolExecutor() as threads:
        chat = running.enter_context(open_chat(folder, server.url))
        chat.ask("Opening")
        conversation = json.loads(chat.save("opening").read_bytes())["id"]
        sites = [Site(folder / "repo", server) for _ in range(2)]
        for site in sites:
            running.callback(site.stop)
        pages = threads.map(ask_on_page, sites, [conversation] * 2, asked)
        terminal = [sys.executable, "-m", "chatcore", "chat", "--resume", "--repo", folder / "repo"]
        subprocess.run(
            [*terminal, "--model", "openai/test", "--base-url", server.url],
            input="\n".join(asked[2]).encode(),
            capture_output=True,
            check=True,
        )
        list(pages)
        wait_until(lambda: sum(m.status == "done" for m in chat.messages) == 6 * each + 2)
        (messages,) = stored_conversations(folder)
    assert sorted(message.content for message in messages[2::2]) == sorted(chain(*asked))
    assert [message.role for message in messages] == ["user", "assistant"] * (3 * each + 1)
    print(f"two servers and a terminal: {3 * each} turns on one branch, all answered and paired")


def resources(chat):
    async def tasks():
        return len(asyncio.all_tasks())

    gc.collect()
    process = psutil.Process()
    return {
        "MB": round(process.memory_info().rss / 1e6),
        "files and sockets": process.num_fds(),
        "threads": threading.active_count(),
        "tasks": chat._core.loop.run(tasks()),
    }


def soak(turns):
    """Conversations of 100 turns, since one that stays open rightly grows with its messages."""
    with scene() as (folder, server), open_chat(folder, server.url) as chat:
        for turn in range(1, turns + 1):
            chat.ask(f"What state is part{turn % 12}.py in? This is question {turn}.")
            server.calls.clear()
            if turn % 100 == 0:
                chat.ask("/clear")
            if turn % (turns // 5) == 0:
                print(f"turn {turn:>5}: {resources(chat)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--turns", type=int, default=5000)
    parser.add_argument("--small-disk", type=Path)
    parser.add_argument("--work", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.work:
        work(args.work[0], Path(args.work[1]), args.work[2])
    if args.kills:
        kills(args.kills)
    if args.small_disk:
        full_disk(args.small_disk)
    crowd(30)
    if args.turns:
        soak(args.turns)


if __name__ == "__main__":
    main()
