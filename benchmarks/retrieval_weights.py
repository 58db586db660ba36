"""The ranking's weights, fitted with each project left out in turn and scored on that project.

python -m benchmarks.retrieval_weights DATA CORPORA
"""

import argparse
import os
import tempfile
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.retrieval import print_table, read_questions
from chatcore.retrieval import Need
from chatcore.retrieval.inquiry import Inquiry
from chatcore.retrieval.keeper import Keeper
from chatcore.retrieval.ranking import SIGNALS
from chatcore.workspace.files import Workspace


@dataclass(frozen=True)
class Case:
    """One query, with a row for each candidate file."""

    corpus: str
    kind: str
    signals: np.ndarray
    priors: np.ndarray
    right: np.ndarray

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return self.signals @ weights + self.priors

    def hits(self, weights: np.ndarray) -> list[bool]:
        ranked = self.right[np.argsort(-self.scores(weights))]
        return [ranked[:1].any(), ranked[:5].any()]


def cases_of(root: Path, questions: list[dict]) -> list[Case]:
    view = Keeper(Workspace(root), threading.Event()).view()
    cases = []
    for question in questions:
        files = Inquiry(view, Need(text=question["query"], subject_tokens=0, extra_tokens=0)).files
        signals = np.array([[file.signals[name] for name in SIGNALS] for file in files])
        priors = np.array([file.prior for file in files])
        right = np.array([file.path in question["gold"] for file in files])
        cases.append(Case(root.name, question["kind"], signals, priors, right))
    return cases


def fit(cases: list[Case]) -> np.ndarray:
    """Softmax regression from zero. A project counts by the root of its number of queries."""
    sizes = Counter(case.corpus for case in cases)
    weights = np.zeros(len(SIGNALS))
    for _ in range(300):
        slope = np.zeros(len(SIGNALS))
        for case in (case for case in cases if case.right.any()):
            odds = np.exp(case.scores(weights))
            error = case.right / case.right.sum() - odds / odds.sum()
            slope += error @ case.signals / sizes[case.corpus] ** 0.5
        weights += 3 * slope / sum(size**0.5 for size in sizes.values())
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpora", type=Path)
    options = parser.parse_args()
    questions = read_questions(options.data)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CHATCORE_HOME"] = home
        cases = [c for name, qs in questions.items() for c in cases_of(options.corpora / name, qs)]
    held_out = {name: fit([c for c in cases if c.corpus != name]) for name in questions}
    shipped = dict.fromkeys(questions, np.array(list(SIGNALS.values())))
    rows = []
    for label, weights in (("As shipped", shipped), ("Fitted without the project", held_out)):
        shares = [
            np.mean(
                [case.hits(weights[case.corpus]) for case in cases if case.kind == kind], axis=0
            )
            for kind in ("issue", "question")
        ]
        rows.append([label, *(f"{share:.0%}" for share in np.concatenate(shares))])
    print_table(["Weights", "Issues: first", "in five", "Questions: first", "in five"], rows)
    print("Fitted on all:", dict(zip(SIGNALS, fit(cases).round(1).tolist(), strict=True)))


if __name__ == "__main__":
    main()
