"""Bringing the index on disk up to date."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack

from chatcore.disk import write_atomically
from chatcore.retrieval.documents import FileTerms, terms_of_file
from chatcore.retrieval.index import Index, Writer
from chatcore.workspace.files import Stamp

Stamps = Mapping[str, Stamp]
Mapper = Callable[[Callable[[str], FileTerms], Sequence[str]], Iterable[FileTerms]]


class Manifest(Struct, frozen=True):
    generation: str
    """The subfolder with the index. A rebuild takes a new one, as readers may hold the old."""
    stamps: dict[str, Stamp]
    """The repo's files, as they were when indexed."""
    seal: dict[str, tuple[int, int]]
    """Size and time of the index's own files. Tantivy may crash on one that is damaged."""


def _size_and_time(file: str) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_size, status.st_mtime_ns


def is_intact(folder: Path, manifest: Manifest) -> bool:
    base = os.path.join(folder, manifest.generation, "")
    try:
        return all(_size_and_time(base + name) == mark for name, mark in manifest.seal.items())
    except OSError:
        return False


def load(folder: Path) -> tuple[Manifest, Index] | None:
    """None if there is no index, or it is damaged, or another process is changing it."""
    with suppress(OSError, DecodeError, ValueError):
        manifest = msgpack.decode((folder / "manifest").read_bytes(), type=Manifest)
        if is_intact(folder, manifest):
            index = Index(folder / manifest.generation)
            return (manifest, index) if is_intact(folder, manifest) else None
    return None


def stale_paths(indexed: Stamps, stamps: Stamps) -> list[str]:
    changed = [path for path, stamp in stamps.items() if indexed.get(path) != stamp]
    return changed + [path for path in indexed if path not in stamps]


def _seal(generation: Path) -> dict[str, tuple[int, int]]:
    return {
        file.relative_to(generation).as_posix(): _size_and_time(str(file))
        for file in generation.glob("*/[!.]*")
    }


def _new_generation(folder: Path) -> Manifest:
    for old in folder.glob("index-*"):
        shutil.rmtree(old, ignore_errors=True)
    return Manifest(f"index-{os.urandom(4).hex()}", {}, {})


def update(root: Path, folder: Path, stamps: Stamps, mapper: Mapper = map) -> None:
    """Index what differs from `stamps`. Waits while another process does the same."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        loaded = load(folder)
        old = loaded[0] if loaded else _new_generation(folder)
        stale = stale_paths(old.stamps, stamps)
        if loaded and not stale:
            return
        writer = Writer(folder / old.generation)
        for path in old.stamps.keys() & stale:
            writer.remove(path)
        for terms in mapper(partial(terms_of_file, str(root)), [p for p in stale if p in stamps]):
            writer.add(terms)
        writer.commit()
        manifest = Manifest(old.generation, dict(stamps), _seal(folder / old.generation))
        write_atomically(folder / "manifest", msgpack.encode(manifest))
