"""One server's address and key, and the HTTP that every wire format shares."""

import asyncio
import ipaddress
import json
import os
import ssl
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from functools import cached_property
from typing import Protocol
from urllib.parse import urlsplit

from msgspec import Struct

from chatcore.errors import SettingError
from chatcore.providers.batches import in_batches, tap_connection
from chatcore.providers.failures import Advice, Failure, explain
from chatcore.providers.frames import Frame, Framer, garbled
from chatcore.providers.protocol import Delta, ProviderError

# httpx imports its command line, and with it click, rich and pygments, unless that import fails.
# They take longer than all the rest of the way to the first request.
_skip_command_line = "httpx" not in sys.modules
if _skip_command_line:
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
import httpx  # noqa: E402

if _skip_command_line:
    del sys.modules["httpx._main"]

CONNECT_SECONDS = 10
LOOKUP_SECONDS = 4
"""For a list of models or a model's facts."""

_MAX_ERROR_BYTES = 65_536
_DRAIN_SECONDS = 0.1
_KEEP_ALIVE_SECONDS = 120
_SHORTEST_SECRET = 6

WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError, OverflowError)
"""What reading JSON raises when it is not laid out as the wire format says."""


class Reader(Protocol):
    """Turns the frames of one reply into deltas."""

    complete: bool
    """The model has finished; at most its usage is still to come."""
    ended: bool
    """The stream's closing frame has come."""

    def read(self, frame: Frame) -> None: ...

    def take(self) -> Iterator[Delta]:
        """What the frames since the last call have said, joined."""

    def finish(self) -> Iterator[Delta]: ...


class Key(Struct, frozen=True):
    variable: str = ""
    required: bool = False
    fixed: str = ""
    """For a server that this process started."""

    def __repr__(self) -> str:
        return f"Key({self.variable!r})"

    @property
    def value(self) -> str:
        return self.fixed or os.environ.get(self.variable, "").strip()


class Endpoint:
    def __init__(self, url: str, key: Key) -> None:
        self.url = url.strip().rstrip("/").removesuffix("/chat/completions")
        self.key = key
        try:
            parts = urlsplit(self.url)
            self.host, self._secure = parts.hostname or "", parts.scheme == "https"
            self.name = self.host + (f":{parts.port}" if parts.port else "")
            usable = parts.scheme in ("http", "https") and httpx.URL(self.url).host
        except (ValueError, httpx.InvalidURL):
            usable = False
        if not usable:
            raise SettingError(
                f'"{self.url.rpartition("@")[2]}" is not a server address. '
                "Write it like http://localhost:8080/v1."
            )
        self.is_local = _is_loopback(self.host)
        self.destination = "this machine" if self.is_local else self.host

    @property
    def root(self) -> str:
        """Where a local server keeps the pages that are not part of OpenAI's API."""
        return self.url.removesuffix("/v1")

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            # Loading the certificates is slow, and plain HTTP needs none.
            verify=httpx.create_ssl_context()
            if self._secure
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # What is meant for this machine must not travel through a proxy.
            trust_env=not self.is_local,
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx.Limits(
                max_connections=None,
                # llama-server drops some connections that are reused right after a stream.
                max_keepalive_connections=4 if self._secure else 0,
                keepalive_expiry=_KEEP_ALIVE_SECONDS,
            ),
        )

    async def aclose(self) -> None:
        if client := self.__dict__.pop("_client", None):
            await client.aclose()

    async def look_up(
        self, url: str, body: Frame | None = None, headers: Mapping[str, str] = {}
    ) -> Frame:
        """A small JSON page: fetched, or posted to if there is a body."""
        with self._failures():
            async with asyncio.timeout(LOOKUP_SECONDS):
                response = await self._client.send(self._request(url, body, headers))
            if not response.is_success:
                hint = "Check the address: it usually ends in /v1."
                raise self._explain(response, response.text[:_MAX_ERROR_BYTES], hint)
            return {**response.json()}

    async def stream(
        self, url: str, body: Frame, reader: Reader, no_model: str, headers: Mapping[str, str] = {}
    ) -> AsyncGenerator[Delta]:
        with self._failures():
            response = await self._client.send(self._request(url, body, headers), stream=True)
            async with aclosing(response):
                if not response.is_success:
                    raise self._explain(response, await _error_text(response), no_model)
                try:
                    async with aclosing(_batches(response, Framer(self.name))) as batches:
                        async for frames in batches:
                            try:
                                self._read(frames, reader, response, no_model)
                            finally:
                                # What came before a fault was said, and is paid for.
                                for delta in reader.take():
                                    yield delta
                            if reader.ended:
                                await _drain(batches)
                                break
                except (httpx.TransportError, ProviderError):
                    # Asking again would pay for the same answer twice.
                    if not reader.complete:
                        raise
            if not reader.complete:
                raise ProviderError(f"{self.name} broke off its reply.", retryable=True)
            for delta in reader.finish():
                yield delta

    def _read(
        self, frames: Iterator[Frame], reader: Reader, response: httpx.Response, no_model: str
    ) -> None:
        for frame in frames:
            if frame.get("error") or frame.get("object") == "error":
                raise self._explain(response, json.dumps(frame), no_model)
            reader.read(frame)
            if reader.ended:
                return

    def _request(self, url: str, body: Frame | None, headers: Mapping[str, str]) -> httpx.Request:
        key, variable = self.key.value, self.key.variable
        if self.key.required and not key:
            raise ProviderError(
                f"{self.name} needs an API key. Set {variable} and start Chatcore again, "
                "or choose another model with /model."
            )
        if not (key.isascii() and key.isprintable()):
            raise ProviderError(f"{variable} holds a character that no key has. Copy it again.")
        sent = {"content-type": "application/json", **headers}
        if key and "x-api-key" not in sent:
            sent["authorization"] = f"Bearer {key}"
        # Half a surrogate pair, as a file name may hold, is not text that any server takes.
        content = body and json.dumps(body, ensure_ascii=False).encode(errors="replace")
        method = "POST" if content else "GET"
        return self._client.build_request(
            method, url, content=content or None, headers=sent, extensions={"trace": tap_connection}
        )

    def _explain(self, response: httpx.Response, body: str, no_model: str) -> ProviderError:
        variable = self.key.variable
        bad_key = f"Set {variable} to a valid key." if variable else "Name its key variable."
        headers = {name: self._without_key(value) for name, value in response.headers.items()}
        sent_tools = "tools" in json.loads(response.request.content or "{}")
        failure = Failure(response.status_code, self._without_key(body), headers, sent_tools)
        return explain(failure, Advice(self.name, bad_key, no_model))

    def _without_key(self, text: str) -> str:
        # A placeholder such as "x" is no secret, and replacing it would wreck the message.
        if len(key := self.key.value) < _SHORTEST_SECRET:
            return text
        return text.replace(key, "[key]").replace(key.replace("/", r"\/"), "[key]")

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise self._unreachable(self._without_key(str(error))) from None
        except TimeoutError:
            raise Unreachable(f"{self.name} did not answer in time.", retryable=True) from None
        except (httpx.HTTPError, OSError):
            raise Unreachable(f"The connection to {self.name} broke.", retryable=True) from None
        except ImportError as error:
            raise ProviderError(f"Cannot use the proxy in the environment: {error}") from None
        except WRONG_SHAPE:
            raise garbled(self.name) from None

    def _unreachable(self, detail: str) -> ProviderError:
        if "CERTIFICATE" in detail:
            remedy = "If you trust its issuer, point SSL_CERT_FILE at that certificate."
            return Unreachable(f"The certificate of {self.name} is not trusted. {remedy}")
        remedy = "Is the server running?" if self.is_local else "Check the address and the network."
        return Unreachable(f"Cannot connect to {self.name}. {remedy}", retryable=True)


class Unreachable(ProviderError):
    """No answer came, so nothing was learned about the server."""


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


async def _batches(response: httpx.Response, framer: Framer) -> AsyncGenerator[Iterator[Frame]]:
    with in_batches(response):
        async for chunk in response.aiter_bytes():
            yield framer.feed(chunk)
    yield framer.close()


async def _drain(batches: AsyncIterator[object]) -> None:
    """Read to the end, which leaves the connection fit for the next request."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _ in batches:
                pass


async def _error_text(response: httpx.Response) -> str:
    """As much of an error's body as arrives; its status says enough without the rest."""
    body = b""
    with suppress(TimeoutError, httpx.HTTPError):
        async with asyncio.timeout(LOOKUP_SECONDS):
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _MAX_ERROR_BYTES:
                    break
    return body[:_MAX_ERROR_BYTES].decode(errors="replace")
