"""Files that keep paths from assistants, whether or not git tracks them."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from chatcore.workspace.ignore import patterns_in
from chatcore.workspace.stamps import cached_by_stamp

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILES = frozenset(
    {
        *(".chatcoreignore", ".aiderignore", ".aiexclude", ".aiignore", ".augmentignore"),
        *(".claudeignore", ".clineignore", ".codeiumignore", ".continueignore", ".copilotignore"),
        *(".cursorignore", ".geminiignore", ".kilocodeignore", ".llmignore", ".qwenignore"),
        *(".rooignore", ".windsurfignore"),
    }
)

Rules = tuple[tuple[str, str, "GitIgnoreSpec"], ...]
"""Each ignore file's folder, name and patterns."""


def rules_in(base: str, prefix: str) -> Rules:
    """Those of one folder. `prefix` is "" or ends with a slash."""
    found = ((name, _patterns(base + prefix + name)) for name in _names_in(base + prefix) or ())
    return tuple((prefix, name, patterns) for name, patterns in found if patterns)


def ignoring(rules: Rules, path: str) -> str | None:
    """The ignore file that covers `path`. One file's "!" does not undo another's pattern."""
    covering = (p + name for p, name, spec in rules if spec.match_file(path.removeprefix(p)))
    return next(covering, None)


def ignore_file_for(base: str, path: str) -> str | None:
    rules = tuple(rule for prefix in _prefixes(path) for rule in rules_in(base, prefix))
    is_folder = bool(rules) and os.path.isdir(base + path)
    return ignoring(rules, path + "/" if is_folder else path)


def _prefixes(path: str) -> Iterator[str]:
    yield ""
    yield from (path[: at + 1] for at, character in enumerate(path) if character == "/")


@cached_by_stamp
def _names_in(folder: str) -> list[str]:
    return sorted(IGNORE_FILES.intersection(os.listdir(folder)))


_patterns = cached_by_stamp(patterns_in)
