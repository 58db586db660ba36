"""Which files, and which of their units, answer a question best.

Each has signals, mostly from 0 to 1, and its score is their weighted sum: its log-odds of being
right. `python -m benchmarks.retrieval_weights` fits the weights.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from operator import mul
from pathlib import Path

from msgspec import Struct

from chatcore.retrieval.documents import Entry
from chatcore.retrieval.file_signals import Clues, Matches, RankedFile, Signals
from chatcore.retrieval.index import Index
from chatcore.retrieval.unit_signals import RankedUnit, TextOf, follow_uses, units_in

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
IN_REPORT = ", in a report"
"""Ends the name of a weight that is added to its namesake when the message is a long report."""

_FILES_WITH_UNITS = 20


class Ranking(Struct, frozen=True):
    files: list[RankedFile]
    units: list[RankedUnit]
    """Both best first. Scores are logarithms of chances that add up to 1."""


@cache
def weights() -> dict[str, dict[str, Signals]]:
    """With "meaning" or by "words" alone, for "files" and for "units"."""
    loaded: dict[str, dict[str, Signals]] = json.loads(WEIGHTS_FILE.read_bytes())
    return loaded


def rank(
    indexes: Sequence[Index], clues: Clues, is_usable: Callable[[Entry], bool], text_of: TextOf
) -> Ranking:
    found = [Matches(index, clues, is_usable) for index in indexes]
    model = weights()["meaning" if clues.closeness else "words"]
    file_weights, unit_weights = (_for_query(model[part], clues) for part in ("files", "units"))

    def ranked() -> Ranking:
        files = [file for matches in found for file in matches.files.values()]
        _score(files, file_weights)
        files.sort(key=lambda file: (-round(file.score, 3), file.entry.path))
        for file in files[:_FILES_WITH_UNITS]:
            if file.entry.version not in units_by_file:
                matches = next(each for each in found if file.entry.version in each.files)
                units_by_file[file.entry.version] = units_in(file, matches)
        units = [unit for known in units_by_file.values() for unit in known.values()]
        for unit in units:
            unit.signals["file"] = unit.file.score / 5
        _score(units, unit_weights)
        units.sort(key=lambda each: (-round(each.score, 3), each.file.entry.path, each.unit.start))
        return Ranking(files, units)

    units_by_file: dict[int, dict[int, RankedUnit]] = {}
    first = ranked()
    # A question describes some code. The answer often lies in what that code uses, or its users.
    for matches in found:
        follow_uses(first.units, units_by_file, matches, text_of)
    return ranked()


def _for_query(weights: Signals, clues: Clues) -> Signals:
    found = defaultdict(float, weights)
    for name, weight in weights.items():
        if clues.query.is_report and name.endswith(IN_REPORT):
            found[name.removesuffix(IN_REPORT)] += weight
    return found


def _score(ranked: Sequence[RankedFile | RankedUnit], weights: Signals) -> None:
    for each in ranked:
        each.score = sum(map(mul, map(weights.__getitem__, each.signals), each.signals.values()))
    total = math.log(sum(math.exp(each.score) for each in ranked) or 1)
    for each in ranked:
        each.score -= total
