"""Filling token budgets with runs of lines, the most wanted first."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from chatcore.tokens import count_tokens
from chatcore.workspace.files import FileText
from chatcore.workspace.snippets import Snippet, numbered, snippet_of

SMALLEST_SNIPPET = 60
"""Less room than this many tokens holds nothing useful."""

_FRAME_TOKENS = 10
"""Line numbers and a fence."""
_MISSES = 6
"""After this many runs that did not fit, the budget counts as full."""


class Run(Struct, frozen=True):
    """Lines of a file that are wanted."""

    file: FileText
    start: int
    end: int
    reason: str | Callable[[], str]
    """Most runs are joined to another or left out, so a reason that takes work can wait."""


def _without(run: Run, taken: Iterable[Snippet | Run]) -> Iterator[Run]:
    """The parts of `run` that none of `taken`, which are from the same file, holds."""
    start, end = run.start, min(run.end, len(run.file.lines))
    for other in sorted(taken, key=lambda other: other.start):
        if other.start <= end and other.end >= start:
            if other.start > start:
                yield replace(run, start=start, end=other.start - 1)
            start = other.end + 1
    if start <= end:
        yield replace(run, start=start, end=end)


def _snippet(run: Run, max_tokens: int | None = None) -> Snippet:
    lines, start, end = run.file.lines, run.start, run.end
    while start < end and not lines[start - 1].strip():
        start += 1
    while end > start and not lines[end - 1].strip():
        end -= 1
    reason = run.reason if isinstance(run.reason, str) else run.reason()
    return snippet_of(run.file, start, end, reason=reason, max_tokens=max_tokens)


class Bin:
    """One budget. Runs that touch are joined, and the total never exceeds it."""

    def __init__(self, tokens: int) -> None:
        self._budget = self.room = tokens
        self._whole: list[Snippet] = []
        self._runs: list[Run] = []

    @property
    def is_empty(self) -> bool:
        return not (self._whole or self._runs)

    def grow(self, tokens: int) -> None:
        self._budget += tokens
        self.room += tokens

    def put(self, snippet: Snippet) -> bool:
        fits = snippet.tokens <= self.room
        if fits:
            self._whole.append(snippet)
            self.room -= snippet.tokens
        return fits

    def holding(self, path: str) -> list[Snippet | Run]:
        runs = [run for run in self._runs if run.file.path == path]
        return [*runs, *(snippet for snippet in self._whole if snippet.path == path)]

    def touching(self, run: Run) -> list[int]:
        return [
            place
            for place, other in enumerate(self._runs)
            if other.file.path == run.file.path
            and (other.end == run.start - 1 or other.start == run.end + 1)
        ]

    def add(self, run: Run, tokens: int) -> bool:
        """`tokens` is the size of the run's text alone."""
        touching = self.touching(run)
        header = 0 if touching else count_tokens(run.file.path) + _FRAME_TOKENS
        if tokens + header > self.room:
            return False
        self.room -= tokens + header
        joined = [*(self._runs[place] for place in touching), run]
        start, end = min(part.start for part in joined), max(part.end for part in joined)
        self._runs = [other for place, other in enumerate(self._runs) if place not in touching]
        self._runs.insert(
            min([*touching, len(self._runs)]), replace(joined[0], start=start, end=end)
        )
        return True

    def snippets(self) -> list[Snippet]:
        """In the order that they came. Sizes were estimates until now, so the last may be cut."""
        snippets = list(self._whole)
        room = self._budget - sum(snippet.tokens for snippet in snippets)
        for run in self._runs:
            snippet = _snippet(run)
            if snippet.tokens > room >= SMALLEST_SNIPPET:
                snippet = _snippet(run, room)
            if snippet.tokens <= room:
                snippets.append(snippet)
                room -= snippet.tokens
        return snippets


def pack(runs: Iterable[Run], bins: Sequence[Bin]) -> None:
    """Put each run, less what is there already, into the first bin with room for it."""
    misses = 0
    for run in runs:
        if misses >= _MISSES or all(bin.room < SMALLEST_SNIPPET // 2 for bin in bins):
            return
        taken = [held for bin in bins for held in bin.holding(run.file.path)]
        for part in _without(run, taken):
            text = "\n".join(part.file.lines[part.start - 1 : part.end])
            tokens = count_tokens(numbered(text, part.start))
            nearest = sorted(bins, key=lambda bin: not bin.touching(part))
            if text.strip() and not any(bin.add(part, tokens) for bin in nearest):
                misses += 1
                # Under a tight budget, the start of the best run is better than none of it.
                roomiest = max(bins, key=lambda bin: bin.room)
                if roomiest.room >= SMALLEST_SNIPPET and all(bin.is_empty for bin in bins):
                    roomiest.put(_snippet(part, roomiest.room))
