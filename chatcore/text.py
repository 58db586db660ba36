"""Bytes to text and back, and text into a Markdown fence."""

import codecs
import json
import re
from contextlib import suppress

from msgspec import Struct

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# chardetng gives the web's names, which stand for more characters than Python's codecs of them.
_CODECS = {"Shift_JIS": "cp932", "GBK": "gb18030", "EUC-KR": "cp949", "Big5": "cp950"}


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
    bom = next(filter(data.startswith, _BYTE_ORDER_MARKS), b"")
    encoding = _BYTE_ORDER_MARKS.get(bom) or _unmarked_encoding(data)
    text = data[len(bom) :].decode(encoding, errors="replace")
    return None if "\0" in text else Decoded(text, encoding, bom)


def _unmarked_encoding(data: bytes) -> str:
    # The detector knows no UTF-16, and would take a quarter of a second for a megabyte of UTF-8.
    with suppress(UnicodeDecodeError):
        unicode = json.detect_encoding(data)
        if "\n" in data.decode(unicode) or unicode == "utf-8":
            return unicode
    try:
        from chardetng_py import detect
    except ImportError:
        # It has no wheel for the newest Pythons.
        from charset_normalizer import from_bytes

        return best.encoding if (best := from_bytes(data).best()) else "cp1252"
    name = detect(data)
    return _CODECS.get(name, name)


def fence(text: str, language: str = "") -> str:
    """`text` in a Markdown code fence that outlasts any fence inside it."""
    ticks = "`" * max((len(run) + 1 for run in re.findall("```+", text)), default=3)
    body = text.removesuffix("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"


def well_formed(text: str) -> str:
    """Without lone surrogates, which JSON, browsers and file names can hold but UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def normalised(text: str) -> str:
    """Well formed, and with "\\n" for line ends."""
    return well_formed(text).replace("\r\n", "\n")
