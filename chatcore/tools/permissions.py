"""What the owner has allowed for good in one repo, kept in the config folder."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chatcore.disk import write_atomically
from chatcore.errors import SettingError
from chatcore.folders import user_folder

# Even inside quotes: shells differ on what quotes protect, and asking again costs one click.
_OPERATORS = re.compile(r"[;&|<>$`()%^!]" if os.name == "nt" else r"[;&|<>$`()]")
_CHECKERS = re.compile(
    r"(?:py|unit|c|vi)?test|jest|mocha|rspec|phpunit|tox|nox|mypy|pyright|ruff|eslint|tsc"
    r"|build|check|lint|vet|clippy|[\w-]*tests?\.(?:py|sh|js|rb)"
)
_MOST_LEADING_WORDS = 5


class Allowed(Struct, frozen=True, omit_defaults=True):
    commands: tuple[str, ...] = ()
    """The leading words of commands, and the names of MCP tools."""
    test: str = ""
    """The command that /test runs."""


def plain_words(command: str) -> list[str]:
    """The words of a line that can only be one command with its arguments, or else none."""
    if _OPERATORS.search(command) or not command.isprintable():
        return []
    try:
        return shlex.split(command, posix=os.name != "nt")
    except ValueError:
        return []


def is_covered(command: str, permissions: Iterable[str]) -> bool:
    words = plain_words(command)
    return any(start and words[: len(start)] == start for start in map(plain_words, permissions))


def words_to_allow(command: str) -> str:
    """What "Always allow" would cover: a test or lint tool with any arguments, else this line."""
    words = plain_words(command)
    for end, word in enumerate(words[:_MOST_LEADING_WORDS], 1):
        if _CHECKERS.fullmatch(Path(word).name):
            words = words[:end]
            break
    return " ".join(words) if os.name == "nt" else shlex.join(words)


class Permissions:
    """The file is read each time, so a withdrawal holds at once in every process."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._repo = root.as_uri()

    def read(self) -> Allowed:
        return _load().get(self._repo, Allowed())

    def allow(self, words: str) -> None:
        self._change(lambda old: replace(old, commands=(*dict.fromkeys([*old.commands, words]),)))

    def withdraw(self, words: Iterable[str]) -> None:
        gone = set(words)
        self._change(
            lambda old: replace(old, commands=(*(w for w in old.commands if w not in gone),))
        )

    def remember_test(self, command: str) -> None:
        self._change(lambda old: replace(old, test=command))

    def _change(self, changed: Callable[[Allowed], Allowed]) -> None:
        from filelock import FileLock

        path = _path()
        try:
            with FileLock(path.with_suffix(".lock")):
                repos = _load()
                repos[self._repo] = changed(repos.get(self._repo, Allowed()))
                write_atomically(path, msgspec.json.format(msgspec.json.encode(repos)))
        except OSError as error:
            raise SettingError(f"Cannot change {path}: {error.strerror}.") from None


def _path() -> Path:
    return user_folder("config") / "permissions.json"


def _load() -> dict[str, Allowed]:
    path = _path()
    try:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        return msgspec.json.decode(text.strip() or "{}", type=dict[str, Allowed])
    except (OSError, ValueError) as error:
        raise SettingError(f"Cannot read {path}: {error}. Mend it or delete it.") from None
