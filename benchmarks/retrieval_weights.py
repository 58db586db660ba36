"""Fits the ranking's weights on some projects, and writes chatcore/retrieval/weights.json.

    python -m benchmarks.retrieval_weights DATA:CORPORA ... [--without CORPUS ...]

Set CHATCORE_HOME to keep the indexes between runs: embedding is the slow part.
"""

import argparse
import json
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.fitting import Example, fit
from benchmarks.retrieval_data import read_sets
from chatcore.retrieval import CodeRequest, ranking
from chatcore.retrieval.gather import Search
from chatcore.retrieval.live_index import LiveIndex
from chatcore.retrieval.meaning import Meaning
from chatcore.retrieval.named import names_in
from chatcore.search.query import query_of
from chatcore.workspace.files import Workspace

CAUTION = 0.3
REPORT_SCALE = 0.5
"""Reports are few, so their own weights are held closer to 0."""
ROUNDS = 2
"""Some signals depend on the ranking itself, so it is fitted again on its own results."""


def rankers(root: Path, questions: list[dict], meaning: Meaning) -> Iterator[Callable]:
    workspace = Workspace(root)
    with closing(LiveIndex(workspace)) as index:
        view = index.wait(index.view(), math.inf)
    if problem := view.problem or meaning.catch_up(view, hurry=True):
        raise SystemExit(problem)
    for question in questions:
        request = CodeRequest(text=question["query"], tokens=0)
        names = names_in(request, workspace, workspace.paths(fresh=False))

        def ranked(model: str, request=request, names=names) -> ranking.Ranking:
            closeness = meaning.closeness if model == "meaning" else lambda text: None
            return Search(view, request, names, closeness, math.inf).ranking

        yield ranked


def with_report(question: dict, signals: dict[str, float]) -> dict[str, float]:
    if not query_of(question["query"]).is_report:
        return signals
    return signals | {name + ranking.IN_REPORT: v * REPORT_SCALE for name, v in signals.items()}


def fitted(examples: list[Example]) -> dict[str, float]:
    return {
        name: round(weight * REPORT_SCALE, 2) if name.endswith(ranking.IN_REPORT) else weight
        for name, weight in fit(examples, CAUTION).items()
    }


def file_example(question: dict, found: ranking.Ranking) -> Example:
    gold = question["gold"]
    wanted = [(file.entry.path in gold) / len(gold) for file in found.files]
    return [with_report(question, file.signals) for file in found.files], wanted


def unit_example(question: dict, found: ranking.Ranking) -> Example:
    lines = {(path, n) for path, changed in question.get("lines", {}).items() for n in changed}
    lines |= {(each["path"], each["lines"][0]) for each in question.get("definitions", ())}
    is_right = [
        any(
            path == each.file.entry.path and each.unit.start <= n <= each.unit.end
            for path, n in lines
        )
        for each in found.units
    ]
    signals = [with_report(question, each.signals) for each in found.units]
    return signals, [x / (sum(is_right) or 1) for x in is_right]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", metavar="DATA:CORPORA")
    parser.add_argument("--without", nargs="+", default=(), metavar="CORPUS")
    options = parser.parse_args()
    asked, meanings = [], []
    for root, questions in read_sets(options.sets, without=options.without).items():
        meanings.append(Meaning(LiveIndex(Workspace(root)).storage.folder))
        asked += zip(questions, rankers(root, questions, meanings[-1]), strict=True)
    weights = ranking.weights()
    for model in [*weights] * ROUNDS:
        found = [(question, ranked(model)) for question, ranked in asked]
        weights[model]["files"] = fitted([file_example(*each) for each in found])
        weights[model]["units"] = fitted([unit_example(*each) for each in found])
    for meaning in meanings:
        meaning.close()
    ranking.WEIGHTS_FILE.write_text(json.dumps(weights, indent=1) + "\n")
    print(json.dumps(weights))


if __name__ == "__main__":
    main()
