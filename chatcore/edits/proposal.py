"""What one reply proposes, and what became of it."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from chatcore.errors import ChatcoreError

Kind = Literal["change", "create", "delete", "rename"]
State = Literal["pending", "accepted", "rejected", "undone", "failed"]

RETRY_OPENING = "No edit was applied to "

_NAMES_IN_OUTCOME = 6
_PROBLEMS_IN_RETRY = 10
_OUTCOMES: dict[State, str] = {
    "accepted": "accepted and written",
    "rejected": "rejected",
    "undone": "undone",
    "failed": "could not be applied",
    "pending": "undecided, not written",
}


class EditError(ChatcoreError):
    """An edit cannot be placed, applied or undone."""


class Line(msgspec.Struct, frozen=True, array_like=True, gc=False):
    kind: Literal["context", "add", "remove"]
    old: int | None
    """Its number before the change, from 1. None for an added line."""
    new: int | None
    text: str
    """Without the line end, and with secrets masked."""
    marks: tuple[tuple[int, int], ...] = ()
    """The (start, end) slices of `text` that changed."""


class Hunk(msgspec.Struct, frozen=True):
    header: str
    """As in a unified diff: `@@ -4,7 +4,8 @@`."""
    lines: tuple[Line, ...]


class FileChange(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str
    kind: Kind
    state: State = "pending"
    new_path: str | None = None
    """Set for a rename."""
    added: int = 0
    removed: int = 0
    problems: tuple[str, ...] = ()
    """Why it failed: each is a sentence, then any lines that it quotes. Plain text."""
    diff: tuple[Hunk, ...] = ()
    """Without word-level marks, which `diff.hunks` adds."""

    @property
    def undecided(self) -> bool:
        return self.state in ("pending", "failed")

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, self.new_path) if self.new_path else (self.path,)

    def failing(self, *problems: str) -> "FileChange":
        return replace(self, state="failed", problems=tuple(dict.fromkeys(problems)))

    @property
    def label(self) -> str:
        return " → ".join(self.paths)


class Proposal(msgspec.Struct, frozen=True):
    message: str
    """The id of the reply that holds it."""
    files: tuple[FileChange, ...]

    @property
    def title(self) -> str:
        kinds = {file.kind for file in self.files}
        kind = kinds.pop() if len(kinds) == 1 else "change"
        verb = "Update" if kind == "change" else kind.capitalize()
        return f"{verb} {len(self.files)} file{'s' * (len(self.files) != 1)}?"

    @property
    def outcome(self) -> str:
        """One line that tells the model which of its edits are on disk."""
        parts = [
            f"{words}: {_some(names)}"
            for state, words in _OUTCOMES.items()
            if (names := [file.label for file in self.files if file.state == state])
        ]
        return f"Edits {'; '.join(parts)}."

    @property
    def retry_request(self) -> str:
        """The message that asks the model to mend the files that failed."""
        failed = [file for file in self.files if file.state == "failed"]
        if not failed:
            return ""
        problems = [f"{file.path}: {problem}" for file in failed for problem in file.problems]
        request = (
            f"{RETRY_OPENING}{', '.join(file.path for file in failed)}. Send every edit "
            f"to {'that file' if len(failed) == 1 else 'those files'} again, corrected."
        )
        if len(failed) < len(self.files):
            request += " Do not repeat the edits that you sent for other files."
        return "\n\n".join([request, *problems[:_PROBLEMS_IN_RETRY]])


def _some(names: list[str]) -> str:
    rest = len(names) - _NAMES_IN_OUTCOME
    return ", ".join(names[:_NAMES_IN_OUTCOME]) + (f" and {rest} more" if rest > 0 else "")
