"""The lines of the repo that hold an exact text."""

from collections.abc import Iterator
from contextlib import suppress

from chatcore.errors import FileError
from chatcore.text import decode
from chatcore.workspace.files import Workspace
from chatcore.workspace.reading import MAX_FILE_BYTES
from chatcore.workspace.snippets import Snippet, snippet_of


def lines_holding(workspace: Workspace, text: str) -> Iterator[Snippet]:
    """In the order of the paths. Matching is on masked text, so it cannot confirm a guess."""
    for path, (size, *_) in workspace.stamps().items():
        with suppress(OSError, FileError):
            if size > MAX_FILE_BYTES:
                continue
            # Checking the path and masking cost far more than this first look.
            decoded = decode((workspace.root / path).read_bytes())
            if decoded and text in decoded.text:
                yield from _lines_in(workspace, path, text)


def _lines_in(workspace: Workspace, path: str, text: str) -> Iterator[Snippet]:
    file = workspace.read(path)
    for number, line in enumerate(file.lines, start=1):
        if text in line:
            yield snippet_of(file, number, number, reason="holds the text searched for")
