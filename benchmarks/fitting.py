"""Weights for signals, fitted so that the right candidates of each question come out likeliest."""

from collections.abc import Mapping, Sequence

import numpy as np

Example = tuple[Sequence[Mapping[str, float]], Sequence[float]]
"""One question's candidates: the signals of each, and how much each is wanted."""
Table = tuple[np.ndarray, np.ndarray]
"""The same, with a row for each candidate and a column for each signal."""


def fit(examples: Sequence[Example], caution: float) -> dict[str, float]:
    """`caution` pulls the weights towards 0."""
    names = sorted({name for candidates, _ in examples for each in candidates for name in each})
    tables = [
        (np.array([[each.get(name, 0) for name in names] for each in candidates]), np.array(wanted))
        for candidates, wanted in examples
        if any(wanted)
    ]
    return fit_tables(names, tables, caution)


def fit_tables(names: Sequence[str], tables: Sequence[Table], caution: float) -> dict[str, float]:
    """A softmax over each question's candidates, by Newton's method."""
    weights = np.zeros(len(names))
    for step in range(14):
        gradient, curvature = -caution * weights, caution * np.eye(len(names))
        for signals, wanted in tables:
            scores = signals @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            centred = signals - chances @ signals
            gradient += wanted @ centred
            curvature += wanted.sum() * (centred.T * chances) @ centred
        weights += np.linalg.solve(curvature, gradient) * min(0.1 * 1.5**step, 1)
    return dict(zip(names, weights.round(2).tolist(), strict=True))
