"""Changes to files as the user sees them, and what became of them."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from chatcore.errors import ChatcoreError

Kind = Literal["change", "create", "delete", "rename"]
State = Literal["pending", "accepted", "rejected", "undone", "failed", "carried"]
"""A change is "carried" once a later reply has taken it over."""

UNDECIDED: tuple[State, ...] = ("pending", "failed")
UNNAMED = "(no file named)"
"""The path of an edit that could not be placed in any file."""

_PROBLEMS_IN_RETRY = 10
_SIGNS = {"context": " ", "add": "+", "remove": "-"}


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

    @property
    def sign(self) -> str:
        return _SIGNS[self.kind]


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
    warnings: tuple[str, ...] = ()
    """What to look at before accepting, such as a new syntax error. In the same form."""
    diff: tuple[Hunk, ...] = ()
    """Without word-level marks, which `diff.hunks` adds."""
    id: int = 0
    """Names these exact bytes: a further edit to the file gets a new id."""
    step: int | None = None
    """While it is accepted, the accept that wrote it."""

    @property
    def undecided(self) -> bool:
        return self.state in UNDECIDED

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, self.new_path) if self.new_path else (self.path,)

    def failing(self, *problems: str) -> "FileChange":
        return replace(self, state="failed", problems=tuple(dict.fromkeys(problems)))

    @property
    def label(self) -> str:
        return " → ".join(self.paths)

    @property
    def diff_text(self) -> str:
        """As a unified diff, for reading: its secrets are masked."""
        old = "/dev/null" if self.kind == "create" else self.path
        new = "/dev/null" if self.kind == "delete" else self.paths[-1]
        rows = [f"--- {old}", f"+++ {new}"]
        for hunk in self.diff:
            rows += [hunk.header, *(line.sign + line.text for line in hunk.lines)]
        return "\n".join(rows)


class Proposal(msgspec.Struct, frozen=True):
    """The files on one card."""

    message: str
    """The id of the reply that shows it."""
    files: tuple[FileChange, ...]

    @property
    def ids(self) -> tuple[int, ...]:
        return tuple(file.id for file in self.files)

    @property
    def steps(self) -> list[int]:
        """The accepts that can be undone, oldest first."""
        return sorted({file.step for file in self.files if file.step})

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for file in self.files for path in file.paths))

    @property
    def diff_text(self) -> str:
        return "\n".join(file.diff_text for file in self.files)

    def having(self, *states: State) -> "Proposal":
        return replace(self, files=tuple(file for file in self.files if file.state in states))

    def matching(self, path: str) -> "Proposal":
        """The files that a user may mean by a path, or by the end of one."""
        name = path.replace("\\", "/").removeprefix("./")
        files = [file for file in self.files if name in file.paths]
        files = files or [file for file in self.files if file.path.endswith(f"/{name}")]
        return replace(self, files=tuple(files))

    def named(self, path: str) -> "Proposal":
        """The changes to the one file that the path means."""
        found = self.matching(path)
        if len({file.path for file in found.files}) != 1:
            names = ", ".join(dict.fromkeys(file.path for file in found.files or self.files))
            raise EditError(f'"{path}" does not name one of these files. Choose from: {names}')
        return found

    @property
    def title(self) -> str:
        files = self.having(*UNDECIDED).files or self.files
        kinds = {file.kind for file in files}
        kind = kinds.pop() if len(kinds) == 1 else "change"
        verb = "Update" if kind == "change" else kind.capitalize()
        count = len({file.path for file in files})
        return f"{verb} {count} {'file' if count == 1 else 'files'}?"

    @property
    def retry_request(self) -> str:
        """The message that asks the model to mend the files that failed."""
        failed = self.having("failed").files
        if not failed:
            return ""
        problems = [f"{file.path}: {problem}" for file in failed for problem in file.problems]
        request = (
            f"No edit was applied to {', '.join(file.path for file in failed)}. Send every edit "
            f"to {'that file' if len(failed) == 1 else 'those files'} again, corrected."
        )
        if self.having("pending").files:
            request += " Do not repeat the edits that you sent for other files."
        return "\n\n".join([request, *problems[:_PROBLEMS_IN_RETRY]])
