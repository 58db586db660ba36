"""Standard input in a script: whole as an attachment, or line by line as it arrives."""

import os
import queue
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from chatcore.errors import FileError
from chatcore.history.messages import Attachment
from chatcore.text import decode
from chatcore.workspace.attachments import attachment_from, text_attachment
from chatcore.workspace.pdfs import is_pdf
from chatcore.workspace.pictures import is_picture

MAX_INPUT_BYTES = 10_000_000
SILENT_SECONDS = 3

_NAME = "stdin"
_CHUNK_BYTES = 65_536
_LULL_SECONDS = 0.05
_LINE_END = re.compile(r"\r\n?|\n")


class Input:
    """Read on a thread, because Windows cannot wait on a pipe with a timeout."""

    def __init__(self) -> None:
        self._chunks: queue.Queue[bytes] = queue.Queue(maxsize=4)
        self._data = bytearray()
        self._bom = b""
        """From the start of the input. It tells the encoding of the later lines too."""
        self._ended = False
        self._descriptor = _taken_from_libraries() if sys.platform == "win32" else 0
        threading.Thread(target=self._pump, name="stdin", daemon=True).start()

    def whole(self, notify: Callable[[str], None]) -> Attachment | None:
        """Everything up to the end; nothing, if the pipe was only left open by our caller."""
        if not self._receive(SILENT_SECONDS):
            if not _may_be_a_pipeline():
                notify(f"No input came in {SILENT_SECONDS} s; going on. < /dev/null skips this.")
                return None
            notify("Waiting for standard input to end. If there is none, add < /dev/null.")
        while not self._ended:
            self._receive(None)
        data = bytes(self._data)
        if is_picture(data) or is_pdf(data):
            return attachment_from(_NAME, data)
        text = _LINE_END.sub("\n", self._take_text())
        return text_attachment(_NAME, text) if text.strip() else None

    def lines(self) -> Iterator[str]:
        """The lines that are not blank. A program may wait for each reply before it goes on."""
        while not self._ended:
            self._receive(None)
            # All that comes in one go is decoded together: one line says little about an encoding.
            while not self._ended and self._receive(_LULL_SECONDS):
                pass
            if self._ended or self._data.endswith((b"\n", b"\n\0")):
                yield from filter(None, map(str.strip, _LINE_END.split(self._take_text())))

    def _pump(self) -> None:
        # Not sys.stdin: Python cannot exit while a thread holds its lock.
        with suppress(OSError):
            while chunk := os.read(self._descriptor, _CHUNK_BYTES):
                self._chunks.put(chunk)
        self._chunks.put(b"")

    def _receive(self, seconds: float | None) -> bool:
        try:
            chunk = self._chunks.get(timeout=seconds)
        except queue.Empty:
            return False
        self._data += chunk
        self._ended = not chunk
        if len(self._data) > MAX_INPUT_BYTES:
            raise FileError(
                f"Standard input has more than {MAX_INPUT_BYTES:,} bytes. "
                "Pass on the part that matters, for example with head, tail or grep."
            )
        return True

    def _take_text(self) -> str:
        data, self._data = bytes(self._data), bytearray()
        if not data:
            return ""
        if (decoded := decode(self._bom + data)) is None:
            raise FileError("Standard input is not text, so it was not sent.")
        self._bom = decoded.bom
        return decoded.text


def _taken_from_libraries() -> int:
    """Standard input under another number, with nothing left in its place.

    On Windows, loading a library such as numpy inspects standard input, and hangs for as long as
    a thread waits on it.
    """
    with suppress(OSError), open(os.devnull, "rb") as nothing:
        descriptor = os.dup(0)
        os.dup2(nothing.fileno(), 0)
        return descriptor
    return 0


def _may_be_a_pipeline() -> bool:
    """Whether a slow command may be writing to us. Only Linux can tell that none is."""
    if not Path("/proc/self/fd").is_dir():
        return True
    ours = os.fstat(0)
    for output in Path("/proc").glob("[0-9]*/fd/1"):
        with suppress(OSError):
            if output.parts[2] != str(os.getpid()) and os.path.samestat(output.stat(), ours):
                return True
    return False
