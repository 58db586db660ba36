"""Diffs, under the same path and secret rules as files."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from msgspec import Struct

from chatcore.errors import FileError
from chatcore.stopping import check_stop
from chatcore.workspace.files import FileText, Workspace
from chatcore.workspace.git_command import open_git
from chatcore.workspace.git_history import ON_DISK, STAGED, Comparison, uncommitted
from chatcore.workspace.git_status import Change, changes_between
from chatcore.workspace.paths import installed_folder, is_under, refusal
from chatcore.workspace.reading import size_limit, text_of
from chatcore.workspace.secrets import MASK_PATTERN

if TYPE_CHECKING:
    from git import Git

MAX_DIFF_CHARACTERS = 2_000_000
MAX_DIFF_FILES = 1_000

_CONTEXT_LINES = 3
_STARTS_A_DEFINITION = re.compile(r"[A-Za-z_$]|\s+(?:async )?(?:def|fn|func?|function|public) ")


class Hunk(Struct, frozen=True):
    start: int
    end: int
    """The first and the last changed line, in the new file."""
    text: str
    """As in a unified diff, with each line of the new file after its number."""


class FileDiff(Struct, frozen=True):
    path: str
    note: str = ""
    """What its lines do not show, such as "deleted" or "renamed from a.py"."""
    hunks: tuple[Hunk, ...] = ()
    added: int = 0
    removed: int = 0
    held_back: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        counts = f"+{self.added} -{self.removed}" if self.hunks else ""
        return f"{self.path} ({', '.join(filter(None, [self.note, counts]))})"

    @property
    def text(self) -> str:
        return "\n".join([f"=== {self.summary}", *(hunk.text for hunk in self.hunks)])


def changed_files(workspace: Workspace) -> list[str]:
    """Staged, unstaged, deleted and untracked paths, without secret files; none outside git."""
    with suppress(FileError):
        return sorted(
            change.name
            for change in _changes(workspace, uncommitted(workspace))
            if not _is_secret(change)
            and not (change.is_untracked and installed_folder(change.name))
        )
    return []


def diffs(
    workspace: Workspace,
    comparison: Comparison,
    under: str = "",
    pending: Mapping[str, FileText | None] | None = None,
) -> list[FileDiff]:
    """Of every file, or of those `under` a resolved path. `pending` stands in for the disk.

    Both sides are masked whole and then compared: a hunk from git could show the middle of
    a private key without the header that gives it away.
    """
    pending = pending if pending and comparison.new == ON_DISK else {}
    # The path is applied last, since git sees a rename only when it is shown both names.
    changes = {change.name: change for change in _changes(workspace, comparison)}
    proposed = {path: Change(path, path, comparison.old, ON_DISK) for path in pending}
    files: list[FileDiff] = []
    installed: Counter[str] = Counter()
    size = 0
    with closing(_Versions(workspace, pending)) as versions:
        for name, change in (proposed | changes).items():
            check_stop()
            folder = installed_folder(name) if change.is_untracked else ""
            if not (is_under(name, under) or is_under(change.old_name, under)):
                continue
            if folder and not is_under(under, folder):
                installed[folder] += 1
            elif _is_secret(change):
                files.append(FileDiff(name, "a file for secrets, never shown"))
            elif size > MAX_DIFF_CHARACTERS or len(files) >= MAX_DIFF_FILES:
                files.append(FileDiff(name, "not compared, as the diff is too long; name its path"))
            elif workspace.allows(name) and (
                name == change.old_name or workspace.allows(change.old_name)
            ):
                files.append(_file_diff(change, versions))
                size += sum(len(hunk.text) for hunk in files[-1].hunks)
    notes = (
        FileDiff(f"{name}/", f"{n:,} untracked files, not shown") for name, n in installed.items()
    )
    return [*files, *notes]


def file_at(workspace: Workspace, commit: str, path: str) -> FileText | None:
    """A resolved path as it was in that commit."""
    with closing(_Versions(workspace, {})) as versions:
        return versions.read("", path, commit)


def _changes(workspace: Workspace, comparison: Comparison) -> list[Change]:
    changes = changes_between(workspace.root, comparison.old, comparison.new)
    return [change for change in changes if (change.name + change.old_name).isprintable()]


def _is_secret(change: Change) -> bool:
    return bool(refusal(change.name) or refusal(change.old_name))


class _Versions:
    """Files as they are in any state, through one git process for each repo."""

    def __init__(self, workspace: Workspace, pending: Mapping[str, FileText | None]) -> None:
        self._workspace, self._pending = workspace, pending
        self._gits: dict[str, Git] = {}

    def read(self, folder: str, path: str, state: str) -> FileText | None:
        if state == ON_DISK:
            return self._on_disk(folder + path)
        if not state:
            return None
        if folder not in self._gits:
            self._gits[folder] = open_git(self._workspace.root / folder)
        git, name = self._gits[folder], f"{':0' if state == STAGED else state}:{path}"
        try:
            _, kind, size = git.get_object_header(name)
        except ValueError:
            return None
        if kind not in ("blob", b"blob"):
            return None
        if size > size_limit(path):
            raise FileError(f"{path} is too big.")
        return text_of(folder + path, git.get_object_data(name)[3])

    def close(self) -> None:
        for git in self._gits.values():
            git.clear_cache()

    def _on_disk(self, path: str) -> FileText | None:
        if path in self._pending:
            return self._pending[path]
        location = self._workspace.root / path
        if location.is_symlink():
            raise FileError(f"{path} is a link.")
        return self._workspace.read(str(location)) if location.is_file() else None


def _file_diff(change: Change, versions: _Versions) -> FileDiff:
    if change.is_submodule:
        return FileDiff(change.name, "submodule, its commit changed")
    notes = [f"renamed from {change.old_name}"] if change.path != change.old_path else []

    def read(path: str, state: str) -> tuple[FileText | None, bool]:
        try:
            return versions.read(change.folder, path, state), False
        except FileError:
            return FileText(path, ""), True

    before, was_opaque = read(change.old_path, change.old)
    after, is_opaque = read(change.path, change.new)
    if before == after and change.new == ON_DISK and not (is_opaque or change.is_untracked):
        # A change that was staged and then undone on disk would still be committed.
        staged, _ = read(change.path, STAGED)
        if staged != read(change.path, "HEAD")[0] and not notes:
            after, notes = staged, ["staged, but undone on disk"]
    if not (before and after):
        notes.append("new" if after else "deleted")
    if was_opaque or is_opaque:
        return FileDiff(change.name, ", ".join([*notes, "binary, a link or too big to show"]))
    old, new = (side.lines if side and side.text else [] for side in (before, after))
    hunks = tuple(_hunks(old, new))
    text = "\n".join(hunk.text for hunk in hunks)
    held_back = [note for side in (before, after) if side for note in side.held_back]
    return FileDiff(
        change.name,
        ", ".join(notes) or ("" if hunks else "changed, but no line that can be shown differs"),
        hunks,
        added=len(re.findall(r"\n\d+\t\+", text)),
        removed=text.count("\n\t-"),
        held_back=tuple(dict.fromkeys(held_back)) if MASK_PATTERN.search(text) else (),
    )


def _hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    heading, searched = "", 0
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        above = reversed(new[searched:new_start])
        heading, searched = next(filter(_STARTS_A_DEFINITION.match, above), heading), new_start
        sides = f"-{_range(old_start, old_end)} +{_range(new_start, new_end)}"
        lines = [f"@@ {sides} @@ {heading.strip()[:80]}".rstrip()]
        for tag, old_from, old_to, new_from, new_to in group:
            mark = " " if tag == "equal" else "+"
            if tag != "equal":
                lines += [f"\t-{line}" for line in old[old_from:old_to]]
            lines += [f"{at + 1}\t{mark}{new[at]}" for at in range(new_from, new_to)]
        changed = [step for step in group if step[0] != "equal"]
        first = min(changed[0][3] + 1, len(new))
        yield Hunk(first, max(first, changed[-1][4]), "\n".join(lines))


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"
