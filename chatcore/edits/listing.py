"""Code that a model rewrote without any markers, as small models do."""

from collections.abc import Sequence
from fnmatch import fnmatch
from posixpath import basename

from rapidfuzz import fuzz

from chatcore.edits.definitions import Merge, Source, Splice, file_source, listed_source
from chatcore.edits.document import Document
from chatcore.edits.edit import Edit
from chatcore.edits.elision import is_code
from chatcore.edits.indent import indent
from chatcore.edits.match import likeliest_start, quote
from chatcore.edits.names import is_prose
from chatcore.edits.proposal import EditError
from chatcore.edits.rewrite import in_place_of, put
from chatcore.edits.syntax import new_error
from chatcore.edits.weave import excerpt_merged, indented_like, margin_among

MAX_LISTED_LINES = 2_000

_REWORDED, _SAME_SHAPE = 60, 75
"""Likenesses of lines, out of 100."""


def home(edit: Edit, documents: Sequence[Document], *, named: bool) -> Document | None:
    """The file that the listing rewrites. Unless it is `named`, it must share a definition."""
    if len(edit.listing) > MAX_LISTED_LINES:
        return None
    best: tuple[float, Document] | None = None
    for document in documents:
        if not edit.path and not may_be_in(edit.language, document.path):
            continue
        merge = _merge(document, document, edit)
        if merge and merge.likeness:
            likeness = sum(merge.likeness)
        elif named and ((merge and merge.splices) or _by_lines(document, edit)):
            likeness = 0
        else:
            continue
        if best is None or likeness > best[0]:
            best = likeness, document
    return best[1] if best else None


def merge(document: Document, on_disk: Document, edit: Edit) -> list[str]:
    """Work the listing into the document, and return any warnings."""
    by_name = _merge(document, on_disk, edit)
    by_lines = None if by_name and by_name.has_definitions else _by_lines(document, edit)
    splices = [by_lines] if by_lines else by_name.splices if by_name else []
    warnings = []
    # From the end, and so that those at one place keep their order.
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end))[::-1]:
        warnings += put(document, in_place_of(document, splice.start, splice.end, splice.lines))
    if splices and (error := new_error(document, on_disk)):
        raise EditError(f"The rewritten code does not fit into the file. {error}")
    if splices and by_name and by_name.left_out and not by_lines:
        warnings.append(f"These lines of the reply are not included:\n{quote(by_name.left_out)}")
    return warnings


def _merge(document: Document, on_disk: Document, edit: Edit) -> Merge | None:
    listing = listed_source(document.path, edit.listing)
    if not (listing and (file := file_source(document.path, document.real))):
        return None
    # Masks may not parse, so the parts come from the real text, line for line.
    file = Source(document.shown, file.top)
    disk = file if on_disk is document else file_source(document.path, on_disk.shown)
    return Merge(file, listing, disk or file, edit.lead_in)


def _by_lines(document: Document, edit: Edit) -> Splice | None:
    """For a few lines from inside a function, and for a file without a grammar."""
    lines: Sequence[str] = edit.listing
    prose = is_prose(document.path)
    # Comments alone describe a change, and would replace the lines that they quote.
    if not any(is_code(line, prose=prose) for line in lines):
        return None
    if (near := _place(document, edit)) is None:
        return None
    start, end = max(near - len(lines) // 2, 0), min(near + 2 * len(lines), len(document.shown))
    if len(lines) == 1:
        start, end = near, near + 1
    first = next(index for index, line in enumerate(lines) if line.strip())
    if not prose and near + first < len(document.shown):
        margin = margin_among(document.shown[start:end], lines)
        margin = indent(document.shown[near + first]) if margin is None else margin
        lines = indented_like(lines, margin, document.shown)
    merged = excerpt_merged(document.shown[start:end], lines, prose=prose)
    return None if merged is None else Splice(start, end, merged)


def _place(document: Document, edit: Edit) -> int | None:
    """The line at which the listing would start. A quotation of the old lines settles that."""
    old, new = ([line.strip() for line in each] for each in (edit.listed_before, edit.listing))
    is_reworded = old and fuzz.ratio(old[0], new[0]) >= _REWORDED
    if is_reworded and len(quoted := list(document.find(old))) == 1:
        return quoted[0][0]
    # One line has no neighbours to tell it from the others of its shape, as in a table of cases.
    alike = (line for line in document.stripped if fuzz.ratio(new[0], line) >= _SAME_SHAPE)
    if len(new) == 1 and len(list(alike)) > 1:
        return None
    return likeliest_start(document, edit.listing)


def may_be_in(language: str, path: str) -> bool:
    from pygments.lexers import find_lexer_class_by_name
    from pygments.util import ClassNotFound

    try:
        patterns = find_lexer_class_by_name(language).filenames
    except ClassNotFound:
        return True
    return any(fnmatch(basename(path), pattern) for pattern in patterns)
