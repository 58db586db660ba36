"""From process start to the request reaching a loopback server, beside llm and aider.

    python -m benchmarks.startup SOURCE QUESTION [--llm PROGRAM] [--aider PROGRAM] [--runs 9]

SOURCE is a project's folder, which is copied into a new git repo, and QUESTION is about its code.
Every tool runs once first, to warm its caches and index. The runs then take turns, and the table
has their medians. The peers' analytics, update checks and remote price lists are off.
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
from dataclasses import dataclass
from pathlib import Path

from tests.support.scripted import ScriptedServer

GENERAL = "What is the difference between TCP and UDP?"
MODEL_FACTS = {"max_input_tokens": 32768, "litellm_provider": "openai", "mode": "chat"}
AIDER_FLAGS = (
    *("--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-gitignore"),
    *("--no-show-model-warnings", "--no-auto-commits", "--yes-always", "--no-detect-urls"),
)
SETTLING_SECONDS = 3
"""Indexes distrust the times of files that were written a moment ago."""


@dataclass(frozen=True)
class Run:
    to_request: float
    to_exit: float
    cpu: float
    """Until exit, child processes included. Other work on the machine disturbs it least."""
    characters: int
    """In the request's messages."""


def make_repo(source: Path, root: Path) -> int:
    shutil.copytree(source, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
    for words in (["init"], ["add", "-A"], ["commit", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=root, check=True, capture_output=True)
    # Otherwise aider's log is an edited file, which Chatcore indexes and sends on each run.
    (root / ".git/info").mkdir(exist_ok=True)
    (root / ".git/info/exclude").write_text(".aider*\n")
    return subprocess.check_output(["git", "ls-files"], cwd=root).count(b"\n")


def prepare_home(home: Path, server: ScriptedServer) -> dict[str, str]:
    """An environment in which every tool knows the scripted server, and no other."""
    (prices := home / ".aider" / "caches").mkdir(parents=True)
    (prices / "model_prices_and_context_window.json").write_text(json.dumps({"test": MODEL_FACTS}))
    model = {"model_id": "test", "model_name": "test", "api_base": server.url}
    (home / "extra-openai-models.yaml").write_text(json.dumps([model]))
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    return (
        kept
        | dict.fromkeys(("HOME", "USERPROFILE", "CHATCORE_HOME", "LLM_USER_PATH"), str(home))
        | dict.fromkeys(("OPENAI_API_BASE", "OPENAI_BASE_URL"), server.url)
        | {"OLLAMA_HOST": server.root, "OPENAI_API_KEY": "unused", "LANG": "C.UTF-8"}
        | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_HUB_OFFLINE": "1"}
    )


def commands(args: argparse.Namespace, url: str) -> dict[str, list[str]]:
    ours = Path(sys.executable).with_name("chatcore")
    found = {"chatcore": [str(ours), "chat", "--model", "openai/test", "--base-url", url]}
    if args.llm:
        found["llm"] = [args.llm, "-m", "test"]
    if args.aider:
        found["aider"] = [args.aider, *AIDER_FLAGS, "--model", "openai/test", "--message"]
    return found


def timed(command: list[str], root: Path, env: dict[str, str], server: ScriptedServer) -> Run:
    server.calls.clear()
    began, spent = time.time(), sum(os.times()[2:4])
    done = subprocess.run(command, cwd=root, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    ended, cpu = time.time(), sum(os.times()[2:4]) - spent
    if done.returncode or not server.calls:
        sys.exit(f"{command[0]} failed:\n{(done.stdout + done.stderr).decode()}")
    first = server.calls[0]
    size = sum(len(str(message["content"])) for message in first.body["messages"])
    return Run(first.arrived - began, ended - began, cpu, size)


def print_rows(kind: str, runs: dict[str, list[Run]]) -> None:
    ours = statistics.median(run.to_request for run in runs["chatcore"])
    for tool, each in runs.items():
        request = statistics.median(run.to_request for run in each)
        end = statistics.median(run.to_exit for run in each)
        cpu = statistics.median(run.cpu for run in each)
        print(
            f"| {kind} | {tool} | {request:.3f} s | {request / ours:.1f}x | {end:.3f} s "
            f"| {cpu:.2f} s | {each[-1].characters:,} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", type=Path)
    parser.add_argument("question")
    parser.add_argument("--llm", default=shutil.which("llm"))
    parser.add_argument("--aider", default=shutil.which("aider"))
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        root = Path(folder, "repo")
        print(f"{args.source.name}: {make_repo(args.source, root):,} files\n")
        time.sleep(SETTLING_SECONDS)
        env, tools = prepare_home(Path(folder, "home"), server), commands(args, server.url)
        print("| Question | Tool | To the request | Ratio | To exit | CPU | Characters sent |")
        print("|---|---|---|---|---|---|---|")
        for kind, question in (("about the code", args.question), ("general", GENERAL)):
            rounds = [
                {
                    tool: timed([*words, question], root, env, server)
                    for tool, words in tools.items()
                }
                for _ in range(args.runs + 1)
            ]
            print_rows(kind, {tool: [each[tool] for each in rounds[1:]] for tool in tools})


if __name__ == "__main__":
    main()
