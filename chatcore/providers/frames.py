"""Splitting a response into JSON objects, whether it is server-sent events or JSON lines."""

import json
from collections.abc import Iterator
from typing import Any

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
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._hold(self._line, piece)
            line = bytes(self._line).strip().removeprefix(b"\xef\xbb\xbf")
            self._line.clear()
            yield from self._take(line)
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

    def _take(self, line: bytes) -> Iterator[Frame]:
        if line.startswith(b"data:"):
            self._hold(self._data, line[5:].lstrip())
        elif not line and self._data:
            yield DONE if self._data == b"[DONE]" else self._parse(self._data)
            self._data.clear()
        elif line.startswith(b"{") and line.endswith(b"}") and not self._unframed:
            yield self._parse(line)
        elif not line.startswith(_OTHER_FIELDS):
            self._hold(self._unframed, line)

    def _hold(self, buffer: bytearray, more: bytes) -> None:
        buffer += more
        if len(buffer) > MAX_FRAME_BYTES:
            raise ProviderError(
                f"{self._server} sent over {MAX_FRAME_BYTES:,} bytes in one piece, which no chat "
                "API does. Check the address."
            )

    def _parse(self, data: bytes | bytearray) -> Frame:
        try:
            value = json.loads(data.decode(errors="replace"))
        except (ValueError, RecursionError):
            value = None
        # Gemini wraps its errors in a list.
        value = value[0] if isinstance(value, list) and value else value
        if not isinstance(value, dict):
            raise garbled(self._server)
        return value


def garbled(server: str) -> ProviderError:
    return ProviderError(f"{server} sent a broken or cut-off reply.", retryable=True)
