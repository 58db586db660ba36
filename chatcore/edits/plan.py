"""Turning a reply's edits into the exact bytes to write. Only reads the repo."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from chatcore.edits import listing, rewrite
from chatcore.edits.baseline import Baseline, Plan
from chatcore.edits.document import Document
from chatcore.edits.draft import Content, Draft, Slot
from chatcore.edits.edit import Block, Edit
from chatcore.edits.journal import same_file
from chatcore.edits.ledger import Planned
from chatcore.edits.match import occurs, within_lines
from chatcore.edits.proposal import UNNAMED, EditError
from chatcore.edits.quoted import without_quotations
from chatcore.edits.targets import NoSuchFile, Targets, renamed
from chatcore.errors import FileError

MAX_EDITS = 2_000
"""Blocks, hunks and file commands in one reply."""

_CUT_OFF = "The reply is cut off, so edits to this file may be missing. Ask the model to continue."
_PROBLEMS_A_FILE = 5
_FAULTS = (EditError, FileError, OSError)


def plan_edit(edit: Edit, baseline: Baseline) -> Plan:
    """Raises EditError if the edit fails."""
    planner = _Planner(baseline)
    planner.add(edit)
    plan = planner.draft.plan()
    if problems := [f"{p.change.path}: {x}" for p in plan.files for x in p.change.problems]:
        raise EditError("\n".join(problems))
    return plan


def plan_reply(
    edits: Sequence[Edit],
    baseline: Baseline,
    unfinished: Sequence[Edit] = (),
    *,
    cut_off: bool = False,
) -> Plan:
    """`unfinished` are the edits to the file at which the previous reply was cut off."""
    planner = _Planner(baseline).add_all(edits)
    plan = planner.draft.plan()
    broken = any(edit.problem for edit in unfinished)
    if unfinished and (unfinished[0].path.removeprefix("./") in planner.edits or not broken):
        sent = {edit for edits in planner.edits.values() for edit in edits}
        earlier = [edit for edit in unfinished if not edit.problem and edit not in sent]
        resumed = _Planner(baseline).add_all([*earlier, *edits])
        # The model may instead have started that file again, in other words.
        if (whole := resumed.draft.plan()).failures <= plan.failures:
            planner, plan = resumed, whole
    if cut_off and plan.files:
        last = plan.files[-1].change
        so_far = tuple(edit for path in last.paths for edit in planner.edits[path])
        bare = replace(last, added=0, removed=0, diff=(), warnings=())
        plan.files[-1] = Planned(bare.failing(_CUT_OFF), unfinished=so_far)
    return plan


class _Planner:
    def __init__(self, baseline: Baseline) -> None:
        self._root = baseline.workspace.root
        self.draft = Draft(baseline)
        self._targets = Targets(baseline.workspace, baseline.seen, self.draft.knows)
        self.edits: defaultdict[str, list[Edit]] = defaultdict(list)
        """By the file that each turned out to mean."""

    def add_all(self, edits: Sequence[Edit]) -> "_Planner":
        if len(edits) > MAX_EDITS:
            self.fail(UNNAMED, f"The reply has over {MAX_EDITS:,} edits. Ask for them in parts.")
            return self
        # A model that repeats itself means the edit once.
        for edit in without_quotations([*dict.fromkeys(edits)], self.document):
            if meant := self._meant(edit) if edit.listing else edit:
                self.add(meant)
        return self

    def add(self, edit: Edit) -> None:
        path = edit.path or UNNAMED
        try:
            creates = self._creates(edit)
            path = self._targets.to_create(edit) if creates else self._existing(edit)
            self.edits[path].append(edit if edit.new_path else replace(edit, path=f"./{path}"))
            slot = self.draft.slot(path)
            unreadable = slot.problems and not (slot.before or slot.after)
            if unreadable or len(slot.problems) >= _PROBLEMS_A_FILE:
                return
            if edit.problem:
                raise EditError(edit.problem)
            if creates:
                self._create(slot, edit)
            else:
                self._alter(self.draft.moved_to(slot) or slot, edit)
        except (EditError, FileError) as error:
            self.fail(path, edit.problem or str(error))
        except OSError as error:
            self.fail(path, f"{error.strerror}.")

    def _meant(self, edit: Edit) -> Edit | None:
        """A listing as an edit to one file; None if it only quotes or illustrates."""
        with suppress(*_FAULTS):
            named = self._targets.candidates(edit)
            if edit.path and not named:
                return _as_new_file(edit, edit.path)
            new_name = "" if edit.path else self._targets.new_name(edit)
            is_named = len(named) == 1 and not new_name
            for paths in [named] if edit.path else [named, self._targets.seen()]:
                documents = list(filter(None, map(self._peek, paths)))
                if chosen := listing.home(edit, documents, named=is_named and len(paths) == 1):
                    return replace(edit, path=f"./{chosen.path}")
            if new_name and edit.language and listing.may_be_in(edit.language, new_name):
                return _as_new_file(edit, new_name)
        return None

    def _peek(self, path: str) -> Document | None:
        with suppress(*_FAULTS):
            content = self.draft.peek(path)
            return content.document if content else None
        return None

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
        document = self._peek(path)
        return document is not None and any(occurs(document, block) for block in edit.readings)

    def _create(self, slot: Slot, edit: Edit) -> None:
        block = edit.readings[0]
        if slot.after and any(slot.after.document.stripped):
            if slot.after.document.shown == list(block.replace):
                return
            # A file that is only pending may be sent anew.
            if slot.before and not edit.overwrites:
                raise EditError("SEARCH is empty, but the file exists. Quote the lines to replace.")
        self.draft.check_room(slot.path)
        # A file that is deleted and written anew keeps its encoding and line ends.
        reused = slot.after or (None if self.draft.moved_to(slot) else slot.before)
        slot.after = content = reused or Content(slot.path, b"")
        slot.warnings += rewrite.fill(content.document, block)
        content.edited = True

    def _alter(self, slot: Slot, edit: Edit) -> None:
        if not slot.after:
            raise EditError("There is no such file, or an earlier edit deletes it.")
        if edit.kind == "change":
            slot.warnings += _change(slot.after, edit)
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


def _as_new_file(edit: Edit, path: str) -> Edit:
    return replace(edit, path=path, kind="create", readings=(Block((), edit.listing),), listing=())


def _change(content: Content, edit: Edit) -> list[str]:
    document = content.document
    if edit.listing:
        return listing.merge(document, content.on_disk, edit)
    if edit.texts:
        exact = within_lines(document, *edit.texts)
        return rewrite.change(document, [exact] if exact else edit.readings)
    if content.pending is None:
        return rewrite.change(document, edit.readings)
    return rewrite.change_pending(document, content.on_disk, edit.readings)
