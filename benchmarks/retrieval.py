"""Retrieval: is the right code in the prompt, and how long does finding it take?

    python -m benchmarks.retrieval DATA CORPORA [--bm25s PYTHON] [--semble PYTHON] [--aider PYTHON]

DATA holds questions.jsonl: corpus, kind, query, gold (files) and lines (that the fix changed).
CORPORA holds a folder for each corpus. Each PYTHON is an interpreter that has that tool.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from chatcore import Chat
from chatcore.tokens import count_tokens
from tests.support.scripted import ScriptedServer

FIRST_QUERY = "where is the entry point defined?"
"""For every tool, a first index is timed up to the answer to this."""
AIDER_SAMPLE = 3
"""Queries a project for aider, which takes seconds for each."""
PEER_TOKENS = 7500
"""How much of a peer's ranking counts as in the prompt: about what Chatcore has for code."""

Found = list[tuple[str, int, int]]


@dataclass
class Results:
    label: str
    index_seconds: dict[str, float] = field(default_factory=dict)
    answers: list[tuple[dict, float, Found, Found]] = field(default_factory=list)
    """The question, the seconds, the ranking and the part of it that is in the prompt."""


@contextmanager
def open_chat(repo: Path) -> Iterator[Chat]:
    """At default settings. A preview calls no model, but a Chat has to be given one."""
    with ScriptedServer() as server:
        os.environ["OLLAMA_HOST"] = server.root
        with Chat(repo=repo, model="openai/test", base_url=server.url) as chat:
            yield chat


def run_chatcore(corpora: Path, questions: dict[str, list[dict]]) -> Results:
    results = Results("Chatcore")
    for corpus, asked in questions.items():
        began = time.perf_counter()
        with open_chat(corpora / corpus) as chat:
            chat.preview(FIRST_QUERY)
            results.index_seconds[corpus] = time.perf_counter() - began
            for question in asked:
                began = time.perf_counter()
                prompt = chat.preview(question["query"])
                seconds = time.perf_counter() - began
                found = [(snippet.path, snippet.start, snippet.end) for snippet in prompt.snippets]
                results.answers.append((question, seconds, found, found))
    return results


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


def run_peer(
    peer: str, python: str, corpora: Path, questions: dict[str, list[dict]], cache: str
) -> Results:
    if peer == "aider":
        questions = {
            corpus: random.Random(0).sample(asked, min(AIDER_SAMPLE, len(asked)))
            for corpus, asked in questions.items()
        }
    queries = {str(corpora / c): [q["query"] for q in asked] for c, asked in questions.items()}
    quiet = {
        "AIDER_ANALYTICS": "false",
        "AIDER_CHECK_UPDATE": "false",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        # As semble's own command line sets it.
        "SEMBLE_INDEX_WORKERS": "4",
        "SEMBLE_CACHE_LOCATION": cache,
    }
    printed = subprocess.run(
        [python, "-P", Path(__file__).with_name("retrieval_peers.py")],
        input=json.dumps({"peer": peer, "queries": queries, "cache": cache, "first": FIRST_QUERY}),
        env=os.environ | quiet,
        capture_output=True,
        text=True,
    )
    if printed.returncode:
        raise SystemExit(f"{peer} failed:\n{printed.stderr[-2000:]}")
    report = json.loads(printed.stdout)
    results = Results(report["label"])
    for corpus, asked in questions.items():
        project = report["projects"][str(corpora / corpus)]
        results.index_seconds[corpus] = project["index"]
        for question, (seconds, found) in zip(asked, project["answers"], strict=True):
            sent = within_budget(corpora / corpus, found) if "lines" in question else []
            results.answers.append((question, seconds, found, sent))
    return results


def quality(results: Results, corpus: str | None = None) -> list[str]:
    """Right file first and among five, for issues and questions; then a changed line sent."""
    marks = defaultdict(list)
    for question, _, found, sent in results.answers:
        if corpus in (None, question["corpus"]):
            files = list(dict.fromkeys(path for path, *_ in found))
            for top in (1, 5):
                marks[question["kind"], top].append(bool({*files[:top]} & {*question["gold"]}))
            if lines := question.get("lines"):
                held = (a <= n <= b for path, a, b in sent for n in lines.get(path, ()))
                marks["lines"].append(any(held))
    columns = [*((kind, top) for kind in ("issue", "question") for top in (1, 5)), "lines"]
    count = len(marks["issue", 1]) + len(marks["question", 1])
    return [str(count), *(f"{statistics.mean(marks[c]):.0%}" if marks[c] else "" for c in columns)]


def median_seconds(results: Results, corpus: str | None) -> float:
    return statistics.median(s for q, s, *_ in results.answers if corpus in (None, q["corpus"]))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print()


def report(everyone: list[Results], largest: str) -> None:
    ours = everyone[0]
    columns = ["Queries", "Issues: first", "in five", "Questions: first", "in five", "Changed line"]
    print_table(["Tool", *columns], [[r.label, *quality(r)] for r in everyone])
    print_table(["Chatcore on", *columns], [[c, *quality(ours, c)] for c in ours.index_seconds])

    def times(results: Results) -> list[float]:
        queries = median_seconds(results, largest), median_seconds(results, None)
        return [results.index_seconds[largest], *queries]

    rows = [
        [
            r.label,
            *(
                f"{t * 1000:,.0f} ms ({t / own:.1f}x)"
                for t, own in zip(times(r), times(ours), strict=True)
            ),
        ]
        for r in everyone
    ]
    print_table(["Tool", f"First index of {largest}", f"Query on {largest}", "Query on all"], rows)


def read_questions(data: Path) -> dict[str, list[dict]]:
    questions = defaultdict(list)
    for line in (data / "questions.jsonl").read_text("utf-8").splitlines():
        question = json.loads(line)
        questions[question["corpus"]].append(question)
    return questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpora", type=lambda path: Path(path).resolve())
    for peer in ("bm25s", "semble", "aider"):
        parser.add_argument(f"--{peer}", metavar="PYTHON")
    options = parser.parse_args()
    questions = read_questions(options.data)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CHATCORE_HOME"] = home
        everyone = [run_chatcore(options.corpora, questions)]
        for peer in ("bm25s", "semble", "aider"):
            if python := getattr(options, peer):
                everyone.append(run_peer(peer, python, options.corpora, questions, home))
    report(everyone, max(questions, key=lambda c: sum(1 for _ in (options.corpora / c).rglob("*"))))


if __name__ == "__main__":
    main()
