"""From a message to its snippets."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest

from msgspec.structs import replace

from chatcore.errors import FileError
from chatcore.retrieval import overview
from chatcore.retrieval.direct import direct_index
from chatcore.retrieval.documents import Entry
from chatcore.retrieval.file_signals import Closeness, Clues
from chatcore.retrieval.index import Index
from chatcore.retrieval.live_index import View
from chatcore.retrieval.named import BRIEF, Names
from chatcore.retrieval.packing import Packer, excerpt
from chatcore.retrieval.ranking import Ranking, rank
from chatcore.retrieval.request import NAMED_REASON, CodeRequest, Gathered
from chatcore.retrieval.roles import Role, module_name
from chatcore.retrieval.unit_signals import MOST_HOMONYMS, RankedUnit, definers, names_used
from chatcore.retrieval.units import Unit
from chatcore.search.glossary import bilingual_query, in_english
from chatcore.search.query import Query, query_of
from chatcore.search.terms import terms
from chatcore.workspace.reading import FileText
from chatcore.workspace.snippets import Snippet, snippet_of

INSTRUCTIONS_TOKENS = 1000
LEADING_FILES = 5
"""Each of the best files gets its best unit in before any gets a second."""

_SELF_CONTAINED = 0.8
"""A question whose terms' rarities add up to this needs no help from the one before."""
_LEAST_COSINE = 0.3
_HOPELESS = 9.0
"""Log-odds below the best."""
_THRIFT = 0.75
"""At 1, units are chosen by their chance for each token; at 0, by their chance alone."""
_SMALL_FILE = 800
_SETTING_TOKENS = 3000
_CHARACTERS_A_TOKEN = 4
_LEAST_TOKENS = 20
_MOST_FRAMES = 4
_MOST_USERS = 3
_MOST_NEIGHBOURS = 8
_USE = re.compile(r"\w+(?=\s*\()|(?<=\{)\w+(?=\})|\b[A-Z]\w*(?=\.\w)")
"""A name as in `f(…)`, `{f}` or `Type.member`. An import or a link in a comment is no use."""


class Search:
    """One question's search of one view of the repo."""

    def __init__(
        self,
        view: View,
        request: CodeRequest,
        names: Names,
        closeness: Callable[[str], Closeness | None],
        deadline: float,
        within: str = "",
    ) -> None:
        self._view, self._request, self._names, self._within = view, request, names, within
        self._closeness = closeness
        self._own = bilingual_query(request.text, request.pasted)
        self._files: dict[str, FileText | None] = {}
        self._asked: list[str] = []
        self._indexes = [view.index] if view.index else []
        named = [path for each in (*names.asked, *names.mentioned) for path in each.paths]
        self._searches = not names.asked or bool(self._own.topic - set(terms(" ".join(named))))
        """Whether the message says more than which files it is about."""
        if view.pending and (self._own.topic or named):
            query = self._own if self._searches else None
            self._indexes.append(direct_index(view, query, named, deadline))

    def gathered(self) -> Gathered:
        request, notes = self._request, list(self._names.notes)
        named, spent = self._named_files(notes)
        packer = Packer(min(request.tokens, request.tokens + request.named_tokens - spent))
        instructions = self._instructions(packer.room)
        packer.room -= sum(snippet.tokens for snippet in instructions)
        gist = query_of(english) if (english := in_english(request.text)) else self._own
        if not named and (overview.wants_overview(gist) or self._is_lost()):
            self._add_overview(packer)
        self._add_definitions(packer)
        if self._searches and not named:
            self._add_leading(packer)
        self._add_frames(packer)
        self._add_neighbours(packer)
        if self._searches:
            self._add_others(packer)
        found = packer.snippets()
        return Gathered((*found, *instructions) if found or named else (), (*named,), (*notes,))

    def found(self) -> list[Snippet]:
        packer = Packer(self._request.tokens)
        self._add_definitions(packer)
        self._add_leading(packer)
        self._add_others(packer)
        return packer.snippets()

    @cached_property
    def ranking(self) -> Ranking:
        if not self._own.topic and (self._request.held or not self._request.earlier):
            return Ranking([], [])
        return rank(self._indexes, self._clues(), self._is_usable, self._text_of)

    def _is_lost(self) -> bool:
        """Whether an opening question, as in another language, matches nothing at all."""
        return len(query_of(self._request.text).topic) > 2 and not (
            self._request.earlier or self.ranking.units
        )

    def _rarity(self, term: str) -> float:
        return max((index.rarity(term) for index in self._indexes), default=0)

    def _clues(self) -> Clues:
        request, names, versions = self._request, self._names, self._view.versions
        said = sum(map(self._rarity, self._own.topic))
        leaning = 0 if names.asked else max(1 - said / _SELF_CONTAINED, 0)
        query = _leaning_on(self._own, bilingual_query(request.earlier), leaning)
        surely = {source.path: leaning for source in request.held[-40:] if leaning}
        for each in (*names.mentioned, *names.asked):
            surely.update(dict.fromkeys(each.paths[:40], 1 / math.sqrt(len(each.paths))))
        for depth, frame in reversed(list(enumerate(names.frames, 1))):
            surely[frame.paths[0]] = 1 + 1 / depth
        mentioned = {versions[path]: value for path, value in surely.items() if path in versions}
        closeness = self._closeness(query.plain)
        # Something is always nearest, however far it is from the question.
        if closeness and closeness.cosine < _LEAST_COSINE:
            closeness = None
        folders = [folder for folder in names.folders or [self._view.workspace.start] if folder]
        return Clues(query, closeness, mentioned, folders, self._within)

    def _is_usable(self, entry: Entry) -> bool:
        is_within = not self._within or f"{entry.path}/".startswith(f"{self._within}/")
        return is_within and self._view.is_current(entry)

    def _read(self, path: str) -> FileText | None:
        if path not in self._files:
            self._files[path] = None
            with suppress(FileError):
                is_unlocked = path in self._names.unlocked
                self._files[path] = self._view.workspace.read(path, named_by_owner=is_unlocked)
        return self._files[path]

    def _sendable(self, path: str) -> FileText | None:
        return None if path in self._request.skip or path in self._asked else self._read(path)

    def _text_of(self, path: str, unit: Unit) -> str:
        lines = file.lines if (file := self._read(path)) else []
        spans = [*((line, line) for line in unit.headers), *unit.folded]
        return "\n".join(line for start, end in spans for line in lines[start - 1 : end])

    def _likeliest(self, paths: Sequence[str]) -> str:
        if len(paths) == 1:
            return paths[0]
        ranked = (file.entry.path for file in self.ranking.files if file.entry.path in paths)
        return next(ranked, min(paths, key=lambda path: path.count("/")))

    def _named_files(self, notes: list[str]) -> tuple[list[Snippet], int]:
        """Small files stay whole, and the large ones share what is left equally."""
        request, files = self._request, {}
        for each in self._names.asked:
            path = self._likeliest(each.paths)
            if each.marked or path not in request.skip:
                try:
                    is_unlocked = path in self._names.unlocked
                    files[path] = self._view.workspace.read(path, named_by_owner=is_unlocked)
                except FileError as error:
                    notes.append(str(error))
        self._asked = list(files)
        room = total = request.tokens + request.named_tokens
        parts: dict[str, list[Snippet]] = {}
        for place, file in enumerate(sorted(files.values(), key=lambda file: len(file.text))):
            share, lines = room // (len(files) - place), self._names.lines_of(file.path)
            wanted = self._wanted_tokens(file)
            kept = excerpt(file, request.text, min(share, wanted), reason=NAMED_REASON, lines=lines)
            if share < wanted and [snippet.text for snippet in kept] != ["\n".join(file.lines)]:
                fate = (
                    "The parts that bear on the question were sent" if kept else "It was left out"
                )
                notes.append(f"{file.path} does not fit whole. {fate}.")
            parts[file.path] = kept
            room -= sum(snippet.tokens for snippet in kept)
        return [snippet for path in files for snippet in parts[path]], total - room

    def _wanted_tokens(self, file: FileText) -> int:
        """Whoever asks about `app.py:90-120` needs those lines in their setting, not the file."""
        spans = [each.lines for each in self._names.asked if file.path in each.paths]
        if not all(spans):
            return sys.maxsize
        named = (snippet_of(file, *span, reason="") for span in filter(None, spans))
        return _SETTING_TOKENS + sum(snippet.tokens for snippet in named)

    def _instructions(self, room: int) -> list[Snippet]:
        paths = overview.instruction_files(self._view.versions, self._view.workspace.start)
        files = [file for path in paths if (file := self._sendable(path))]
        self._request = replace(self._request, skip=self._request.skip.union(paths))
        each = min(INSTRUCTIONS_TOKENS, room // 6) // max(len(files), 1)
        reason = "the repo's instructions for assistants"
        snippets = (snippet_of(file, reason=reason, max_tokens=each) for file in files)
        return [snippet for snippet in snippets if snippet.text and snippet.tokens <= each]

    def _add_overview(self, packer: Packer) -> None:
        room, view = packer.room, self._view
        for place, (path, reason) in enumerate(
            overview.overview_files(view.versions, view.workspace.start)
        ):
            if file := self._sendable(path):
                start = snippet_of(file, reason=reason, max_tokens=room // (10 if place else 3))
                packer.add(file, [(1, start.end)], reason)

    def _entries(self, paths: Iterable[str]) -> list[tuple[Index, Entry]]:
        versions = [self._view.versions[path] for path in paths if path in self._view.versions]
        return [(i, entry) for v in versions for i in self._indexes for entry in i.entries([v])]

    def _add_definitions(self, packer: Packer) -> None:
        """The definitions that a brief message names."""
        if len(self._request.text) <= BRIEF:
            for entry, name, unit in self._named_definitions():
                if file := self._sendable(entry.path):
                    packer.add_unit(file, unit, f"defines {name}", fold=False)
                    self._add_rest(packer, file, entry, unit, f"defines {name}")

    def _add_frames(self, packer: Packer) -> None:
        for frame in self._names.frames[:_MOST_FRAMES]:
            for _, entry in self._entries(frame.paths):
                if frame.lines and (file := self._sendable(entry.path)):
                    packer.add_around(file, entry.units, frame.lines, "holds a line that is named")

    def _named_definitions(self) -> Iterable[tuple[Entry, str, Unit]]:
        """In `Class.method`, the class picks among the methods of that name."""
        spoken, found = set(re.findall(r"\w+", self._request.text)), []
        for name in sorted(query_of(self._request.text).names):
            places = [
                (entry, name, entry.units[number])
                for index in self._indexes
                for entry in index.find({"symbols": {name: 1}}, 40)
                for number in entry.defined.get(name, ())
                if self._is_usable(entry)
            ]
            owned = [p for p in places if not (spoken - {name}).isdisjoint(p[2].name.split("."))]
            places = owned or [place for place in places if place[0].role is Role.SOURCE] or places
            found += places if len(places) <= MOST_HOMONYMS else []
        order = {file.entry.path: place for place, file in enumerate(self.ranking.files)}
        return sorted(found, key=lambda place: order.get(place[0].path, len(order)))

    def _add_rest(self, packer: Packer, file: FileText, entry: Entry, unit: Unit, why: str) -> None:
        """The other pieces of a long function, if they leave room for other code."""
        pieces = [other for other in entry.units if other.name == unit.name]
        size = sum(piece.size for piece in pieces)
        if unit.name and size < packer.room * _CHARACTERS_A_TOKEN / 4:
            packer.add(file, [span for piece in pieces for span in piece.folded], why)

    def _add_neighbours(self, packer: Packer) -> None:
        """What a named file uses, and what uses it."""
        for index, entry in self._entries(self._asked):
            if not entry.defined or not (file := self._read(entry.path)):
                continue
            # Without types, a name alone proves little. An import spells the other file's name.
            spelled = set(terms(file.text))
            names = names_used(file.text) - entry.defined.keys()
            used = [
                (other, other.units[other.defined[name][0]], f"defines {name}")
                for other in definers(index, names)
                for name in sorted(names & other.defined.keys())
                if index.files_with(name, "symbols") <= MOST_HOMONYMS
            ]
            used.sort(key=lambda each: spelled.isdisjoint(terms(module_name(each[0].path))))
            users = self._users(index, entry)
            in_turn = [each for pair in zip_longest(used, users) for each in pair if each]
            for other, unit, reason in in_turn[:_MOST_NEIGHBOURS]:
                if self._is_usable(other) and (text := self._sendable(other.path)):
                    packer.add_unit(text, unit, reason)

    def _users(self, index: Index, entry: Entry) -> list[tuple[Entry, Unit, str]]:
        rare = [n for n in entry.defined if index.files_with(n, "symbols") <= MOST_HOMONYMS]
        names = {term: name for name in rare[:100] for term in terms(name)[-1:]}
        fields = {"body": {term: index.rarity(term) for term in names}}
        others = {each.version: each for each in index.find(fields, 10, [Role.SOURCE])}
        others.pop(entry.version, None)
        found: dict[int, tuple[Entry, Unit, str]] = {}
        for version, number in index.unit_scores(fields, others, 20):
            other = others[version]
            text = self._text_of(other.path, other.units[number])
            used = set(_USE.findall(text))
            name = next((n for n in rare if n in used and n not in other.defined), "")
            if name:
                found.setdefault(version, (other, other.units[number], f"uses {name}"))
        return list(found.values())[:_MOST_USERS]

    def _add_leading(self, packer: Packer) -> None:
        files = self.ranking.files
        bests = {each.file.entry.path: each for each in reversed(self.ranking.units)}
        likely = (file.entry.path for file in files if file.score > files[0].score - _HOPELESS)
        paths = [path for path in likely if path in bests and path not in self._request.skip]
        for path in paths[:LEADING_FILES]:
            best, reason = bests[path], _reason(bests[path])
            if file := self._sendable(path):
                if len(file.text) > _SMALL_FILE or not packer.add(
                    file, [(1, len(file.lines))], reason
                ):
                    packer.add_unit(file, best.unit, reason)
                if path == paths[0]:
                    self._add_rest(packer, file, best.file.entry, best.unit, reason)

    def _add_others(self, packer: Packer) -> None:
        units = self.ranking.units
        likely = [each for each in units if each.score > units[0].score - _HOPELESS]
        for each in sorted(likely, key=lambda u: _THRIFT * math.log(u.unit.size + 100) - u.score):
            may_fit = each.unit.size < (packer.room - _LEAST_TOKENS) * _CHARACTERS_A_TOKEN
            if may_fit and (file := self._sendable(each.file.entry.path)):
                packer.add_unit(file, each.unit, _reason(each))


def _reason(ranked: RankedUnit) -> str:
    signals, name = ranked.signals, ranked.unit.name
    if signals.get("used") and signals["words"] < 0.5:
        return f"{name or 'this'} is used by the best match"
    by_meaning = signals.get("meaning", 0) > 0.5 > 2 * signals["words"]
    return f"{name or 'this'} matches the question" + (" in meaning" if by_meaning else "")


def _leaning_on(query: Query, earlier: Query, leaning: float) -> Query:
    if not (leaning and earlier.topic):
        return query
    weights = {term: weight * leaning for term, weight in earlier.weights.items()}
    plain = f"{query.plain} {earlier.plain}" if leaning > 0.5 else query.plain
    return replace(query, weights=weights | query.weights, plain=plain)
