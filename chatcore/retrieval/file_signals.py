"""What speaks for a file: how its path, its text and its units match a question."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import TypeVar

from msgspec import Struct

from chatcore.retrieval.documents import Entry
from chatcore.retrieval.index import Index, Weights
from chatcore.retrieval.roles import Role, module_name, roles_named
from chatcore.search.query import Query
from chatcore.search.terms import terms

_MOST_TERMS = 80
_MOST_PHRASES = 32
_TERMS_OF_A_SHORT_QUESTION = 4
_SHORTEST_ROOT = 5
_SOURCE_CANDIDATES = 30
_OTHER_CANDIDATES = 10
_UNIT_CANDIDATES = 400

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


class Matches:
    """The files of one index that a question may need, and how their units match its words."""

    def __init__(self, index: Index, clues: Clues, is_usable: Callable[[Entry], bool]) -> None:
        self.index, self.clues, self._query = index, clues, clues.query
        self._is_usable = is_usable
        self._roles = [] if self._query.is_report else roles_named(self._query.headline)
        self._terms = self._telling_terms()
        self._entries = {each.version: each for each in self._candidates() if is_usable(each)}
        fields = {"body": {**self._terms, **self._phrases()}, "title": _scaled(self._terms, 0.3)}
        self.words = _shares(index.unit_scores(fields, self._entries, _UNIT_CANDIDATES))
        rare = {term: weight * index.rarity(term) for term, weight in self._terms.items()}
        titles = index.unit_scores({"title": rare}, self._entries, _UNIT_CANDIDATES // 2)
        self.titles = _shares(titles)
        self.names = self._query.names | self._query.proper_names
        self.meanings = cache(clues.closeness.of_file if clues.closeness else lambda version: ())
        self.files = dict(self._ranked_files())

    def file_of(self, entry: Entry) -> RankedFile | None:
        """It joins the files, if it may be used."""
        if entry.version not in self.files and self._is_usable(entry):
            self.files[entry.version] = RankedFile(entry, self._plain_signals(entry))
        return self.files.get(entry.version)

    def _telling_terms(self) -> Weights:
        """The heaviest and rarest of the terms that the repo holds."""
        weights, rarity = dict(self._query.weights), self.index.rarity
        # "Replicación" and "replicatoin" begin like a word that the repo has.
        for term in [term for term in sorted(self._query.topic) if not rarity(term)][:_MOST_TERMS]:
            roots = (term[:length] for length in range(len(term) - 1, _SHORTEST_ROOT - 1, -1))
            if root := next(filter(rarity, roots), None):
                weights.setdefault(root, weights[term] / 2)
        worth = {term: weight * rarity(term) for term, weight in weights.items()}
        best = sorted(filter(worth.__getitem__, worth), key=lambda term: (-worth[term], term))
        # Much of a report is the reporter's own example, in common words.
        power = 0.5 if self._query.is_report else 0
        return {term: weights[term] * rarity(term) ** power for term in best[:_MOST_TERMS]}

    def _phrases(self) -> Weights:
        known, rarity = self._terms, self.index.rarity
        pairs = [(a, b) for a, b in self._query.pairs if a in known and b in known]
        pairs.sort(key=lambda pair: (-sum(known[term] * rarity(term) for term in pair), pair))
        return {f"{a} {b}": min(known[a], known[b]) for a, b in pairs[:_MOST_PHRASES]}

    def _candidates(self) -> list[Entry]:
        index, clues, known = self.index, self.clues, self._terms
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
        in_folder = any(entry.path.startswith(f"{folder}/") for folder in self.clues.folders)
        return {
            kind: float(entry.role is not Role.SOURCE),
            f"{kind}, asked for": stress if entry.role in self._roles else 0,
            "mentioned": max(self.clues.mentioned.get(entry.version, 0), float(in_folder)),
            # A file that is mostly comments describes, in the asker's words, what another does.
            "comments": entry.comments**2,
            "header": float(entry.path.endswith((".h", ".hpp"))),
            "size": math.log1p(len(entry.packed_units) / 100) / 5,
        }

    def _ranked_files(self) -> Iterable[tuple[int, RankedFile]]:
        index, entries, query = self.index, self._entries, self._query
        body = _shares(index.file_scores("body", self._terms, entries))
        folder = _shares(index.file_scores("folder", self._terms, entries))
        tests = _shares(index.file_scores("name", self._test_names(body), entries))
        rare = {name: 1 / (index.files_with(name, "symbols") or 1) for name in self.names}
        symbols = _shares(index.file_scores("symbols", rare, entries))
        words, titles = _by_file(self.words), _by_file(self.titles)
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
            if self.clues.closeness:
                # Without vectors, as just after an edit, its words have to speak for it.
                signals["meaning"] = _best_few(self.meanings(version) or words[version])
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
        return max(self.index.files_with(name[-1], "name"), 1) if name else 1

    def _spelled(self, name: Sequence[str], asked: Weights) -> float:
        """How much of a name the question spells. A rare name counts for more."""
        rarity = self.index.rarity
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
