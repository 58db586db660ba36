"""Telling a diff that a reply only quotes, as in a review, from one that it proposes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from chatcore.edits.document import Document
from chatcore.edits.edit import Block, Edit
from chatcore.edits.match import occurs
from chatcore.edits.proposal import EditError
from chatcore.edits.targets import NoSuchFile

_Standing = Literal["new", "done", "foreign"]
_Open = Callable[[Edit], Document | None]


def without_quotations(edits: Sequence[Edit], document_of: _Open) -> list[Edit]:
    """The edits, less the diffs of each file that already reads as they would leave it.

    A reply with nothing left but diffs of files that are not in this repo has no edits.
    """
    if not all(edit.from_diff for edit in edits):
        # Beside real blocks, a diff that names no file is an illustration.
        edits = [edit for edit in edits if edit.path or not edit.from_diff]
    files: dict[_Standing, set[str]] = {"new": set(), "done": set(), "foreign": set()}
    for edit in edits:
        if edit.path not in files["new"]:
            files[_standing(edit, document_of) if edit.from_diff else "new"].add(edit.path)
    live = files["new"] | files["foreign"] if files["new"] else set()
    return [edit for edit in edits if edit.path in live]


def _standing(edit: Edit, document_of: _Open) -> _Standing:
    try:
        document = document_of(edit)
    except NoSuchFile:
        return "new" if edit.kind == "create" else "done" if edit.kind == "delete" else "foreign"
    if not (document and edit.readings):
        return "new"
    block = edit.readings[0]
    if edit.kind == "create":
        return "done" if list(block.replace) in (document.shown, document.real) else "new"
    with suppress(EditError):
        return "done" if _is_done(document, block) else "new"
    return "new"


def _is_done(document: Document, block: Block) -> bool:
    if block.search == block.replace:
        return document.final_newline == block.final_newline
    old, new = ({line.strip() for line in side} for side in (block.search, block.replace))
    if occurs(document, block):
        # The old side still matches after lines were added at its edge, or only respaced.
        grown = len(block.replace) > len(block.search)
        respaced = old | {""} == new | {""} and not _has(document, block.search)
        return (grown or respaced) and _has(document, block.replace)
    if occurs(document, Block(block.replace, block.replace)):
        return True
    # A review may quote the changed lines alone.
    present = set(document.stripped)
    return bool(new - old) and new - old <= present and not (old - new) & present


def _has(document: Document, lines: Sequence[str]) -> bool:
    return any(found == list(lines) for _, found in document.find(lines))
