"""Applying one block to a document, or saying why it must not be."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from chatcore.edits.diff import align, changed_runs
from chatcore.edits.document import Document, NewLine
from chatcore.edits.edit import Block
from chatcore.edits.elision import is_dots, stand_ins
from chatcore.edits.match import Match, NoMatch, closest, locate, occurs, quote
from chatcore.edits.names import FENCE, is_prose
from chatcore.edits.proposal import EditError
from chatcore.edits.variants import without_numbers
from chatcore.workspace.secrets import MASK_PATTERN, restore

_DIVIDER = "======="


def change(document: Document, readings: Sequence[Block]) -> list[str]:
    """Replace the lines that the block searches for. Returns any warnings, as all here do."""
    return put(document, _read(document, readings))


def change_pending(document: Document, on_disk: Document, readings: Sequence[Block]) -> list[str]:
    """A model without tools may write against the file on disk, which lacks its pending edits."""
    try:
        meant = _read(on_disk, readings)
    except EditError:
        return change(document, readings)
    result = Block(tuple(meant.lines), ())
    if occurs(document, result) and not occurs(on_disk, result):
        return []  # It was sent before.
    try:
        return change(document, readings)
    except NoMatch:
        if match := _carried_over(document, on_disk, meant):
            return put(document, match)
        raise


def _carried_over(document: Document, on_disk: Document, meant: Match) -> Match | None:
    """The change in terms of the pending text. It replaces the pending edits that it overlaps."""
    runs = list(
        changed_runs(align(meant.block.search, meant.block.replace), len(meant.block.search))
    )
    if not runs:
        return None
    start, end = meant.start + runs[0][0].start, meant.start + runs[-1][0].stop
    low, high, shift, growth = start, end, 0, 0
    for gone, come in changed_runs(align(on_disk.shown, document.shown), len(on_disk.shown)):
        if (gone.start < end and start < gone.stop) or (gone.start, gone.stop) == (start, end):
            low, high = min(low, gone.start), max(high, gone.stop)
            growth += len(come) - len(gone)
        elif gone.stop <= start:
            shift += len(come) - len(gone)
    if low < meant.start or high > meant.end:
        return None
    new = meant.lines[runs[0][1].start : runs[-1][1].stop]
    lines = (*on_disk.shown[low:start], *new, *on_disk.shown[end:high])
    return in_place_of(document, low + shift, high + shift + growth, lines)


def fill(document: Document, block: Block) -> list[str]:
    """Make the block's replacement the whole text."""
    lines = _unfenced(document, block).replace
    if document.shown and without_numbers(document.shown) == tuple(document.shown):
        lines = without_numbers(lines)
    whole = Block(tuple(document.shown), lines, final_newline=block.final_newline)
    return put(document, Match(0, whole, lines))


def in_place_of(document: Document, start: int, end: int, lines: Sequence[str]) -> Match:
    return Match(start, Block(tuple(document.shown[start:end]), tuple(lines)), lines)


def _read(document: Document, readings: Sequence[Block]) -> Match:
    """A `=======` line belongs to SEARCH as long as the file has it there too."""
    for block in reversed(readings):
        try:
            match = locate(document, _unfenced(document, block))
        except NoMatch:
            continue
        if block is readings[-1] or document.stripped[match.end : match.end + 1] != [_DIVIDER]:
            return match
    search = without_numbers(readings[len(readings) // 2].search)
    raise NoMatch(f"The lines to replace are not in the file.\n{closest(document, search)}")


def _unfenced(document: Document, block: Block) -> Block:
    """In code, a fence at the edge of a side is the reply's own, on the wrong side of a marker."""

    def bare(lines: tuple[str, ...]) -> tuple[str, ...]:
        filled = [i for i, line in enumerate(lines) if line.strip()]
        fences = [i for i in filled if FENCE.match(lines[i])]
        edges = {i for i in fences if i in (filled[0], filled[-1])}
        if (
            not edges
            or (len(fences) - len(edges)) % 2
            or any(document.had(lines[i]) for i in edges)
        ):
            return lines
        start = filled[0] + 1 if filled[0] in edges else 0
        return lines[start : filled[-1] if filled[-1] in edges else None]

    if is_prose(document.path):
        return block
    return replace(block, search=bare(block.search), replace=bare(block.replace))


def put(document: Document, match: Match) -> list[str]:
    kept = align(match.block.search, match.block.replace)
    prose = is_prose(document.path)
    warnings = []
    for gone, come in changed_runs(kept, len(match.block.search)):
        old, new = match.block.search[gone.start : gone.stop], match.lines[come.start : come.stop]
        for found in stand_ins(old, new, prose=prose):
            line = quote([new[found.line]])
            if not found.is_certain:
                warnings.append(f"Check that this comment does not stand for removed code:\n{line}")
            # A comment may have moved here. The dots of a stub elsewhere excuse no lost code.
            elif not document.had(new[found.line]) or (old and is_dots(new[found.line])):
                raise EditError(
                    "It leaves code out. Write every line in full, and put no comment in place of "
                    f"code that should go:\n{line}"
                )
        if not prose:
            _check_dividers(document, match.lines, come)
    _check_secrets_stay_put(document, match, kept)
    if match.block.final_newline is not None and match.end == len(document.real):
        document.final_newline = match.block.final_newline
    real = _with_secrets(document, match, kept)
    lines = [
        NewLine(real[index], match.lines[index]) if origin is None else match.start + origin
        for index, origin in enumerate(kept)
    ]
    document.splice(match.start, match.end, lines)
    return warnings


def _check_dividers(document: Document, lines: Sequence[str], added: range) -> None:
    """A doubled divider must not land in the code. A heading's underline may."""
    for index in (i for i in added if lines[i].rstrip() == _DIVIDER):
        heading = index > 0 and re.fullmatch(r"\w[\w ]{1,6}", lines[index - 1])
        if not heading and not document.had(_DIVIDER):
            raise EditError(f"The block has a second {_DIVIDER} line. It must have exactly one.")


def _with_secrets(document: Document, match: Match, kept: list[int | None]) -> list[str]:
    """The new lines, with the real value in place of each mask."""
    lines = [
        line if origin is None else document.real[match.start + origin]
        for line, origin in zip(match.lines, kept, strict=True)
    ]
    text = "\n".join(lines)
    if not (masks := set(MASK_PATTERN.findall(text))):
        return lines
    original = "\n".join(document.real)
    if document.real == document.shown and all(mask in original for mask in masks):
        return lines  # The file holds no secret, and itself speaks of masks.
    return restore(text, original, range(match.start, match.end)).split("\n")


def _check_secrets_stay_put(document: Document, match: Match, kept: list[int | None]) -> None:
    """Two secrets can look alike when masked. Among changed lines, nothing tells them apart."""
    runs = list(changed_runs(kept, match.end - match.start))
    if not runs:
        return
    first, last = runs[0][0].start, runs[-1][0].stop
    secrets: dict[str, set[str]] = {}
    for index in range(match.start, match.end):
        secrets.setdefault(document.stripped[index], set()).add(document.real[index].strip())
    amid = [line.strip() for line in match.lines[runs[0][1].start : runs[-1][1].stop]]
    before = document.stripped[match.start + first : match.start + last]
    if alike := [line for line in amid if len(secrets.get(line, ())) > 1 and line in before]:
        raise EditError(
            "Different secrets look alike here. Use smaller blocks that do not span this "
            f"line:\n{quote(alike[:1])}"
        )
