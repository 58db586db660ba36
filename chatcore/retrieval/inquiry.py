"""One message set against the repo: what it names, what it matches, and the lines for each."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from msgspec.structs import replace

from chatcore.retrieval import graph, overview, selection
from chatcore.retrieval.chunks import Span
from chatcore.retrieval.keeper import View
from chatcore.retrieval.named import NamedFile, named_in
from chatcore.retrieval.needs import Need
from chatcore.retrieval.packing import Run
from chatcore.retrieval.query import clipped, query_of, subject_terms
from chatcore.retrieval.ranking import RankedFile, rank, rerank
from chatcore.retrieval.relevance import calls_for_code, cognates, strength_of
from chatcore.retrieval.selection import Reader, around, portion
from chatcore.retrieval.wording import wanted_roles
from chatcore.workspace.paths import is_log
from chatcore.workspace.snippets import Snippet

# Added to a file's score, of which the words give up to about 10.
_CHANGED_BONUS = 1.0
_FOLDER_BONUS = 2.0
_MENTION_BONUS = 0.7
_DEFINITION_BONUS = 2.0
_INNERMOST_FRAME_BONUS = 2.5

_MOST_MENTIONED = 4
_JUST_EDITED_SECONDS = 600
_MOST_EDITED = 2
_MOST_HUNKS = 4
_NAMED_SHARE = 0.75
_TWIN_TOKENS = 800


class Inquiry:
    def __init__(self, view: View, need: Need, nearby: Sequence[str] = ()) -> None:
        self.view, self.need = view, need
        text = clipped(f"{need.text.strip()}\n{need.pasted}".strip())
        self.text = " ".join([text, *cognates(view.index, text)])
        self.query = query_of(self.text)
        self.named = named_in(view, need)
        self.reader = Reader(view, need.skip, self.named.unlocked)
        self._nearby = nearby

    def in_context(self, subject: Sequence[str]) -> "Inquiry":
        """The same message, with the previous one and its files to say what "it" is."""
        text = f"{self.need.text.strip()} {self.need.earlier.strip()[:200]}"
        return Inquiry(self.view, replace(self.need, text=text, by_owner=False), subject)

    @cached_property
    def files(self) -> list[RankedFile]:
        """Best first."""
        bonuses = dict.fromkeys(self._nearby, _MENTION_BONUS)
        for named in self.named.files:
            for path in named.paths:
                bonuses[path] = max(bonuses.get(path, 0), _MENTION_BONUS / len(named.paths))
        bonuses |= {frame.paths[0]: _INNERMOST_FRAME_BONUS for frame in self._frames[:1]}
        bonuses |= {path: _DEFINITION_BONUS for path, _ in self.named.definitions}
        start = self.view.workspace.start
        folders = (*self.named.folders, *([start + "/"] if start else ()))

        def bonus(path: str) -> float:
            changed = _CHANGED_BONUS * (path in self.view.changed)
            return bonuses.get(path, 0) + changed + _FOLDER_BONUS * path.startswith(folders)

        also = [*bonuses, *(source.path for source in self.need.subject)]
        index = self.view.index
        files = rank(index, self.query, bonus, wanted_roles(self.need.text), also, folders)
        files = rerank(index, files, self._names_used)
        return [file for file in files if file.path not in self.need.skip]

    @cached_property
    def _frames(self) -> list[NamedFile]:
        """The repo's lines in a traceback, innermost first. Only Python prints that one last."""
        frames = [n for n in self.named.files if n.lines and not n.asked_for and len(n.paths) == 1]
        return frames[::-1] if frames and frames[0].paths[0].endswith(".py") else frames

    @cached_property
    def strength(self) -> float:
        return strength_of(self.view.index, self.text, self.files)

    @property
    def calls_for_code(self) -> bool:
        return calls_for_code(self.view.index, self.text, self.strength, self.files)

    @cached_property
    def asked_files(self) -> list[str]:
        """The files that the message is about, and names."""
        return list(dict.fromkeys(self._likeliest(n) for n in self.named.files if n.asked_for))

    @cached_property
    def asked_paths(self) -> list[str]:
        """Those, and the files that define the symbols that it names."""
        defining = {path for path, _ in self.named.definitions}
        return list(
            dict.fromkeys(self.asked_files + [f.path for f in self.files if f.path in defining])
        )

    @property
    def asks_more(self) -> bool:
        """Whether the message has telling words besides the paths of the files it asks about."""
        return bool(subject_terms(self.text) - subject_terms(" ".join(self.asked_files)))

    @property
    def order(self) -> list[str]:
        traced = [frame.paths[0] for frame in self._frames] if self.asks_about_a_log else []
        return list(dict.fromkeys(self.asked_files + traced + [file.path for file in self.files]))

    @property
    def asks_about_a_log(self) -> bool:
        return any(map(is_log, self.asked_files))

    def matches(self, margin: float, lead: int, *, only_leading: bool = False) -> Iterator[Run]:
        chunks = chain(
            selection.leading(self.reader, self.query, self.files[:lead], margin),
            () if only_leading else selection.within(self.files, margin),
        )
        return selection.explained(self.reader, self.text, self.query, chunks)

    def definitions(self, tokens: int = 1500) -> Iterator[Run]:
        for path, definition in self.named.definitions:
            span = definition.start, definition.end
            yield from self._portion(path, span, f"defines {definition.name}", tokens)

    def asked_for(self, tokens: int) -> Iterator[Run]:
        """Named lines and definitions, then as much of each named file as its share holds."""
        asked = [named for named in self.named.files if named.asked_for]
        for named in asked:
            yield from self._named_lines(named, "named in the message")
        share = int(tokens * _NAMED_SHARE) // max(len(asked) + len(self.named.definitions), 1)
        yield from self.definitions(min(share, tokens // 3))
        for path in self.asked_files:
            if not is_log(path) and (file := self.reader.read(path)):
                yield from self._portion(path, (1, len(file.lines)), "named in the message", share)

    def mentioned(self) -> Iterator[Run]:
        """A little of the best few files that a traceback or a long report mentions."""
        places = {path: place for place, path in enumerate(self.order)}
        shown = {n.paths[0]: n for n in self.named.files if not n.asked_for and len(n.paths) == 1}
        shown |= {n.paths[0]: n for n in reversed(self._frames)}
        for path in sorted(shown.keys() & places, key=places.__getitem__)[:_MOST_MENTIONED]:
            named = shown[path]
            if named.lines:
                yield from self._named_lines(named, "in the traceback")
            else:
                span = (self._best_chunks(path) or [(1, 30)])[0]
                yield from self.reader.runs(path, span, "named in the message")

    def just_edited(self, tokens: int) -> Iterator[Run]:
        """The changed lines of the files edited a moment ago: "it" may well mean those."""
        files, since = self.view.files, time.time() - _JUST_EDITED_SECONDS
        times = {path: files[path][1] / 1e9 for path in self.view.changed if path in files}
        recent = [path for path in sorted(times) if times[path] > since and not is_log(path)]
        paths = sorted(recent, key=times.__getitem__, reverse=True)[:_MOST_EDITED]
        for path in paths:
            spans = overview.changed_lines(self.view.workspace, path)[:_MOST_HUNKS]
            for span in spans:
                share = tokens // len(paths) // len(spans)
                yield from self._portion(path, span, "edited a moment ago", share)

    def neighbours(self) -> Iterator[Run]:
        """The dependencies and callers of the first few things that the message asks about."""
        for path in self.asked_paths[:2]:
            if is_log(path) or not (file := self.reader.read(path)):
                continue
            chosen = [definition for at, definition in self.named.definitions if at == path]
            spans = [(found.start, found.end) for found in chosen] or [(1, len(file.lines))]
            for twin in [] if chosen else graph.twins(self.view.paths, path):
                if other := self.reader.read(twin):
                    reason = f"goes with {path.rpartition('/')[2]}"
                    yield from self._portion(twin, (1, len(other.lines)), reason, _TWIN_TOKENS)
            chosen = chosen or list(self.reader.outline(file).definitions)
            yield from selection.neighbours(self.reader, file, spans, chosen)

    def cut_notes(self, snippets: Sequence[Snippet]) -> Iterator[str]:
        for path in self.asked_files:
            if path not in self.need.skip and (file := self.reader.read(path)):
                sent = {n for s in snippets if s.path == path for n in range(s.start, s.end + 1)}
                if any(line.strip() for n, line in enumerate(file.lines, 1) if n not in sent):
                    share = f"{len(sent):,} of its {len(file.lines):,} lines"
                    yield f"{path} does not fit whole: {share} were sent."

    def _names_used(self, path: str, spans: Sequence[Span]) -> Iterable[str]:
        return graph.used_names(file, spans) if (file := self.reader.read(path)) else ()

    def _likeliest(self, named: NamedFile) -> str:
        return next((file.path for file in self.files if file.path in named.paths), named.paths[0])

    def _best_chunks(self, path: str) -> list[Span]:
        return [span for file in self.files if file.path == path for span, _ in file.chunks]

    def _named_lines(self, named: NamedFile, reason: str) -> Iterator[Run]:
        path = self._likeliest(named)
        if named.lines and (file := self.reader.read(path)):
            span = around(named.lines, self.reader.outline(file).definitions)
            yield from self.reader.runs(path, span, f"line {named.lines[0]} is {reason}")

    def _portion(self, path: str, span: Span, reason: str, tokens: int) -> Iterator[Run]:
        if file := self.reader.read(path):
            outline = self.reader.outline(file)
            for part in portion(
                file, outline, span, self._best_chunks(path) if self.asks_more else (), tokens
            ):
                yield from self.reader.runs(path, part, reason)
