"""What a command prints, in bounded memory."""

import codecs
import re
from collections import deque

KEPT_START = 200_000
KEPT_END = 800_000
"""In characters. What lies between them is dropped."""

_TAIL_LINES = 200
_TAIL_CHARACTERS = 20_000
_COLOUR = r"\x1b\[[\d;]{0,40}m"
_OTHER_CONTROL = re.compile(
    rf"(?!{_COLOUR})(?:\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f])"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*|\][^\x07\x1b\n]*)?\Z")
_LONGEST_SEQUENCE = 500


def without_colours(text: str) -> str:
    return re.sub(_COLOUR, "", text)


class Output:
    """Its texts hold colours, and no other escape sequence."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unfinished = self._start = ""
        self._end: deque[str] = deque()
        self._end_size = self._size = self._shown = 0

    def add(self, data: bytes) -> None:
        text = self._unfinished + self._decoder.decode(data)
        unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST_SEQUENCE, 0))
        self._unfinished = unfinished[0] if unfinished else ""
        text = _OTHER_CONTROL.sub("", text.removesuffix(self._unfinished))
        self._size += len(text)
        room = KEPT_START - len(self._start)
        self._start += text[:room]
        if rest := text[room:]:
            self._end.append(rest)
            self._end_size += len(rest)
            while self._end_size - len(self._end[0]) >= KEPT_END:
                self._end_size -= len(self._end.popleft())

    def news(self) -> str:
        """What came since the last call; of a flood, only the end."""
        count, self._shown = self._size - self._shown, self._size
        if count > _TAIL_CHARACTERS:
            note = f"[… {count - _TAIL_CHARACTERS:,} characters not shown]"
            return f"\n{note}\n{self._last(_TAIL_CHARACTERS)}"
        return self._last(count)

    def tail(self) -> str:
        """The last lines, as a screen would show them."""
        return "\n".join(_screen_lines(self._last(_TAIL_CHARACTERS))[-_TAIL_LINES:])

    def plain(self) -> str:
        """All that was kept, as a screen would show it, without colours."""
        start, end = self._start, "".join(self._end)
        if dropped := self._size - len(start) - len(end):
            # Half a line could be half a secret, which would not be recognised.
            start, end = start.rpartition("\n")[0], end.partition("\n")[2]
            start += f"\n[… about {dropped:,} characters were not kept]\n"
        return "\n".join(_screen_lines(without_colours(start + end))).strip("\n")

    def _last(self, count: int) -> str:
        pieces: list[str] = []
        for piece in (*reversed(self._end), self._start):
            if count > 0:
                pieces.append(piece[-count:])
                count -= len(piece)
        return "".join(reversed(pieces))


def _screen_lines(text: str) -> list[str]:
    """A progress bar redraws its line after a carriage return. Only its last state is kept."""
    return [line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")]
