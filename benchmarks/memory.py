"""Whether a question's evidence reaches the prompt, and what building a prompt costs.

    python -m benchmarks.memory DATA [--repo DIR]

DATA holds N.chat.json, a list of messages, and N.questions.json, a list of
{"question": ..., "evidence": [texts that the prompt must hold]}.
"""

import argparse
import json
import random
import statistics
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.memory_data import Labelled, read_labelled, scripted_chats, sliding_window
from chatcore import Chat

BUDGETS = (8000, 3000)
LENGTHS = (100, 1000, 10_000)


def holds(prompt: Sequence[dict], evidence: list[str]) -> bool:
    text = "\n".join(message["content"] for message in prompt)
    return all(part in text for part in evidence)


def evidence_row(chat: Chat, budget: int, data: list[Labelled]) -> str:
    ours, sliding, unlimited, sizes = [], [], [], []
    for labelled in data:
        chat.load(labelled.path)
        history = [{"role": m.role, "content": m.content} for m in chat.messages]
        for question, evidence in labelled.questions:
            prompt = chat.preview(question)
            messages = [prompt.messages[0], *history, {"role": "user", "content": question}]
            ours.append(holds(prompt.messages, evidence))
            sliding.append(holds(sliding_window(messages, budget), evidence))
            unlimited.append(holds(sliding_window(messages, budget, None), evidence))
            sizes.append(prompt.tokens)
    shares = " | ".join(f"{statistics.mean(found):.1%}" for found in (ours, sliding, unlimited))
    return f"| {budget:,} | {shares} | {statistics.mean(sizes):,.0f} | {max(sizes):,} |"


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repo", type=Path, help="whose code competes for the budget")
    arguments = parser.parse_args()
    data = read_labelled(arguments.data)
    print(f"{sum(len(labelled.questions) for labelled in data)} questions\n")
    print("| Budget | Chatcore | Last 50 messages | All that fit | Mean prompt | Largest |")
    print("|---|---|---|---|---|---|")
    with scripted_chats() as (open_chat, _, folder):
        for budget in BUDGETS:
            print(evidence_row(open_chat(arguments.repo, budget), budget, data), flush=True)
        print_times([open_chat(arguments.repo, BUDGETS[0]) for _ in LENGTHS], data, folder)


if __name__ == "__main__":
    main()
