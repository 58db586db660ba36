"""Texts as vectors. The model runs in a child process, so that stopping it frees its memory."""

import json
import os
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress

from chatcore.children import start_child
from chatcore.errors import ChatcoreError
from chatcore.hub import cached, download
from chatcore.optional_parts import loss_without

DIMENSIONS = 384
SCALE = 400
"""A unit vector times this fits in signed bytes."""

_MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")


class EmbeddingError(ChatcoreError):
    """The embedding model does not run."""


def is_readable(text: str) -> bool:
    """MiniLM knows English. To it, all texts in another script look alike."""
    letters = [character for character in text if character.isalpha()]
    return sum(letter.isascii() for letter in letters) * 2 > len(letters)


class Embedder:
    def __init__(self, niceness: int = 0) -> None:
        self._niceness = niceness
        self._paths: list[str] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def is_downloaded(self) -> bool:
        if not self._paths:
            found = [cached(_MODEL, name) for name in _FILES]
            if all(found):
                self._paths = [os.path.abspath(str(path)) for path in found]
        return bool(self._paths)

    def download(self) -> None:
        if problem := loss_without("onnxruntime"):
            raise EmbeddingError(problem)
        if not self.is_downloaded():
            self._paths = [os.path.abspath(download(_MODEL, name)) for name in _FILES]

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """A vector for each text. The model must be downloaded."""
        if not texts:
            return []
        with self._lock:
            # A model that ran before may have been killed since, and gets a second start.
            data = (self._process and self._ask(texts)) or self._ask(texts)
        if not data:
            raise EmbeddingError(
                f"{_MODEL} did not run. Check that onnxruntime imports, or delete the model "
                "from the Hugging Face cache so that it is fetched again."
            )
        return [data[start : start + DIMENSIONS] for start in range(0, len(data), DIMENSIONS)]

    def rest(self) -> None:
        """Give the memory back. The next `embed` starts the model again."""
        with self._lock:
            self._stop()

    def close(self) -> None:
        self._closed = True
        # At the lowest priority, the batch in hand could take long on a busy machine.
        if process := self._process:
            process.kill()
        self.rest()

    def _ask(self, texts: Sequence[str]) -> bytes:
        """The vectors end to end, or nothing if the child is gone."""
        size = len(texts) * DIMENSIONS
        with suppress(OSError):
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps(texts).encode() + b"\n")
            process.stdin.flush()
            if len(data := process.stdout.read(size)) == size:
                return data
        self._stop()
        return b""

    def _start(self) -> "subprocess.Popen[bytes]":
        if self._closed:
            raise EmbeddingError("Search is closed.")
        return start_child(
            "chatcore.search.embedder",
            *self._paths,
            str(self._niceness),
            stderr=subprocess.DEVNULL,
            # ONNX Runtime reports to Microsoft unless it is told not to.
            ORT_DISABLE_TELEMETRY="1",
            OPENBLAS_NUM_THREADS="1",
        )

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.communicate()
