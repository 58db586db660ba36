"""The change set of one conversation: adding to it, reading it and deciding on it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from chatcore.edits.baseline import Baseline, Plan
from chatcore.edits.edit import Edit
from chatcore.edits.journal import Journal
from chatcore.edits.ledger import Entry, Ledger, Planned, Step
from chatcore.edits.proposal import EditError, FileChange, Proposal
from chatcore.edits.standing import Standing, news_of
from chatcore.edits.writer import Conflict, Writer
from chatcore.errors import FileError
from chatcore.workspace.files import Workspace
from chatcore.workspace.reading import FileText, text_of


class ChangeSet:
    """Holds no state of its own. Every method blocks, and is safe beside other processes.

    A decision names the ids that the user saw, so sending it twice does it once.
    """

    def __init__(
        self,
        workspace: Workspace,
        ledger: Ledger,
        journal: Journal,
        conversation: str,
        on_branch: Callable[[str], bool],
    ) -> None:
        self._workspace = workspace
        self._ledger = ledger
        self._locked = journal.locked
        self._writer = Writer(workspace, journal)
        self._conversation = conversation
        self._on_branch = on_branch

    def take_reply(
        self,
        message: str,
        text: str,
        seen: Mapping[str, str],
        *,
        cut_off: bool = False,
        wants_change: bool = False,
        cut_before: str = "",
    ) -> Proposal | None:
        """Add the edits in a reply's text, and return its card. Writes nothing in the repo.

        `seen` maps each path that the model saw to the SHA-256 of its bytes at the time. Only
        if the user `wants_change` does rewritten code, with no markers, count as an edit.
        `cut_before` is the last reply's text if that was cut off, perhaps within an edit.
        """
        from chatcore.edits.parse import listings, parse

        edits = parse(text)
        standing = self._standing()
        if not edits and wants_change and standing.newest != message:
            edits = listings(text, cut_off=cut_off)
        failures = self._ledger.planned(entry for entry in standing.open if not entry.has_bytes)
        unfinished = [edit for item in failures for edit in item.unfinished]
        if edits or (unfinished and not any(edit.problem for edit in unfinished)):
            from chatcore.edits.plan import plan_reply

            with self._locked():
                standing = self._standing()
                baseline = self._baseline(standing, seen)
                plan = plan_reply(edits, baseline, unfinished, cut_off=cut_off)
                if cut_before:
                    taken = set(parse(cut_before)) - set(edits)
                    joined = [edit for edit in parse(cut_before + text) if edit not in taken]
                    resumed = plan_reply(joined, baseline, unfinished, cut_off=cut_off)
                    plan = resumed if resumed.is_as_good_as(plan) else plan
                self._add(message, standing, plan)
        return self.cards([message]).get(message)

    def fault_in(self, text: str, seen: Mapping[str, str]) -> str:
        """Why a reply that was to change something would not. Empty if it would. Keeps nothing."""
        from chatcore.edits.parse import listings, parse
        from chatcore.edits.plan import plan_reply
        from chatcore.edits.syntax import newly_undefined

        if not (edits := parse(text) or listings(text)):
            return "It has no code block."
        plan = plan_reply(edits, self._baseline(self._standing(), seen))
        if not (plan.files or plan.unchanged):
            return "Its code is no function, method or constant of a file that was shown."
        problems = [problem for item in plan.files for problem in item.change.problems]
        for item in plan.files:
            path = item.change.path
            if names := newly_undefined(path, item.old or b"", item.new or b""):
                problems.append(f"It uses {', '.join(names)}, which {path} does not define.")
        return "\n".join(problems) if plan.files else "Its code is the same as the old code."

    def take_edit(self, message: str, edit: Edit, seen: Mapping[str, str]) -> FileChange | None:
        """Add one edit, or raise EditError. None if the file is then as it is on disk."""
        from chatcore.edits.plan import plan_edit

        with self._locked():
            standing = self._standing()
            plan = plan_edit(edit, self._baseline(standing, seen))
            self._add(message, standing, plan)
        return plan.files[0].change if plan.files else None

    def cards(self, messages: Collection[str]) -> dict[str, Proposal]:
        """What to show under each of these replies that has made an edit."""
        standing, wanted = self._standing(), set(messages)
        places = {entry.id: (standing.card_of(entry), entry.message) for entry in standing.entries}
        shown = [entry for entry in standing.entries if not wanted.isdisjoint(places[entry.id])]
        files: defaultdict[str, list[FileChange]] = defaultdict(list)
        for change in self._ledger.changes(shown):
            card, made_in = places[change.id]
            files[card].append(change)
            if made_in != card:
                files[made_in].append(replace(change, state="carried", problems=(), step=None))
        return {id: Proposal(id, tuple(files[id])) for id in wanted if id in files}

    def undecided(self) -> Proposal | None:
        """The change set, with the files that failed."""
        standing = self._standing()
        return self._proposal(standing.newest, standing.open) if standing.open else None

    def pending(self) -> Proposal | None:
        """The files that a yes would write."""
        standing = self._standing()
        entries = [entry for entry in standing.open if entry.state == "pending"]
        return self._proposal(standing.newest, entries) if entries else None

    def history(self) -> Proposal:
        """The change set, and all that was decided on any branch, oldest first."""
        standing = self._standing()
        decided = ("accepted", "undone", "rejected")
        entries = [e for e in standing.entries if standing.is_open(e) or e.state in decided]
        return self._proposal(standing.newest, entries)

    def files(self) -> dict[str, FileText | None]:
        """The text of each file as the pending edits leave it. None where they remove it."""
        files: dict[str, FileText | None] = {}
        for item in self._applicable(self._standing()):
            for write in item.writes:
                with suppress(FileError):  # A binary file was renamed.
                    files[write.path] = (
                        None if write.new is None else text_of(write.path, write.new)
                    )
        return files

    def overview(self) -> set[tuple[str, int, str, str]]:
        """Rows that start with a reply's id. Where two overviews differ, its card has changed."""
        standing = self._standing()
        return {
            (reply, entry.id, entry.state, card)
            for entry in standing.entries
            for card in [standing.card_of(entry)]
            for reply in (card, entry.message)
        }

    def news(self) -> str:
        """For the model: what became of its edits since `mark_told`. Empty if nothing."""
        standing = self._standing()
        return news_of(standing.untold(), standing.outdated(self._applicable(standing)))

    def mark_told(self, message: str) -> None:
        """The news went out in the request for that reply."""
        if untold := self._standing().untold():
            self._ledger.mark_told(untold, message)

    def accept(self, ids: Collection[int], *, again: bool = False) -> Proposal:
        """Write those files, or none of them. Undone ones count only when accepted `again`."""
        with self._locked():
            standing = self._standing()
            named = self._named(standing, ids)
            if rejected := [entry.path for entry in named if entry.state == "rejected"]:
                raise EditError(f"Nothing was written. {rejected[0]} has been rejected since.")
            undecided = {entry.id for entry in named if entry.undecided}
            due = [e for e in named if e.undecided or (again and e.state == "undone")]

            def commit(id: str, step: Step) -> None:
                with self._ledger.committing(id):
                    self._settle(standing, due)
                    key = self._ledger.push(self._conversation, step)
                    self._ledger.mark(due, "accepted", standing.card_of(due[-1]), key)

            try:
                if due:
                    self._writer.write(self._ledger.planned(due), commit)
            except Conflict as conflict:
                for file in filter(lambda file: file.id in undecided, conflict.files):
                    self._ledger.fail(file)
                raise
            return self._proposal(standing.newest, named)

    def reject(self, ids: Collection[int]) -> Proposal:
        with self._locked(), self._ledger.transaction():
            standing = self._standing()
            named = self._named(standing, ids)
            if due := [entry for entry in named if entry.undecided]:
                self._settle(standing, due)
                self._ledger.mark(due, "rejected", standing.card_of(due[-1]))
            return self._proposal(standing.newest, named)

    def undo(self, steps: Collection[int]) -> Proposal:
        """Take back those accepts together, unless their files have changed since."""
        with self._locked():
            standing = self._standing()
            due = [entry for entry in standing.entries if entry.step in steps]
            keys = sorted({entry.step or 0 for entry in due})

            def commit(id: str) -> None:
                with self._ledger.committing(id):
                    self._ledger.mark(due, "undone")
                    self._ledger.drop_steps(keys)

            if due:
                planned = sorted(self._ledger.planned(due), key=lambda item: item.change.step or 0)
                self._writer.take_back(planned, [*map(self._ledger.step, keys)], commit)
            return self._proposal(standing.newest, due)

    def bring_back(self, ids: Collection[int], message: str) -> Proposal:
        """Make rejected files pending again. Those of another branch move under `message`."""
        with self._locked(), self._ledger.transaction():
            standing = self._standing()
            named = [entry for entry in standing.entries if entry.id in ids]
            due = [entry for entry in named if entry.state == "rejected"]
            taken = {path for entry in standing.open if entry.has_bytes for path in entry.paths}
            for entry, item in zip(due, self._ledger.planned(due), strict=True):
                if not entry.has_bytes:
                    raise EditError(f"The edit to {entry.path} had failed. Ask for it again.")
                if not taken.isdisjoint(entry.paths):
                    raise EditError(f"{entry.path} has other pending edits. Reject those first.")
                if obstacle := self._writer.obstacle(item):
                    raise EditError(f"{entry.path} cannot be brought back. {obstacle}")
                taken.update(entry.paths)
                if not self._on_branch(entry.message):
                    self._ledger.move(entry, standing.newest or message)
            self._settle(standing, due)
            self._ledger.mark(due, "pending")
            return self._proposal(standing.newest, named)

    def _standing(self) -> Standing:
        return Standing(self._ledger.entries(self._conversation), self._on_branch)

    def _proposal(self, message: str, entries: Iterable[Entry]) -> Proposal:
        return Proposal(message, tuple(self._ledger.changes(entries)))

    def _named(self, standing: Standing, ids: Collection[int]) -> list[Entry]:
        wanted = set(ids)
        named = [e for e in standing.entries if e.id in wanted and standing.card_of(e)]
        if len(named) < len(wanted):
            raise EditError("These edits have changed since they were shown. Look at them again.")
        return named

    def _settle(self, standing: Standing, decided: Sequence[Entry]) -> None:
        self._ledger.mark(standing.behind(decided), "carried")

    def _applicable(self, standing: Standing) -> list[Planned]:
        """A pending change to a file that has changed on disk is nothing to build on."""
        planned = self._ledger.planned(entry for entry in standing.open if entry.has_bytes)
        return [item for item in planned if not self._writer.obstacle(item)]

    def _baseline(self, standing: Standing, seen: Mapping[str, str]) -> Baseline:
        has_held = partial(self._ledger.has_held, self._conversation)
        applicable = self._applicable(standing)
        return Baseline(self._workspace, seen, applicable, has_held, standing.outdated(applicable))

    def _add(self, message: str, standing: Standing, plan: Plan) -> None:
        """An earlier reply keeps its version of a file, in case this one is regenerated."""
        written = {path for item in plan.files if item.writes for path in item.change.paths}
        undecided = [entry for entry in standing.branch if entry.undecided]
        replaced = [e for e in undecided if e.message == message and written.intersection(e.paths)]
        dropped = [entry for entry in undecided if plan.unchanged.intersection(entry.paths)]
        with self._ledger.transaction(durable=False):
            self._ledger.mark(dropped, "carried")
            self._ledger.remove(replaced)
            self._ledger.add(self._conversation, message, plan.files)
