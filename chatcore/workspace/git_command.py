"""Running git so that it only reads, and starts no program that a repo's config names."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from chatcore.children import key_variables
from chatcore.errors import FileError
from chatcore.stopping import check_stop

if TYPE_CHECKING:
    from git import Git

GIT_TIMEOUT_SECONDS = 30

_SAFE_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    # A partial clone would fetch missing objects, through a transport that its config picks.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_CONFIG_PARAMETERS": "'core.fsmonitor=' 'log.showSignature=false'",
}
_SET_BY_HOOKS = {"GIT_DIR", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}
_POLL_SECONDS = 0.1


def open_git(root: Path) -> "Git":
    """GitPython's handle on that repo. After reading objects, end with `clear_cache`."""
    try:
        from git import Git
    except ImportError:
        raise FileError("Git is not installed, or is not on the PATH.") from None
    git = Git(root)
    git.update_environment(**dict.fromkeys(key_variables(), ""))
    git.update_environment(**_SAFE_ENVIRONMENT, GIT_WORK_TREE=str(root))
    if not _SET_BY_HOOKS.isdisjoint(os.environ):
        git.update_environment(**_own_folders(root))
    return git


def git_output(root: Path, *words: str, **variables: str) -> bytes:
    """What git prints. Raises FileError if it is missing, fails or hangs."""
    git = open_git(root)
    from git import GitCommandNotFound

    try:
        # The handle ends the process when it is freed.
        handle = git.execute(["git", "-C", str(root), *words], as_process=True, env=variables)
    except GitCommandNotFound:
        raise FileError("Git is not installed, or is not on the PATH.") from None
    process, deadline = handle.proc, time.monotonic() + GIT_TIMEOUT_SECONDS
    assert process
    try:
        while process.returncode is None:
            check_stop()
            if time.monotonic() > deadline:
                raise FileError(f"git {words[0]} took over {GIT_TIMEOUT_SECONDS} seconds.")
            with suppress(subprocess.TimeoutExpired):
                output, errors = process.communicate(timeout=_POLL_SECONDS)
    finally:
        process.kill()
    # Many commands exit with 1 to say that nothing matched.
    if process.returncode not in (0, 1):
        raise FileError(f"Git says: {errors.decode(errors='replace').strip()}")
    return bytes(output)


def git_fields(root: Path, *words: str, **variables: str) -> list[str]:
    """The NUL-separated fields that git prints."""
    printed = os.fsdecode(git_output(root, *words, **variables))
    return [field for field in printed.split("\0") if field]


def run_git(root: Path, *words: str, **variables: str) -> list[str] | None:
    """`git_fields`, or None where git cannot answer."""
    try:
        return git_fields(root, *words, **variables)
    except FileError:
        return None


def without_filters(root: Path) -> dict[str, str]:
    """Variables that turn off the content filters, which git runs when it compares files."""
    keys = run_git(root, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or []
    variables = {"GIT_CONFIG_COUNT": str(len(keys))}
    for number, key in enumerate(keys):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}
    return variables


def submodules(root: Path) -> list[str]:
    """The folders of the submodules that are checked out directly in this repo."""
    if not os.path.isfile(root / ".gitmodules"):
        return []
    settings = run_git(root, "config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$")
    paths = dict.fromkeys(setting.partition("\n")[2] for setting in settings or ())
    # The file is the repo's own, and could name any folder or a link to one.
    return [
        path
        for path in paths
        if root in (folder := root / path).parents
        and Path(os.path.realpath(folder)) == folder
        and os.path.exists(folder / ".git")
    ]


def _own_folders(root: Path) -> dict[str, str]:
    """Inside a git hook, inherited variables would point every command at the hook's repo."""
    own = common = root / ".git"
    with suppress(OSError):
        own = common = root / own.read_text("utf-8").removeprefix("gitdir:").strip()
        common = own / (own / "commondir").read_text("utf-8").strip()
    return {
        "GIT_DIR": str(own),
        "GIT_INDEX_FILE": str(own / "index"),
        "GIT_COMMON_DIR": str(common),
        "GIT_OBJECT_DIRECTORY": str(common / "objects"),
    }
