"""Many guests at once, on loopback, beside a batched gr.ChatInterface.

    python -m benchmarks.sharing SOURCE [--guests 50] [--watchers 200] [--rounds 3]

SOURCE is a Python project's folder, from which the reply's Markdown is drawn. Guests speak each
server's own protocol, without browsers. A token is late by the time since the model was due to
send it, so a server that reads slowly gains nothing.
"""

import argparse
import asyncio
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from urllib.parse import urljoin
from xml.etree import ElementTree

import httpx
import psutil
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.page_script import Script
from tests.support.scripted import Reply, openai_frames

REPLY_TOKENS, RATE = 2_000, 200
PATIENCE_SECONDS = 120
CONFIG = "[share]\nturns_per_minute = 1000\nmax_tokens = 100000000\n"
STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
    b"Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
)

Ask = Callable[[str], Awaitable[list[float]]]
"""Sends a question. Returns when each update of the reply arrived."""


class Model:
    """Sends one reply to everyone, a token to an HTTP chunk, as providers do."""

    def __init__(self, tokens: list[str]) -> None:
        self.text, self.first, self.last = "".join(tokens), tokens[0], tokens[-1].strip()
        self.due: dict[str, float] = {}
        """When the last token is due, by question."""
        before, frames, after = openai_frames(Reply(tokens, usage=(100, len(tokens))))
        self._chunks = [b"%x\r\n%b\r\n" % (len(each), each) for each in (before, *frames, after)]

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = await reader.readuntil(b"\r\n\r\n")
        size = re.search(rb"(?i)content-length: (\d+)", head)
        body = await reader.readexactly(int(size[1]) if size else 0)
        if question := re.findall(rb"question-\w+", body):
            before, *frames, after = self._chunks
            writer.write(STREAM_HEAD + before)
            began = time.monotonic()
            self.due[question[-1].decode()] = began + (len(frames) - 1) / RATE
            for at, frame in enumerate(frames):
                if (wait := began + at / RATE - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                writer.write(frame)
            writer.write(after + b"0\r\n\r\n")
        else:
            writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
        writer.close()


@dataclass(frozen=True)
class Round:
    first: float
    late: float
    whole: float
    """All three of the guest who waited longest, in seconds."""
    cpu: float
    gap: float
    """The median guest's longest wait for more text."""


@asynccontextmanager
async def running(command: list[str], home: Path, root: str) -> AsyncIterator[psutil.Popen]:
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "CHATCORE_HOME": str(home)}
    environment |= {"OLLAMA_HOST": root, "HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1"}
    environment |= {"GRADIO_ANALYTICS_ENABLED": "False"}
    process = psutil.Popen(command, cwd=home, env=environment, stdout=subprocess.PIPE, text=True)
    try:
        yield process
    finally:
        process.terminate()
        await asyncio.to_thread(process.wait)


async def printed_address(process: psutil.Popen) -> str:
    while line := await asyncio.to_thread(process.stdout.readline):
        if found := re.search(r"http://\S+", line):
            return found[0]
    sys.exit("A server did not start.")


async def enter(link: str, exits: AsyncExitStack, http: httpx.AsyncClient) -> ClientConnection:
    http.cookies.clear()
    headers = (await http.get(link)).headers
    cookie = headers["set-cookie"].partition(";")[0]
    folder = urljoin(link, headers["location"]).partition("?")[0]
    address = folder.replace("http", "ws", 1) + "socket"
    tab = connect(address, additional_headers={"cookie": cookie}, proxy=None, max_size=None)
    return await exits.enter_async_context(tab)


async def call(tab: ClientConnection, action: str, **values: str) -> None:
    await tab.send(json.dumps({"call": 1, "action": action, "values": values}))


async def refresh(tab: ClientConnection, *actions: str) -> None:
    """What the page's script asks for, a moment after a turn starts or ends."""
    await asyncio.sleep(0.25)
    for action in actions:
        await call(tab, action)


async def follow(tab: ClientConnection, model: Model) -> tuple[list[float], list[str]]:
    """The frames of text up to the reply's end, and when each arrived."""
    times, patches = [], []
    async for frame in tab:
        if frame.startswith('{"type":"patch"'):
            times.append(time.monotonic())
            patches.append(frame)
        elif frame.startswith('{"type":"end"'):
            assert json.loads(frame)["message"]["content"] == model.text
            break
    return times, patches


def drawn(frames: list[str]) -> str:
    """The text on a page that has applied these frames' patches."""
    page = ElementTree.Element("page")

    def elements(html: str) -> list[ElementTree.Element]:
        return list(ElementTree.fromstring(f"<x>{html.replace('<br>', '<br/>')}</x>"))

    for patch in (json.loads(frame)["patch"] for frame in frames):
        del page[patch["blocks"] :]
        if "rows" in patch:
            holder = next(e for e in page[-1].iter() if "rows" in e.get("class", "").split())
            holder[patch["rows"] :] = elements(patch.get("rows_html", ""))
        page.extend(elements(patch.get("html", "")))
    return "".join("".join(page.itertext()).split())


def chatcore_guest(tab: ClientConnection, model: Model) -> Ask:
    async def ask(question: str) -> list[float]:
        await call(tab, "send", text=question)
        refreshing = refresh(tab, "status", "conversations", "context")
        (times, _), _ = await asyncio.gather(follow(tab, model), refreshing)
        await refresh(tab, "context")
        return times

    return ask


def gradio_guest(http: httpx.AsyncClient, address: str, index: int, model: Model) -> Ask:
    async def ask(question: str) -> list[float]:
        event = {"data": [question, None], "fn_index": index, "session_hash": question}
        (await http.post(f"{address}/gradio_api/queue/join", json=event)).raise_for_status()
        times = []
        events = f"{address}/gradio_api/queue/data?session_hash={question}"
        async with http.stream("GET", events) as stream:
            async for line in stream.aiter_lines():
                if '"process_generating"' in line:
                    times.append(time.monotonic())
                elif '"process_completed"' in line:
                    assert json.loads(line[6:])["output"]["data"][0] == model.text, line[:500]
                    break
        return times

    return ask


def cpu_of(process: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:4]) for each in [process, *process.children(recursive=True)])


async def crowd(guests: list[Ask], process: psutil.Process, model: Model) -> Round:
    questions = [f"question-{os.urandom(6).hex()}" for _ in guests]
    cpu, began = cpu_of(process), time.monotonic()
    asking = (ask(question) for ask, question in zip(guests, questions, strict=True))
    times = await asyncio.wait_for(asyncio.gather(*asking), PATIENCE_SECONDS)
    await asyncio.sleep(0.5)
    return Round(
        first=max(each[0] for each in times) - began,
        late=max(each[-1] - model.due[asked] for asked, each in zip(questions, times, strict=True)),
        whole=max(each[-1] for each in times) - began,
        cpu=cpu_of(process) - cpu,
        gap=statistics.median(max(b - a for a, b in pairwise([began, *each])) for each in times),
    )


async def watch(
    owner: ClientConnection, tabs: list[ClientConnection], process: psutil.Process, model: Model
) -> str:
    cpu = cpu_of(process)
    await call(owner, "send", text="question-watched")
    following = asyncio.gather(*(follow(tab, model) for tab in [owner, *tabs]))
    await asyncio.gather(*(refresh(tab, "status") for tab in tabs))
    (*_, owners), *seen = await asyncio.wait_for(following, PATIENCE_SECONDS)
    cpu, text = cpu_of(process) - cpu, drawn(owners)
    assert text.startswith(model.first) and text.endswith(model.last)
    same = sum(drawn(frames) == text for *_, frames in seen)
    late = max(times[-1] for times, _ in seen) - model.due["question-watched"]
    return (
        f"{same} of {len(tabs)} watchers drew the owner's text. "
        f"Last token {late:.2f} s late at worst; server CPU {cpu:.1f} s."
    )


async def watch_link(owner: ClientConnection) -> str:
    await call(owner, "send", text="/share local")
    while not (found := re.search(r"http://[^\\\"]+token=[\w-]+", await owner.recv())):
        pass
    return found[0]


async def measure(args: argparse.Namespace, home: Path, exits: AsyncExitStack) -> None:
    model = Model(Script(args.source).markdown(REPLY_TOKENS))
    listener = await asyncio.start_server(model.serve, "127.0.0.1", 0, backlog=1024)
    root = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    http = await exits.enter_async_context(
        httpx.AsyncClient(trust_env=False, timeout=None, limits=httpx.Limits(max_connections=None))
    )
    words = [sys.executable, "-m", "chatcore", "--repo", str(home / "repo"), "--no-browser"]
    words += ["--port", "0", "--model", "openai/test", "--base-url", f"{root}/v1"]
    ours = await exits.enter_async_context(running([*words, "--share", "local"], home, root))
    owners_link, demo_link = await printed_address(ours), await printed_address(ours)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    # Without -P, the secrets.py beside the script would hide Python's own.
    script = str(Path(__file__).with_name("sharing_gradio.py"))
    words = [sys.executable, "-P", script, f"{root}/v1", port]
    peer = await exits.enter_async_context(running(words, home, root))
    address = await printed_address(peer)
    handlers = (await http.get(f"{address}/config")).json()["dependencies"]
    # This handler for API clients does less than the page's own, which also sends the history.
    index = next(each["id"] for each in handlers if each["api_name"] == "answer")

    tabs = [await enter(demo_link, exits, http) for _ in range(args.guests)]
    crowds = {
        "Chatcore": ([chatcore_guest(tab, model) for tab in tabs], ours),
        "gr.ChatInterface": ([gradio_guest(http, address, index, model)] * args.guests, peer),
    }
    rounds: dict[str, list[Round]] = {name: [] for name in crowds}
    for _ in range(args.rounds):
        for name, (guests, process) in crowds.items():
            rounds[name].append(await crowd(guests, process, model))
    print_table(rounds, args.guests)

    owner = await enter(owners_link, exits, http)
    link = await watch_link(owner)
    watchers = [await enter(link, exits, http) for _ in range(args.watchers)]
    print(f"\n{await watch(owner, watchers, ours, model)}")


def print_table(rounds: dict[str, list[Round]], guests: int) -> None:
    print(f"{guests} guests, each getting {REPLY_TOKENS:,} tokens at {RATE} a second. Medians:\n")
    print(f"| | {' | '.join(rounds)} | Ratio |\n|---|---|---|---|")
    labels = {
        "first": "First token, slowest guest",
        "late": "Last token late by, slowest guest",
        "whole": "Question to last token, slowest guest",
        "gap": "Longest wait for more text, median guest",
        "cpu": "Server CPU",
    }
    for field, label in labels.items():
        ours, peers = (statistics.median(getattr(r, field) for r in rs) for rs in rounds.values())
        print(f"| {label} | {ours:.2f} s | {peers:.2f} s | {peers / ours:.1f}x |", flush=True)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    for name, default in (("--guests", 50), ("--watchers", 200), ("--rounds", 3)):
        parser.add_argument(name, type=int, default=default)
    args = parser.parse_args()
    async with AsyncExitStack() as exits:
        home = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        for folder in ("repo", "config"):
            (home / folder).mkdir()
        (home / "config/config.toml").write_text(CONFIG)
        await measure(args, home, exits)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main())
