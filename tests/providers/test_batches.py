"""Chunks that arrive together are read together, and nothing else about HTTP changes."""

import asyncio
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import httpcore
import httpx
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from chatcore.providers.batches import in_batches, tap_connection
from chatcore.providers.protocol import ProviderError, Text
from tests.providers.talk import ask, only, request, run, said
from tests.support.scripted import Reply, openai_frames

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
WORDS = [f"{number} " for number in range(100)]


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


async def body_of(reads, *, batched):
    """What httpcore delivers when its socket gives these bytes, and whether it ends well."""
    pool = httpcore.AsyncConnectionPool(network_backend=httpcore.AsyncMockBackend(reads))
    body, trace = b"", {"trace": tap_connection} if batched else {}
    try:
        async with pool, pool.stream("GET", "http://model.invalid", extensions=trace) as raw:
            with in_batches(httpx.Response(200, headers=raw.headers, extensions=raw.extensions)):
                async for piece in raw.aiter_stream():
                    body += piece
    except httpcore.RemoteProtocolError:
        return body, False
    return body, True


CONTENT = st.lists(st.sampled_from([b"a", b"\r\n", b"\n", b"0\r\n\r\n"]), min_size=1).map(b"".join)
ENDS = [b"0\r\n\r\n", b"0\r\nX: y\r\n\r\n", b"0\r\n\r\nmore", b"", b"0\r\n", b"5\r\nab", b"zz\r\n"]
CHUNKS = st.lists(CONTENT.map(chunk) | st.sampled_from([b"1 \r\na\r\n", b"01;x=y\r\na\r\n"]))
HEADS = [CHUNKED, CHUNKED.replace(b"\r", b""), b"HTTP/1.1 100 Continue\r\n\r\n" + CHUNKED]


@given(
    st.sampled_from([*HEADS, b"HTTP/1.0 200 OK\r\n\r\n"]),
    CHUNKS,
    st.sampled_from(ENDS),
    st.sets(st.integers(1, 120), max_size=6),
)
@example(CHUNKED, [chunk(b"a")], ENDS[0], {len(CHUNKED) - 1})
@example(CHUNKED, [chunk(b"a")], ENDS[0], {len(CHUNKED) - 2})
def test_any_response_cut_anywhere_reads_as_it_does_without_batches(head, chunks, end, cuts):
    whole = head + b"".join(chunks) + end
    reads = [whole[start:stop] for start, stop in pairwise([0, *sorted(cuts), None])]
    batched = asyncio.run(body_of(reads, batched=True))
    assert batched == asyncio.run(body_of([whole], batched=False))


class Handler(BaseHTTPRequestHandler):
    """A model that keeps its connections open, and also the proxy in front of itself."""

    protocol_version = "HTTP/1.1"

    def setup(self):
        if self.server.route == "tls":
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def do_CONNECT(self):
        self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        self.setup()

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.clients.append(self.client_address)
        before, (first, *rest), after = openai_frames(Reply(WORDS))
        self.wfile.write(CHUNKED + chunk(before) + chunk(first))
        self.server.steps.wait()
        for frame in rest:
            self.wfile.write(chunk(frame))
        self.wfile.write(chunk(after) + chunk(b""))
        self.server.steps.wait()

    def finish(self):
        super().finish()
        self.request.close()

    def log_message(self, *words):
        pass


@pytest.fixture
def model(request, tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=model"
    words += " -addext subjectAltName=IP:127.0.0.1,DNS:model.invalid -keyout key -out certificate"
    subprocess.run(["openssl", *words.split()], cwd=tmp_path, check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.route, server.clients, server.steps = request.param, [], threading.Barrier(2)
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
        # A client that refuses the certificate leaves in the middle of the handshake.
        server.handle_error = lambda *details: None
        address = f"127.0.0.1:{server.server_port}"
        urls = {"plain": f"http://{address}", "tls": f"https://{address}"}
        server.url = urls.get(server.route, "https://model.invalid")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))
        monkeypatch.setenv("https_proxy", f"http://{address}")
        monkeypatch.setenv("no_proxy", "")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.steps.abort()
        server.shutdown()


@pytest.mark.parametrize("model", ["plain", "tls", "proxy"], indirect=True)
def test_what_has_arrived_comes_as_one_delta_and_a_secure_connection_is_kept(model, monkeypatch):
    monkeypatch.setattr("chatcore.providers.endpoint._DRAIN_SECONDS", 60)

    async def one_reply(provider):
        deltas = provider.stream(request())
        first = await anext(deltas)
        # The loop stands still while the server sends the rest.
        model.steps.wait()
        model.steps.wait()
        return [first, *[delta async for delta in deltas]]

    async def job(registry):
        provider = (await registry.resolve("openai/test")).provider
        return [await one_reply(provider) for _ in range(2)]

    for deltas in run(job, base_url=model.url):
        assert deltas[0] == Text(WORDS[0]) and said(deltas) == "".join(WORDS)
        assert len(only(Text, deltas)) < len(WORDS) / 2
    assert len(set(model.clients)) == (2 if model.route == "plain" else 1)


@pytest.mark.parametrize("model", ["tls", "proxy"], indirect=True)
def test_an_unknown_certificate_is_refused(model, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(ProviderError, match=r"not trusted.*SSL_CERT_FILE"):
        ask(model.url)
    assert not model.clients
