"""Joining rewritten lines with the old ones, so that what was only left out stays."""

import re
from collections.abc import Sequence
from itertools import pairwise

from chatcore.edits.diff import align, changed_runs, paired
from chatcore.edits.elision import is_code, stand_ins
from chatcore.edits.indent import indent

_LONG_OMISSION = 3
"""A rewrite that just stops this many lines early was abbreviated, not shortened."""
_WORD = re.compile(r"\w")


def rewritten(old: Sequence[str], new: Sequence[str], *, is_table: bool = False) -> list[str]:
    """One definition. Its new text wins, but for placeholders, dropped comments and a lost end."""
    gaps = list(changed_runs(kept := counterparts(old, new), len(old)))
    changes_more = len(gaps) > 1 or any(
        origin is None or old[origin] != line for line, origin in zip(new, kept, strict=True)
    )

    def fill(gone: range, lost: Sequence[str], come: Sequence[str]) -> Sequence[str]:
        if any(map(str.strip, come)):
            return come
        code = sum(map(is_code, lost))
        at_end = is_table or not any(map(_WORD.search, old[gone.stop :]))
        abbreviated = code >= _LONG_OMISSION and at_end and changes_more
        return lost if abbreviated or not code else come

    lines = list(new)
    for gone, come in reversed(gaps):
        lost, added = old[gone.start : gone.stop], new[come.start : come.stop]
        restored = _restored(lost, added, prose=False)
        lines[come.start : come.stop] = fill(gone, lost, added) if restored is None else restored
    return lines


def excerpt_merged(old: Sequence[str], new: Sequence[str], *, prose: bool) -> list[str] | None:
    """Lines that no definition bounds. None unless at least half of them have a counterpart."""
    kept = counterparts(old, new)
    filled = [origin for origin, line in zip(kept, new, strict=True) if _WORD.search(line)]
    if not filled or 2 * filled.count(None) > len(filled):
        return None
    lines = list(new)
    for gone, come in reversed(list(changed_runs(kept, len(old)))):
        lost, added = list(old[gone.start : gone.stop]), list(new[come.start : come.stop])
        if (restored := _restored(lost, added, prose=prose)) is not None:
            lines[come.start : come.stop] = restored
        elif come.start == 0:
            lines[: come.stop] = lost + added
        elif come.stop == len(new) or len(added) < len(lost):
            lines[come.start : come.stop] = added + lost
    return lines


def counterparts(old: Sequence[str], new: Sequence[str]) -> list[int | None]:
    """For each new line the old one that it keeps or alters. A blank line anchors nothing."""
    left = [line.strip() or "\0" for line in old]
    kept = align(left, [line.strip() for line in new])
    for gone, come in list(changed_runs(kept, len(old))):
        pairs = paired(old[gone.start : gone.stop], new[come.start : come.stop])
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


def _restored(lost: Sequence[str], added: Sequence[str], *, prose: bool) -> list[str] | None:
    """The lost lines in place of the first placeholder, if there is one."""
    marks = [found.line for found in stand_ins(lost, added, prose=prose) if found.is_certain]
    if not marks:
        return None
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
