"""Running git so that it only reads, and starts no program that a repo's config names."""

import os
import subprocess
from pathlib import Path

GIT_TIMEOUT_SECONDS = 30

SAFE_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    # A partial clone would fetch missing objects, through a transport that its config picks.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_CONFIG_PARAMETERS": "'core.fsmonitor=' 'log.showSignature=false'",
}
# Set inside a git hook, these would point every command at the hook's repo.
_INHERITED = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def run_git(root: Path, *words: str, **variables: str) -> list[str] | None:
    """The NUL-separated fields that git prints, or None if it is missing, fails or hangs.

    This serves what every turn needs, which cannot wait for GitPython to load.
    """
    inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    try:
        output = subprocess.run(
            ["git", "-C", str(root), *words],
            env=inherited | SAFE_ENVIRONMENT | {"GIT_WORK_TREE": str(root)} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    # `config` and `check-ignore` exit with 1 to say that nothing matched.
    if output.returncode not in (0, 1):
        return None
    return [field for field in os.fsdecode(output.stdout).split("\0") if field]


def without_filters(root: Path) -> dict[str, str]:
    """Variables that turn off the content filters, which git runs when it compares files."""
    keys = run_git(root, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or []
    variables = {"GIT_CONFIG_COUNT": str(len(keys))}
    for number, key in enumerate(keys):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}
    return variables
