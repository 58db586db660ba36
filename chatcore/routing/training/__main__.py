"""Fit the weights: python -m chatcore.routing.training"""

import json
from collections import Counter

import numpy as np

from chatcore.routing.classifier import INTENTS, WEIGHTS_FILE, Weights
from chatcore.routing.features import features
from chatcore.routing.training.examples import training_examples

# One line gives 16 examples, so this leaves out what only a single line has.
_RAREST = 20
_EPOCHS = 5
_RATE = 0.1
# Hiding features at random spreads the weight over every cue, and new messages have only some.
_DROPOUT = 0.3
_SCALE = 20


def train() -> Weights:
    """Softmax regression by AdaGrad, rounded to small integers. Seeded, so it repeats."""
    examples = list(training_examples())
    found = [sorted(features(example.text, example.context)) for example in examples]
    counts = Counter(feature for row in found for feature in row)
    names = sorted(name for name, count in counts.items() if count >= _RAREST)
    numbers = {name: number for number, name in enumerate(names)}
    rows = [np.array([numbers[name] for name in row if name in numbers]) for row in found]
    weights = np.zeros((len(names), len(INTENTS)))
    squares = np.full_like(weights, 0.1)
    chance = np.random.RandomState(0)
    for _ in range(_EPOCHS):
        for at in chance.permutation(len(rows)):
            row = rows[at][chance.random_sample(len(rows[at])) > _DROPOUT]
            odds = np.exp(weights[row].sum(axis=0))
            slope = odds / odds.sum()
            slope[INTENTS.index(examples[at].intent)] -= 1
            squares[row] += slope**2
            weights[row] -= _RATE * slope / np.sqrt(squares[row])
    rounded = np.rint(weights * _SCALE).astype(int).tolist()
    return dict(zip(names, rounded, strict=True))


if __name__ == "__main__":
    fitted = train()
    WEIGHTS_FILE.write_text(json.dumps(fitted, separators=(",", ":")) + "\n", encoding="ascii")
    print(f"Wrote {len(fitted):,} features to {WEIGHTS_FILE}")
