"""What a turn costs in tokens, time and memory, beside opencode.

    python -m benchmarks.turn SOURCE QUESTION [--opencode PROGRAM] [--runs 7]

SOURCE is a Python project's folder, which is copied into a new git repo, and QUESTION is about its
code. A scripted model on loopback has each tool read 30 files, one a step. Every tool runs once
first, to warm its caches and index. The runs then take turns, and the table has their medians.
Run it where only loopback exists, so that no tool waits for the network:
`unshare --net sh -c 'ip link set lo up && python -m benchmarks.turn ...'`.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens
from tests.support.scripted import Reply, ScriptedServer

STEPS = 30
WINDOW = 200_000
SETTLING_SECONDS = 3
"""Indexes distrust the times of files that were written a moment ago."""
UNITS = {
    "Instructions and tools": "{:,.0f} tokens",
    "First request": "{:,.0f} tokens",
    "Start to the first request": "{:.3f} s",
    "From a tool call to the next request": "{:.4f} s",
    "Peak memory": "{:.0f} MB",
}


def make_repo(source: Path, root: Path) -> int:
    shutil.copytree(source, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
    for words in (["init"], ["add", "-A"], ["commit", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=root, check=True, capture_output=True)
    return subprocess.check_output(["git", "ls-files"], cwd=root).count(b"\n")


def environment(home: Path, server: ScriptedServer) -> dict[str, str]:
    """Every tool knows the scripted server, and no other."""
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": server.url, "apiKey": "unused"},
        "models": {"test": {"limit": {"context": WINDOW, "output": 32_000}}},
    }
    config = {"provider": {"scripted": provider}, "model": "scripted/test", "share": "disabled"}
    return (
        {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        | dict.fromkeys(("HOME", "CHATCORE_HOME"), str(home))
        | dict.fromkeys(("OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE"), "1")
        | {"OLLAMA_HOST": server.root, "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1"}
        | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    )


def reading(files: list[Path]):
    """A model that reads the start of each file with whichever tool it is offered."""

    def answer(body: dict) -> Reply:
        names = [tool["function"]["name"] for tool in body.get("tools", [])]
        step = sum(message["role"] == "tool" for message in body["messages"])
        if not names or step == len(files):
            return Reply("Done.")
        if "read_file" in names:
            return Reply(tool_calls=[("read_file", {"path": str(files[step]), "end": 100})])
        return Reply(tool_calls=[("read", {"filePath": str(files[step]), "limit": 100})])

    return answer


def tokens(messages: list[dict], tools: list[dict]) -> int:
    texts = [m["content"] if isinstance(m["content"], str) else json.dumps(m) for m in messages]
    return sum(count_tokens(text) + MESSAGE_OVERHEAD for text in [*texts, json.dumps(tools)])


def run(command: list[str], root: Path, env: dict[str, str], server: ScriptedServer) -> list[float]:
    """A figure for each of UNITS. Memory is that of the process and its children together."""
    server.calls.clear()
    began, peak = time.time(), 0
    with tempfile.TemporaryFile() as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = psutil.Popen(command, cwd=root, env=env | {"PWD": str(root)}, **streams)
        while process.poll() is None:
            with suppress(psutil.Error):
                # A child that is about to become git still counts all of its parent's pages.
                tree = [process, *process.children(recursive=True)]
                sizes = {tuple(each.cmdline()): each.memory_info().rss for each in reversed(tree)}
                peak = max(peak, sum(sizes.values()))
            time.sleep(0.05)
        # opencode also asks for a title, without tools.
        calls = [call for call in server.calls if call.body.get("tools")]
        if process.returncode or len(calls) != STEPS + 1:
            output.seek(0)
            sys.exit(f"{command[0]} made {len(calls)} requests:\n{output.read().decode()}")
    messages, tools = calls[0].body["messages"], calls[0].body["tools"]
    return [
        tokens([message for message in messages if message["role"] == "system"], tools),
        tokens(messages, tools),
        calls[0].arrived - began,
        statistics.mean(after.arrived - before.arrived for before, after in pairwise(calls)),
        peak / 1e6,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", type=Path)
    parser.add_argument("question")
    parser.add_argument("--opencode", default=shutil.which("opencode"))
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        root = Path(folder, "repo")
        print(f"{args.source.name}: {make_repo(args.source, root):,} files\n")
        time.sleep(SETTLING_SECONDS)
        files = sorted(path for path in root.rglob("*.py") if path.stat().st_size > 3000)[:STEPS]
        server.window, server.default = WINDOW, reading(files)
        env = environment(Path(folder, "home"), server)
        ours = [sys.executable, "-m", "chatcore", "chat", "--model", "openai/test"]
        commands = {"Chatcore": [*ours, "--base-url", server.url]}
        if args.opencode:
            commands["opencode"] = [args.opencode, "run"]
        rounds = [
            [run([*words, args.question], root, env, server) for words in commands.values()]
            for _ in range(args.runs + 1)
        ][1:]
    print(f"| Measure | {' | '.join(commands)} | Ratio |\n{'|---' * (len(commands) + 2)}|")
    for at, (name, unit) in enumerate(UNITS.items()):
        medians = [statistics.median(run[at] for run in runs) for runs in zip(*rounds, strict=True)]
        cells = " | ".join(map(unit.format, medians))
        print(f"| {name} | {cells} | {medians[-1] / medians[0]:.1f}x |")


if __name__ == "__main__":
    main()
