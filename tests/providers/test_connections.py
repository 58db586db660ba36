"""Real connections: plain, over TLS and through a proxy."""

import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chatcore.providers.protocol import ProviderError, Text
from chatcore.providers.proxies import proxy_for
from chatcore.providers.retry import stream_with_retries
from tests.providers.talk import ask, only, request, run, said
from tests.support.scripted import Reply, openai_frames

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
WORDS = [f"{number} " for number in range(100)]


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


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
        deltas = stream_with_retries(provider, request())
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


@pytest.mark.parametrize("model", ["proxy"], indirect=True)
def test_variables_that_do_not_concern_the_address_do_no_harm(model, monkeypatch):
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:1/")
    monkeypatch.setenv("no_proxy", "localhost,fd00::/8")
    model.steps = threading.Barrier(1)
    assert said(ask(model.url)) == "".join(WORDS)


@pytest.mark.parametrize(
    ("host", "named", "used"),
    [
        ("models.example", "socks://proxy:9/", "socks5://proxy:9/"),
        ("models.example", "proxy:9", "http://proxy:9"),
        ("box.inside", "proxy:9", None),
        ("10.1.2.3:8080", "proxy:9", None),
        ("[fd00::1]", "proxy:9", None),
    ],
)
def test_the_proxy_is_read_as_people_write_it(monkeypatch, host, named, used):
    monkeypatch.setenv("https_proxy", named)
    monkeypatch.setenv("no_proxy", ".inside, 10.0.0.0/8,fd00::/8")
    proxy = proxy_for(f"https://{host}/v1")
    assert (proxy and str(proxy.url)) == used


@pytest.mark.parametrize("model", ["tls"], indirect=True)
def test_a_missing_file_of_certificates_is_named(model, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(ProviderError, match="SSL_CERT_FILE"):
        ask(model.url)
