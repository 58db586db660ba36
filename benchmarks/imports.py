"""Conversation files: are real exports read right, and how fast is a large one?

    python -m benchmarks.imports DATA [--peers PYTHON] [--megabytes 200]

DATA is a folder of real exports with an expected.json. The large export repeats its ChatGPT
conversations under new ids. PYTHON is an interpreter that has convoviz and chatgpt-to-sqlite.
Every run is a fresh process, imports included. Peak memory needs Linux or macOS.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from chatcore.history.files import read_conversations
from chatcore.history.messages import Conversation

READ = "from chatcore.history.files import read_conversations; found = read_conversations(path)"
STORE = f"""{READ}
from chatcore.history.adopt import adopt_all
from chatcore.history.database import Database
from chatcore.history.store import Store
adopt_all(Store(Database(database), ""), found, may_pin=bool)
"""
JSON_LOAD = "import json; json.loads(path.read_bytes())"
CONVOVIZ = "from convoviz.io.loaders import load_collection_from_json as load; load(path)"
TO_SQLITE = "from chatgpt_to_sqlite.cli import cli; cli(['export', str(path), str(database)])"
ARGUMENTS = "import sys, pathlib; path, database = map(pathlib.Path, sys.argv[1:])\n"


def agrees(conversation: Conversation, expected: dict[str, Any]) -> bool:
    def openings(role: str) -> list[str]:
        return [m.content.strip()[:60] for m in conversation.messages if m.role == role]

    questions, answers = openings("user"), openings("assistant")
    text = "\n".join(message.content for message in conversation.messages)
    return (
        expected["title"] in (None, conversation.title)
        and expected["first_user"] == (questions[0] if questions else None)
        and expected["last_assistant"] == (answers[-1] if answers else None)
        and expected["user_messages"] == len(questions)
        and not any(absent in text for absent in expected["absent"])
    )


def check(data: Path) -> None:
    print("| File | Conversations read as expected |\n|---|---|")
    for name, expected in json.loads((data / "expected.json").read_bytes()).items():
        found = read_conversations(data / name)
        right = sum(map(agrees, found, expected)) if len(found) == len(expected) else 0
        print(f"| {name} | {right} of {len(expected)} |")


def write_export(data: Path, path: Path, megabytes: int) -> int:
    """Returns the number of conversations."""
    samples = [
        json.dumps(conversation)
        for file in sorted(data.glob("chatgpt*.json"))
        for conversation in json.loads(file.read_bytes())
    ]
    uuid_end = re.compile(r'-[0-9a-f]{12}"')
    with path.open("w", encoding="utf-8") as file:
        size = 0
        for number, sample in enumerate(itertools.cycle(samples)):
            size += file.write(("," if number else "[") + uuid_end.sub(f'-{number:012}"', sample))
            if size >= megabytes * 10**6:
                break
        file.write("]")
    return number + 1


def run(python: str, code: str, path: Path, database: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds, and peak memory in MB."""
    started = time.perf_counter()
    command = [python, "-c", ARGUMENTS + code, str(path), str(database)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {code}")
    unit = 1 if sys.platform == "darwin" else 1024
    cpu = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - started, cpu, usage.ru_maxrss * unit / 10**6


def measure(data: Path, peers: str | None, megabytes: int) -> None:
    rows = [
        ("Read", "Chatcore", sys.executable, READ, "ours"),
        ("Read", "json.loads alone", sys.executable, JSON_LOAD, "none"),
        ("Read", "convoviz", peers, CONVOVIZ, "none"),
        ("Read and store", "Chatcore", sys.executable, STORE, "ours"),
        ("Read and store", "chatgpt-to-sqlite", peers, TO_SQLITE, "theirs"),
        ("The same again", "Chatcore", sys.executable, STORE, "ours"),
        ("The same again", "chatgpt-to-sqlite", peers, TO_SQLITE, "theirs"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "conversations.json")
        count = write_export(data, path, megabytes)
        print(f"\n{megabytes} MB, {count:,} conversations\n")
        print("| Job | Tool | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|---|")
        for job, tool, python, code, database in rows:
            if python:
                seconds, cpu, peak = run(python, code, path, Path(folder, f"{database}.db"))
                print(f"| {job} | {tool} | {seconds:.1f} | {cpu:.1f} | {peak:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--megabytes", type=int, default=200)
    options = parser.parse_args()
    check(options.data)
    for megabytes in (options.megabytes // 10, options.megabytes):
        measure(options.data, options.peers, megabytes)


if __name__ == "__main__":
    main()
