"""What speaks for a unit: its own words and meaning, its neighbours, and what uses it."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct

from chatcore.retrieval.documents import Entry
from chatcore.retrieval.file_signals import Matches, RankedFile, Signals
from chatcore.retrieval.index import Index
from chatcore.retrieval.roles import Role
from chatcore.retrieval.units import Unit
from chatcore.search.terms import terms

MOST_HOMONYMS = 3
"""A name that more files define points to none of them."""

_FOLLOWED_UNITS = 10
_UNITS_WITH_USERS = 3
_MOST_USERS = 30
_MOST_DEFINERS = 30
_NAME = re.compile(r"[A-Za-z_]\w\w+")

TextOf = Callable[[str, Unit], str]
"""Takes a path and one of its units."""


class RankedUnit(Struct):
    file: RankedFile
    unit: Unit
    signals: Signals
    score: float = 0


def units_in(file: RankedFile, matches: Matches) -> dict[int, RankedUnit]:
    """By number: those that match, their neighbours, and the start of the types around them."""
    entry, near = file.entry, matches.meanings(file.entry.version)
    places = (*matches.words, *matches.titles)
    matching = {number for version, number in places if version == entry.version}
    matching.update(sorted(range(len(near)), key=near.__getitem__)[-5:])
    matching.update(n for name in matches.names for n in entry.defined.get(name, ())[:10])
    matching &= set(range(len(entry.units)))
    found = {n: _ranked(file, n, matches) for n in matching or [0][: len(entry.units)]}
    strength = {
        n: (each.signals["words"] + each.signals.get("meaning", each.signals["title"])) / 2
        for n, each in found.items()
    }
    family: defaultdict[str, float] = defaultdict(float)
    for number, each in found.items():
        if owner := each.unit.name.partition(".")[0]:
            family[owner] = max(family[owner], strength[number])
    best = sorted(strength, key=strength.__getitem__)[-3:]
    owners = {found[number].unit.name.partition(".")[0] for number in best} - {""}
    kin = [n for n, unit in enumerate(entry.units) if unit.name.partition(".")[0] in owners]
    beside = [n + step for n in best for step in (-1, 1) if 0 <= n + step < len(entry.units)]
    found |= {n: _ranked(file, n, matches) for n in {*kin[:8], *beside} - found.keys()}
    strongest = max(strength.values(), default=0) or 1
    for number, each in found.items():
        each.signals["family"] = family[each.unit.name.partition(".")[0]]
        each.signals["best in file"] = strength.get(number, 0) / strongest
    return found


def follow_uses(
    best: Sequence[RankedUnit],
    known: dict[int, dict[int, RankedUnit]],
    matches: Matches,
    text_of: TextOf,
) -> None:
    """Credit what the best units use, and their users. `known` gains those that it lacks."""
    index, followed = matches.index, best[:_FOLLOWED_UNITS]
    total = sum(math.exp(each.score) for each in followed)
    uses: defaultdict[str, float] = defaultdict(float)
    for each in followed:
        for name in names_used(text_of(each.file.entry.path, each.unit)) - {*each.unit.defines}:
            uses[name] += math.exp(each.score) / total
    near = [matches.files[version].entry for version in known if version in matches.files]
    for entry in {each.version: each for each in [*near, *definers(index, uses)]}.values():
        for name in sorted(uses.keys() & entry.defined.keys()):
            if len(entry.defined[name]) <= MOST_HOMONYMS and (file := matches.file_of(entry)):
                units, credit = known.setdefault(entry.version, {}), math.sqrt(uses[name])
                for number in entry.defined[name]:
                    units[number] = units.get(number) or _ranked(file, number, matches)
                    units[number].signals["used"] = credit
                if index.files_with(name, "symbols") <= MOST_HOMONYMS:
                    file.signals["used"] = max(file.signals.get("used", 0), credit)
    own_names = (terms(each.unit.name.rpartition(".")[2])[-1:] for each in best[:_UNITS_WITH_USERS])
    called = {term: index.rarity(term) / n for n, own in enumerate(own_names, 1) for term in own}
    for term, credit in called.items():
        for version, number in index.unit_scores({"body": {term: 1}}, known, _MOST_USERS):
            if user := known[version].get(number):
                user.signals["user"] = user.signals.get("user", 0) + credit


def names_used(code: str) -> set[str]:
    """In prose, as in a comment, a plain word is no use of a function that is named like it."""
    spelled_as_code = {name for name in _NAME.findall(code) if "_" in name or not name.islower()}
    return spelled_as_code.union(re.findall(r"\b(\w+)\(", code))


def definers(index: Index, names: Collection[str]) -> list[Entry]:
    """The source files that define these names. Without types, only rare names can be followed."""
    rare = {n: 1 for n in sorted(names) if 0 < index.files_with(n, "symbols") <= MOST_HOMONYMS}
    return index.find({"symbols": rare}, _MOST_DEFINERS, [Role.SOURCE]) if rare else []


def _ranked(file: RankedFile, number: int, matches: Matches) -> RankedUnit:
    entry, clues = file.entry, matches.clues
    unit, place = entry.units[number], (entry.version, number)
    name = unit.name.rpartition(".")[2]
    signals = {
        "words": matches.words.get(place, 0),
        "title": matches.titles.get(place, 0),
        "opens type": float(unit.kind == "type"),
        "opens function": float(unit.kind == "function"),
        "outside": float(not name),
        "own name": max(matches.index.files_with(name, "symbols"), 1) ** -0.5 if name else 0,
        "size": math.log1p(unit.size / 100) / 3,
        "units in file": math.log(len(entry.units)) / 5,
        "not source": float(entry.role is not Role.SOURCE),
    }
    if clues.closeness:
        near = matches.meanings(entry.version)
        signals["meaning"] = near[number] if number < len(near) else signals["words"]
    return RankedUnit(file, unit, signals)
