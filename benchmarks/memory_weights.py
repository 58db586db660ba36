"""Fits recall's weights, and scores each conversation with weights fitted on the others.

python -m benchmarks.memory_weights DATA

DATA holds N.chat.json and N.questions.json, as `benchmarks.memory` describes.
"""

import argparse
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from benchmarks.memory_data import Labelled, read_labelled
from chatcore import read_conversations
from chatcore.prompt.recall import Recall
from chatcore.prompt.recall_index import Index
from chatcore.prompt.recall_question import Question
from chatcore.prompt.recall_signals import WEIGHTS, Signals

ROOMS = (2200, 6500)
"""About what recall gets of a budget of 3,000 and of 8,000 tokens."""


@dataclass(frozen=True)
class Examples:
    signals: np.ndarray
    """By question, quote and signal."""
    wanted: np.ndarray
    """By question and quote; above zero for evidence."""


def examples_of(labelled: Labelled) -> Examples:
    messages = read_conversations(labelled.path)[0].messages
    index = Index()
    size = index.extend(messages, len(messages))
    signals, wanted = [], []
    for question, evidence in labelled.questions:
        found = Signals(index, size, Question.parse(question), date.today()).all()
        signals.append(np.stack([found[name] for name in WEIGHTS], axis=1))
        holds = [any(text in quote.text for text in evidence) for quote in index.quotes]
        wanted.append(np.array(holds) / len(evidence) ** 0.5)
    return Examples(np.array(signals, np.float64), np.array(wanted))


def fit(conversations: list[Examples]) -> dict[str, float]:
    """A softmax over each question's quotes, by Newton's method in short steps."""
    weights = np.zeros(len(WEIGHTS))
    for step in range(12):
        gradient, curvature = -weights, np.eye(len(weights))
        for examples in conversations:
            odds = np.exp(examples.signals @ weights)
            chances = odds / odds.sum(axis=1, keepdims=True)
            totals = examples.wanted.sum(axis=1, keepdims=True)
            flat = examples.signals.reshape(-1, len(weights))
            means = np.einsum("qn,qnf->qf", chances, examples.signals)
            gradient += (examples.wanted - chances * totals).ravel() @ flat
            curvature += (flat * (chances * totals).reshape(-1, 1)).T @ flat
            curvature -= (means * totals).T @ means
        weights = weights + np.linalg.solve(curvature, gradient) * min(0.1 * 1.5**step, 1)
    return dict(zip(WEIGHTS, weights.round(1).tolist(), strict=True))


def found_count(labelled: Labelled, weights: dict[str, float], room: int) -> int:
    messages = read_conversations(labelled.path)[0].messages
    recall = Recall(weights)
    blocks = (recall.select(messages, len(messages), q, room).text for q, _ in labelled.questions)
    return sum(
        all(text in block for text in evidence)
        for block, (_, evidence) in zip(blocks, labelled.questions, strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = read_labelled(parser.parse_args().data)
    examples = [examples_of(labelled) for labelled in data]
    without = [fit(examples[:n] + examples[n + 1 :]) for n in range(len(data))]
    total = sum(len(labelled.questions) for labelled in data)
    print(f"Fitted on all: {fit(examples)}\n")
    print("| Room for recall | Weights fitted on the other conversations | Shipped weights |")
    print("|---|---|---|")
    for room in ROOMS:
        unseen = sum(found_count(d, w, room) for d, w in zip(data, without, strict=True))
        shipped = sum(found_count(labelled, WEIGHTS, room) for labelled in data)
        print(f"| {room:,} | {unseen / total:.1%} | {shipped / total:.1%} |")


if __name__ == "__main__":
    main()
