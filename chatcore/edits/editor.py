"""Proposing, accepting, rejecting and undoing the edits of one repo."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from chatcore.edits.journal import (
    Journal,
    Write,
    contents,
    folder_modes,
    is_read_only,
    mode_of,
    same_file,
)
from chatcore.edits.ledger import Ledger, Planned, Step
from chatcore.edits.proposal import RETRY_OPENING, EditError, FileChange, Proposal, State
from chatcore.errors import FileError

if TYPE_CHECKING:
    from chatcore.history.store import Store
    from chatcore.workspace.files import Workspace

_CUT_OFF = "The reply is cut off, so edits to this file, or to further files, may be missing."


class Editor:
    """Every method blocks, and is safe beside other threads and processes."""

    def __init__(self, workspace: "Workspace", store: "Store") -> None:
        self._workspace = workspace
        self._root = workspace.root
        self._ledger = Ledger(store.database, str(self._root))
        self._journal = Journal(self._root, store.database.path, self._ledger.last_commit)
        self._journal.recover()

    def propose(
        self,
        conversation: str,
        message: str,
        reply: str,
        seen: Mapping[str, str],
        *,
        question: str = "",
        cut_off: bool = False,
    ) -> Proposal | None:
        """Store the edits in a reply, if any. Writes nothing in the repo.

        `seen` maps each path that the model saw to the SHA-256 of its bytes at the time. If
        `question` is a proposal's `retry_request`, its good files join this one, so that one
        accept makes the whole change. `cut_off` says that the reply ran out of room.
        """
        from chatcore.edits.parse import parse

        if not (edits := parse(reply)):
            return None
        from chatcore.edits.plan import plan

        if not (planned := plan(edits, self._workspace, seen)):
            return None
        if cut_off:
            planned[-1] = Planned(planned[-1].change.failing(_CUT_OFF))
        planned[:0] = self._carried(conversation, question, planned)
        return self._ledger.add(conversation, message, planned)

    def proposals(self, conversation: str, messages: Sequence[str]) -> dict[str, Proposal]:
        return self._ledger.proposals(conversation, messages)

    def pending(self, conversation: str) -> list[str]:
        """The messages with files that are pending or failed, newest first."""
        return self._ledger.undecided(conversation)

    def last_accepted(self, conversation: str) -> str | None:
        """The message whose edits `undo` would take back."""
        last = self._ledger.last_step(conversation)
        return last[1] if last else None

    def accept(self, conversation: str, message: str, path: str | None = None) -> Proposal:
        """Write one file, or every undecided one. If any cannot be written, none is."""
        with self._journal.locked():
            proposal = self._proposal(conversation, message)
            files = _chosen(proposal, path, "accept")
            writes = self._checked(conversation, proposal, files)
            step = Step(
                [file.path for file in files],
                {w.path: mode_of(self._root / w.path) for w in writes if w.old is not None},
                folder_modes(self._root, (write.path for write in writes)),
            )
            moved = {file.new_path: step.modes[file.path] for file in files if file.new_path}

            def commit(id: str) -> None:
                with self._ledger.committing(id):
                    accepted = self._decide(conversation, message, step.paths, "accepted")
                    self._retire_mended(conversation, accepted)
                    self._ledger.push(conversation, message, step)

            self._journal.write([w.with_mode(moved.get(w.path)) for w in writes], {}, commit)
            return self._proposal(conversation, message)

    def reject(self, conversation: str, message: str, path: str | None = None) -> Proposal:
        with self._journal.locked(), self._ledger.transaction():
            files = _chosen(self._proposal(conversation, message), path, "reject")
            return self._decide(conversation, message, [file.path for file in files], "rejected")

    def undo(self, conversation: str) -> Proposal:
        """Take back the conversation's last accept, unless its files have changed since."""
        with self._journal.locked():
            if not (last := self._ledger.last_step(conversation)):
                raise EditError("There is no accepted edit to undo in this conversation.")
            key, message, step = last
            files = [f for f in self._proposal(conversation, message).files if f.path in step.paths]
            writes = [
                Write(write.path, write.new, write.old, step.modes.get(write.path))
                for file in files
                for write in reversed(self._ledger.writes(conversation, message, file))
            ]
            if faults := [f"{w.path}: {x}" for w in writes if (x := self._obstacle(w, writes))]:
                raise EditError("\n".join(["Nothing was undone, to spare later work.", *faults]))

            def commit(id: str) -> None:
                with self._ledger.committing(id):
                    self._decide(conversation, message, step.paths, "undone")
                    self._ledger.pop(key)

            self._journal.write(writes, step.folders, commit)
            return self._proposal(conversation, message)

    def _proposal(self, conversation: str, message: str) -> Proposal:
        if proposal := self.proposals(conversation, [message]).get(message):
            return proposal
        raise EditError("That reply proposes no edits.")

    def _decide(self, conversation: str, message: str, paths: list[str], state: State) -> Proposal:
        proposal = self._proposal(conversation, message)
        files = [replace(f, state=state) if f.path in paths else f for f in proposal.files]
        if state == "accepted":
            files = [replace(f, problems=()) if f.path in paths else f for f in files]
        return self._ledger.update(conversation, replace(proposal, files=tuple(files)))

    def _carried(self, conversation: str, question: str, new: Sequence[Planned]) -> list[Planned]:
        if not question.startswith(RETRY_OPENING):
            return []
        taken = {path for item in new for path in item.change.paths}
        for older in self._ledger.failed(conversation):
            if older.retry_request.strip() == question.strip():
                return [
                    Planned(file, tuple(self._ledger.writes(conversation, older.message, file)))
                    for file in older.files
                    if file.state == "pending" and taken.isdisjoint(file.paths)
                ]
        return []

    def _retire_mended(self, conversation: str, proposal: Proposal) -> None:
        """An attempt that failed is no longer waiting for the files that a later one wrote."""
        written = {file.path for file in proposal.files if file.state == "accepted"}
        for other in self._ledger.failed(conversation):
            if any(file.state == "failed" and file.path in written for file in other.files):
                paths = [f.path for f in other.files if f.undecided and f.path in written]
                self._decide(conversation, other.message, paths, "rejected")

    def _checked(
        self, conversation: str, proposal: Proposal, files: Sequence[FileChange]
    ) -> list[Write]:
        """The writes for these files. Any that cannot be made is marked failed, and raises."""
        writes: list[Write] = []
        failed: dict[str, FileChange] = {}
        for file in files:
            own = self._ledger.writes(conversation, proposal.message, file)
            writes += own
            problems = tuple(filter(None, (self._obstacle(write, own) for write in own)))
            if problems or not own:
                failed[file.path] = file.failing(*problems or file.problems)
        if not failed:
            return writes
        marked = tuple(failed.get(file.path, file) for file in proposal.files)
        self._ledger.update(conversation, replace(proposal, files=marked))
        reasons = [f"{f.path}: {f.problems[0].splitlines()[0]}" for f in failed.values()]
        raise EditError("\n".join(["Nothing was written.", *reasons]))

    def _obstacle(self, write: Write, beside: Sequence[Write]) -> str:
        """Why the write must not be made now, or nothing."""
        path = self._root / write.path
        try:
            # A folder may have become a link since. Windows answers with the case on disk.
            real = self._workspace.resolve(str(path), named_by_owner=True)
            if real.lower() != write.path.lower():
                return "It is now behind a symbolic link."
        except FileError as error:
            return str(error)
        if write.old is None:
            gone = (self._root / other.path for other in beside if other.new is None)
            if os.path.lexists(path) and not any(same_file(other, path) for other in gone):
                return f"{write.path} has been created since."
        elif (now := contents(path)) != write.old:
            return f"The file has {'been deleted' if now is None else 'changed'} since."
        elif is_read_only(path):
            return "The file is read-only."
        return ""


def _chosen(proposal: Proposal, path: str | None, verb: str) -> list[FileChange]:
    if path is None:
        files = [file for file in proposal.files if file.undecided]
        if verb == "accept":
            files = files or [file for file in proposal.files if file.state == "undone"]
        if not files:
            raise EditError(f"Nothing is left to {verb}. {proposal.outcome}")
        return files
    name = path.replace("\\", "/").removeprefix("./")
    files = [file for file in proposal.files if name in file.paths]
    files = files or [file for file in proposal.files if file.path.endswith(f"/{name}")]
    if len(files) != 1:
        names = ", ".join(file.path for file in files or proposal.files)
        raise EditError(f'"{path}" does not name one file of this proposal. Choose from: {names}')
    if files[0].state == "accepted":
        raise EditError(f"{files[0].path} is already accepted. /undo takes it back.")
    return files
