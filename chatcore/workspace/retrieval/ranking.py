"""Which files, and which of their lines, answer a query best."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from chatcore.workspace.retrieval.chunks import Span
from chatcore.workspace.retrieval.index import Entry, Index, Weights
from chatcore.workspace.retrieval.query import Query
from chatcore.workspace.retrieval.roles import Role, module_name
from chatcore.workspace.retrieval.terms import terms

SIGNALS = {
    "chunks": 4.0,
    "body": 1.8,
    "defines": 1.4,
    "name": 1.4,
    "folder": 0.8,
    "symbols": 0.6,
}
"""What each signal, scaled from 0 to 1, adds to a file's score: its log-odds of being right."""

_ROLE_PENALTY = {
    Role.SOURCE: 0.0,
    Role.EXAMPLE: 2.0,
    Role.CONFIG: 2.0,
    Role.TEST: 3.0,
    Role.DOC: 3.0,
    Role.FOREIGN: 4.0,
}
_WANTED_BONUS = 2.5
_MOST_TERMS = 48
_SOURCE_CANDIDATES = 30
_OTHER_CANDIDATES = 10
_CHUNK_CANDIDATES = 300
_TITLE_WEIGHT = 0.5


@dataclass(frozen=True)
class RankedFile:
    entry: Entry
    score: float
    chunks: Sequence[tuple[Span, float]]
    """Best first, each with its score as a share of the best chunk of any file."""

    @property
    def path(self) -> str:
        return self.entry.path


def _scaled(weights: Weights, factor: float) -> Weights:
    return {term: weight * factor for term, weight in weights.items()}


def telling_terms(index: Index, weights: Weights, count: int = _MOST_TERMS) -> Weights:
    """The heaviest and rarest of the terms that the repo holds."""
    worth = {term: weight * index.rarity(term) for term, weight in weights.items()}
    best = sorted(filter(worth.__getitem__, worth), key=lambda term: (-worth[term], term))
    return {term: weights[term] for term in best[:count]}


def _candidates(
    index: Index, query: Query, weights: Weights, wanted: Collection[Role], folders: Collection[str]
) -> list[Entry]:
    fields = {
        "body": weights,
        "name": query.headline | dict(weights),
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


def _name_match(path: str, query: Query) -> float:
    """How much of the file's name the query spells."""
    parts = terms(module_name(path))
    if not parts or (parts[-1] in query.weights and len(parts) > 2):
        return float(bool(parts))
    parts = parts[:-1] if len(parts) > 2 else parts
    return sum(part in query.weights for part in parts) / len(parts)


def _shares(scores: Mapping[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=0) or 1
    return {path: score / best for path, score in scores.items()}


def signals_of(
    index: Index,
    query: Query,
    weights: Weights,
    paths: Collection[str],
    chunks: Mapping[str, Sequence[tuple[Span, float]]],
) -> dict[str, dict[str, float]]:
    best_chunks = {
        path: sum(score / 2**place for place, (_, score) in enumerate(found[:4]))
        for path, found in chunks.items()
    }
    return {
        "chunks": _shares(best_chunks),
        "body": _shares(index.file_scores("body", weights, paths)),
        "defines": _shares(index.file_scores("defines", query.headline, paths)),
        "name": {path: _name_match(path, query) for path in paths},
        "folder": _shares(index.file_scores("folder", weights, paths)),
        "symbols": _shares(index.file_scores("symbols", query.names, paths)),
    }


def best_chunks(
    index: Index, weights: Weights, paths: Collection[str]
) -> dict[str, list[tuple[Span, float]]]:
    fields = {"body": weights, "title": _scaled(weights, _TITLE_WEIGHT)}
    hits = index.chunk_scores(fields, paths, _CHUNK_CANDIDATES)
    chunks = defaultdict(list)
    for path, span, score in sorted(hits, key=lambda hit: (-round(hit[2], 3), hit[:2])):
        chunks[path].append((span, score / hits[0][2]))
    return chunks


def rank(
    index: Index,
    query: Query,
    bonus: Callable[[str], float],
    wanted: Collection[Role] = (),
    also: Collection[str] = (),
    folders: Collection[str] = (),
) -> list[RankedFile]:
    """Files that match, best first. Those in `also` are scored whether or not they match."""
    weights = telling_terms(index, query.weights)
    found = _candidates(index, query, weights, wanted, folders) + index.entries(also)
    entries = {entry.path: entry for entry in found}
    chunks = best_chunks(index, weights, entries)
    signals = signals_of(index, query, weights, entries, chunks)

    def score(entry: Entry) -> float:
        prior = _WANTED_BONUS if entry.role in wanted else -_ROLE_PENALTY[entry.role]
        match = sum(SIGNALS[name] * found.get(entry.path, 0) for name, found in signals.items())
        return match + prior + bonus(entry.path)

    files = [RankedFile(e, score(e), chunks.get(e.path, ())) for e in entries.values()]
    return sorted(files, key=lambda file: (-round(file.score, 3), file.path))
