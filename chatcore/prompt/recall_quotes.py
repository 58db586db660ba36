"""Messages cut into quotable pieces, and pieces laid out as a block of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache, lru_cache
from itertools import pairwise

from chatcore.history.messages import Message
from chatcore.prompt.passages import attachment_text, spoken_text
from chatcore.tokens import count_tokens
from chatcore.workspace.secrets import mask

_HEADING = "Quoted from earlier in this conversation:\n"
_ENDING = "End of the quotes."
FRAME = _HEADING + _ENDING
MAX_RECALLED_CHARACTERS = 200_000
"""Of a longer message with its attachments, recall reads the start and the end."""

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)

_WHOLE = 900
# A piece is a paragraph. A long one is cut at a line's end, or else a sentence's or a word's.
_PIECE = re.compile(
    r".{50,500}?\n\n|.{1,500}\Z|.{50,500}\n|.{50,500}(?:[.!?] |[。！？])|.{50,500} |.{500}",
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
    text: str
    first: bool
    last: bool
    fences: tuple[str, str]
    """The code fence that is open at its start, and at its end."""
    held_back: tuple[str, ...]
    time: datetime | None
    day: date | None
    alone: str = field(init=False)
    """As it is laid out when the pieces around it are not chosen."""
    tokens: int = field(init=False)

    def __post_init__(self) -> None:
        self.alone = _run([self])
        self.tokens = count_tokens(self.alone)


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
    day = time.date() if time else None
    for index, piece in enumerate(pieces):
        fences = fence, (fence := _fence_after(piece, fence))
        held_back = masked.held_back if "[REDACTED:" in piece else ()
        first, last = index == 0, index == len(pieces) - 1
        yield Quote(
            position, message.id, message.role, piece, first, last, fences, held_back, time, day
        )


def lay_out(quotes: Sequence[Quote], chosen: Sequence[int]) -> tuple[str, int]:
    """The chosen quotes in time order under their dates, and their tokens.

    A blank line marks turns that are left out. No token spans a line break and the letter after it,
    so the parts' counts add up exactly, which saves most of a prompt's building time.
    """
    parts, tokens = [_HEADING], frame_tokens()
    previous = None
    for run in _runs(quotes, chosen):
        quote = run[0]
        if previous and quote.position > previous.position + 1:
            tokens += _blank_line_tokens(parts[-1][max(parts[-1].rfind(" "), 0) :])
            parts.append("\n")
        if quote.day != (previous and previous.day):
            line, size = date_line(quote.day)
            parts.append(line)
            tokens += size
        parts.append(quote.alone if len(run) == 1 else _run(run))
        tokens += quote.tokens if len(run) == 1 else count_tokens(parts[-1])
        previous = quote
    return "".join([*parts, _ENDING]), tokens


@cache
def frame_tokens() -> int:
    return count_tokens(FRAME)


@lru_cache(maxsize=4096)
def _blank_line_tokens(last_word: str) -> int:
    return count_tokens(last_word + "\n") - count_tokens(last_word)


def _runs(quotes: Sequence[Quote], chosen: Sequence[int]) -> list[list[Quote]]:
    runs: list[list[Quote]] = []
    for before, index in pairwise([-2, *chosen]):
        if before == index - 1 and not quotes[index].first:
            runs[-1].append(quotes[index])
        else:
            runs.append([quotes[index]])
    return runs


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
