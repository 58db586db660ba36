"""Joining rewritten lines with the old ones, so that what was only left out stays."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from rapidfuzz import fuzz

from chatcore.edits.diff import align, changed_runs, paired
from chatcore.edits.elision import is_code, stand_ins
from chatcore.edits.indent import indent

_LONG_OMISSION = 3
"""A rewrite that just stops this many lines early was abbreviated, not shortened."""
_TELLING_LENGTH, _SURELY_ALIKE = 20, 75
_WORD = re.compile(r"\w")
_TARGET = re.compile(r"""\s*([\w.\[\]"'#$ -]*[\w\]"']) *(?:=(?!=)|:(?= \S)|(?<=[\w ]{7})\()""")
"""What a line assigns to, or the long name that it calls or defines."""


def rewritten(
    old: Sequence[str], new: Sequence[str], *, is_table: bool = False, doc: range = range(0)
) -> list[str]:
    """One definition. Its new text wins, but for placeholders, dropped comments and a lost end.

    `doc` is where `old` has its docstring, whose lines count as comments.
    """
    marks = _placeholders(old, new)
    kept = counterparts(old, new, is_partial=lambda come: not marks.isdisjoint(come))
    gaps = list(changed_runs(kept, len(old)))
    changes_more = len(gaps) > 1 or any(
        origin is None or old[origin] != line for line, origin in zip(new, kept, strict=True)
    )
    losses = [gone for gone, _ in gaps if any(is_code(old[index]) for index in gone)]

    def fill(gone: range, come: range) -> Sequence[str]:
        lost, added = old[gone.start : gone.stop], new[come.start : come.stop]
        if not marks.isdisjoint(come):
            return _restored(lost, added, [at - come.start for at in come if at in marks])
        if any(map(str.strip, added)):
            return added
        code = sum(is_code(old[index]) for index in gone if index not in doc)
        at_end = losses == [gone] and not any(map(_WORD.search, old[gone.stop :]))
        abbreviated = code >= _LONG_OMISSION and (is_table or at_end) and changes_more
        return lost if abbreviated or not code else added

    lines = list(new)
    for gone, come in reversed(gaps):
        lines[come.start : come.stop] = fill(gone, come)
    return lines


def excerpt_merged(old: Sequence[str], new: Sequence[str], *, prose: bool) -> list[str] | None:
    """Lines that no definition bounds. None unless at least half of them have a counterpart."""
    kept = counterparts(old, new)
    filled = [origin for origin, line in zip(kept, new, strict=True) if _WORD.search(line)]
    if not filled or 2 * filled.count(None) > len(filled):
        return None
    if any(
        _WORD.search(new[at]) for at, origin in enumerate(_same(old, new)) if origin is not None
    ):
        kept = counterparts(old, new, is_partial=lambda come: 0 in come or len(new) - 1 in come)
    lines = list(new)
    for gone, come in reversed(list(changed_runs(kept, len(old)))):
        lost, added = list(old[gone.start : gone.stop]), list(new[come.start : come.stop])
        if marks := [each.line for each in stand_ins(lost, added, prose=prose) if each.is_certain]:
            lines[come.start : come.stop] = _restored(lost, added, marks)
        elif come.start == 0:
            lines[: come.stop] = lost + added
        elif come.stop == len(new) or len(added) < len(lost):
            lines[come.start : come.stop] = added + lost
    return lines


def counterparts(
    old: Sequence[str], new: Sequence[str], is_partial: Callable[[range], bool] = lambda come: False
) -> list[int | None]:
    """For each new line the old one that it keeps or alters. A blank line anchors nothing.

    In a run of new lines that `is_partial`, an old line that is missing may only be left out.
    """
    kept = _same(old, new)
    for gone, come in list(changed_runs(kept, len(old))):
        pair = _surely_paired if is_partial(come) else paired
        pairs = pair(old[gone.start : gone.stop], new[come.start : come.stop])
        kept[come.start : come.stop] = [None if i is None else gone.start + i for i in pairs]
    for gone, come in list(changed_runs(kept, len(old))):
        for pairs_inward in (
            zip(gone, come, strict=False),
            zip(gone[::-1], come[::-1], strict=False),
        ):
            for i, j in pairs_inward:
                if old[i].strip() or new[j].strip() or kept[j] is not None or i in kept:
                    break
                kept[j] = i
    return kept


def margin_among(old: Sequence[str], new: Sequence[str]) -> str | None:
    """The margin for the first of the `new` lines, by a line beside it that `old` has too."""
    own = indent(next(line for line in new if line.strip()))
    for line, origin in zip(new, _same(old, new), strict=True):
        if origin is not None and indent(line) == own and _WORD.search(line):
            return indent(old[origin])
    return None


def _same(old: Sequence[str], new: Sequence[str]) -> list[int | None]:
    return align([line.strip() or "\0" for line in old], [line.strip() for line in new])


def _surely_paired(old: Sequence[str], new: Sequence[str]) -> list[int | None]:
    """Short lines look much alike, as `case 1:` and `case 2:` do, and so prove nothing."""
    kept: list[int | None] = [None] * len(new)
    start = 0
    for index, line in enumerate(new):
        likeness = {at: _likeness(old[at], line) for at in range(start, len(old))}
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best is not None and likeness[best] >= _SURELY_ALIKE:
            kept[index], start = best, best + 1
    return kept


def _likeness(old: str, new: str) -> float:
    ratio = fuzz.ratio(old.strip(), new.strip())
    targets = [found and found[1] for found in map(_TARGET.match, (old, new))]
    if targets[0] and targets[0] == targets[1]:
        return _SURELY_ALIKE + ratio
    words = [set(re.findall(r"\w+", line)) for line in (old, new)]
    is_extended = len(words[0]) > 1 and words[0] <= words[1] and ratio >= _SURELY_ALIKE
    return ratio if len(old.strip()) >= _TELLING_LENGTH or is_extended else 0


def _placeholders(old: Sequence[str], new: Sequence[str]) -> set[int]:
    """Also a new comment that no code follows in its block, where old code is missing."""
    marks, known = set(), {line.strip() for line in old}
    for gone, come in changed_runs(counterparts(old, new), len(old)):
        lost, added = old[gone.start : gone.stop], new[come.start : come.stop]
        found = stand_ins(lost, added, prose=False)
        marks |= {come.start + each.line for each in found if each.is_certain}
        if any(map(is_code, lost)):
            marks |= {at for at in come if new[at].strip() not in known and _ends_block(new, at)}
    return marks


def _ends_block(lines: Sequence[str], at: int) -> bool:
    if not lines[at].strip() or is_code(lines[at]):
        return False
    following = next((line for line in lines[at + 1 :] if line.strip()), None)
    return following is None or len(indent(following)) < len(indent(lines[at]))


def _restored(lost: Sequence[str], added: Sequence[str], marks: Sequence[int]) -> list[str]:
    """The lost lines in place of the first placeholder."""
    rest = [line for index, line in enumerate(added) if index > marks[0] and index not in marks]
    return [*added[: marks[0]], *lost, *rest]


def indented_like(lines: Sequence[str], margin: str, model: Sequence[str]) -> list[str]:
    """The lines at that margin, in the steps of indentation that `model` has."""
    own = indent(next((line for line in lines if line.strip()), ""))
    step, wanted = _step(lines), _step(model)
    if own == margin and (step == wanted or not (step and wanted)):
        return list(lines)

    def moved(line: str) -> str:
        if not line.strip() or not line.startswith(own):
            return line
        line = line.removeprefix(own)
        depth = len(indent(line)) // len(step) if step and wanted else 0
        if not line.startswith(step * depth):
            return margin + line
        return margin + wanted * depth + line[depth * len(step) :]

    return [*map(moved, lines)]


def _step(lines: Sequence[str]) -> str:
    """The commonest step by which a line is indented further than the one before."""
    margins = [indent(line) for line in lines if line.strip() and not line.lstrip().startswith("*")]
    steps = [b[len(a) :] for a, b in pairwise(margins) if b > a and b.startswith(a)]
    return max(dict.fromkeys(steps), key=steps.count, default="")
