"""Which files, and which of their units, answer a question best.

Each has signals, mostly from 0 to 1, and its score is their weighted sum: its log-odds of being
right. `python -m benchmarks.retrieval_weights` fits the weights.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from chatcore.retrieval.documents import Entry
from chatcore.retrieval.index import Index, Weights
from chatcore.retrieval.roles import Role, module_name, roles_named
from chatcore.retrieval.units import Unit
from chatcore.search.query import Query
from chatcore.search.terms import terms

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
MOST_HOMONYMS = 3
"""A name that more files define points to none of them."""

_MOST_TERMS = 80
_MOST_PHRASES = 32
_TERMS_OF_A_SHORT_QUESTION = 4
_TERMS_OF_A_REPORT = 25
_SHORTEST_ROOT = 5
_SOURCE_CANDIDATES = 30
_OTHER_CANDIDATES = 10
_UNIT_CANDIDATES = 400
_FILES_WITH_UNITS = 20
_BEST_UNITS = 5
_NAME = re.compile(r"[A-Za-z_]\w\w+")

Key = TypeVar("Key")
Signals = dict[str, float]
Place = tuple[int, int]
"""A file's version, and the number of one of its units."""


class Closeness(Struct, frozen=True):
    """How near the units are to a question in meaning: 1 for the nearest, 0 for the usual."""

    cosine: float
    """Of the nearest."""
    closest: Sequence[Place]
    of_file: Callable[[int], Sequence[float]]
    """For each unit of a version. Empty if it has no vectors yet."""


class Clues(Struct, frozen=True):
    """What a question says of the code that it needs."""

    query: Query
    closeness: Closeness | None = None
    mentioned: Mapping[int, float] = {}
    """Versions of files that it names, or that it seems to go on about, with how surely."""
    folders: Collection[str] = ()
    """Those that it names, and the one that Chatcore was started in."""
    within: str = ""
    """The only file or folder to search."""


class RankedFile(Struct):
    entry: Entry
    signals: Signals
    score: float = 0


class RankedUnit(Struct):
    file: RankedFile
    unit: Unit
    signals: Signals
    score: float = 0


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
    index: Index,
    clues: Clues,
    is_usable: Callable[[Entry], bool],
    text_of: Callable[[str, Unit], str],
) -> Ranking:
    evidence = _Evidence(index, clues, is_usable)
    first = evidence.ranking()
    # A question describes some code. The answer often lies in what that code uses.
    for place, best in enumerate(first.units[:_BEST_UNITS], 1):
        entry = best.file.entry
        for other, number in used_by(index, entry, text_of(entry.path, best.unit)):
            if is_usable(other) and other.units[number] != best.unit:
                evidence.add_used(other, number, 1 / math.sqrt(place))
    return evidence.ranking() if first.units else first


def used_by(index: Index, entry: Entry, text: str) -> list[tuple[Entry, int]]:
    """The units that define the names in `text`, which is part of `entry`. Types are not known."""
    names = dict.fromkeys(_NAME.findall(text))
    # In prose, as in a comment, a plain word is no use of a function that is named like it.
    calls = set(re.findall(r"(\w+)\(", text))
    used = [name for name in names if name in calls or "_" in name or not name.islower()]
    found = [(entry, n) for name in used for n in entry.defined.get(name, ())[:MOST_HOMONYMS]]
    foreign = (name for name in used if name not in entry.defined)
    rare = {name: 1 for name in foreign if 0 < index.files_with(name, "symbols") <= MOST_HOMONYMS}
    for other in index.find({"symbols": rare}, _SOURCE_CANDIDATES, [Role.SOURCE]) if rare else ():
        found += [(other, other.defined[name][0]) for name in rare if name in other.defined]
    return found


def _scaled(weights: Weights, factor: float) -> Weights:
    return {term: weight * factor for term, weight in weights.items()}


def _shares(scores: Mapping[Key, float]) -> dict[Key, float]:
    best = max(scores.values(), default=0) or 1
    return {key: score / best for key, score in scores.items()}


def _best_few(scores: Iterable[float]) -> float:
    """Each further unit of a file counts half as much as the one before."""
    return sum(score / 2**place for place, score in enumerate(sorted(scores, reverse=True)[:4], 1))


def _by_file(scores: Mapping[Place, float]) -> defaultdict[int, list[float]]:
    found = defaultdict(list)
    for (version, _), score in scores.items():
        found[version].append(score)
    return found


def _score(ranked: Sequence[RankedFile | RankedUnit], weights: Signals) -> None:
    for each in ranked:
        each.score = sum(weights.get(name, 0) * value for name, value in each.signals.items())
    total = math.log(sum(math.exp(each.score) for each in ranked) or 1)
    for each in ranked:
        each.score -= total


class _Evidence:
    def __init__(self, index: Index, clues: Clues, is_usable: Callable[[Entry], bool]) -> None:
        self._index, self._clues, self._query = index, clues, clues.query
        self._is_report = len(self._query.topic) > _TERMS_OF_A_REPORT
        self._roles = [] if self._is_report else roles_named(self._query.headline)
        self._terms = self._telling_terms()
        self._entries = {each.version: each for each in self._candidates() if is_usable(each)}
        fields = {"body": {**self._terms, **self._phrases()}, "title": _scaled(self._terms, 0.3)}
        self._words = _shares(index.unit_scores(fields, self._entries, _UNIT_CANDIDATES))
        rare = {term: weight * index.rarity(term) for term, weight in self._terms.items()}
        titles = index.unit_scores({"title": rare}, self._entries, _UNIT_CANDIDATES // 2)
        self._titles = _shares(titles)
        self._names = self._query.names | self._query.proper_names
        self._used: defaultdict[Place, float] = defaultdict(float)
        self._files = dict(self._ranked_files())
        self._units: dict[int, dict[int, RankedUnit]] = {}

    def add_used(self, entry: Entry, number: int, weight: float) -> None:
        self._used[entry.version, number] += weight
        if entry.version not in self._files:
            self._files[entry.version] = RankedFile(entry, self._plain_signals(entry))
        signals = self._files[entry.version].signals
        signals["used"] = max(signals.get("used", 0), weight)

    def ranking(self) -> Ranking:
        model = weights()["meaning" if self._clues.closeness else "words"]
        files = list(self._files.values())
        _score(files, model["files"])
        files.sort(key=lambda file: (-round(file.score, 3), file.entry.path))
        for file in files[:_FILES_WITH_UNITS]:
            if file.entry.version not in self._units:
                self._units[file.entry.version] = self._ranked_units(file)
        for (version, number), weight in self._used.items():
            file, known = self._files[version], self._units.setdefault(version, {})
            if number not in known:
                known[number] = self._ranked_unit(file, number)
            known[number].signals["used"] = min(weight, 1)
        units = [unit for known in self._units.values() for unit in known.values()]
        for unit in units:
            unit.signals["file"] = unit.file.score / 5
        _score(units, model["units"])
        units.sort(key=lambda each: (-round(each.score, 3), each.file.entry.path, each.unit.start))
        return Ranking(files, units)

    def _telling_terms(self) -> Weights:
        """The heaviest and rarest of the terms that the repo holds."""
        weights, rarity = dict(self._query.weights), self._index.rarity
        # "Replicación" and "replicatoin" begin like a word that the repo has.
        for term in [term for term in sorted(self._query.topic) if not rarity(term)][:_MOST_TERMS]:
            roots = (term[:length] for length in range(len(term) - 1, _SHORTEST_ROOT - 1, -1))
            if root := next(filter(rarity, roots), None):
                weights.setdefault(root, weights[term] / 2)
        worth = {term: weight * rarity(term) for term, weight in weights.items()}
        best = sorted(filter(worth.__getitem__, worth), key=lambda term: (-worth[term], term))
        # Much of a report is the reporter's own example, in common words.
        power = 0.5 if self._is_report else 0
        return {term: weights[term] * rarity(term) ** power for term in best[:_MOST_TERMS]}

    def _phrases(self) -> Weights:
        known, rarity = self._terms, self._index.rarity
        pairs = [(a, b) for a, b in self._query.pairs if a in known and b in known]
        pairs.sort(key=lambda pair: (-sum(known[term] * rarity(term) for term in pair), pair))
        return {f"{a} {b}": min(known[a], known[b]) for a, b in pairs[:_MOST_PHRASES]}

    def _candidates(self) -> list[Entry]:
        index, clues, known = self._index, self._clues, self._terms
        fields = {
            "body": known,
            "name": known,
            "folder": _scaled(known, 0.3),
            "defines": _scaled(known, 0.3),
            "symbols": dict.fromkeys(self._query.names, 1.0),
        }
        under = [clues.within] if clues.within else []
        found = index.find(fields, _SOURCE_CANDIDATES, [Role.SOURCE], under)
        found += index.find(fields, _OTHER_CANDIDATES, [Role.TEST], under)
        found += index.find(fields, _OTHER_CANDIDATES, set(Role) - {Role.SOURCE, Role.TEST}, under)
        if self._roles:
            found += index.find(fields, _OTHER_CANDIDATES, self._roles, under)
        if clues.folders:
            found += index.find(fields, _OTHER_CANDIDATES, under=clues.folders)
        closest = dict.fromkeys(v for v, _ in clues.closeness.closest) if clues.closeness else {}
        return found + index.entries([*clues.mentioned, *list(closest)[: 2 * _OTHER_CANDIDATES]])

    def _plain_signals(self, entry: Entry) -> Signals:
        kind = "test" if entry.role is Role.TEST else "other"
        # In a long question, "test" or "documentation" may be any word among many.
        stress = min(_TERMS_OF_A_SHORT_QUESTION / max(len(self._query.topic), 1), 1)
        in_folder = any(entry.path.startswith(f"{folder}/") for folder in self._clues.folders)
        return {
            kind: float(entry.role is not Role.SOURCE),
            f"{kind}, asked for": stress if entry.role in self._roles else 0,
            "mentioned": max(self._clues.mentioned.get(entry.version, 0), float(in_folder)),
            # A file that is mostly comments describes, in the asker's words, what another does.
            "comments": entry.comments**2,
            "size": math.log1p(len(entry.packed_units) / 100) / 5,
        }

    def _ranked_files(self) -> Iterable[tuple[int, RankedFile]]:
        index, entries, query = self._index, self._entries, self._query
        body = _shares(index.file_scores("body", self._terms, entries))
        folder = _shares(index.file_scores("folder", self._terms, entries))
        tests = _shares(index.file_scores("name", self._test_names(body), entries))
        rare = {name: 1 / (index.files_with(name, "symbols") or 1) for name in self._names}
        symbols = _shares(index.file_scores("symbols", rare, entries))
        words, titles = _by_file(self._words), _by_file(self._titles)
        for version, entry in entries.items():
            name = terms(module_name(entry.path))
            signals = self._plain_signals(entry) | {
                "units": _best_few(words[version]),
                "titles": _best_few(titles[version]),
                "body": body.get(version, 0),
                "folder": folder.get(version, 0),
                "tests": tests.get(version, 0),
                "symbols": symbols.get(version, 0),
                "name": self._spelled(name, self._terms) / self._namesakes(name) ** 0.5,
                "headline": self._spelled(name, query.headline),
            }
            if closeness := self._clues.closeness:
                # Without vectors, as just after an edit, its words have to speak for it.
                signals["meaning"] = _best_few(closeness.of_file(version) or words[version])
            yield version, RankedFile(entry, signals)

    def _test_names(self, scores: Mapping[int, float]) -> Weights:
        """Tests read like bug reports, and are named after the code that they test."""
        votes: defaultdict[str, float] = defaultdict(float)
        tests = [self._entries[v].path for v in scores if self._entries[v].role is Role.TEST]
        for place, path in enumerate(tests[:5], 1):
            for term in set(terms(path.rpartition(".")[0])) - {"test", "spec"}:
                votes[term] += 1 / place
        return votes

    def _namesakes(self, name: Sequence[str]) -> int:
        return max(self._index.files_with(name[-1], "name"), 1) if name else 1

    def _spelled(self, name: Sequence[str], asked: Weights) -> float:
        """How much of a name the question spells. A rare name counts for more."""
        rarity = self._index.rarity
        parts = name[:-1] if len(name) > 2 else name
        if spelled := [part for part in name if part in asked]:
            share = 1.0 if name[-1] in spelled and len(name) > 2 else len(spelled) / len(parts)
            return share * (0.3 + 0.7 * max(map(rarity, spelled)))
        # Names glue and clip their words: autoreload, config.
        near = (
            term
            for term in self._terms
            if len(term) > 3 and term in asked
            for part in parts
            if term in part or (len(part) > 2 and term.startswith(part))
        )
        return 0.7 * max(map(rarity, near), default=0)

    def _ranked_units(self, file: RankedFile) -> dict[int, RankedUnit]:
        """Those that match, their neighbours, and the heads of the definitions around them."""
        entry, closeness = file.entry, self._clues.closeness
        near = closeness.of_file(entry.version) if closeness else ()
        places = (*self._words, *self._titles)
        matching = {number for version, number in places if version == entry.version}
        matching.update(sorted(range(len(near)), key=near.__getitem__)[-5:])
        matching.update(n for name in self._names for n in entry.defined.get(name, ())[:10])
        matching &= set(range(len(entry.units)))
        found = {
            number: self._ranked_unit(file, number, near)
            for number in matching or [0][: len(entry.units)]
        }
        strength = {
            n: (u.signals["words"] + u.signals.get("meaning", u.signals["title"])) / 2
            for n, u in found.items()
        }
        family: defaultdict[str, float] = defaultdict(float)
        for number, each in found.items():
            owner = each.unit.name.partition(".")[0]
            family[owner] = max(family[owner], strength[number] if owner else 0)
        best = sorted(strength, key=strength.__getitem__)[-3:]
        owners = {found[number].unit.name.partition(".")[0] for number in best} - {""}
        kin = [n for n, u in enumerate(entry.units) if u.name.partition(".")[0] in owners]
        beside = [n + step for n in best for step in (-1, 1) if 0 <= n + step < len(entry.units)]
        for number in {*kin[:8], *beside} - found.keys():
            found[number] = self._ranked_unit(file, number, near)
        for number, each in found.items():
            each.signals["family"] = family[each.unit.name.partition(".")[0]]
            each.signals["beside"] = max(strength.get(number - 1, 0), strength.get(number + 1, 0))
            each.signals["best in file"] = strength.get(number, 0) / (max(strength.values()) or 1)
        return found

    def _ranked_unit(self, file: RankedFile, number: int, near: Sequence[float] = ()) -> RankedUnit:
        unit, place = file.entry.units[number], (file.entry.version, number)
        *owners, name = unit.name.split(".")
        signals = {
            "words": self._words.get(place, 0),
            "title": self._titles.get(place, 0),
            "named": float(name in self._names or not self._query.names.isdisjoint(unit.defines)),
            "owner named": float(not self._names.isdisjoint(owners)),
            "opens type": float(unit.kind == "type"),
            "opens function": float(unit.kind == "function"),
            "outside": float(not unit.name),
            "size": math.log1p(unit.size / 100) / 3,
        }
        if closeness := self._clues.closeness:
            near = near or closeness.of_file(place[0])
            signals["meaning"] = near[number] if number < len(near) else signals["words"]
        return RankedUnit(file, unit, signals)
