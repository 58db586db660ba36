"""Messages cut into quotable pieces, and pieces laid out as a block of text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, cached_property, lru_cache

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


@dataclass
class Quote:
    """A whole short message, or a piece of a long one. Secrets are masked."""

    place: tuple[int, int]
    """Its message's index on the branch, and its own in the message."""
    message: str
    role: str
    text: str
    last: bool
    fences: tuple[str, str]
    """The code fence that is open at its start, and at its end."""
    held_back: tuple[str, ...]
    day: date | None

    @cached_property
    def alone(self) -> str:
        """As it is laid out when the pieces around it are not chosen."""
        return _run([self])

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.alone)


def text_of(message: Message) -> str:
    """Empty for a message that is never quoted."""
    if message.role == "system" or message.status not in ("done", "cut"):
        return ""
    return "\n\n".join([spoken_text(message), *map(attachment_text, message.attachments)]).strip()


def pieces_of(text: str) -> list[str]:
    if len(text) > MAX_RECALLED_CHARACTERS:
        half = MAX_RECALLED_CHARACTERS // 2
        text = f"{text[:half]}\n{_CUT}\n{text[-half:]}"
    return [text] if 0 < len(text) <= _WHOLE else _PIECE.findall(text)


def day_of(message: Message) -> date | None:
    """In local time."""
    try:
        return datetime.fromisoformat(message.timestamp).astimezone().date()
    except (ValueError, OverflowError, OSError):
        return None


def quotes_of(message: Message, position: int) -> list[Quote]:
    # Masked before it is cut: half of a private key no longer looks like one.
    masked = mask(text_of(message), "a recalled message")
    pieces, day, fence, quotes = pieces_of(masked.text), day_of(message), "", []
    for number, piece in enumerate(pieces):
        fences = fence, (fence := _fence_after(piece, fence))
        held_back = masked.held_back if "[REDACTED:" in piece else ()
        place, last = (position, number), number == len(pieces) - 1
        quotes.append(Quote(place, message.id, message.role, piece, last, fences, held_back, day))
    return quotes


def lay_out(chosen: Sequence[Quote]) -> tuple[str, int]:
    """The chosen quotes in time order under their dates, and their tokens.

    A blank line marks turns that are left out. No token spans a line break and the letter after it,
    so the parts' counts add up exactly, which saves most of a prompt's building time.
    """
    parts, tokens = [_HEADING], frame_tokens()
    previous = None
    for run in _runs(chosen):
        quote = run[0]
        if previous and quote.place[0] > previous.place[0] + 1:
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


def _runs(chosen: Sequence[Quote]) -> list[list[Quote]]:
    runs: list[list[Quote]] = []
    for quote in chosen:
        if runs and runs[-1][-1].place == (quote.place[0], quote.place[1] - 1):
            runs[-1].append(quote)
        else:
            runs.append([quote])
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
    before, after = f"{_CUT}\n" if start.place[1] else "", "" if end.last else f"\n{_CUT}"
    return f"{start.role.title()}: {before}{text}{after}\n"


def _fence_after(text: str, fence: str) -> str:
    for found in _FENCE.findall(text):
        if not fence:
            fence = found
        elif found.startswith(fence):
            fence = ""
    return fence
