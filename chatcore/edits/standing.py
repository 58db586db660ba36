"""Which of a conversation's changes make up its change set, and on which card each shows."""

from collections.abc import Callable, Sequence, Set

from chatcore.edits.ledger import Entry, Planned
from chatcore.edits.proposal import UNNAMED

_NAMES_IN_NEWS = 6
_NEWS = {
    "accepted": "accepted and written",
    "rejected": "rejected",
    "undone": "undone",
    "failed": "could not be applied",
    "pending": "still pending, not on disk",
}
_OUTDATED = "no longer apply, since the file has changed on disk"


class Standing:
    """The change set is what the replies of the current branch left undecided.

    A reply that was regenerated keeps its own, for a user who goes back to it.
    """

    def __init__(self, entries: Sequence[Entry], on_branch: Callable[[str], bool]) -> None:
        self.entries = entries
        self._on_branch = on_branch
        self.branch = [entry for entry in entries if on_branch(entry.message)]
        self.newest = self.branch[-1].message if self.branch else ""
        """The reply whose card shows the change set."""
        self.open = self._open()
        self._open_ids = {entry.id for entry in self.open}

    def _open(self) -> list[Entry]:
        """For each file the newest version, which holds the earlier ones, and any later failure."""
        found: list[Entry] = []
        written: set[str] = set()
        failed: set[str] = set()
        for entry in reversed(self.branch):
            if not entry.undecided or not written.isdisjoint(entry.paths):
                continue
            if entry.has_bytes:
                written.update(entry.paths)
                found.append(entry)
            elif entry.path not in failed:
                failed.add(entry.path)
                found.append(entry)
        # A failure waits for as long as it leaves a change half made.
        half_made = {entry.message for entry in found if entry.has_bytes}
        return [
            entry
            for entry in reversed(found)
            if entry.has_bytes
            or entry.message == self.newest
            or (entry.message in half_made and entry.path != UNNAMED)
        ]

    def behind(self, decided: Sequence[Entry]) -> list[Entry]:
        """The earlier versions and attempts, which must not return once these are decided."""
        tried = {entry.path for entry in decided}
        written = {path for entry in decided if entry.has_bytes for path in entry.paths}
        return [
            entry
            for entry in self.branch
            if entry.undecided
            and not self.is_open(entry)
            and (written.intersection(entry.paths) or (entry.path in tried and not entry.has_bytes))
        ]

    def is_open(self, entry: Entry) -> bool:
        return entry.id in self._open_ids

    def card_of(self, entry: Entry) -> str:
        """The reply under which it can be decided or undone; "" if a later version replaced it."""
        if entry.undecided and self._on_branch(entry.message):
            return self.newest if self.is_open(entry) else ""
        return "" if entry.state == "carried" else entry.card

    def outdated(self, applicable: Sequence[Planned]) -> set[str]:
        """The files of the change set that have edits, but none of these."""
        edited = {entry.path for entry in self.open if entry.has_bytes}
        return edited - {item.change.path for item in applicable}

    def untold(self) -> list[Entry]:
        return [
            entry
            for entry in self.branch
            if self.card_of(entry)
            and not (entry.told == entry.state and self._on_branch(entry.told_in))
        ]


def news_of(entries: Sequence[Entry], outdated: Set[str]) -> str:
    """One line that tells the model which of its edits are on disk."""
    current = [e for e in entries if not (e.undecided and e.path in outdated)]
    groups = {
        words: [*dict.fromkeys(" → ".join(e.paths) for e in current if e.state == state)]
        for state, words in _NEWS.items()
    }
    parts = []
    for words, names in (groups | {_OUTDATED: sorted(outdated)}).items():
        if names:
            rest = len(names) - _NAMES_IN_NEWS
            more = f" and {rest} more" if rest > 0 else ""
            parts.append(f"{words}: {', '.join(names[:_NAMES_IN_NEWS])}{more}")
    return f"Your edits {'; '.join(parts)}." if parts else ""
