"""Diffs for the page and the terminal to draw."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from msgspec.structs import replace

from chatcore.edits.proposal import FileChange, Hunk, Line

__all__ = ["Hunk", "Line", "hunks"]

CONTEXT_LINES = 3
MAX_MARKED_CHARS = 2_000
"""A longer line gets no word-level marks."""

_MAX_ALIGNED_PAIRS = 400_000_000
"""Aligning takes a bit for each pair of lines; past this the run shows as replaced whole."""
_LOOK_AHEAD = 8
_ALIKE = 0.5
_MUCH_LIKE = 70
_PAIRED_WITHIN = 300
_WORD = re.compile(r"\w+|\s+|.")

Marks = tuple[tuple[int, int], ...]


def hunks(change: FileChange) -> list[Hunk]:
    """The changed lines with their context, and the words that changed within them."""
    return [replace(hunk, lines=tuple(_marked(hunk.lines))) for hunk in change.diff]


def align(old: Sequence[str], new: Sequence[str]) -> list[int | None]:
    """For each item of `new`, the index of the item of `old` that it keeps, if any."""
    from rapidfuzz.distance import Indel, Postfix, Prefix

    # Numbers, because rapidfuzz would compare the strings by their hashes alone.
    codes: dict[str, int] = {}
    left, right = ([codes.setdefault(item, len(codes)) for item in side] for side in (old, new))
    kept: list[int | None] = [None] * len(new)
    ends = Prefix.similarity(left, right) + Postfix.similarity(left, right)
    if max(0, len(old) - ends) * max(0, len(new) - ends) > _MAX_ALIGNED_PAIRS:
        return kept
    for start, target, size in Indel.editops(left, right).as_matching_blocks():
        kept[target : target + size] = range(start, start + size)
    return kept


def paired(old: Sequence[str], new: Sequence[str]) -> list[int | None]:
    """As `align`, but a line also keeps one that it is much like."""
    from rapidfuzz import fuzz, process

    lines = [line.strip()[:MAX_MARKED_CHARS] for line in old]
    kept: list[int | None] = [None] * len(new)
    start = 0
    for index, line in enumerate(new):
        choices = lines[start : start + _PAIRED_WITHIN]
        text = line.strip()[:MAX_MARKED_CHARS]
        best = text and process.extractOne(
            text, choices, scorer=fuzz.ratio, score_cutoff=_MUCH_LIKE
        )
        if best:
            kept[index] = start + best[2]
            start += best[2] + 1
    return kept


def build(old: Sequence[str], new: Sequence[str], kept: Sequence[int | None]) -> tuple[Hunk, ...]:
    """The hunks between two texts, given their alignment in the form that `align` returns."""
    groups: list[list[tuple[range, range]]] = []
    for run in changed_runs(kept, len(old)):
        if groups and run[0].start - groups[-1][-1][0].stop <= 2 * CONTEXT_LINES:
            groups[-1].append(run)
        else:
            groups.append([run])
    return tuple(_hunk(old, new, runs) for runs in groups)


def changed_runs(kept: Sequence[int | None], size: int) -> Iterator[tuple[range, range]]:
    """Each run of old lines that went, with the run of new lines that took its place."""
    next_old = next_new = 0
    for index, origin in enumerate([*kept, size]):
        if origin is not None:
            if origin != next_old or index != next_new:
                yield range(next_old, origin), range(next_new, index)
            next_old, next_new = origin + 1, index + 1


def _hunk(old: Sequence[str], new: Sequence[str], runs: list[tuple[range, range]]) -> Hunk:
    lead = min(CONTEXT_LINES, runs[0][0].start)
    old_start, new_start = runs[0][0].start - lead, runs[0][1].start - lead
    tail = min(CONTEXT_LINES, len(old) - runs[-1][0].stop)
    old_end, new_end = runs[-1][0].stop + tail, runs[-1][1].stop + tail
    lines: list[Line] = []
    at = old_start
    for gone, come in [*runs, (range(old_end, old_end), range(new_end, new_end))]:
        shift = come.start - gone.start
        lines += (Line("context", i + 1, i + shift + 1, old[i]) for i in range(at, gone.start))
        lines += (Line("remove", i + 1, None, old[i]) for i in gone)
        lines += (Line("add", None, i + 1, new[i]) for i in come)
        at = gone.stop
    return Hunk(f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@", tuple(lines))


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(lines: Sequence[Line]) -> Iterator[Line]:
    for unchanged, group in groupby(lines, lambda line: line.kind == "context"):
        run = list(group)
        for gone, come in () if unchanged else list(_pairs(run)):
            old_marks, new_marks = _word_marks(run[gone].text, run[come].text)
            run[gone] = replace(run[gone], marks=old_marks)
            run[come] = replace(run[come], marks=new_marks)
        yield from run


def _pairs(run: list[Line]) -> Iterator[tuple[int, int]]:
    """Each removed line with the added line that is most like it, in order."""
    from rapidfuzz.distance import Indel

    short = [i for i, line in enumerate(run) if len(line.text) <= MAX_MARKED_CHARS]
    added = [i for i in short if run[i].kind == "add"]
    start = 0
    for gone in (i for i in short if run[i].kind == "remove"):
        scores = [
            Indel.normalized_similarity(run[gone].text.strip(), run[come].text.strip())
            for come in added[start : start + _LOOK_AHEAD]
        ]
        if scores and max(scores) >= _ALIKE:
            start += scores.index(max(scores)) + 1
            yield gone, added[start - 1]


def _word_marks(old: str, new: str) -> tuple[Marks, Marks]:
    left, right = _WORD.findall(old), _WORD.findall(new)
    runs = list(changed_runs(align(left, right), len(left)))
    return _slices(left, [run[0] for run in runs]), _slices(right, [run[1] for run in runs])


def _slices(words: list[str], runs: list[range]) -> Marks:
    """The runs as character ranges, joined where only a space lies between two."""
    offsets = [0, *accumulate(map(len, words))]
    marks: list[tuple[int, int]] = []
    for run in filter(None, runs):
        start = offsets[run.start]
        if marks and marks[-1][1] == offsets[run.start - 1] and words[run.start - 1].isspace():
            start = marks.pop()[0]
        marks.append((start, offsets[run.stop]))
    return tuple(marks)
