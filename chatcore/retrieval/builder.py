"""The program that indexes many files: `builder ROOT`, with a line of JSON on stdin.

That line has each file's size and version. The work is saved in batches. Once stdin closes, the
program saves what it has and ends, and the next one goes on from there.
"""

import gc
import json
import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from chatcore.retrieval.documents import MAX_INDEXED_BYTES, Document, document_of, searchable
from chatcore.retrieval.roles import role_of
from chatcore.retrieval.storage import Seal, Storage

MAX_PARSED_BYTES = 200_000_000
"""In a larger repo, definitions are told by the shape of their lines. Parsing takes minutes."""

_MOST_WORKERS = 4
"""More would outrun the one writer."""
_MANY_FILES = 10_000
_FILES_A_TASK = 16
_FIRST_BATCH_BYTES = 4_000_000
_LARGEST_BATCH_BYTES = 48_000_000

Files = Mapping[str, Sequence[int]]


def _end_with_parent() -> None:
    """A pool's workers would otherwise outlive a parent that is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _document(root: str, parse: bool, file: tuple[str, int]) -> Document:
    return document_of(searchable(root, file[0]), file[1], parse=parse)


def _batches(files: Files, indexed: set[int]) -> Iterator[list[tuple[str, int]]]:
    """Source comes first. Batches grow, since the first is waited for and each has its cost."""
    batch: list[tuple[str, int]] = []
    size, limit = 0, _FIRST_BATCH_BYTES
    waiting = (path for path, (_, version) in files.items() if version not in indexed)
    for path in sorted(waiting, key=lambda path: (role_of(path), path.count("/"))):
        if size > limit:
            yield batch
            batch, size, limit = [], 0, min(2 * limit, _LARGEST_BATCH_BYTES)
        batch.append((path, files[path][1]))
        size += min(files[path][0], MAX_INDEXED_BYTES)
    yield batch


def _build(
    root: str, files: Files, storage: Storage, seal: Seal, pool: Executor, stop: threading.Event
) -> None:
    index = storage.read(seal)
    indexed = index.versions() if index else set()
    removed = indexed - {version for _, version in files.values()}
    parse = sum(size for size, _ in files.values() if size <= MAX_INDEXED_BYTES) <= MAX_PARSED_BYTES
    work = partial(_document, root, parse)
    started = (pool.map(work, batch, chunksize=_FILES_A_TASK) for batch in _batches(files, indexed))
    following = next(started, None)
    while following and not stop.is_set():
        # The workers go on to the next batch while this one is saved.
        documents, following = following, next(started, None)
        seal = storage.write(seal, takewhile(lambda _: not stop.is_set(), documents), removed)
        removed = set()


def main(root: str) -> None:
    # Indexing makes millions of objects and no cycles.
    gc.disable()
    files: Files = json.loads(sys.stdin.buffer.readline())
    # Questions go on during a long build, and should not have to share a core with it.
    if len(files) > _MANY_FILES and sys.platform != "win32":
        os.nice(5)
    storage, stop = Storage(Path(root)), threading.Event()
    pool = ProcessPoolExecutor(
        min(os.cpu_count() or 1, _MOST_WORKERS), initializer=_end_with_parent
    )
    # The workers start now, since forking is unsafe once there are threads.
    pool.submit(int).result()

    def wait_for_parent() -> None:
        os.read(0, 1)
        stop.set()

    threading.Thread(target=wait_for_parent, daemon=True).start()
    while not stop.is_set():
        with suppress(TimeoutError), storage.locked(0.2) as seal:
            _build(root, files, storage, seal, pool, stop)
            break
    pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    main(sys.argv[1])
