import socket
import subprocess
import sys
import traceback

import pytest

from chatcore.errors import SettingError
from chatcore.providers.protocol import ProviderError
from chatcore.providers.retry import Policy
from tests.providers.talk import ask, describe, every_wire, said
from tests.support.scripted import ScriptedServer

KEY = "made-up-key/0123456789"


@every_wire
@pytest.mark.parametrize("status", [200, 401, 500])
def test_a_key_that_the_server_echoes_never_shows(server, wire, status, monkeypatch):
    monkeypatch.setenv("CHATCORE_API_KEY", f" {KEY}\r\n")
    for _ in range(4):
        server.fail(status, f"Bad key: {KEY}")
    with pytest.raises(ProviderError) as caught:
        ask(server.url, wire)
    shown = "".join(traceback.format_exception(caught.value))
    assert "Bad key: [key]" in shown and KEY not in shown
    header = ("x-api-key", KEY) if wire == "anthropic" else ("authorization", f"Bearer {KEY}")
    assert header in server.calls[0].headers.items()


@every_wire
def test_a_key_that_cannot_be_a_header_is_refused_unseen(server, wire, monkeypatch):
    monkeypatch.setenv("CHATCORE_API_KEY", f"“{KEY}”")
    with pytest.raises(ProviderError, match="CHATCORE_API_KEY holds a character") as caught:
        ask(server.url, wire)
    assert KEY not in str(caught.value) and not server.calls


def test_a_redirect_is_not_followed(server):
    with ScriptedServer() as other:
        server.fail(307, "", {"Location": f"{other.url}/chat/completions"})
        with pytest.raises(ProviderError, match="redirects to"):
            ask(server.url)
        assert not other.calls


def test_a_request_for_this_machine_bypasses_the_proxy(server, monkeypatch):
    with ScriptedServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.root)
        monkeypatch.setenv("no_proxy", "")
        ask(server.url)
        assert (len(server.calls), len(proxy.calls)) == (1, 0)


@every_wire
def test_a_server_that_is_not_running_is_described_and_explained(wire):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        assert describe(url, wire).window is None
        with pytest.raises(ProviderError, match="Is the server running"):
            ask(url, wire)


def test_a_server_that_never_answers_leaves_the_window_unknown():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert describe(f"http://127.0.0.1:{silent.getsockname()[1]}/v1").window is None


@every_wire
def test_a_connection_that_is_never_set_up_is_given_up_on_and_tried_again(wire, monkeypatch):
    monkeypatch.setattr("chatcore.providers.endpoint.CONNECT_SECONDS", 0.01)
    # The listener accepts nothing, so the TLS handshake gets no answer.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/v1"
        with pytest.raises(ProviderError, match=r"Cannot connect to 127\.0\.0\.1.*2 attempts"):
            ask(url, wire, Policy(attempts=2, first_wait=0))


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://host", "http://", "http://h:x", "http://["]
)
def test_a_bad_address_shows_how_to_write_one(url):
    with pytest.raises(SettingError, match="Write it like"):
        describe(url)


@pytest.mark.parametrize("ending", ["/", "/chat/completions", " \n"])
def test_an_address_works_as_people_paste_it(server, ending):
    assert said(ask(server.url + ending))
    assert server.calls[0].path == "/v1/chat/completions"


def test_the_first_request_imports_nothing_heavy(server):
    program = f"""
import asyncio, sys
from chatcore.providers.registry import Registry
from chatcore.providers.protocol import Request

async def main():
    model = await Registry(base_url={server.url!r}).resolve("openai/test")
    await model.provider.describe("test")
    async for _ in model.provider.stream(Request("test", [], 1, 1)):
        pass

asyncio.run(main())
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    heavy = {"genai_prices", "huggingface_hub", "xllamacpp", "numpy", "keyring"}
    assert len(server.calls) == 1 and not heavy & set(loaded)
