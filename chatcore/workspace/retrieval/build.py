"""Bringing the index on disk up to date. Run as a program, it does so for a big batch."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack

from chatcore.disk import write_atomically
from chatcore.text import decode
from chatcore.workspace.files import Stamp
from chatcore.workspace.paths import is_log
from chatcore.workspace.retrieval.index import Index, Writer

MAX_INDEXED_BYTES = 1_000_000
MINIFIED_LINE_LENGTH = 400
"""A file past either limit (this one is its mean) is found by its name alone."""

_SMALL_FILE = 5_000
_PROGRESS_STEP = 50

Stamps = Mapping[str, Stamp]
Progress = Callable[[int, int], None]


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


def _searchable_text(root: Path, path: str, size: int) -> str:
    """Unmasked, since only terms and line numbers are kept. Text is read again to be sent."""
    if size > MAX_INDEXED_BYTES or is_log(path):
        return ""
    try:
        data = (root / path).read_bytes()
    except OSError:
        return ""
    if len(data) > max(_SMALL_FILE, MINIFIED_LINE_LENGTH * (data.count(b"\n") + data.count(b"\r"))):
        return ""
    text = data.decode(errors="replace")
    # Detecting every file's encoding would double the time of a first index.
    if "\ufffd" in text or "\0" in text:
        text = decoded.text if (decoded := decode(data)) else ""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _seal(generation: Path) -> dict[str, tuple[int, int]]:
    return {
        file.relative_to(generation).as_posix(): _size_and_time(str(file))
        for file in generation.glob("*/[!.]*")
    }


def _new_generation(folder: Path) -> Manifest:
    for old in folder.glob("index-*"):
        shutil.rmtree(old, ignore_errors=True)
    return Manifest(f"index-{os.urandom(4).hex()}", {}, {})


def update(root: Path, folder: Path, stamps: Stamps, progress: Progress) -> None:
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
        for done, path in enumerate(stale):
            if done % _PROGRESS_STEP == 0:
                progress(done, len(stale))
            if path in old.stamps:
                writer.remove(path)
            if path in stamps:
                writer.add(path, _searchable_text(root, path, stamps[path][0]))
        writer.commit()
        manifest = Manifest(old.generation, dict(stamps), _seal(folder / old.generation))
        write_atomically(folder / "manifest", msgpack.encode(manifest))


if __name__ == "__main__":
    job = msgpack.decode(sys.stdin.buffer.read(), type=dict[str, Stamp])
    update(Path(sys.argv[1]), Path(sys.argv[2]), job, lambda *counts: print(*counts, flush=True))
