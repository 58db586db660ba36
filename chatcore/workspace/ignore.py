"""Which paths are ignored. Git decides where it can; elsewhere its rules are applied here."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatcore.text import decode
from chatcore.workspace.git_command import run_git, submodules
from chatcore.workspace.paths import INSTALLED_FOLDERS

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]
"""Each folder's prefix with its patterns, outermost first."""

# Outside git nobody has said what to ignore, and the folder may be a whole home.
_BY_DEFAULT = (".*/", "!.github/", "/Library/", "/AppData/", *(f"{n}/" for n in INSTALLED_FOLDERS))


def unignored(root: Path, in_git: bool, limit: int, among: Sequence[str] = ()) -> list[str]:
    """Paths that are tracked, or untracked and not ignored. Some may be no files.

    With `among`, only those paths are considered.
    """
    installed = (f"--exclude={name}/" for name in INSTALLED_FOLDERS)
    words = ("ls-files", "-z", "-co", "--exclude-standard", *installed, "--", *among)
    listed = run_git(root, *words) if in_git else None
    if listed is None:
        wanted = [path for path in among if not is_ignored(root, False, path)]
        return wanted if among else list(_walk(root, limit))
    for prefix in (f"{folder}/" for folder in submodules(root)):
        inner = [path.removeprefix(prefix) for path in among if path.startswith(prefix)]
        if inner or not among:
            listed += (prefix + path for path in unignored(root / prefix, True, limit, inner))
    return listed


def is_ignored(root: Path, in_git: bool, path: str) -> bool:
    for prefix in (f"{folder}/" for folder in submodules(root)) if in_git else ():
        if path.startswith(prefix):
            return is_ignored(root / prefix, True, path.removeprefix(prefix))
    # check-ignore refuses literal pathspecs; "./" turns magic off, and --no-index globbing.
    words = ("check-ignore", "--no-index", "--", f"./{path}")
    matched = run_git(root, *words, GIT_LITERAL_PATHSPECS="0") if in_git else None
    if matched is not None:
        return bool(matched) and not run_git(root, "ls-files", "-z", "--", path)
    rules, prefix = _base_rules(root), ""
    for name in path.split("/"):
        rules += _rules_in(root / prefix / ".gitignore", prefix)
        is_folder = prefix + name != path or (root / path).is_dir()
        prefix += f"{name}/" if is_folder else name
        if _matches(rules, prefix):
            return True
    return False


def _walk(root: Path, limit: int) -> Iterator[str]:
    """Breadth first, so that what is left out past `limit` is what lies deepest."""
    folders = deque([("", _base_rules(root))])
    while folders and limit >= 0:
        prefix, rules = folders.popleft()
        try:
            entries = list(os.scandir(f"{root}/{prefix}"))
        except OSError:
            continue
        if any(entry.name == ".gitignore" for entry in entries):
            rules += _rules_in(root / prefix / ".gitignore", prefix)
        for entry in entries:
            path = prefix + entry.name
            if not entry.is_dir(follow_symlinks=False):
                # The default rules name only folders.
                if not (rules[1:] and _matches(rules[1:], path)):
                    limit -= 1
                    yield path
            elif not _matches(rules, path + "/"):
                folders.append((path + "/", rules))


def _base_rules(root: Path) -> _Rules:
    from pathspec import GitIgnoreSpec

    return (("", GitIgnoreSpec.from_lines(_BY_DEFAULT)), *_rules_in(root / ".git/info/exclude", ""))


def _rules_in(file: Path, prefix: str) -> _Rules:
    patterns = patterns_in(str(file))
    return ((prefix, patterns),) if patterns else ()


def patterns_in(file: str) -> "GitIgnoreSpec | None":
    from pathspec import GitIgnoreSpec

    try:
        decoded = decode(Path(file).read_bytes()) if os.path.isfile(file) else None
    except OSError:
        return None
    patterns: list[Any] = []
    for line in decoded.text.splitlines() if decoded else ():
        # Git passes over a malformed pattern and keeps the rest.
        with suppress(ValueError):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns) if patterns else None


def _matches(rules: _Rules, path: str) -> bool:
    for prefix, spec in reversed(rules):
        if (verdict := spec.check_file(path[len(prefix) :]).include) is not None:
            return verdict
    return False
