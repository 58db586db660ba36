"""Carrying a block over to the indentation that the file really has."""

from collections.abc import Sequence

_TAB_WIDTHS = (4, 8, 2, 3)


def reindented(
    search: Sequence[str], found: Sequence[str], replace: Sequence[str]
) -> list[str] | None:
    """`replace`, indented by the one rule that turns `search` into `found`; else None."""
    pairs = [(indent(a), indent(b)) for a, b in zip(search, found, strict=True) if a.strip()]
    if not pairs:
        return None
    lines = _shifted(pairs, replace)
    if lines is None:
        return _retabbed(pairs, replace)
    # Only SEARCH may have lost its margin. Then shifting would indent REPLACE twice.
    return None if _margin(replace) == _margin(found) != _margin(search) else lines


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _margin(lines: Sequence[str]) -> tuple[str, str] | None:
    indents = [indent(line) for line in lines if line.strip()]
    return (indents[0], min(indents, key=len)) if indents else None


def _shifted(pairs: list[tuple[str, str]], replace: Sequence[str]) -> list[str] | None:
    written, real = pairs[0]
    if real.endswith(written):
        lost = real.removesuffix(written)
        lines = [lost + line if line else line for line in replace]
        mixed = "\t" in lost and any(" \t" in indent(x) or "\t  " in indent(x) for x in lines)
        native = any("\t " in b for _, b in pairs)
        if all(b == lost + a for a, b in pairs) and (native or not mixed):
            return lines
    elif written.endswith(real):
        extra = written.removesuffix(real)
        fits = all(line.startswith(extra) for line in replace if line.strip())
        if fits and all(a == extra + b for a, b in pairs):
            return [line.removeprefix(extra) for line in replace]
    return None


def _retabbed(pairs: list[tuple[str, str]], replace: Sequence[str]) -> list[str] | None:
    """Spaces written for the file's tabs, or tabs for its spaces."""
    tabs = any("\t" in real for _, real in pairs)
    if not tabs and not any("\t" in written for written, _ in pairs):
        return None
    fits = [
        (width, shifts.pop())
        for width in _TAB_WIDTHS
        if len(shifts := {_column(b, width) - _column(a, width) for a, b in pairs}) == 1
    ]
    if not fits:
        return None
    width, shift = min(fits, key=lambda fit: fit[1] != 0)
    known = dict(pairs)
    lines = []
    for line in replace:
        column = _column(indent(line), width) + shift
        if column < 0 and line.strip():
            return None
        margin = "\t" * (column // width) + " " * (column % width) if tabs else " " * column
        lines.append(known.get(indent(line), margin) + line.lstrip(" \t") if line else line)
    return lines


def _column(margin: str, width: int) -> int:
    return len(margin.expandtabs(width))
