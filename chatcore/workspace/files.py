"""The folder being talked about, and the one gate that every path passes."""

import os
import posixpath
import re
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from chatcore.errors import FileError
from chatcore.workspace.git_command import run_git
from chatcore.workspace.ignore import is_ignored
from chatcore.workspace.ignore_files import ignore_file_for
from chatcore.workspace.listing import Listing, list_files
from chatcore.workspace.mentions import RepoPaths
from chatcore.workspace.paths import INSTALLED_FOLDERS, check_spelling, refusal, unquoted
from chatcore.workspace.reading import FileText, read_file
from chatcore.workspace.secret_values import RepoSecrets, known_values
from chatcore.workspace.stamps import Stamp, is_settled, stamp_of

__all__ = ["FileText", "Stamp", "Workspace"]

_CACHED_BYTES = 16_000_000
_PATHS_IN_A_COMMAND = 100

_Version = tuple[Stamp, Mapping[str, str]]
"""What a masked text depends on: its file, and the values that are known to be secret."""


class Workspace:
    """Safe to use from several threads."""

    def __init__(self, start: Path) -> None:
        folder = Path(os.path.realpath(os.path.expanduser(start)))
        if not os.path.isdir(folder):
            raise FileError(f"{start} is not a folder. Name the folder of a project.")
        top = _git_top(folder)
        self.in_git = top is not None
        self.root = top or folder
        self.start = "/".join(folder.relative_to(self.root).parts)
        """The subfolder that it was started in, or "" at the top."""
        self.name = self.root.name or str(self.root)
        self._base = os.path.join(self.root, "")
        self._listing = Listing({}, 0, is_capped=False)
        self._paths = RepoPaths(())
        self._secrets = RepoSecrets(self._base, (".git", *INSTALLED_FOLDERS))
        self._texts = _TextCache()

    def branch(self) -> str:
        """The branch, or a detached commit's short id; "" outside git."""
        if not self.in_git:
            return ""
        for words in (("symbolic-ref", "-q", "--short"), ("rev-parse", "--short")):
            if printed := run_git(self.root, *words, "HEAD"):
                return printed[0].strip()
        return ""

    def files(self) -> list[str]:
        """The text files that may be offered, sorted, as they are on disk now."""
        return list(self.stamps())

    def stamps(self) -> dict[str, Stamp]:
        """`files`, each with a value that changes when the file does."""
        self._listing = listing = list_files(self.root, self.in_git)
        return listing.stamps

    def stamps_of(self, paths: Iterable[str]) -> dict[str, Stamp]:
        """`stamps` for just these paths, which for a few costs no listing of the whole repo."""
        wanted = list(paths)
        if not wanted:
            return {}
        among = wanted if len(wanted) <= _PATHS_IN_A_COMMAND else ()
        stamps = list_files(self.root, self.in_git, among=among).stamps
        return {path: stamps[path] for path in wanted if path in stamps}

    def nameable(self, *, fresh: bool = True) -> list[str]:
        """`files` with the pictures and PDFs, sorted. Unless `fresh`, from the last listing."""
        if fresh or not self._listing.taken_ns:
            self.stamps()
        listing = self._listing
        return sorted([*listing.stamps, *listing.attachable])

    def paths(self, *, fresh: bool = True) -> RepoPaths:
        """`nameable`, ready to be looked for in a message."""
        nameable = self.nameable(fresh=fresh)
        if nameable != self._paths.paths:
            self._paths = RepoPaths(nameable)
        return self._paths

    def secret_files(self) -> list[str]:
        """Their paths, whether or not git ignores them."""
        return self._secrets.files()

    @property
    def is_capped(self) -> bool:
        """Whether the last listing left files out because there were too many."""
        return self._listing.is_capped

    def resolve(self, path: str, *, named_by_owner: bool = False) -> str:
        """The clean relative path ("" for the root), links followed. It need not exist.

        Raises FileError if it is outside the repo, in .git, secret, or ignored
        without the owner having named it.
        """
        check_spelling(path.strip())
        location = self._locate(path)
        real = self._inside(os.path.realpath(location))
        if real is None:
            how = "is" if self._inside(location) is None else "is a link that leads"
            raise FileError(f"{path} {how} outside {self.name}. Only its own files can be used.")
        spelled = self._inside(location) or ""
        if reason := refusal(real) or (spelled != real and refusal(spelled)):
            raise FileError(reason)
        if real and not named_by_owner and (ignored_by := self._ignored_by(real)):
            raise FileError(
                f"{real} is ignored by {ignored_by}, so it is used only if the owner names it."
            )
        return real

    def allows(self, path: str) -> bool:
        """Whether anyone, a model or a guest too, may use this path from the root."""
        try:
            self.resolve(self._base + path)
        except FileError:
            return False
        return True

    def read(self, path: str, *, named_by_owner: bool = False, masked: bool = True) -> FileText:
        """The file as it is on disk now. Only the owner may choose `masked=False`."""
        path = self.resolve(path, named_by_owner=named_by_owner)
        try:
            status = os.stat(self._base + path)
            stamp = stamp_of(status)
            version = stamp, known_values()
            if masked and (known := self._texts.get(path, version)):
                return known
            may_keep = masked and is_settled(stamp)
            file = read_file(self._base + path, path, status, masked=masked)
        except (FileNotFoundError, NotADirectoryError):
            raise FileError(f"There is no file {path} in {self.name}.") from None
        except OSError as error:
            raise FileError(f"Cannot read {path}: {error.strerror}.") from error
        if may_keep:
            self._texts.put(version, file)
        return file

    def _locate(self, path: str) -> str:
        """The absolute path that `path` most likely means, links not yet followed."""
        typed = unquoted(path)
        if os.name != "nt" and re.match(r"[A-Za-z]:/", typed):
            typed = "/" + typed
        # "./" and "../" are how a person in the start folder writes; models write from the root.
        bases = [self._base, self._base + self.start]
        if typed.partition("/")[0] in (".", ".."):
            bases.reverse()
        # Last as it was given: a real name may hold quotes, backslashes or outer spaces.
        pairs = [(base, os.path.expanduser(typed)) for base in bases] + [(self._base, path)]
        guesses = [os.path.normpath(os.path.join(*pair)) for pair in pairs]
        inside = (guess for guess in guesses if self._inside(guess) is not None)
        return next(filter(os.path.lexists, inside), guesses[0])

    def _inside(self, location: str) -> str | None:
        if not os.path.normcase(location + os.sep).startswith(os.path.normcase(self._base)):
            return None
        return location[len(self._base) :].replace(os.sep, "/")

    def _ignored_by(self, path: str) -> str | None:
        if ignore_file := ignore_file_for(self._base, path):
            return ignore_file
        listing = self._listing
        if path in listing.stamps and self._rules_changed_ns(path) < listing.taken_ns:
            return None
        return "git" if is_ignored(self.root, self.in_git, path) else None

    def _rules_changed_ns(self, path: str) -> int:
        """When an ignore file that bears on `path` last changed, at the latest."""
        rule_files = [".git/info/exclude"]
        while path:
            path = posixpath.dirname(path)
            rule_files.append(posixpath.join(path, ".gitignore"))
        changed = 0
        for name in rule_files:
            with suppress(OSError):
                status = os.stat(self._base + name)
                changed = max(changed, status.st_mtime_ns, status.st_ctime_ns)
        # File times lag the clock by up to a tick.
        return changed + 20_000_000


class _TextCache:
    """The files read last, up to a total size."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[_Version, FileText]] = {}
        self._size = 0
        self._lock = threading.Lock()

    def get(self, path: str, version: _Version) -> FileText | None:
        known = self._files.get(path)
        return known[1] if known and known[0] == version else None

    def put(self, version: _Version, file: FileText) -> None:
        with self._lock:
            if file.path in self._files:
                self._drop(file.path)
            self._files[file.path] = version, file
            self._size += len(file.text)
            while self._size > _CACHED_BYTES:
                self._drop(next(iter(self._files)))

    def _drop(self, path: str) -> None:
        self._size -= len(self._files.pop(path)[1].text)


def _git_top(folder: Path) -> Path | None:
    for top in (folder, *folder.parents):
        if os.path.isfile(top / ".git") or os.path.isfile(top / ".git/HEAD"):
            inner = folder.relative_to(top).as_posix()
            if ".git" in inner.split("/"):
                raise FileError(f"{folder} is part of git's own folder. Start in {top}.")
            # A repo of dotfiles in the home folder ignores the projects below it.
            return None if top != folder and is_ignored(top, True, inner) else top
    return None
