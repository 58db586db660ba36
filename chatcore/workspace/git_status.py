"""Which files differ between two states of a repo and of its submodules."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from chatcore.workspace.git_command import git_fields, submodules, without_filters
from chatcore.workspace.git_history import ON_DISK, STAGED, find_commit

_SUBMODULE_MODE = "160000"


class Change(Struct, frozen=True):
    path: str
    old_path: str
    """Both are relative to `folder`."""
    old: str
    new: str
    """The two states, as in a Comparison."""
    folder: str = ""
    """The submodule that holds it, with a final slash."""
    is_untracked: bool = False
    is_submodule: bool = False

    @property
    def name(self) -> str:
        return self.folder + self.path

    @property
    def old_name(self) -> str:
        return self.folder + self.old_path


def changes_between(root: Path, old: str, new: str) -> list[Change]:
    """Tracked files first; then untracked ones, those of the most crowded folders last."""
    changes = list(_changes(root, old, new))
    crowd = Counter(change.name.partition("/")[0] for change in changes if change.is_untracked)
    return sorted(
        changes,
        key=lambda change: crowd[change.name.partition("/")[0]] if change.is_untracked else 0,
    )


def _changes(root: Path, old: str, new: str) -> Iterator[Change]:
    is_local = new in (ON_DISK, STAGED)
    end = find_commit(root, "HEAD") if is_local else new
    changes = {change.path: change for change in _committed(root, old, end, new)}
    inner = submodules(root)
    for code, path, old_path in _status(root) if is_local else ():
        if new == ON_DISK or code[0] not in " ?":
            earlier = changes.pop(old_path, None) if "C" not in code else None
            origin = earlier.old_path if earlier else old_path
            changes[path] = Change(path, origin, old, new, "", code == "??", path in inner)
    yield from changes.values()
    for folder in inner:
        if new == ON_DISK or (folder in changes and not is_local):
            yield from _in_submodule(root, folder, old, new)


def _in_submodule(root: Path, folder: str, old: str, new: str) -> Iterator[Change]:
    def recorded(commit: str) -> str:
        entry = git_fields(root, "ls-tree", "-z", commit, "--", folder) if commit else []
        return find_commit(root / folder, entry[0].split()[2]) if entry else ""

    # A submodule that is new, or that lacks the old commit, has only its own work to show.
    start = recorded(old) or (find_commit(root / folder, "HEAD") if new == ON_DISK else "")
    end = new if new == ON_DISK else recorded(new)
    for change in _changes(root / folder, start, end) if start and end else ():
        yield replace(change, folder=f"{folder}/{change.folder}")


def _committed(root: Path, old: str, end: str, new: str) -> Iterator[Change]:
    if old == end:
        return
    start = old or git_fields(root, "hash-object", "-t", "tree", "--stdin")[0].strip()
    fields = iter(git_fields(root, "diff-tree", "-r", "-z", "-M", start, end))
    for field in fields:
        *modes, _, _, code = field.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if code[0] in "RC" else old_path
        yield Change(path, old_path, old, new, is_submodule=_SUBMODULE_MODE in modes)


def _status(root: Path) -> Iterator[tuple[str, str, str]]:
    """Git's two letters, the path, and the path that the file had in the last commit."""
    # To look inside a submodule, git would run the filters of that repo's config.
    options = ("--porcelain", "-z", "-uall", "--ignore-submodules=dirty")
    fields = iter(git_fields(root, "status", *options, **without_filters(root)))
    for field in fields:
        code, path = field[:2], field[3:]
        old_path = next(fields) if {"R", "C"} & set(code) else path
        # A final slash marks another repo, which is no part of this one.
        if not path.endswith("/"):
            yield code, path, old_path
