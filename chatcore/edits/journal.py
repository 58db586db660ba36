"""Writing several files so that all of them change or none does, even across a crash.

The old and the new bytes of every file are first staged beside it. From then on both the
change and its rollback are renames, which need no free space. A note in the data folder says
how far the write got, and whoever next holds the lock cleans up after it: the watchdog, or else
the next Chatcore.
"""

import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from chatcore.children import start_child
from chatcore.disk import write_atomically
from chatcore.edits.proposal import EditError

_LOCK_SECONDS = 30


class Write(Struct, frozen=True):
    """One file going from `old` to `new`. None stands for no file."""

    path: str
    old: bytes | None
    new: bytes | None
    mode: int | None = None
    """For a file that does not exist yet; None leaves it to the umask."""


class _Note(msgspec.Struct, frozen=True):
    id: str
    files: list[tuple[str, str | None, bool]]
    """Each path, the digest of its new bytes, and whether the write creates it."""
    folders: dict[str, int]
    """The folders above them that existed before."""
    keep: list[str]
    """The folders that stay afterwards, even if empty."""


class Journal:
    def __init__(self, root: Path, database: Path, last_commit: Callable[[], str | None]) -> None:
        self._root = root
        self._database = database
        self._last_commit = last_commit
        folder = database.with_name("edits")
        name = hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
        self._lock = folder / f"{name}.lock"
        self._staged = folder / f"{name}.staged"
        self._swapping = folder / f"{name}.swapping"

    def recover(self) -> None:
        if self._staged.exists() or self._swapping.exists():
            with self.locked():
                pass

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Exclude other threads and processes, with any interrupted write settled."""
        from filelock import FileLock, Timeout

        try:
            self._lock.parent.mkdir(mode=0o700, exist_ok=True)
            with FileLock(self._lock, timeout=_LOCK_SECONDS):
                self._settle()
                yield
        except Timeout as error:
            raise EditError("Another Chatcore is writing to this repo. Try again.") from error
        except OSError as error:
            raise EditError(f"Cannot edit this repo: {error}.") from error

    def write(
        self, writes: Sequence[Write], keep: Mapping[str, int], commit: Callable[[str], None]
    ) -> None:
        """Make the writes, then call `commit` with an id that `last_commit` must return.

        Folders left empty are removed, but for those in `keep`, which also gives the modes of
        any that are made again. Call it while `locked`.
        """
        files = [(write.path, _digest(write.new), write.old is None) for write in writes]
        folders = folder_modes(self._root, (write.path for write in writes))
        note = _Note(os.urandom(6).hex(), files, folders, list(keep))
        drafts = [self._drafts(note, index) for index in range(len(writes))]
        with self._settled_afterwards():
            write_atomically(self._staged, msgspec.json.encode(note))
            for write, (old, new) in zip(writes, drafts, strict=True):
                with _blamed(write.path):
                    self._stage(write, keep, old, new)
            # Staging takes long enough for an editor to save in between.
            for write in writes:
                if write.old is not None and contents(self._root / write.path) != write.old:
                    raise EditError(f"{write.path} has just changed, so nothing was written.")
            os.replace(self._staged, self._swapping)
            for write, (_, new) in zip(writes, drafts, strict=True):
                with _blamed(write.path):
                    self._swap(write, new)
            commit(note.id)

    @contextmanager
    def _settled_afterwards(self) -> Iterator[None]:
        """However the block ends, even by a kill."""
        watchdog = start_child("chatcore.edits.watchdog", self._root, self._database)
        with watchdog, ExitStack() as afterwards:
            afterwards.callback(watchdog.kill)
            afterwards.callback(self._settle)
            yield

    def _drafts(self, note: _Note, index: int) -> tuple[Path, Path]:
        folder = (self._root / note.files[index][0]).parent
        name = f".chatcore-{note.id}-{index}"
        return folder / f"{name}.old", folder / f"{name}.new"

    def _stage(self, write: Write, modes: Mapping[str, int], old: Path, new: Path) -> None:
        path = self._root / write.path
        for name in reversed(_folders_above([write.path])):
            if not (folder := self._root / name).is_dir():
                folder.mkdir()
                if name in modes:
                    folder.chmod(modes[name])
        if write.old is not None:
            _save(old, write.old, private=True)
            _copy_attributes(path, old)
        if write.new is not None:
            _save(new, write.new, private=write.old is not None or write.mode is not None)
            if write.old is not None:
                _copy_attributes(path, new)
                os.utime(new)
            elif write.mode is not None:
                new.chmod(write.mode)

    def _swap(self, write: Write, new: Path) -> None:
        path = self._root / write.path
        if write.new is None:
            path.unlink()
        elif write.old is None and os.path.lexists(path):
            raise EditError(f"{write.path} has just been created, so nothing was written.")
        else:
            os.replace(new, path)

    def _settle(self) -> None:
        """Roll back a write that was not committed, then clear its drafts. Safe to repeat."""
        if self._swapping.exists():
            note = msgspec.json.decode(self._swapping.read_bytes(), type=_Note)
            if note.id != self._last_commit():
                for index in reversed(range(len(note.files))):
                    self._roll_back(note, index)
            os.replace(self._swapping, self._staged)
        if self._staged.exists():
            self._clear(msgspec.json.decode(self._staged.read_bytes(), type=_Note))
            self._staged.unlink()

    def _roll_back(self, note: _Note, index: int) -> None:
        name, digest, created = note.files[index]
        path = self._root / name
        old, new = self._drafts(note, index)
        if new.exists() or _digest(contents(path)) != digest:
            return  # It was never swapped, or holds later work.
        if created:
            os.replace(path, new)
        elif old.exists():
            os.replace(old, path)

    def _clear(self, note: _Note) -> None:
        for index in range(len(note.files)):
            for draft in self._drafts(note, index):
                if os.path.lexists(draft):
                    draft.unlink()
        keep = note.keep if note.id == self._last_commit() else note.folders
        for name in _folders_above(path for path, *_ in note.files):
            if name not in keep:
                with suppress(OSError):  # It is not empty.
                    (self._root / name).rmdir()


def contents(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def same_file(one: Path, other: Path) -> bool:
    """Whether two names that differ only in case are one file, as on macOS and Windows."""
    alike = str(one).casefold() == str(other).casefold()
    return alike and one.exists() and other.exists() and one.samefile(other)


def folder_modes(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """The mode of each folder that exists between the root and one of the paths."""
    folders = (name for name in _folders_above(paths) if (root / name).is_dir())
    return {name: mode_of(root / name) for name in folders}


def is_read_only(path: Path) -> bool:
    """A rename would replace the file all the same, and root may write to anything."""
    return not (mode_of(path) & stat.S_IWUSR and os.access(path, os.W_OK))


def mode_of(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def _folders_above(paths: Iterable[str]) -> list[str]:
    """Each folder before the one that holds it."""
    names = {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]}
    return sorted(names, reverse=True)


def _digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _save(path: Path, data: bytes, *, private: bool) -> None:
    mode = 0o600 if private else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _copy_attributes(source: Path, draft: Path) -> None:
    if hasattr(os, "chown"):
        owner = source.stat()
        with suppress(OSError):  # Only root may give a file away.
            os.chown(draft, owner.st_uid, owner.st_gid)
    shutil.copystat(source, draft)


@contextmanager
def _blamed(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EditError(f"Cannot write {path}: {error.strerror}. No file was changed.") from error
