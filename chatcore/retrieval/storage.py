"""The folder in the user's cache that holds one repo's index."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack

from chatcore.disk import write_atomically
from chatcore.folders import user_folder
from chatcore.retrieval import index
from chatcore.retrieval.documents import Document

FORMAT = 7
"""Raise it whenever terms, units, outlines, roles or fields change."""


class Seal(Struct, frozen=True):
    """It is written after each change, and so tells other processes of it."""

    generation: str
    """The subfolder with the index. A rebuild takes a new one, as readers may hold the old."""
    files: dict[str, tuple[int, int]]
    """Size and time of the index's own files. Tantivy may crash on one that is damaged."""


def _size_and_time(file: str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns


class Storage:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.folder = user_folder("cache") / "index" / sha256(os.fsencode(root)).hexdigest()[:16]

    def seal(self) -> Seal | None:
        """None if there is no index, or it is damaged."""
        with suppress(OSError, DecodeError):
            seal = msgpack.decode((self.folder / "seal").read_bytes(), type=Seal)
            base = os.path.join(self.folder, seal.generation, "")
            # A file that is gone may have been merged into another. If not, opening fails.
            marks = ((_size_and_time(base + name), mark) for name, mark in seal.files.items())
            is_intact = all(now in (mark, None) for now, mark in marks)
            if is_intact and seal.generation.startswith(f"words{FORMAT}-"):
                return seal
        return None

    def read(self, seal: Seal | None) -> index.Index | None:
        with suppress(OSError, ValueError):
            return index.Index(index.open_parts(self.folder / seal.generation)) if seal else None
        return None

    @contextmanager
    def locked(self, seconds: float) -> Iterator[Seal]:
        """The right to write, with a sound index to write to. Raises TimeoutError."""
        from filelock import FileLock

        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock", timeout=seconds):
            seal = self.seal()
            yield seal if seal and self.read(seal) else self._start_anew()

    def write(self, seal: Seal, added: Iterable[Document], removed: Iterable[int]) -> Seal:
        index.write(index.open_parts(self.folder / seal.generation), added, removed)
        return self._sealed(seal.generation)

    def _start_anew(self) -> Seal:
        write_atomically(self.folder / "root", os.fsencode(self._root))
        remove_orphans()
        for old in self.folder.glob("words*"):
            shutil.rmtree(old, ignore_errors=True)
        generation = f"words{FORMAT}-{os.urandom(4).hex()}"
        index.create_parts(self.folder / generation)
        return self._sealed(generation)

    def _sealed(self, generation: str) -> Seal:
        base = self.folder / generation
        # Tantivy replaces its JSON files with each commit, and checks them itself.
        files = (file for file in base.glob("*/[!.]*") if file.suffix != ".json")
        marks = {file.relative_to(base).as_posix(): _size_and_time(file) for file in files}
        seal = Seal(generation, {name: mark for name, mark in marks.items() if mark})
        write_atomically(self.folder / "seal", msgpack.encode(seal))
        return seal


def remove_orphans() -> None:
    """Delete the indexes of folders that are gone, and those that an older release made."""
    for folder in (user_folder("cache") / "index").glob("*"):
        with suppress(OSError):
            is_old = (folder / "manifest").exists()
            if is_old or not os.path.isdir((folder / "root").read_bytes()):
                shutil.rmtree(folder)
