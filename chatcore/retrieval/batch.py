"""The program that indexes many files at once: `batch ROOT FOLDER`, with stamps on stdin.

It prints "done total" as it goes.
"""

import gc
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from msgspec import msgpack

from chatcore.retrieval.build import update
from chatcore.retrieval.documents import FileTerms
from chatcore.startup import hasten
from chatcore.text import decode
from chatcore.workspace.files import Stamp

_MOST_WORKERS = 4
"""More would outrun the one writer."""
_FILES_A_TASK = 64


def _end_with_parent() -> None:
    """A pool's workers would otherwise outlive a parent that is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def main(root: str, folder: str) -> None:
    hasten()
    # Loaded once here, the decoder is there in each forked worker.
    decode(b" ")
    # Indexing makes millions of objects and no cycles.
    gc.disable()
    stamps = msgpack.decode(sys.stdin.buffer.read(), type=dict[str, Stamp])
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    with ProcessPoolExecutor(workers, initializer=_end_with_parent) as pool:
        # The workers start now, since forking is unsafe once tantivy has threads.
        pool.submit(int).result()

        def in_parallel(
            work: Callable[[str], FileTerms], paths: Sequence[str]
        ) -> Iterator[FileTerms]:
            for done, terms in enumerate(pool.map(work, paths, chunksize=_FILES_A_TASK)):
                if done % _FILES_A_TASK == 0:
                    print(done, len(paths), flush=True)
                yield terms

        update(Path(root), Path(folder), stamps, in_parallel)


if __name__ == "__main__":
    main(*sys.argv[1:])
