"""Bytes to text and back, and text into a Markdown fence."""

import logging
import re

from msgspec import Struct

# Code pages that no editor of today saves in, and that win on short files only by accident.
_OBSOLETE = (
    *(f"cp{number}" for number in (720, 737, 775, 856, 857, 858, 860, 861, 862, 863, 864, 865)),
    *("cp869", "cp1006", "cp1125", "hp-roman8", "koi8-t", "kz1048", "ptcp154", "johab"),
    *(f"iso8859-{number}" for number in (3, 4, 10, 14, 16)),
    *("macroman", "maclatin2", "maciceland", "macturkish", "macgreek", "cp437"),
)

# It warns about every empty file, on the user's terminal.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


class Decoded(Struct, frozen=True):
    text: str
    """Without the byte order mark, and with line ends as they are."""
    encoding: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        """`text` as the file was saved. Raises UnicodeEncodeError if its code page cannot.

        A file whose bytes are invalid in every encoding does not come back the same, so
        compare `encode(self.text)` with the original before writing.
        """
        return self.bom + text.encode(self.encoding)


def decode(data: bytes) -> Decoded | None:
    """The text that `data` holds, or None if it is binary: as for git, if it holds a NUL."""
    # The statistical detectors alone misjudge some valid UTF-8, such as coloured logs. This one
    # takes a byte order mark, then UTF-8, and asks chardet only about the rest.
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8"], exclude_encodings=_OBSOLETE)
    text, encoding = found.unicode_markup, found.original_encoding
    if text is None or encoding is None or "\0" in text:
        return None
    return Decoded(text, encoding, bom=data[: len(data) - len(found.markup)])


def fence(text: str, language: str = "") -> str:
    """`text` in a Markdown code fence that outlasts any fence inside it."""
    ticks = "`" * max((len(run) + 1 for run in re.findall("```+", text)), default=3)
    body = text.removesuffix("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"
