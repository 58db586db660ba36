"""Fit the weights: python -m chatcore.routing.training"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from msgspec import json

from chatcore.routing.classifier import SCALE, Model, file_of
from chatcore.routing.features import features
from chatcore.routing.training.examples import EXAMPLES, Example
from chatcore.search.words import words

_RAREST = 10
_RAREST_PHRASE = 18
_EPOCHS = 4
_RATE = 0.1
# Hiding features at random spreads the weight over every cue, and new messages have only some.
_DROPOUT = 0.3
_LEAST_WEIGHT = 4


def train(written: Iterable[Example]) -> Model:
    """Softmax regression by AdaGrad, rounded to small integers. Seeded, so it repeats."""
    texts, answers = zip(*written, strict=True)
    labels = sorted(set(answers))
    said = Counter(word for text in texts for word in words(text))
    known = {word for word, count in said.items() if count >= _RAREST} | {"0"}
    found = [sorted(features(text, known)) for text in texts]
    counts = Counter(feature for row in found for feature in row)
    names = sorted(known.union(name for name, count in counts.items() if count >= _RAREST_PHRASE))
    numbers = {name: number for number, name in enumerate(names)}
    rows = [np.array([numbers[name] for name in row if name in numbers]) for row in found]
    weights = np.zeros((len(names), len(labels)))
    squares = np.full_like(weights, 0.1)
    chance = np.random.RandomState(0)
    for _ in range(_EPOCHS):
        for at in chance.permutation(len(rows)):
            row = rows[at][chance.random_sample(len(rows[at])) > _DROPOUT]
            odds = np.exp(weights[row].sum(axis=0))
            slope = odds / odds.sum()
            slope[labels.index(answers[at])] -= 1
            squares[row] += slope**2
            weights[row] -= _RATE * slope / np.sqrt(squares[row])
    rounded = zip(names, np.rint(weights * SCALE).astype(int).tolist(), strict=True)
    needed = known | {"all messages"}
    kept = {n: row for n, row in rounded if n in needed or max(row) - min(row) >= _LEAST_WEIGHT}
    return Model(labels, kept)


if __name__ == "__main__":
    for name, examples in EXAMPLES.items():
        model = train(examples())
        file_of(name).write_bytes(json.encode(model) + b"\n")
        print(f"Wrote {len(model.weights):,} features to {file_of(name)}")
