"""How often the router tells a question from an edit, and how fast.

python -m benchmarks.intent [FOLDER]

FOLDER holds prompts.jsonl, with a "text" and a "label" ("question" or "edit") on each line.
No message is printed, so that nobody is tempted to train on the misses.
"""

import argparse
import json
import math
import time
from collections.abc import Callable
from pathlib import Path

from chatcore.routing import route
from chatcore.routing.training.examples import labelled

Labelled = list[tuple[str, bool]]
"""Messages, each with whether it asks for an edit."""

METHODS: dict[str, Callable[[str], bool]] = {
    "Chatcore": lambda text: route(text) == "edit",
    "An edit unless it has a ?": lambda text: "?" not in text,
}


def read_labelled(folder: Path) -> Labelled:
    lines = (folder / "prompts.jsonl").read_text(encoding="utf-8-sig").split("\n")
    rows = [json.loads(line) for line in lines if line.strip()]
    return [(row["text"], row["label"] == "edit") for row in rows]


def wilson_interval(right: int, total: int, z: float = 1.96) -> str:
    middle = (right + z * z / 2) / (total + z * z)
    reach = z * math.sqrt(right * (total - right) / total + z * z / 4) / (total + z * z)
    return f"{middle - reach:.0%} to {middle + reach:.0%}"


def accuracy_row(name: str, method: str, messages: Labelled) -> str:
    missed = [is_edit for text, is_edit in messages if METHODS[method](text) != is_edit]
    right, total = len(messages) - len(missed), len(messages)
    return (
        f"| {name} | {method} | {right}/{total} ({right / total:.1%}) "
        f"| {wilson_interval(right, total)} | {sum(missed)} | {len(missed) - sum(missed)} |"
    )


def milliseconds(text: str) -> float:
    began = time.perf_counter()
    route(text)
    return (time.perf_counter() - began) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    first = milliseconds("what does this do?")
    sets = {
        "Held out": [(example.text, example.label == "edit") for example in labelled("held_out")]
    }
    if folder:
        sets[folder.name] = read_labelled(folder)
    print("| Messages | Method | Right | 95% interval | Edits missed | Questions missed |")
    print("|---|---|---|---|---|---|")
    for name, messages in sets.items():
        for method in METHODS:
            print(accuracy_row(name, method, messages))
    texts = [text for messages in sets.values() for text, _ in messages]
    times = sorted(min(milliseconds(text) for _ in range(3)) for text in texts)
    paste = "\n".join(texts * (1_000_000 // len("".join(texts))))
    print(
        f"\nFirst call, with loading: {first:.1f} ms. Median: {times[len(times) // 2]:.2f} ms. "
        f"Slowest: {times[-1]:.2f} ms. A 1 MB paste: {milliseconds(paste):.2f} ms."
    )


if __name__ == "__main__":
    main()
