"""Bytes to text and back, and text into a Markdown fence."""

import codecs
import re
from dataclasses import dataclass

# What editors save today. Code pages beyond these mostly win on short files by accident.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "iso8859-1", "cp1250", "iso8859-2", "cp1251", "koi8-r", "cp1253", "cp1254"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
# Python's codecs of these names write a mark of their own, in the machine's byte order.
_MARKS = {
    "utf-8-sig": {codecs.BOM_UTF8: "utf-8"},
    "utf-16": {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"},
    "utf-32": {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"},
}


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    """Without the byte order mark, and with line ends as they are."""
    encoding: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        """`text` as the file was saved. Raises UnicodeEncodeError if its code page cannot."""
        return self.bom + text.encode(self.encoding)


def decode(data: bytes) -> Decoded | None:
    """The text that `data` holds, or None if it is binary."""
    import chardet

    name = chardet.detect(
        data,
        max_bytes=len(data) or 1,
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]
    if name is None:
        return None
    marks = _MARKS.get(name, {}).items()
    bom, encoding = next((pair for pair in marks if data.startswith(pair[0])), (b"", name))
    return Decoded(data[len(bom) :].decode(encoding, "replace"), encoding, bom)


def fence(text: str, language: str = "") -> str:
    """`text` in a Markdown code fence that outlasts any fence inside it."""
    ticks = "`" * max((len(run) + 1 for run in re.findall("```+", text)), default=3)
    body = text.removesuffix("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"
