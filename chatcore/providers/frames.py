"""Splitting a response into JSON objects, whether it is server-sent events or JSON lines."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from chatcore.providers.protocol import ProviderError

MAX_FRAME_BYTES = 4_000_000

Frame = dict[str, Any]

DONE: Frame = {"type": "[DONE]"}
"""Stands for OpenAI's closing event, which is not JSON."""

_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")


class Framer:
    """Goes by the bytes, as proxies mislabel streams and some servers answer in one piece.

    httpx's iter_lines() will not do: it also splits at U+2028, which JSON strings may hold.
    """

    def __init__(self, server: str) -> None:
        self._server = server
        self._line = bytearray()
        self._data = bytearray()
        self._unframed = bytearray()

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        *lines, rest = chunk.split(b"\n")
        if lines:
            self._hold(self._line, lines[0])
            lines[0] = bytes(self._line)
            self._line.clear()
        for line in lines:
            if (frame := self._take(line.strip().removeprefix(b"\xef\xbb\xbf"))) is not None:
                yield frame
        self._hold(self._line, rest)

    def close(self) -> Iterator[Frame]:
        yield from self.feed(b"\n\n")
        if self._unframed.startswith(b"<"):
            raise ProviderError(
                f"{self._server} sent a web page in place of a reply. Check the address (it "
                "usually ends in /v1), and whether a proxy or a sign-in page is in the way."
            )
        if self._unframed:
            yield self._parse(self._unframed)

    def _take(self, line: bytes) -> Frame | None:
        if not line and self._data:
            data, self._data = self._data, bytearray()
            return DONE if data == b"[DONE]" else self._parse(data)
        if line.startswith(b"data:"):
            self._hold(self._data, line[5:].lstrip())
        elif line.startswith(b"{") and line.endswith(b"}") and not self._unframed:
            return self._parse(line)
        elif not line.startswith(_OTHER_FIELDS):
            self._hold(self._unframed, line)
        return None

    def _hold(self, buffer: bytearray, more: bytes) -> None:
        buffer += more
        if len(buffer) > MAX_FRAME_BYTES:
            raise ProviderError(
                f"{self._server} sent over {MAX_FRAME_BYTES:,} bytes in one piece, which no chat "
                "API does. Check the address."
            )

    def _parse(self, data: bytes | bytearray) -> Frame:
        try:
            value = msgspec.json.decode(data)
        except (ValueError, RecursionError):
            value = _forgivingly(data)
        # Gemini wraps its errors in a list.
        value = value[0] if isinstance(value, list) and value else value
        if not isinstance(value, dict):
            raise garbled(self._server)
        return value


def _forgivingly(data: bytes | bytearray) -> Any:
    """Servers also send broken UTF-8, half a surrogate pair and NaN."""
    try:
        return json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def garbled(server: str) -> ProviderError:
    return ProviderError(f"{server} sent a broken or cut-off reply.", retryable=True)
