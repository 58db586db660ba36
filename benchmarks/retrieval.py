"""Retrieval: is the right code in the prompt, and how long does finding it take?

    python -m benchmarks.retrieval DATA:CORPORA ... [--only CORPUS ...] [--bm25s PYTHON] ...

`benchmarks.retrieval_data` describes the sets. Each PYTHON is an interpreter that has that tool.
Set CHATCORE_HOME to keep the indexes between runs: embedding is the slow part.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.retrieval_data import Found, marks, open_chat, print_marks, read_sets
from chatcore.tokens import count_tokens

PEERS = ("bm25s", "semble", "aider")
PEER_TOKENS = 6000
"""How much of a peer's ranking counts as sent: about what Chatcore has for code."""

Questions = dict[Path, list[dict]]
Answer = tuple[dict, dict[str, float], float]
"""A question, its marks and the seconds that it took."""


def run_chatcore(questions: Questions) -> Iterator[Answer]:
    for root, asked in questions.items():
        with open_chat(root) as chat:
            chat.ask("/refresh")
            for question in asked:
                began = time.perf_counter()
                prompt = chat.preview(question["query"])
                seconds = time.perf_counter() - began
                found = [(snippet.path, snippet.start, snippet.end) for snippet in prompt.snippets]
                yield question, marks(question, found, found), seconds


def within_budget(root: Path, found: Found) -> Found:
    """Chunks, or whole files, in order, passing over those that no longer fit."""
    kept, room = [], PEER_TOKENS
    for path, start, end in found:
        lines = (root / path).read_text(errors="replace").split("\n")
        start, end = start or 1, end or len(lines)
        text = "\n".join(lines[start - 1 : end])
        if len(text) < 10 * room and (tokens := count_tokens(text)) <= room:
            kept.append((path, start, end))
            room -= tokens
    return kept


def run_peer(peer: str, python: str, questions: Questions, cache: str) -> Iterator[Answer]:
    queries = {str(root): [each["query"] for each in asked] for root, asked in questions.items()}
    quiet = {
        "AIDER_ANALYTICS": "false",
        "AIDER_CHECK_UPDATE": "false",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "SEMBLE_CACHE_LOCATION": cache,
    }
    printed = subprocess.run(
        [python, "-P", Path(__file__).with_name("retrieval_peers.py")],
        input=json.dumps({"peer": peer, "queries": queries, "cache": cache, "first": "main"}),
        env=os.environ | quiet,
        capture_output=True,
        text=True,
    )
    if printed.returncode:
        raise SystemExit(f"{peer} failed:\n{printed.stderr[-2000:]}")
    report = json.loads(printed.stdout)
    print(f"Ran {report['label']}.")
    for root, asked in questions.items():
        answers = report["projects"][str(root)]["answers"]
        for question, (seconds, found) in zip(asked, answers, strict=True):
            yield question, marks(question, found, within_budget(root, found)), seconds


def report(tool: str, answers: list[Answer]) -> None:
    median = statistics.median(seconds for *_, seconds in answers)
    print(f"{tool}: a median of {median * 1000:.0f} ms\n")
    print_marks((question["kind"], marked) for question, marked, _ in answers)
    print_marks((f"{each['corpus']}, {each['kind']}", marked) for each, marked, _ in answers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", metavar="DATA:CORPORA")
    parser.add_argument("--only", nargs="+", default=(), metavar="CORPUS")
    for peer in PEERS:
        parser.add_argument(f"--{peer}", metavar="PYTHON")
    options = parser.parse_args()
    questions = read_sets(options.sets, options.only)
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("CHATCORE_HOME", home)
        report("Chatcore", list(run_chatcore(questions)))
        for peer in PEERS:
            if python := getattr(options, peer):
                report(peer, list(run_peer(peer, python, questions, home)))


if __name__ == "__main__":
    main()
