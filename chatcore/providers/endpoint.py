"""One server's address and key, and the HTTP that every wire format shares."""

import asyncio
import ipaddress
import json
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from functools import cached_property
from typing import Protocol
from urllib.parse import urlsplit

import httpx
from msgspec import Struct

from chatcore.errors import SettingError
from chatcore.keys import SHORTEST_SECRET, saved_keys
from chatcore.providers.failures import Advice, Failure, explain
from chatcore.providers.frames import Frame, Framer, garbled
from chatcore.providers.protocol import Delta, KeyRefused, ProviderError, Request
from chatcore.providers.proxies import proxy_for

CONNECT_SECONDS = 10
LOOKUP_SECONDS = 4
"""For a list of models or a model's facts."""

_MAX_ERROR_BYTES = 65_536
_DRAIN_SECONDS = 0.1
_KEEP_ALIVE_SECONDS = 120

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
    """One that is being tried out, or that of a server that this process started."""
    connect: str = ""
    """What follows /connect to enter it."""

    def __repr__(self) -> str:
        return f"Key({self.variable!r})"

    @property
    def remedy(self) -> str:
        variable = f", or set {self.variable}" if self.variable else ""
        return f"Enter one with {f'/connect {self.connect}'.strip()}{variable}."


class Endpoint:
    def __init__(self, url: str, key: Key) -> None:
        base, _, self._query = url.strip().partition("?")
        self._base = base.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
        self.url = self._base + (f"?{self._query}" if self._query else "")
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
                "That is not a server address. Write it like http://localhost:8080/v1."
            )
        self.is_local = _is_loopback(self.host)
        self.destination = "this machine" if self.is_local else self.host
        # On its older addresses, Azure takes a bearer token for a sign-in and not for a key.
        self.key_header = "api-key" if self.host.endswith(".azure.com") else "authorization"
        self.headers = {"content-type": "application/json"}

    @property
    def secret(self) -> str:
        """The key. One that was entered beats the variable's, which it may be there to replace."""
        key = self.key
        return key.fixed or saved_keys().get(self.url) or os.environ.get(key.variable, "").strip()

    @property
    def lacks_key(self) -> bool:
        return self.key.required and not self.secret

    def no_key(self) -> KeyRefused:
        return KeyRefused(f"{self.name} needs an API key.", self.key.remedy)

    def address(self, path: str) -> str:
        """A path with a leading slash lies outside OpenAI's API, and so above its /v1."""
        path, _, query = path.partition("?")
        page = self._base.removesuffix("/v1") + path if path[0] == "/" else f"{self._base}/{path}"
        return "?".join(filter(None, [page, "&".join(filter(None, [query, self._query]))]))

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        # What is meant for this machine must not travel through a proxy.
        proxy = None if self.is_local else proxy_for(self.url)
        return httpx.AsyncClient(
            # Loading the certificates is slow, and plain HTTP needs none.
            verify=_certificates() if self._secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            proxy=proxy,
            trust_env=False,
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

    async def look_up(self, path: str, body: Frame | None = None) -> Frame:
        """A small JSON page: fetched, or posted to if there is a body."""
        with self._failures():
            async with asyncio.timeout(LOOKUP_SECONDS):
                response = await self._client.send(self._request(path, body))
            if not response.is_success:
                hint = "Check the address: it usually ends in /v1."
                raise self._explain(response, response.text[:_MAX_ERROR_BYTES], hint)
            return {**response.json()}

    async def stream(
        self, path: str, request: Request, body: Frame, reader: Reader, no_model: str = ""
    ) -> AsyncGenerator[Delta]:
        no_model = no_model or (
            f'Check the name "{request.model}" and the address; /model lists the models on offer.'
        )

        def explained(text: str) -> ProviderError:
            return self._explain(response, text, no_model, request)

        with self._failures():
            response = await self._client.send(self._request(path, body), stream=True)
            async with aclosing(response):
                if not response.is_success:
                    raise explained(await _error_text(response))
                try:
                    async with aclosing(_batches(response, Framer(self.name))) as batches:
                        async for frames in batches:
                            try:
                                _read(frames, reader, explained)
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

    def _request(self, path: str, body: Frame | None) -> httpx.Request:
        if self.lacks_key:
            raise self.no_key()
        key, headers = self.secret, dict(self.headers)
        if not (key.isascii() and key.isprintable()):
            source = (
                self.key.variable if key in os.environ.get(self.key.variable, "") else "The key"
            )
            raise KeyRefused(f"{source} holds a character that no key has. Copy it again.")
        if key:
            headers[self.key_header] = (
                f"Bearer {key}" if self.key_header == "authorization" else key
            )
        # Half a surrogate pair, as a file name may hold, is not text that any server takes.
        content = body and json.dumps(body, ensure_ascii=False).encode(errors="replace")
        return self._client.build_request(
            "POST" if content else "GET",
            self.address(path),
            content=content or None,
            headers=headers,
        )

    def _explain(
        self, response: httpx.Response, body: str, no_model: str, request: Request | None = None
    ) -> ProviderError:
        failure = Failure(
            response.status_code,
            self._without_key(body),
            {name: self._without_key(value) for name, value in response.headers.items()},
            sent_tools=bool(request and request.tools),
            reply_tokens=request.reply_tokens if request else 0,
        )
        return explain(failure, Advice(self.name, self.key.remedy, no_model))

    def _without_key(self, text: str) -> str:
        if len(key := self.secret) < SHORTEST_SECRET:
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
        except WRONG_SHAPE:
            raise garbled(self.name) from None

    def _unreachable(self, detail: str) -> ProviderError:
        if "CERTIFICATE" in detail:
            remedy = "If you trust its issuer, point SSL_CERT_FILE at that certificate."
            return Unreachable(f"The certificate of {self.name} is not trusted. {remedy}")
        remedy = "Is the server running?" if self.is_local else "Check the address and the network."
        if not self.is_local and (proxy := proxy_for(self.url)):
            remedy = f"Check the proxy at {proxy.url.host}, which the environment names."
        return Unreachable(f"Cannot connect to {self.name}. {remedy}", retryable=True)


class Unreachable(ProviderError):
    """No answer came, so nothing was learned about the server."""


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _certificates() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise ProviderError(
            f"Cannot read the certificates that SSL_CERT_FILE or SSL_CERT_DIR names: "
            f"{error.strerror}. Correct that variable, or unset it."
        ) from None


def _read(frames: Iterator[Frame], reader: Reader, explain: Callable[[str], Exception]) -> None:
    for frame in frames:
        if frame.get("error") or "error" in (frame.get("object"), frame.get("type")):
            raise explain(json.dumps(frame))
        if frame.get("type") == "response.failed":
            raise explain(json.dumps({"error": frame["response"].get("error")}))
        reader.read(frame)
        if reader.ended:
            return


async def _batches(response: httpx.Response, framer: Framer) -> AsyncGenerator[Iterator[Frame]]:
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
