"""Turning a reply's edits into the exact bytes to write. Only reads the repo."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from chatcore.edits import rewrite
from chatcore.edits.document import Document
from chatcore.edits.draft import Content, Draft, Slot
from chatcore.edits.edit import Block, Edit
from chatcore.edits.journal import same_file
from chatcore.edits.ledger import Planned
from chatcore.edits.match import occurs
from chatcore.edits.proposal import EditError
from chatcore.edits.quoted import without_quotations
from chatcore.edits.targets import NoSuchFile, Targets, renamed
from chatcore.errors import FileError

if TYPE_CHECKING:
    from chatcore.workspace.files import Workspace

MAX_EDITS = 2_000
"""Blocks, hunks and file commands in one reply."""

UNNAMED = "(no file named)"
_PROBLEMS_A_FILE = 5
_FAULTS = (EditError, FileError, OSError)


def plan(edits: Sequence[Edit], workspace: "Workspace", seen: Mapping[str, str]) -> list[Planned]:
    """One item for each file, in the order of first mention."""
    planner = _Planner(workspace, seen)
    if len(edits) > MAX_EDITS:
        planner.fail(UNNAMED, f"The reply has over {MAX_EDITS:,} edits. Ask for them in parts.")
    else:
        # A model that repeats itself means the edit once.
        for edit in without_quotations([*dict.fromkeys(edits)], planner.document):
            planner.add(edit)
    return planner.draft.planned()


class _Planner:
    def __init__(self, workspace: "Workspace", seen: Mapping[str, str]) -> None:
        self._root = workspace.root
        self.draft = Draft(workspace.root, seen)
        self._targets = Targets(workspace, seen, self.draft.knows)

    def add(self, edit: Edit) -> None:
        path = edit.path or UNNAMED
        try:
            creates = self._creates(edit)
            path = self._targets.to_create(edit) if creates else self._existing(edit)
            slot = self.draft.slot(path)
            unreadable = slot.problems and not (slot.before or slot.after)
            if unreadable or len(slot.problems) >= _PROBLEMS_A_FILE:
                return
            if edit.problem:
                raise EditError(edit.problem)
            if creates:
                self._create(slot, edit.readings[0])
            else:
                self._alter(self.draft.moved_to(slot) or slot, edit)
        except (EditError, FileError) as error:
            self.fail(path, edit.problem or str(error))
        except OSError as error:
            self.fail(path, f"{error.strerror}.")

    def fail(self, path: str, problem: str) -> None:
        self.draft.blank(path).problems.append(problem)

    def document(self, edit: Edit) -> Document | None:
        """The text of the edit's file. Raises NoSuchFile; None if it cannot be had."""
        try:
            content = self.draft.peek(self._existing(edit))
            return content.document if content else None
        except NoSuchFile:
            raise
        except _FAULTS:
            return None

    def _creates(self, edit: Edit) -> bool:
        if edit.kind != "change" or edit.from_diff or not edit.readings:
            return edit.kind == "create"
        if any(map(str.strip, edit.readings[0].search)):
            return False
        # Or SEARCH starts with a ======= line of the file, such as a heading's overline.
        with suppress(*_FAULTS):
            return len(edit.readings) == 1 or not self._fits(self._existing(edit), edit)
        return True

    def _existing(self, edit: Edit) -> str:
        return self._targets.existing(edit, lambda path: self._fits(path, edit))

    def _fits(self, path: str, edit: Edit) -> bool:
        if not edit.readings:
            return True
        with suppress(*_FAULTS):
            if content := self.draft.peek(path):
                return any(occurs(content.document, block) for block in edit.readings)
        return False

    def _create(self, slot: Slot, block: Block) -> None:
        if slot.after and any(slot.after.document.stripped):
            if slot.after.document.shown == list(block.replace):
                return
            raise EditError("SEARCH is empty, but the file exists. Quote the lines to replace.")
        self.draft.check_room(slot.path)
        # A file that is deleted and written anew keeps its encoding and line ends.
        reused = slot.after or (None if self.draft.moved_to(slot) else slot.before)
        slot.after = content = reused or Content(b"")
        rewrite.fill(content.document, block, slot.path)
        content.edited = True

    def _alter(self, slot: Slot, edit: Edit) -> None:
        if not slot.after:
            raise EditError("There is no such file, or an earlier edit deletes it.")
        if edit.kind == "change":
            rewrite.change(slot.after.document, edit.readings, slot.path)
            slot.after.edited = True
        elif self._targets.is_link(edit.path):
            raise EditError(f"{edit.path} is a symbolic link. Delete or rename it yourself.")
        elif edit.kind == "delete":
            slot.after = None
        else:
            destination = self._destination(slot.path, renamed(slot.path, edit))
            if destination is not slot:
                destination.after, slot.after = slot.after, None

    def _destination(self, source: str, name: str) -> Slot:
        path = self._targets.resolve(name)
        if same_file(self._root / source, self._root / path):
            # Only the case changes, and Windows resolves a name to the case on disk.
            respelled = PurePosixPath(path).with_name(PurePosixPath(name.replace("\\", "/")).name)
            return self.draft.blank(str(respelled))
        if name.endswith("/") or (self._root / path).is_dir():
            raise EditError(f"{name} is a folder. Give the file's full new path.")
        self.draft.check_room(path)
        if self.draft.peek(path):
            raise EditError(f"{path} exists already.")
        return self.draft.slot(path)
