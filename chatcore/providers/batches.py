"""Reading a streamed body in batches, underneath httpx.

Providers send each token as an HTTP chunk, and httpx takes each chunk through a dozen layers of
Python. Here llhttp joins all the chunks that have arrived, so that httpx sees them as one. It
still makes the connection, checks the response and keeps the connection for the next request.
"""

import asyncio
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

BEAT_SECONDS = 0.02
"""A body is read once a beat at most, as waking for a token costs more than reading it."""

_REPLIES_A_BEAT = 7
"""For each so many replies at once, reads are a beat further apart, so that none falls behind."""
_MOST_BEATS = 8
_EAGER_READS = 8
"""A reply's first word comes within these, and must not wait."""
_BACKLOG_BYTES = 16_384
"""After a read this large, more is likely to be waiting."""

_BLANK_LINE = re.compile(rb"(?:^|\n)\r?\n")
_CHUNKED_HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
_LAST_CHUNK, _BAD_CHUNK = b"0\r\n\r\n", b"?\r\n"

_bodies: set["_Body"] = set()


async def tap_connection(event: str, details: dict[str, Any]) -> None:
    """For a request's `trace` extension, which is shown each new connection."""
    if event == "connection.connect_tcp.complete" or event.endswith(".start_tls.complete"):
        stream = details["return_value"]
        stream.read = _Tap(stream)


@contextmanager
def in_batches(response: Any) -> Iterator[None]:
    """Enter this before the body is read. httpx accepts no transfer encoding but chunks."""
    body, tap = _Body(), response.extensions["network_stream"].read
    if isinstance(tap, _Tap) and "transfer-encoding" in response.headers:
        tap.body = body
    _bodies.add(body)
    try:
        yield
    finally:
        _bodies.remove(body)


class _Body:
    """Turns many chunks into one. The `on_` methods are called by the parser."""

    def __init__(self) -> None:
        from httptools import HttpResponseParser

        self.ending = b""
        self._parts: list[bytes] = []
        self._reads = 0
        self._caught_up = False
        self.on_body = self._parts.append
        self._parser = HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(lenient_spaces_after_chunk_size=True)
        self._parser.feed_data(_CHUNKED_HEAD)

    def on_message_complete(self) -> None:
        self.ending = _LAST_CHUNK

    async def pause(self) -> None:
        """All replies pause until the same moment, so that the process wakes once for them."""
        if self._caught_up:
            period = BEAT_SECONDS * min(1 + len(_bodies) // _REPLIES_A_BEAT, _MOST_BEATS)
            await asyncio.sleep(period - time.monotonic() % period)

    def joined(self, data: bytes) -> bytes:
        """Empty if `data` holds only a part of a chunk's framing."""
        from httptools import HttpParserError

        self._reads += 1
        self._caught_up = self._reads >= _EAGER_READS and len(data) < _BACKLOG_BYTES
        try:
            self._parser.feed_data(data)
        except HttpParserError:
            # httpx then delivers what came before, and raises its usual error.
            self.ending = self.ending or _BAD_CHUNK
        content = b"".join(self._parts)
        self._parts.clear()
        return (content and b"%x\r\n%b\r\n" % (len(content), content)) + self.ending


class _Tap:
    """Takes the place of a connection's `read`."""

    def __init__(self, stream: Any) -> None:
        self.body: _Body | None = None
        self._read = stream.read
        self._tls = stream.get_extra_info("ssl_object")
        self._held = b""

    async def __call__(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if (body := self.body) is None:
            # Stopping at blank lines keeps the start of a body from going along with its head.
            data = await self._arrived(max_bytes, timeout)
            end = blank.end() if (blank := _BLANK_LINE.search(data)) else len(data)
            self._held = data[end:]
            return data[:end]
        await body.pause()
        while data := await self._arrived(max_bytes, timeout):
            if chunk := body.joined(data):
                self.body = None if body.ending else body
                return chunk
        return b""

    async def _arrived(self, max_bytes: int, timeout: float | None) -> bytes:
        held, self._held = self._held, b""
        parts = [held or await self._read(max_bytes, timeout)]
        # TLS gives one record at a time, and a token is often a record.
        with suppress(ssl.SSLError):
            while isinstance(self._tls, ssl.SSLObject) and not held and parts[-1]:
                parts.append(self._tls.read(max_bytes))
        return b"".join(parts)
