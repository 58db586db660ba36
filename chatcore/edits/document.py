"""A text file as lines, remembering every byte that the model was not shown."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from chatcore.edits.proposal import EditError
from chatcore.text import Decoded, decode, fence
from chatcore.workspace.notebooks import cells_of, is_notebook, with_cells
from chatcore.workspace.secrets import MASK_PATTERN, mask

_LINE_END = re.compile(r"(\r\n|\r|\n)")


class NewLine(NamedTuple):
    real: str
    shown: str


class Document:
    def __init__(self, data: bytes, path: str) -> None:
        self.path = path
        decoded = _decoded(data, path)
        if decoded is None:
            raise EditError("It is a binary file. Only text can be edited.")
        self._data, self._decoded = data, decoded
        self.real, self._ends = _split(decoded.text)
        self.final_newline = not self._ends or bool(self._ends[-1])
        if not self.final_newline:
            self._ends[-1] = self._ends[-2] if len(self._ends) > 1 else "\n"
        self._masked: list[str] | None = None
        self.shown = self.masked()
        """The lines as the model sees them."""
        self.stripped = list(map(str.strip, self.shown))
        self.original = tuple(self.shown)
        self.origins: list[int | None] = list(range(len(self.real)))
        """For each line, its index in `original`; None for a new one."""

    def copy(self) -> "Document":
        twin = copy(self)
        for name in ("real", "shown", "stripped", "origins", "_ends"):
            setattr(twin, name, list(getattr(self, name)))
        return twin

    def masked(self) -> list[str]:
        """The lines as the model would see them if it read the file now."""
        if self._masked is None:
            self._masked = mask("\n".join(self.real)).text.split("\n") if self.real else []
        return list(self._masked)

    def find(self, search: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Each run of lines that equals `search` but for the space around each line."""
        wanted = [line.strip() for line in search]
        yield from ((at, self.shown[at : at + len(wanted)]) for at in runs(self.stripped, wanted))
        if self.real != self.shown:
            # The owner may have sent the file as it is.
            for at in runs(list(map(str.strip, self.real)), wanted):
                if self.stripped[at : at + len(wanted)] != wanted:
                    yield at, self.real[at : at + len(wanted)]

    def had(self, line: str) -> bool:
        return line.strip() in map(str.strip, self.original)

    def untouched(self, start: int, end: int) -> bool:
        first = self.origins[start]
        return first is not None and self.origins[start:end] == [*range(first, first + end - start)]

    def number(self, index: int) -> int:
        """The number that this line, or the last old one before it, has on disk."""
        earlier = (self.origins[i] for i in range(index, -1, -1))
        return next((origin + 1 for origin in earlier if origin is not None), 1)

    def splice(self, start: int, end: int, lines: Sequence[int | NewLine]) -> None:
        """Put these in place of a run: the index of a line to keep, or a new one."""
        rows: list[tuple[str, str, str, int | None]] = []
        neighbour = start
        for line in lines:
            if isinstance(line, int):
                rows.append(
                    (self.real[line], self.shown[line], self._ends[line], self.origins[line])
                )
                neighbour = line + 1
            else:
                # In a file of mixed line ends, a new line ends like the one that it replaces.
                at = min(neighbour, max(end - 1, 0))
                rows.append((*line, self._ends[at] if self._ends else "\n", None))
                neighbour += 1
        self._masked = None
        self.real[start:end] = [row[0] for row in rows]
        self.shown[start:end] = [row[1] for row in rows]
        self.stripped[start:end] = [row[1].strip() for row in rows]
        self._ends[start:end] = [row[2] for row in rows]
        self.origins[start:end] = [row[3] for row in rows]

    def to_bytes(self) -> bytes:
        ends = self._ends if self.final_newline else [*self._ends[:-1], ""]
        text = "".join(map(str.__add__, self.real, ends))
        if text == self._decoded.text:
            return self._data
        self._check_still_masked()
        if is_notebook(self.path):
            return with_cells(self._data, text)
        encoding = self._decoded.encoding
        if not self._round_trips():
            raise EditError(f"Some of its bytes are not plain {encoding}, and would not survive.")
        try:
            return self._decoded.encode(text)
        except UnicodeEncodeError as error:
            raise EditError(
                f'The file is saved as {encoding}, which cannot hold "{text[error.start]}". '
                "Write it as an escape, or convert the file to UTF-8."
            ) from error

    def _check_still_masked(self) -> None:
        """A value may count as a secret because of a name on another line."""
        for real, shown, now in zip(self.real, self.shown, self.masked(), strict=True):
            if real != shown and len(MASK_PATTERN.findall(now)) < len(MASK_PATTERN.findall(shown)):
                raise EditError(
                    "It would leave a secret with nothing that marks it as one. Keep the name "
                    f"that stands near it:\n{fence(shown.strip())}"
                )

    def _round_trips(self) -> bool:
        with suppress(UnicodeEncodeError):
            return self._decoded.encode(self._decoded.text) == self._data
        return False


def _decoded(data: bytes, path: str) -> Decoded | None:
    if not data:
        return Decoded("")
    if path.lower().endswith(".pdf"):
        return None
    return Decoded(cells_of(data)) if is_notebook(path) else decode(data)


def _split(text: str) -> tuple[list[str], list[str]]:
    """The lines, and how each ends."""
    if "\r" in text:
        parts = _LINE_END.split(text)
        lines, ends = parts[::2], parts[1::2]
    else:
        lines = text.split("\n")
        ends = ["\n"] * (len(lines) - 1)
    return (lines, [*ends, ""]) if lines[-1] else (lines[:-1], ends)


def runs(lines: list[str], wanted: list[str]) -> Iterator[int]:
    if not any(wanted):
        return
    # The longest line is the likeliest to be rare.
    offset = wanted.index(max(wanted, key=len))
    at = offset - 1
    with suppress(ValueError):
        while True:
            at = lines.index(wanted[offset], at + 1)
            if lines[at - offset : at - offset + len(wanted)] == wanted:
                yield at - offset
