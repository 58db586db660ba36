"""JSON and JSON Lines, decoded one top-level value at a time to keep memory low."""

import re
from collections.abc import Iterator
from itertools import accumulate

import msgspec

from chatcore.errors import FileError

MAX_NESTING = 800
"""Levels of lists and objects in one conversation. LibreChat's tree spends two on each turn."""

MAX_ENTRIES = 500_000
"""Conversations in one file, or messages in a bare list."""

_STARTS = re.compile(rb"\s*(?:(\[)|\{)")
_LIST_OF_SCALARS = re.compile(rb'\s*\[\s*(?:[-\d]|"[^"]*"\s*[],]|true|false)')
_NOT_OPENING = bytes(set(range(256)) - set(b"[{"))
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_ESCAPES = re.compile(
    rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)


def looks_like_json(data: bytes) -> bool:
    return _STARTS.match(data) is not None


def records(data: bytes) -> Iterator[object]:
    """The items of a JSON list, or else the values of the file, one a line."""
    if _LIST_OF_SCALARS.match(data):
        raise FileError("it is a JSON list of plain values, not a conversation.")
    try:
        entries = _split(data)
        if len(entries) > MAX_ENTRIES:
            raise FileError(
                f"it has too many entries ({len(entries):,}; the limit is {MAX_ENTRIES:,}). "
                "Split it."
            )
        for raw in entries:
            piece = bytes(raw)
            if _is_too_deep(piece):
                raise RecursionError
            yield msgspec.json.decode(piece)
    except RecursionError:
        raise FileError(
            f"its JSON is nested more than {MAX_NESTING} levels deep. If it comes from LibreChat, "
            'export it again with "Recursive" off.'
        ) from None


def without_lone_surrogates(data: bytes) -> bytes:
    """JavaScript writes half an emoji where it cuts a string, and UTF-8 cannot hold one."""
    return _ESCAPES.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)


def explain(error: Exception, data: bytes) -> str:
    """Say where the JSON is broken, as an editor counts."""
    found = re.search(r"malformed: (.*) \(byte (\d+)\)", str(error))
    if found:
        cause, offset = found[1], min(int(found[2]), len(data))
    elif "truncated" in str(error):
        cause, offset = "the file ends too early", len(data.rstrip())
    else:
        return f"its JSON cannot be read. {error}."
    if "trailing comma" in cause:
        offset = data.rfind(b",", 0, offset + 1)
    line = data.count(b"\n", 0, offset) + 1
    column = len(data[data.rfind(b"\n", 0, offset) + 1 : offset].decode(errors="replace")) + 1
    return f"it is not valid JSON: {cause} at line {line}, column {column}."


def _split(data: bytes) -> list[msgspec.Raw]:
    start = _STARTS.match(data)
    if start and start[1]:
        try:
            return msgspec.json.decode(data, type=list[msgspec.Raw])
        except msgspec.DecodeError as error:
            if "trailing characters" not in str(error):
                raise
    return msgspec.json.Decoder(msgspec.Raw).decode_lines(data)


def _is_too_deep(piece: bytes) -> bool:
    if len(piece.translate(None, _NOT_OPENING)) <= MAX_NESTING:
        return False
    structure = piece.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    outside_strings = b"".join(structure.replace(b'""', b"").split(b'"')[::2])
    steps = memoryview(outside_strings.translate(_STEPS)).cast("b")
    return max(accumulate(steps), default=0) > MAX_NESTING
