"""The runs of lines that a message wants, the most wanted first. Files are read on demand."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from msgspec import Struct, field

from chatcore.errors import FileError
from chatcore.retrieval import graph
from chatcore.retrieval.chunks import Span, cut, is_minified
from chatcore.retrieval.keeper import View
from chatcore.retrieval.outline import Definition, Outline, outline_of
from chatcore.retrieval.packing import Run
from chatcore.retrieval.query import Query
from chatcore.retrieval.ranking import RankedFile
from chatcore.retrieval.terms import distinct_terms, word_terms, words
from chatcore.workspace.files import FileText
from chatcore.workspace.paths import is_log

LEADING_FILES = 5
"""The best chunk of each of this many files goes in before a second chunk of any."""

_CHUNK_WEIGHT = 5.0
_CHARACTERS_PER_TOKEN = 4
_LINES_AROUND = 15
_LONGEST_ENCLOSING = 80
_MOST_CALLERS = 3
_BEST_OF_A_FILE = 6


class Reader(Struct):
    """One message's access to files. Each is read once, so that its snippets agree."""

    view: View
    skip: Collection[str] = ()
    unlocked: set[str] = field(default_factory=set)
    _files: dict[str, FileText | None] = field(default_factory=dict)

    def read(self, path: str) -> FileText | None:
        if path not in self._files:
            try:
                owner = path in self.unlocked
                self._files[path] = self.view.workspace.read(path, named_by_owner=owner)
            except FileError:
                self._files[path] = None
        return self._files[path]

    def runs(self, path: str, span: Span, reason: str) -> Iterator[Run]:
        if path not in self.skip and (file := self.read(path)):
            yield Run(file, *span, reason)

    def outline(self, file: FileText) -> Outline:
        indexed = [entry.outline for entry in self.view.index.entries([file.path])]
        # Tests are indexed without an outline, and ignored files are not indexed.
        return (
            indexed[0] if indexed and indexed[0] != Outline() else outline_of(file.path, file.text)
        )


def leading(
    reader: Reader, query: Query, files: Sequence[RankedFile], margin: float
) -> Iterator[tuple[str, Span]]:
    """The best chunk of each file whose score is within `margin` of the first one's."""
    for found in files:
        if found.score < files[0].score - margin:
            return
        if found.chunks:
            yield found.path, found.chunks[0][0]
        elif file := reader.read(found.path):
            yield from ((found.path, span) for span in _scanned(file, query, found is files[0]))


def _scanned(file: FileText, query: Query, needed: bool) -> list[Span]:
    """The best chunk of a file that was indexed whole or by name. Nothing, if it is minified."""

    def worth(span: Span) -> float:
        held = distinct_terms("\n".join(file.lines[span[0] - 1 : span[1]])).split()
        return sum(query.weights.get(term, 0) for term in held)

    if is_minified(file.text) or is_log(file.path):
        return []
    best = max(cut(file.lines, ()), key=worth)
    return [best] if needed or worth(best) else []


def within(files: Sequence[RankedFile], margin: float) -> list[tuple[str, Span]]:
    """The chunks whose worth is within `margin` of the best one's, best first."""
    worth = {
        (file.path, span): file.score + _CHUNK_WEIGHT * share
        for file in files
        for span, share in file.chunks
    }
    least = max(worth.values(), default=0) - margin
    return sorted((chunk for chunk in worth if worth[chunk] >= least), key=lambda c: -worth[c])


def explained(
    reader: Reader, text: str, query: Query, chunks: Iterable[tuple[str, Span]]
) -> Iterator[Run]:
    asked = {word_terms(word).rpartition(" ")[2]: word.decode() for word in words(text)[::-1]}
    telling = {term for term in asked if query.weights.get(term, 0) >= 1}

    def reason(file: FileText, start: int, end: int) -> str:
        held = distinct_terms("\n".join([file.path, *file.lines[start - 1 : end]])).split()
        best = sorted(telling.intersection(held), key=lambda term: (-query.weights[term], term))
        shown = ", ".join(asked[term][:30] for term in best[:3])
        changed = "; has uncommitted changes" if file.path in reader.view.changed else ""
        return (f"matches {shown}" if shown else "related code") + changed

    for path, span in chunks:
        if path not in reader.skip and (file := reader.read(path)):
            yield Run(file, *span, partial(reason, file, *span))


def around(lines: Span, definitions: Sequence[Definition]) -> Span:
    """The function that holds these lines or, if that is long, their neighbours."""
    start, end = lines
    holding = [
        (found.start, found.end)
        for found in definitions
        if found.kind == "function" and found.start <= start and end <= found.end
        if found.end - found.start < _LONGEST_ENCLOSING
    ]
    return holding[0] if holding else (max(start - _LINES_AROUND, 1), end + _LINES_AROUND)


def portion(
    file: FileText, outline: Outline, span: Span, best: Sequence[Span], tokens: int
) -> list[Span]:
    """`span` in chunks. Of one over about `tokens`, the `best` and then its start."""
    chunks = [
        (max(start, span[0]), min(end, span[1]))
        for start, end in cut(file.lines, outline.definitions)
        if start <= span[1] and end >= span[0]
    ]
    sizes = {chunk: sum(map(len, file.lines[chunk[0] - 1 : chunk[1]])) for chunk in chunks}
    room = tokens * _CHARACTERS_PER_TOKEN
    chosen: list[Span] = []
    for chunk in dict.fromkeys([*(c for c in best[:_BEST_OF_A_FILE] if c in sizes), *chunks]):
        room -= sizes[chunk]
        if room < 0 and chosen:
            break
        chosen.append(chunk)
    return sorted(chosen)


def neighbours(
    reader: Reader, file: FileText, spans: Sequence[Span], defined: Sequence[Definition]
) -> Iterator[Run]:
    """What these lines use from other files, and the main callers of what is `defined`."""
    index, paths = reader.view.index, reader.view.paths
    name = file.path.rpartition("/")[2]
    outline = reader.outline(file)
    names = [found.name for found in defined if graph.is_linkable(found, outline)]
    used = graph.dependencies(index, paths, file, outline, spans)
    needed = [
        run
        for link in used
        for run in reader.runs(link.path, link.span, f"defines {link.name}, which {name} uses")
    ]
    half = len(needed) // 2 + 1
    yield from needed[:half]
    sites = (
        graph.call_site(caller, reader.outline(caller), wanted)
        for path, wanted in islice(graph.callers(index, paths, file.path, names), 2 * _MOST_CALLERS)
        if (caller := reader.read(path))
    )
    for link in islice(filter(None, sites), _MOST_CALLERS):
        yield from reader.runs(link.path, link.span, f"uses {link.name} from {name}")
    yield from needed[half:]
