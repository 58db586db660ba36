"""What the retrieval benchmarks share: labelled questions, and how an answer is marked.

A set is given as DATA:CORPORA. DATA holds questions.jsonl, and CORPORA a folder for each corpus.
A question has `corpus`, `query` and `gold` (the right files). It may have `kind`, `lines` (by
path, those that the real fix changed) and `definitions` (each with its `path` and `lines`).
"""

import json
import os
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from chatcore import Chat
from tests.support.scripted import ScriptedServer

Found = Sequence[tuple[str, int, int]]
"""Paths with their first and last lines, best first."""
MEASURES = ("first", "in five", "definitions shown", "changed line sent")


def read_sets(
    sets: Iterable[str], only: Sequence[str] = (), without: Sequence[str] = ()
) -> dict[Path, list[dict]]:
    """The questions by their project's folder."""
    questions = defaultdict(list)
    for each in sets:
        data, _, corpora = each.rpartition(":")
        for line in Path(data, "questions.jsonl").read_text("utf-8").splitlines():
            question = {"kind": "SWE-QA"} | json.loads(line)
            name = question["corpus"]
            if (not only or name in only) and name not in without:
                questions[Path(corpora, name).resolve()].append(question)
    return questions


@contextmanager
def open_chat(repo: Path) -> Iterator[Chat]:
    """A preview calls no model, but a Chat has to be given one."""
    with ScriptedServer() as server:
        os.environ["OLLAMA_HOST"] = server.root
        with Chat(repo=repo, model="openai/test", base_url=server.url, max_tokens=8000) as chat:
            yield chat


def marks(question: dict, ranked: Found, sent: Found) -> dict[str, float]:
    def is_sent(path: str, line: int) -> bool:
        return any(path == other and start <= line <= end for other, start, end in sent)

    files, gold = list(dict.fromkeys(path for path, *_ in ranked)), set(question["gold"])
    found = {"first": float(bool(gold & {*files[:1]})), "in five": float(bool(gold & {*files[:5]}))}
    if definitions := question.get("definitions"):
        shares = (statistics.mean(is_sent(d["path"], n) for n in d["lines"]) for d in definitions)
        found["definitions shown"] = statistics.mean(share >= 0.8 for share in shares)
    if changed := question.get("lines"):
        found["changed line sent"] = any(is_sent(p, n) for p in changed for n in changed[p])
    return found


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print()


def print_marks(marked: Iterable[tuple[str, dict[str, float]]]) -> None:
    """A row of means for each label."""
    by_label = defaultdict(list)
    for label, each in marked:
        by_label[label].append(each)

    def mean(found: list[dict[str, float]], measure: str) -> str:
        values = [each[measure] for each in found if measure in each]
        return f"{statistics.mean(values):.1%}" if values else ""

    rows = ([k, str(len(v)), *(mean(v, m) for m in MEASURES)] for k, v in sorted(by_label.items()))
    print_table(["", "Queries", *MEASURES], rows)
