"""Messages cut into quotable pieces, and pieces laid out as a block of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache

from chatcore.history.messages import Message
from chatcore.prompt.passages import attachment_text, spoken_text
from chatcore.prompt.recall_question import MONTHS
from chatcore.tokens import count_tokens
from chatcore.workspace.secrets import mask

HEADING = "Quoted from earlier in this conversation:\n"
ENDING = "End of the quotes."
MAX_RECALLED_CHARACTERS = 200_000
"""Of a longer message with its attachments, recall reads the start and the end."""

_WHOLE = 900
# The best place to cut is a blank line, then a line's end, a sentence's, a word's.
_PIECE = re.compile(
    r".{1,600}\Z|.{150,600}\n\n|.{150,600}\n|.{150,600}(?:[.!?] |[。！？])|.{150,600} |.{600}",
    re.DOTALL,
)
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})", re.MULTILINE)
_CUT = "[…]"


@dataclass(slots=True)
class Quote:
    """A whole short message, or a piece of a long one. Secrets are masked."""

    position: int
    """Its message's index on the branch."""
    message: str
    role: str
    time: datetime | None
    text: str
    first: bool
    last: bool
    fences: tuple[str, str]
    """The code fence that is open at its start, and at its end."""
    held_back: tuple[str, ...]
    _tokens: int = 0

    @property
    def day(self) -> date | None:
        return self.time and self.time.date()

    @property
    def tokens(self) -> int:
        """Its size when it stands alone. Most quotes are never chosen, so never counted."""
        self._tokens = self._tokens or count_tokens(_run([self]))
        return self._tokens


def quotes_of(message: Message, position: int) -> Iterator[Quote]:
    if message.role == "system" or message.status not in ("done", "cut"):
        return
    # Masked before it is cut: half of a private key no longer looks like one.
    whole = "\n\n".join([spoken_text(message), *map(attachment_text, message.attachments)])
    masked = mask(whole, "a recalled message")
    text = masked.text.strip()
    if len(text) > MAX_RECALLED_CHARACTERS:
        half = MAX_RECALLED_CHARACTERS // 2
        text = f"{text[:half]}\n{_CUT}\n{text[-half:]}"
    pieces = [text] if 0 < len(text) <= _WHOLE else _PIECE.findall(text)
    time, fence = _local_time(message.timestamp), ""
    for index, piece in enumerate(pieces):
        fences = fence, (fence := _fence_after(piece, fence))
        held_back = masked.held_back if "[REDACTED:" in piece else ()
        first, last = index == 0, index == len(pieces) - 1
        yield Quote(position, message.id, message.role, time, piece, first, last, fences, held_back)


def lay_out(quotes: Sequence[Quote], chosen: Sequence[int]) -> str:
    """The chosen quotes in time order under their dates. A blank line marks turns left out."""
    runs: list[list[Quote]] = []
    for index, before in zip(chosen, [None, *chosen], strict=False):
        if before == index - 1 and not quotes[index].first:
            runs[-1].append(quotes[index])
        else:
            runs.append([quotes[index]])
    parts = [HEADING]
    previous = None
    for run in runs:
        if previous and run[0].position > previous.position + 1:
            parts.append("\n")
        if run[0].day != (previous and previous.day):
            parts.append(date_line(run[0].day)[0])
        parts.append(_run(run))
        previous = run[0]
    return "".join([*parts, ENDING])


@lru_cache(maxsize=1024)
def date_line(day: date | None) -> tuple[str, int]:
    """The line and its tokens."""
    line = f"{day.day} {MONTHS[day.month - 1]} {day.year}\n" if day else "Undated\n"
    return line, count_tokens(line)


def _run(pieces: Sequence[Quote]) -> str:
    """Consecutive pieces of one message. Code that is cut gets its fences back."""
    start, end = pieces[0], pieces[-1]
    text = "".join([piece.text for piece in pieces]).rstrip()
    if start.fences[0]:
        text = f"{start.fences[0]}\n{text}"
    if end.fences[1]:
        text = f"{text}\n{end.fences[1]}"
    before, after = "" if start.first else f"{_CUT}\n", "" if end.last else f"\n{_CUT}"
    return f"{start.role.title()}: {before}{text}{after}\n"


def _fence_after(text: str, fence: str) -> str:
    for found in _FENCE.findall(text):
        if not fence:
            fence = found
        elif found.startswith(fence):
            fence = ""
    return fence


def _local_time(timestamp: str) -> datetime | None:
    try:
        return datetime.fromisoformat(timestamp).astimezone()
    except (ValueError, OverflowError, OSError):
        return None
