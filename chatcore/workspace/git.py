"""Uncommitted changes and the log, under the same path and secret rules as files."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import unified_diff
from typing import TYPE_CHECKING

from chatcore.errors import FileError
from chatcore.workspace.files import FileText, Workspace
from chatcore.workspace.git_command import SAFE_ENVIRONMENT, run_git, without_filters
from chatcore.workspace.paths import refusal
from chatcore.workspace.reading import MAX_FILE_BYTES, text_of
from chatcore.workspace.secrets import MASK_PATTERN, Masked, mask

if TYPE_CHECKING:
    from git import Git

MAX_DIFF_CHARACTERS = 400_000


def changed_files(workspace: Workspace) -> list[str]:
    """Staged, unstaged, deleted and untracked paths, without secret files; none outside git."""
    return sorted(_changes(workspace) or ())


def unchanged_files(workspace: Workspace) -> set[str] | None:
    """Paths that are as in the last commit; None outside git.

    Beside a listing, it tells the changed files without git walking every folder again.
    """
    changes = _changes(workspace, untracked="no")
    tracked = None if changes is None else run_git(workspace.root, "ls-files", "-z")
    return None if tracked is None else set(tracked).difference(changes or ())


def diff(workspace: Workspace, path: str = "") -> Masked:
    """A unified diff from the last commit to what is on disk, for all files or under `path`.

    Both sides are masked whole and then compared: a hunk from git could show the middle of
    a private key without the header that gives it away.
    """
    changes = _changes(workspace, _scope(workspace, path))
    if changes is None:
        raise _no_git(workspace)
    parts: list[str] = []
    held_back: list[str] = []
    size = 0
    with _git(workspace) as git:
        for done, (new, old) in enumerate(changes.items()):
            if size > MAX_DIFF_CHARACTERS:
                parts.append(f"… cut: {len(changes) - done:,} more changed files left out\n")
                break
            part = _file_diff(workspace, git, old, new)
            parts.append(part.text)
            held_back += part.held_back
            size += len(part.text)
    return Masked("".join(parts), tuple(dict.fromkeys(held_back)))


def log(workspace: Workspace, path: str = "", limit: int = 20) -> Masked:
    """The newest commits, or those that touched `path`: id, date, author and subject."""
    scope = _scope(workspace, path)
    if not workspace.in_git or run_git(workspace.root, "rev-parse", "--git-dir") is None:
        raise _no_git(workspace)
    with _git(workspace) as git:
        form = ("--format=%h %ad %an: %s", "--date=short", "--encoding=UTF-8", "--no-color")
        # A branch without commits makes git fail, and has an empty log.
        lines = git.log(
            *form, f"-n{limit}", "--", *scope, with_exceptions=False, stdout_as_string=False
        )
    return mask(lines.decode(errors="replace"), "git log")


def _scope(workspace: Workspace, path: str) -> list[str]:
    return [clean] if path and (clean := workspace.resolve(path)) else []


def _no_git(workspace: Workspace) -> FileError:
    if workspace.in_git:
        return FileError(f"Git cannot read {workspace.name}. Run `git status` there to see why.")
    return FileError(f"{workspace.name} is not a git repository, so it has no changes or log.")


def _changes(
    workspace: Workspace, scope: list[str] | None = None, untracked: str = "all"
) -> dict[str, str] | None:
    """Each changed path, tracked ones first, with the path that it had in the last commit."""
    if not workspace.in_git:
        return None
    words = ("status", "--porcelain", "-z", f"-u{untracked}", "--ignore-submodules=all", "--")
    printed = run_git(workspace.root, *words, *scope or (), **without_filters(workspace.root))
    if printed is None:
        return None
    changes = {}
    fields = iter(printed)
    for field in fields:
        path = field[3:]
        old = next(fields) if {"R", "C"} & set(field[:2]) else path
        # `git rm --cached` is how a file that should have been ignored is taken out.
        is_untracked_now = field[0] == "D" and (workspace.root / path).exists()
        if is_untracked_now and not workspace.allows(path):
            continue
        if not (path.endswith("/") or refusal(path) or refusal(old)):
            changes[path] = old
    return changes


@contextmanager
def _git(workspace: Workspace) -> Iterator["Git"]:
    from git import Git

    git = Git(workspace.root)
    git.update_environment(**SAFE_ENVIRONMENT, GIT_DIR=str(workspace.root / ".git"))
    try:
        yield git
    finally:
        git.clear_cache()


def _file_diff(workspace: Workspace, git: "Git", old: str, new: str) -> Masked:
    if not workspace.allows(new):
        return Masked("")
    try:
        before, after = _stored(git, "HEAD", old), _on_disk(workspace, new)
        if (before and before.text) == (after and after.text):
            # A change that was staged and then undone on disk would still be committed.
            after = _stored(git, ":0", new)
    except FileError:
        return Masked(f"{new} changed; it is binary, a link or too big to show\n")
    names = f"a/{old}" if before else "/dev/null", f"b/{new}" if after else "/dev/null"
    sides = [side.lines if side and side.text else [] for side in (before, after)]
    text = "\n".join(unified_diff(sides[0], sides[1], *names, lineterm=""))
    if not text:
        text = f"{old} was renamed to {new}" if old != new else f"{new} changed; no line differs"
    held_back = [note for side in (before, after) if side for note in side.held_back]
    return Masked(text + "\n", tuple(held_back) if MASK_PATTERN.search(text) else ())


def _on_disk(workspace: Workspace, path: str) -> FileText | None:
    location = workspace.root / path
    if location.is_symlink():
        raise FileError(f"{path} is a link.")
    return workspace.read(str(location)) if location.exists() else None


def _stored(git: "Git", revision: str, path: str) -> FileText | None:
    try:
        size = git.get_object_header(f"{revision}:{path}")[2]
    except ValueError:
        return None
    if size > MAX_FILE_BYTES:
        raise FileError(f"{path} is too big.")
    return text_of(path, git.get_object_data(f"{revision}:{path}")[3])
