"""Whether a question's evidence reaches the prompt, and what building a prompt costs.

    python -m benchmarks.memory DATA --corpora FOLDER ... [--only NAME ...] [--repo DIR]

DATA holds NAME.chat.json, a list of messages, and NAME.questions.json, a list of
{"question": ..., "evidence": [texts that the prompt must hold]}. With --corpora, which holds their
repos, the coding chats of `benchmarks.memory_chats` are measured too.
"""

import argparse
import json
import random
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.memory_chats import coding_chats
from benchmarks.memory_data import Labelled, read_labelled, scripted_chats, sliding_window
from chatcore import Chat

BUDGETS = (8000, 3000)
LENGTHS = (100, 1000, 10_000)


def holds(prompt: Sequence[dict], evidence: list[str]) -> bool:
    text = "\n".join(message["content"] for message in prompt)
    return all(part in text for part in evidence)


def evidence_row(open_chat: Callable, budget: int, data: list[Labelled], repo: Path | None) -> str:
    ours, sliding, spent, wasted = [], [], [], []
    for labelled in data:
        chat = open_chat(labelled.repo or repo, budget)
        chat.load(labelled.path)
        history = [{"role": m.role, "content": m.content} for m in chat.messages]
        for question, evidence in labelled.questions:
            prompt = chat.preview(question)
            messages = [prompt.messages[0], *history, {"role": "user", "content": question}]
            ours.append(holds(prompt.messages, evidence))
            sliding.append(holds(sliding_window(messages, budget, None), evidence))
            spent.append(prompt.parts.recall)
        wasted += [chat.preview(text).parts.recall for text in labelled.unrelated]
    shares = (f"{statistics.mean(found):.1%}" for found in (ours, sliding))
    tokens = (f"{statistics.mean(each):,.0f}" if each else "" for each in (spent, wasted))
    return " | ".join([f"{len(ours)}", f"{budget:,}", *shares, *tokens])


def write_long_chat(data: list[Labelled], length: int, path: Path) -> None:
    rows = [row for labelled in data for row in json.loads(labelled.path.read_bytes())]
    # Files that start alike would be loaded as one conversation.
    rows[0]["content"] += f" ({length})"
    turns = zip(islice(cycle(rows), length), cycle(["user", "assistant"]))
    path.write_text(json.dumps([row | {"role": role} for row, role in turns]), "utf-8")


def milliseconds(chat: Chat, question: str) -> float:
    start = time.perf_counter()
    chat.preview(question)
    return (time.perf_counter() - start) * 1000


def print_times(chats: Sequence[Chat], data: list[Labelled], folder: Path) -> None:
    questions = [question for question, _ in data[0].questions]
    firsts = []
    for chat, length in zip(chats, LENGTHS, strict=True):
        write_long_chat(data, length, folder / f"{length}.json")
        chat.load(folder / f"{length}.json")
        firsts.append(milliseconds(chat, questions[0]))
    times: dict[Chat, list[float]] = {chat: [] for chat in chats}
    # In turn and shuffled, so that a busy moment of the machine slows every length alike.
    for question in questions:
        for chat in random.sample(chats, len(chats)):
            times[chat].append(milliseconds(chat, question))
    assert tuple(len(chat.messages) for chat in chats) == LENGTHS
    medians = [statistics.median(times[chat]) for chat in chats]
    print("\n| Messages | Building a prompt, median | Against 100 | The first after loading |")
    print("|---|---|---|---|")
    for length, median, first in zip(LENGTHS, medians, firsts, strict=True):
        print(f"| {length:,} | {median:.1f} ms | {median / medians[0]:.2f}x | {first:,.0f} ms |")


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpora", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--repo", type=Path, help="whose code competes with DATA for the budget")
    return parser.parse_args()


def conversations(arguments: argparse.Namespace, folder: Path) -> list[Labelled]:
    found = read_labelled(arguments.data)
    found += coding_chats(arguments.corpora, folder) if arguments.corpora else ()
    only = arguments.only
    return [each for each in found if not only or each.path.name.partition(".")[0] in only]


def main() -> None:
    arguments = parse_arguments(__doc__)
    print(
        "| Chats | Questions | Budget | Chatcore | All that fit | Recall's tokens | If unrelated |"
    )
    print("|---|---|---|---|---|---|---|")
    with scripted_chats() as (open_chat, _, folder):
        data = conversations(arguments, folder)
        given, coding = [d for d in data if not d.repo], [d for d in data if d.repo]
        for name, chats in ((arguments.data.name, given), ("coding", coding)):
            for budget in BUDGETS if chats else ():
                print(f"| {name} | {evidence_row(open_chat, budget, chats, arguments.repo)} |")
        if given and not arguments.repo:
            print_times([open_chat(arguments.repo, BUDGETS[0]) for _ in LENGTHS], given, folder)


if __name__ == "__main__":
    main()
