"""Which files, and which of their lines, answer a query best."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import starmap

from msgspec import Struct
from msgspec.structs import replace

from chatcore.retrieval.chunks import Span
from chatcore.retrieval.index import Entry, Index, Weights
from chatcore.retrieval.query import Query
from chatcore.retrieval.roles import Role, module_name
from chatcore.retrieval.terms import terms

SIGNALS = {
    "chunks": 3.2,
    "body": 2.3,
    "titles": 1.8,
    "name": 1.7,
    "headline": 1.5,
    "folder": 1.4,
    "tests": 1.0,
    "used": 0.8,
    "comments": -7.5,
}
"""What each signal, scaled from 0 to 1, adds to a file's score: its log-odds of being right."""

_ROLE_PENALTY = {
    Role.SOURCE: 0.0,
    Role.EXAMPLE: 2.5,
    Role.CONFIG: 2.5,
    Role.TEST: 3.5,
    Role.DOC: 3.5,
    Role.FOREIGN: 4.5,
}
_WANTED_BONUS = 2.5
_MOST_TERMS = 80
_TERMS_OF_A_REPORT = 40
_SOURCE_CANDIDATES = 40
_OTHER_CANDIDATES = 10
_CHUNK_CANDIDATES = 500
_TITLE_WEIGHT = 0.3
_MOST_PHRASES = 32
_PHRASE_WEIGHT = 1.0
_EDGE = 3
_VOTERS = 3
_RERANKED = 20

Chunks = Mapping[str, Sequence[tuple[Span, float]]]


class RankedFile(Struct, frozen=True, dict=True):
    entry: Entry
    signals: Mapping[str, float]
    prior: float
    """What its role, the message's mentions and git add."""
    chunks: Sequence[tuple[Span, float]]
    """Best first, each with its score as a share of the best chunk of any file."""

    @cached_property
    def score(self) -> float:
        return self.prior + sum(SIGNALS[name] * value for name, value in self.signals.items())

    @property
    def path(self) -> str:
        return self.entry.path


def _scaled(weights: Weights, factor: float) -> Weights:
    return {term: weight * factor for term, weight in weights.items()}


def _telling_terms(index: Index, weights: Weights) -> Weights:
    """The heaviest and rarest of the terms that the repo holds."""
    worth = {term: weight * index.rarity(term) for term, weight in weights.items()}
    best = sorted(filter(worth.__getitem__, worth), key=lambda term: (-worth[term], term))
    # Much of a report is the reporter's own example, in common words.
    power = 0.5 if len(weights) > _TERMS_OF_A_REPORT else 0
    return {term: weights[term] * index.rarity(term) ** power for term in best[:_MOST_TERMS]}


def _candidates(
    index: Index, query: Query, weights: Weights, wanted: Collection[Role], folders: Collection[str]
) -> list[Entry]:
    fields = {
        "body": weights,
        "name": weights,
        "folder": _scaled(weights, 0.3),
        "defines": _scaled(weights, 0.3),
        "symbols": _scaled(query.names, 0.5),
    }
    others = set(Role) - {Role.SOURCE, Role.FOREIGN, *wanted}
    found = index.find(fields, _SOURCE_CANDIDATES, [Role.SOURCE])
    found += index.find(fields, _OTHER_CANDIDATES, others)
    if wanted:
        found += index.find(fields, _OTHER_CANDIDATES, wanted)
    if folders:
        found += index.find(fields, _OTHER_CANDIDATES, under=folders)
    return found + index.find(fields, 2, [Role.FOREIGN])


def _name_matches(index: Index, paths: Iterable[str], weights: Weights) -> dict[str, float]:
    # Words that overlap share their first or last letters, so few pairs need comparing.
    by_edge = defaultdict(list)
    for term in weights:
        if len(term) > _EDGE:
            by_edge[term[:_EDGE]].append(term)
            by_edge[term[-_EDGE:]].append(term)
    return {path: _name_match(index, path, weights, by_edge) for path in paths}


def _name_match(
    index: Index, path: str, weights: Weights, by_edge: Mapping[str, Sequence[str]]
) -> float:
    """How much of the file's name the query spells. A rare name counts for more."""
    found = terms(module_name(path))
    parts = found[:-1] if len(found) > 2 else found
    if spelled := [part for part in found if part in weights]:
        share = 1.0 if found[-1] in spelled and len(found) > 2 else len(spelled) / len(parts)
        return share * (0.3 + 0.7 * max(map(index.rarity, spelled)))
    # File names glue and clip their words: autoreload, config.
    near = [
        term
        for part in parts
        for edge in (part[:_EDGE], part[-_EDGE:])
        for term in by_edge.get(edge, ())
        if part.endswith(term) or part.startswith(term) or term.startswith(part)
    ]
    return 0.7 * max(map(index.rarity, near), default=0)


def _namesakes(index: Index, path: str) -> int:
    """How many files have this one's name in theirs."""
    return max(index.files_with(terms(module_name(path))[-1], "name"), 1)


def _test_names(entries: Iterable[Entry]) -> Weights:
    """Tests read like bug reports, and are named after the code that they test."""
    votes: dict[str, float] = defaultdict(float)
    tests = [entry.path for entry in entries if entry.role is Role.TEST]
    for place, path in enumerate(tests[:5], 1):
        for term in set(terms(path.rpartition(".")[0])) - {"test", "spec"}:
            votes[term] += 1 / place
    return votes


def _by_file(hits: Sequence[tuple[str, Span, float]]) -> Chunks:
    chunks = defaultdict(list)
    for path, span, score in sorted(hits, key=lambda hit: (-round(hit[2], 3), hit[:2])):
        chunks[path].append((span, score / hits[0][2]))
    return chunks


def _best_few(chunks: Chunks) -> dict[str, float]:
    """Each further chunk of a file counts half as much as the one before."""
    return {
        path: sum(score / 2**place for place, (_, score) in enumerate(found[:4]))
        for path, found in chunks.items()
    }


def _shares(scores: Mapping[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=0) or 1
    return {path: score / best for path, score in scores.items()}


def _signals(
    index: Index, query: Query, weights: Weights, entries: Mapping[str, Entry], chunks: Chunks
) -> dict[str, dict[str, float]]:
    rare = {term: weight * index.rarity(term) for term, weight in weights.items()}
    titles = _by_file(index.chunk_scores({"title": rare}, entries, _CHUNK_CANDIDATES // 3))
    body = _shares(index.file_scores("body", weights, entries))
    unchunked = {path: share for path, share in body.items() if entries[path].role is Role.FOREIGN}
    names = _name_matches(index, entries, query.weights).items()
    return {
        "chunks": _shares(_best_few(chunks)) | unchunked,
        "body": body,
        "titles": _shares(_best_few(titles)),
        "name": {path: share / _namesakes(index, path) ** 0.5 for path, share in names if share},
        "headline": _name_matches(index, entries, query.headline),
        "folder": _shares(index.file_scores("folder", weights, entries)),
        "tests": _shares(index.file_scores("name", _test_names(entries.values()), entries)),
        # A file that is mostly comments describes, in the asker's words, what another file does.
        "comments": {path: entry.comments**2 for path, entry in entries.items()},
    }


def _best_chunks(index: Index, query: Query, weights: Weights, paths: Collection[str]) -> Chunks:
    worth = {
        f"{first} {second}": sum(weights[term] * index.rarity(term) for term in (first, second))
        for first, second in query.pairs
        if first in weights and second in weights
    }
    best = sorted(worth, key=lambda phrase: (-worth[phrase], phrase))[:_MOST_PHRASES]
    phrases = {
        phrase: _PHRASE_WEIGHT * min(map(weights.__getitem__, phrase.split())) for phrase in best
    }
    fields = {"body": {**weights, **phrases}, "title": _scaled(weights, _TITLE_WEIGHT)}
    return _by_file(index.chunk_scores(fields, paths, _CHUNK_CANDIDATES))


def rank(
    index: Index,
    query: Query,
    bonus: Callable[[str], float],
    wanted: Collection[Role] = (),
    also: Collection[str] = (),
    folders: Collection[str] = (),
) -> list[RankedFile]:
    """Files that match, best first. Those in `also` are scored whether or not they match."""
    weights = _telling_terms(index, query.weights)
    found = _candidates(index, query, weights, wanted, folders) + index.entries(also)
    entries = {entry.path: entry for entry in found}
    chunks = _best_chunks(index, query, weights, entries)
    signals = _signals(index, query, weights, entries, chunks)

    def ranked(path: str, entry: Entry) -> RankedFile:
        prior = _WANTED_BONUS if entry.role in wanted else -_ROLE_PENALTY[entry.role]
        own = {name: values.get(path, 0) for name, values in signals.items()}
        return RankedFile(entry, own, prior + bonus(path), chunks.get(path, ()))

    return _best_first(starmap(ranked, entries.items()))


def _best_first(files: Iterable[RankedFile]) -> list[RankedFile]:
    return sorted(files, key=lambda file: (-round(file.score, 3), file.path))


def rerank(
    index: Index,
    files: Sequence[RankedFile],
    names_in: Callable[[str, Sequence[Span]], Iterable[str]],
) -> list[RankedFile]:
    """A report describes the code that it calls; the cause often lies in what that code uses."""
    votes: dict[str, float] = defaultdict(float)
    voters = [file for file in files if file.entry.role is Role.SOURCE][:_VOTERS]
    defined = {
        file.path: {found.name for found in file.entry.outline.definitions}
        for file in files[:_RERANKED]
    }
    for place, voter in enumerate(voters, 1):
        used = set(names_in(voter.path, [span for span, _ in voter.chunks[:2]]))
        for path in defined.keys() - {voter.path}:
            votes[path] += sum(_specificity(index, name) for name in defined[path] & used) / place
    shares = _shares({path: math.log1p(count) for path, count in votes.items()})
    return _best_first(
        replace(file, signals={**file.signals, "used": shares.get(file.path, 0)}) for file in files
    )


def _specificity(index: Index, name: str) -> float:
    rarity = max(map(index.rarity, terms(name)[-1:]), default=0)
    return rarity / max(index.files_with(name, "symbols"), 1)
