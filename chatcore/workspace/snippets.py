"""Lines of a file, in the form that the model reads."""

import posixpath
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from chatcore.history.messages import Source
from chatcore.text import fence
from chatcore.tokens import count_tokens, head, tail
from chatcore.workspace.paths import is_log
from chatcore.workspace.reading import FileText


class Snippet(Struct, frozen=True, dict=True):
    path: str
    start: int
    end: int
    """Lines count from 1, and `end` is included."""
    text: str
    reason: str = ""
    digest: str = ""
    """Of the whole file, when these lines were read."""
    held_back: tuple[str, ...] = ()
    cut: str = ""
    """What was asked for but did not fit, such as "lines 81-400"."""
    form: Literal["lines", "diff", "plain"] = "lines"
    """Only "lines" is the file's own text. A diff of no lines, as of a deleted file, has 0-0."""
    is_numbered: bool = True

    @property
    def is_cut(self) -> bool:
        return bool(self.cut)

    @property
    def source(self) -> Source:
        return Source(self.path, self.start, self.end, self.reason)

    @property
    def shown(self) -> str:
        return numbered(self.text, self.start) if self.is_numbered else self.text

    @cached_property
    def rendered(self) -> str:
        header = f"{self.path}:{self.start}-{self.end}" if self.end else self.path
        if self.form == "lines":
            ending = posixpath.splitext(self.path)[1][1:]
            body = fence(self.shown + "\n", ending if ending.isalnum() else "")
        elif self.form == "diff":
            header += f" ({self.reason})"
            body = fence(self.text + "\n", "diff") if self.text else ""
        else:
            header, body = self.path, fence(self.text + "\n")
        note = f"… cut: {self.cut} left out" if self.cut else ""
        return "\n".join(filter(None, [header, body, note]))

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.rendered)


def numbered(text: str, start: int = 1) -> str:
    """Each line after its number and a tab. Empty lines stay bare.

    A tab shares a token with the indentation, so this adds a tenth to code. A bar adds a fifth.
    """
    lines = enumerate(text.split("\n"), start)
    return "\n".join(f"{number}\t{line}" if line else "" for number, line in lines)


def snippet_of(
    file: FileText,
    start: int = 1,
    end: int | None = None,
    *,
    reason: str,
    max_tokens: int | None = None,
) -> Snippet:
    """Those lines, as far as the file has them, cut to `max_tokens` at the end of a line.

    A whole log keeps its end. The header and the note of the cut always stay, so a budget
    too small for them alone is exceeded: check `tokens`.
    """
    keep_end = start == 1 and end is None and is_log(file.path)
    end = len(file.lines) if end is None else min(max(end, 1), len(file.lines))
    start = min(max(start, 1), end)
    text = "\n".join(file.lines[start - 1 : end])
    held_back = _held_back_in(file.held_back, start, end)
    whole = Snippet(file.path, start, end, text, reason, file.digest, held_back)
    if max_tokens is None or (head(text, max_tokens) == text and whole.tokens <= max_tokens):
        return whole
    room = max_tokens
    while True:
        part = _keep_end(whole, room) if keep_end else _keep_start(whole, room)
        if part.tokens <= max_tokens or room <= 0:
            return replace(part, held_back=_held_back_in(held_back, part.start, part.end))
        # Each line that goes takes its number along, so the text shrinks by its own share only.
        held = min(room, count_tokens(part.text))
        room = held - max((part.tokens - max_tokens) * held // part.tokens, 1)


def _keep_start(whole: Snippet, tokens: int) -> Snippet:
    text = head(whole.text, tokens)
    lines, line_end, _ = whole.text[: len(text) + 1].rpartition("\n")
    if line_end:
        end = whole.start + lines.count("\n")
        return replace(whole, end=end, text=lines, cut=f"lines {end + 1}-{whole.end}")
    later = f" and lines {whole.start + 1}-{whole.end}" if whole.end > whole.start else ""
    return replace(whole, end=whole.start, text=text, cut=f"the rest of line {whole.start}{later}")


def _keep_end(whole: Snippet, tokens: int) -> Snippet:
    text = tail(whole.text, tokens)
    _, line_end, lines = whole.text[-len(text) - 1 :].partition("\n")
    if line_end:
        start = whole.end - lines.count("\n")
        return replace(whole, start=start, text=lines, cut=f"lines {whole.start}-{start - 1}")
    return replace(whole, start=whole.end, text=text, cut=f"all before the end of line {whole.end}")


def _held_back_in(held_back: tuple[str, ...], start: int, end: int) -> tuple[str, ...]:
    return tuple(note for note in held_back if start <= int(note.rpartition(":")[2]) <= end)
