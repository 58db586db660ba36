"""One file's bytes as the text that a model may see."""

import os
import stat
from contextlib import suppress
from functools import cached_property
from hashlib import sha256

from msgspec import Struct

from chatcore.errors import FileError
from chatcore.text import Decoded, decode
from chatcore.workspace.notebooks import cells_of, is_notebook
from chatcore.workspace.paths import is_log
from chatcore.workspace.pdfs import is_pdf, pages_of
from chatcore.workspace.pictures import is_picture
from chatcore.workspace.secrets import Masked, mask
from chatcore.workspace.stamps import Stamp as Stamp
from chatcore.workspace.stamps import stamp_of as stamp_of

MAX_FILE_BYTES = 2_000_000
MAX_DOCUMENT_BYTES = 30_000_000
"""Most of a notebook or a PDF is pictures, which are not read."""
LOG_TAIL_BYTES = 256_000


class FileText(Struct, frozen=True, dict=True):
    path: str
    text: str
    """With "\\n" line ends and secrets masked; each line is where it is on disk."""
    held_back: tuple[str, ...] = ()
    digest: str = ""
    """SHA-256 of the bytes on disk; where only the end of a huge log was read, of that."""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")


def size_limit(path: str) -> int:
    is_document = is_notebook(path) or path.lower().endswith(".pdf")
    return MAX_DOCUMENT_BYTES if is_document else MAX_FILE_BYTES


def plain_text(path: str, data: bytes) -> str:
    """A notebook's cells, a PDF's pages or a text file's text, with "\\n" line ends."""
    if is_notebook(path):
        # One that is broken, as by a merge, is shown as it is, so that it can be mended.
        with suppress(FileError):
            return cells_of(data)
    if is_pdf(data):
        text = pages_of(path, data)
    # A crash, or a log that is rotated while it is written, leaves NUL bytes in it.
    elif decoded := decode(data) or (is_log(path) and decode(data.replace(b"\0", b""))):
        text = decoded.text
    elif is_picture(data):
        raise FileError(f"{path} is a picture. To show it to the model, attach it or write @{path}")
    else:
        raise FileError(f"{path} is a binary file. Only text, PDFs and pictures can be used.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def text_of(path: str, data: bytes, *, masked: bool = True) -> FileText:
    text = plain_text(path, data)
    shown = mask(text, path) if masked else Masked(text)
    return FileText(path, shown.text, shown.held_back, sha256(data).hexdigest())


def read_file(location: str, path: str, status: os.stat_result, *, masked: bool) -> FileText:
    if stat.S_ISDIR(status.st_mode):
        raise FileError(f"{path or '.'} is a folder. Name a file inside it.")
    if not stat.S_ISREG(status.st_mode):
        raise FileError(f"{path} is a pipe, socket or device. Only files can be read.")
    if status.st_size <= size_limit(path):
        with open(location, "rb") as file:
            return text_of(path, file.read(), masked=masked)
    if not is_log(path):
        raise FileError(
            f"{path} is too big: {status.st_size:,} bytes, and the limit is "
            f"{size_limit(path):,}. Paste the part that matters."
        )
    return _read_tail(location, path, status.st_size, masked=masked)


def _read_tail(location: str, path: str, size: int, *, masked: bool) -> FileText:
    # A multiple of four is the start of a character in UTF-16 and UTF-32.
    skipped = (size - LOG_TAIL_BYTES) // 4 * 4
    with open(location, "rb") as file:
        start = decode(file.read(4096)) or Decoded("")
        file.seek(skipped)
        data = file.read(LOG_TAIL_BYTES + 4)
    # The first line is a fragment, and may begin in the middle of a character.
    line_end = "\n".encode(start.encoding)
    whole_lines = data.partition(line_end)[2] or data
    note = start.encode(f"... cut: the first {skipped:,} bytes of this log left out\n")
    return text_of(path, note + whole_lines, masked=masked)
