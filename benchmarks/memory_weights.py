"""Fits recall's weights on some conversations, and writes chatcore/prompt/recall_weights.json.

    python -m benchmarks.memory_weights DATA --corpora FOLDER ... [--only NAME ...]

The arguments are those of `benchmarks.memory`.
"""

import json
from collections.abc import Iterator
from datetime import date

import numpy as np

from benchmarks.fitting import Example, Table, fit, fit_tables
from benchmarks.memory import conversations, parse_arguments
from benchmarks.memory_data import Labelled, scripted_chats
from chatcore import Chat, read_conversations
from chatcore.prompt.recall_index import Index
from chatcore.prompt.recall_signals import WEIGHTS_FILE, Signals

UNRELATED_WEIGHT = 4
"""In use, most messages need no recall. In these conversations most do."""
WINDOW = 4
"""The latest messages, which a prompt holds anyway."""


def examples_of(labelled: Labelled, chat: Chat) -> Iterator[tuple[Example, Table, list[str]]]:
    """For each message: whether it needs recall, which pieces, and their signals' names."""
    messages = read_conversations(labelled.path)[0].messages
    index = Index()
    size = index.extend(messages, len(messages) - WINDOW)
    window = [message.content for message in messages[-WINDOW:]]
    # Every conversation counts the same, however many questions it has.
    share = 50 / len(labelled.questions)
    for question, evidence in [*labelled.questions, *((each, []) for each in labelled.unrelated)]:
        signals = Signals(index, size, question, date.today())
        shown = "\n".join([*window, *(each.text for each in chat.preview(question).snippets)])
        need = (
            [signals.of_need(shown), {}],
            [share, 0] if evidence else [0, UNRELATED_WEIGHT * share],
        )
        holds = np.array([any(part in text for part in evidence) for text in index.texts])
        found = signals.of_pieces()
        table = np.stack(list(found.values()), axis=1), holds * share / max(holds.sum(), 1) ** 0.5
        yield need, table, list(found)


def main() -> None:
    arguments = parse_arguments(__doc__)
    examples = []
    with scripted_chats() as (open_chat, _, folder):
        for labelled in conversations(arguments, folder):
            examples += examples_of(labelled, open_chat(labelled.repo, 8000))
    needs, tables, names = zip(*examples, strict=True)
    weights = {"need": fit(needs, 0.1), "pieces": fit_tables(names[0], tables, 1)}
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=1) + "\n")
    print(json.dumps(weights))


if __name__ == "__main__":
    main()
