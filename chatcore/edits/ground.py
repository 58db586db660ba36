"""What planning starts from, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from chatcore.edits.ledger import Planned
from chatcore.workspace.files import Workspace


class Ground(Struct, frozen=True):
    workspace: Workspace
    seen: Mapping[str, str]
    """The SHA-256 of each file as the model saw it; empty where that does not matter."""
    pending: Sequence[Planned]
    has_held: Callable[[str, bytes | None], bool]
    """Whether the model's own edits account for a file having those bytes, or being gone."""


class Plan(Struct, frozen=True):
    files: list[Planned]
    """In the order of first mention. Each holds the file's pending edits too."""
    unchanged: set[str]
    """The files that the edits leave as they are on disk."""
