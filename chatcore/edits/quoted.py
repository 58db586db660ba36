"""Telling a diff that a reply only quotes, as in a review, from one that it proposes."""

from collections.abc import Callable, Sequence
from typing import Literal

from chatcore.edits.document import Document
from chatcore.edits.edit import Block, Edit
from chatcore.edits.match import occurs
from chatcore.edits.targets import NoSuchFile

_Standing = Literal["new", "done", "foreign"]
_Open = Callable[[Edit], Document | None]


def without_quotations(edits: Sequence[Edit], document_of: _Open) -> list[Edit]:
    """The edits, less the diffs of each file that already reads as they would leave it.

    A reply with nothing left but diffs of files that are not in this repo has no edits.
    """
    standings = [_standing(edit, document_of) if edit.from_diff else "new" for edit in edits]
    if "new" not in standings:
        return []
    live = {edit.path for edit, its in zip(edits, standings, strict=True) if its != "done"}
    return [
        edit
        for edit, its in zip(edits, standings, strict=True)
        if its != "done" or (edit.kind == "change" and edit.path in live)
    ]


def _standing(edit: Edit, document_of: _Open) -> _Standing:
    try:
        document = document_of(edit)
    except NoSuchFile:
        return "new" if edit.kind == "create" else "foreign"
    if document and edit.readings and _is_done(document, edit.readings[0]):
        return "done"
    return "new"


def _is_done(document: Document, block: Block) -> bool:
    if block.search == block.replace:
        return document.final_newline == block.final_newline
    after = Block(block.replace, block.replace)
    if occurs(document, block):
        # Lines added at the edge of a hunk leave its old side intact.
        return len(block.replace) > len(block.search) and occurs(document, after)
    added = {line.strip() for line in block.replace} - {line.strip() for line in block.search}
    gone = {line.strip() for line in block.search} - {line.strip() for line in block.replace}
    present = set(document.stripped)
    # A review may quote the changed lines alone.
    return occurs(document, after) or (added <= present and not gone & present and bool(added))
