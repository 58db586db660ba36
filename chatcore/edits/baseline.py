"""What planning starts from, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence, Set

from msgspec import Struct

from chatcore.edits.ledger import Planned
from chatcore.workspace.files import Workspace


class Baseline(Struct, frozen=True):
    workspace: Workspace
    seen: Mapping[str, str]
    """The SHA-256 of each file as the model saw it; empty where that does not matter."""
    pending: Sequence[Planned]
    has_held: Callable[[str, bytes | None], bool]
    """Whether the model's own edits account for a file having those bytes, or being gone."""
    outdated: Set[str]
    """The files whose waiting edits no longer fit, because they have changed on disk."""


class Plan(Struct, frozen=True):
    files: list[Planned]
    """In the order of first mention. Each holds the file's pending edits too."""
    unchanged: set[str]
    """The files that the edits leave as they are on disk."""

    @property
    def failures(self) -> set[str]:
        return {item.change.path for item in self.files if item.change.problems}

    @property
    def warnings(self) -> set[str]:
        return {warning for item in self.files for warning in item.change.warnings}

    def is_as_good_as(self, other: "Plan") -> bool:
        """Whether it edits all that `other` does, with no more failures and no new warning."""
        paths = {item.change.path for item in self.files}
        covers = all(item.change.path in paths for item in other.files if item.writes)
        is_sound = len(self.failures) <= len(other.failures) and self.warnings <= other.warnings
        return covers and is_sound
