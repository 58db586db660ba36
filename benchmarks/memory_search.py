"""Search by words over 100,000 messages, one query for each keystroke, beside a LIKE scan.

    python -m benchmarks.memory_search DATA

The messages are drawn at random from the conversations in DATA, as `benchmarks.memory` describes.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.memory_data import read_labelled
from chatcore.history.database import Database
from chatcore.history.messages import Message
from chatcore.history.search import Search
from chatcore.history.store import Store
from chatcore.history.word_index import WordIndex

CONVERSATIONS, MESSAGES = 500, 200
QUERIES = 25


def fill(store: Store, texts: list[str]) -> None:
    chance = random.Random(0)
    for _ in range(CONVERSATIONS):
        messages = [Message("user", " ".join(chance.sample(texts, 2))) for _ in range(MESSAGES)]
        store.write(store.create(), messages, leaf=messages[-1].id)


def index_all(index: WordIndex) -> None:
    """What the page does in the background."""
    while index.index_batch():
        pass


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def row(name: str, search: Callable[[str], object], queries: list[str]) -> str:
    typed = [query[:length] for query in queries for length in range(1, len(query) + 1)]
    times = sorted(seconds(search, text) * 1000 for text in typed)
    figures = statistics.median(times), times[len(times) * 95 // 100], times[-1]
    return f"| {name} | " + " | ".join(f"{figure:.0f} ms" for figure in figures) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = read_labelled(parser.parse_args().data)
    texts = [row["content"] for labelled in data for row in json.loads(labelled.path.read_bytes())]
    questions = [question for labelled in data for question, _ in labelled.questions]
    queries = [" ".join(q.split()[-3:]) for q in random.Random(0).sample(questions, QUERIES)]
    with tempfile.TemporaryDirectory() as folder:
        database = Database(Path(folder) / "chat.db")
        store = Store(database, "repo")
        fill(store, texts)
        search = Search(store)
        indexing = seconds(index_all, WordIndex(database, "repo"))

        def scan(text: str) -> object:
            sql = "SELECT id FROM messages WHERE content LIKE ? ORDER BY key DESC LIMIT 20"
            return database.query(sql, f"%{text}%")

        print("| A keystroke | Median | 95th percentile | Slowest |\n|---|---|---|---|")
        print(row("Chatcore", search.words, queries))
        print(row("LIKE, newest 20, unranked", scan, queries))
        store.delete(store.headers()[0].id)
        print(f"\nIndexing {CONVERSATIONS * MESSAGES:,} messages at once: {indexing:.1f} s.")
        print(f"Erasing one conversation from the index: {seconds(store.purge, 0):.2f} s.")
        search.close()
        database.close()


if __name__ == "__main__":
    main()
