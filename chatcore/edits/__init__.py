"""Edits that a model proposes: gathered in one change set, shown as diffs, applied and undone."""

from chatcore.edits.changes import ChangeSet
from chatcore.edits.editor import Editor
from chatcore.edits.guidance import instructions
from chatcore.edits.proposal import EditError, FileChange, Proposal

__all__ = ["ChangeSet", "EditError", "Editor", "FileChange", "Proposal", "instructions"]
