"""Gradio's own tunnel code, with every address that it knows pointed at a stand-in on loopback."""

import hashlib
import json
import os
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from chatcore.chat.sharing import NoPublicAddress
from chatcore.web.gradio_import import import_gradio
from chatcore.web.sharing.tunnel import Tunnel
from tests.support.browser import PROJECT
from tests.support.chats import wait_until
from tests.support.scripted import Raw
from tests.web.sharing.helpers import id_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script")

NAME = "0123abcd.gradio.invalid"
CONNECTS = f"print('[I] start proxy success: http://{NAME}', flush=True); time.sleep(999)"
KEEPS_A_TUNNEL = """
import sys
from chatcore.web.gradio_import import import_gradio
from chatcore.web.sharing.tunnel import Tunnel

import_gradio()
from gradio import networking, tunneling

networking.GRADIO_SHARE_SERVER_ADDRESS = "127.0.0.1:1"
tunneling.BINARY_URL, tunneling.BINARY_PATH = sys.argv[1:]
print(Tunnel(1, "name", seconds=120).url, flush=True)
input()
"""


@pytest.fixture
def relay(server, repo, tmp_path, monkeypatch):
    import_gradio()
    from gradio import networking, tunneling

    client, record = tmp_path / "frpc" / "frpc", tmp_path / "frpc.json"
    monkeypatch.setattr(networking, "GRADIO_API_SERVER", f"{server.root}/tunnel-request")
    monkeypatch.setattr(networking, "GRADIO_SHARE_SERVER_ADDRESS", None)
    monkeypatch.setattr(tunneling, "BINARY_URL", f"{server.root}/frpc")
    monkeypatch.setattr(tunneling, "BINARY_FOLDER", client.parent)
    monkeypatch.setattr(tunneling, "BINARY_PATH", str(client))
    monkeypatch.chdir(repo.root)
    server.pages["/tunnel-request"] = [{"host": "127.0.0.1", "port": "1", "root_ca": "authority"}]

    def serve_client(behaviour):
        script = (
            f"#!{sys.executable}\nimport json, os, pathlib, sys, time\n"
            f"pathlib.Path({str(record)!r}).write_text(json.dumps([os.getpid(), *sys.argv]))\n"
            f"{behaviour}\n"
        ).encode()
        server.pages["/frpc"] = Raw(script)
        digest = hashlib.sha256(script).hexdigest()
        monkeypatch.setitem(tunneling.CHECKSUMS, tunneling.BINARY_URL, digest)

    def started_with(flag):
        words = json.loads(record.read_text())
        return words[words.index(flag) + 1] if flag else words[0]

    serve_client(CONNECTS)
    return SimpleNamespace(client=client, serve_client=serve_client, started_with=started_with)


def test_only_the_public_links_port_is_tunnelled_and_nothing_lands_in_the_repo(
    relay, host, repo, home, capsys
):
    local, public = host.share("local"), host.share("public")
    assert public.startswith(f"https://{NAME}/")
    assert relay.started_with("-i") == "127.0.0.1"
    assert relay.started_with("--tls_trusted_ca_file") == str(home / "cache/tunnel-certificate.pem")
    assert b".gradio" not in repo.git("status", "--porcelain", "--ignored")

    def through_the_tunnel(link):
        address = f"http://127.0.0.1:{relay.started_with('-l')}/{link.split('/', 3)[3]}"
        return httpx.get(address, headers={"host": NAME, "origin": f"https://{NAME}"}, timeout=60)

    assert "Secure" in through_the_tunnel(public).headers["set-cookie"]
    assert through_the_tunnel(local).status_code == 401
    assert int(relay.started_with("-l")) != urlsplit(local).port

    host.run(f"/unshare {id_of(public)}")
    wait_until(lambda: not psutil.pid_exists(relay.started_with(None)))
    assert capsys.readouterr().out == ""


def test_the_client_ends_when_chatcore_is_killed(relay, server):
    relay.client.parent.mkdir()
    command = [sys.executable, "-c", KEEPS_A_TUNNEL, f"{server.root}/frpc", relay.client]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    hub = {"HF_HOME": str(relay.client.parent)}
    with subprocess.Popen(command, cwd=PROJECT, env=os.environ | hub, **pipes) as chatcore:
        assert NAME in chatcore.stdout.readline()
        children = psutil.Process(chatcore.pid).children()
        assert relay.started_with(None) in [child.pid for child in children]
        chatcore.kill()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            wait_until(lambda child=child: child.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize("cause", ["its client dies", "a restart"])
def test_a_tunnel_comes_back_under_its_name_and_to_its_port(relay, host, cause):
    link = host.share("public")
    first, flags = relay.started_with(None), [relay.started_with(flag) for flag in ("-n", "-l")]
    if cause == "a restart":
        assert "Its tunnel is starting." in host.restart()
    else:
        psutil.Process(first).terminate()
        wait_until(lambda: host.core.links()[0].problem)
    wait_until(lambda: not host.core.links()[0].problem)
    assert relay.started_with(None) != first and host.core.links()[0].url == link
    assert [relay.started_with(flag) for flag in ("-n", "-l")] == flags


@pytest.mark.parametrize(
    ("pages", "behaviour", "cause"),
    [
        ({"/tunnel-request": None}, CONNECTS, "127.0.0.1 named no server (Client error '404"),
        ({"/tunnel-request": []}, CONNECTS, "named no server"),
        ({"/frpc": None}, CONNECTS, "could not be downloaded"),
        ({}, "print('login to server failed: i/o timeout')", "i/o timeout"),
        ({}, "sys.exit(3)", "ended with status 3"),
    ],
)
def test_a_tunnel_that_cannot_start_says_why_and_offers_the_network(
    relay, host, server, pages, behaviour, cause
):
    relay.serve_client(behaviour)
    server.pages |= pages
    outcome = host.run("/share public join")
    assert cause in outcome.text and outcome.must_choose
    assert [choice.line for choice in outcome.choices] == ["/share network join"]
    assert host.core.links() == [] and not host.core.sharing.servers


def test_a_client_with_the_wrong_checksum_is_never_run(relay, server):
    server.pages["/frpc"] = Raw(b"#!/bin/sh\n")
    for _ in range(2):
        with pytest.raises(NoPublicAddress, match="wrong checksum"):
            Tunnel(1, "name")
    assert not relay.client.exists()


def test_a_silent_client_is_given_up_on_and_ended(relay):
    relay.serve_client("time.sleep(99)")
    with pytest.raises(NoPublicAddress, match=r"did not answer within 0\.5 s"):
        Tunnel(1, "name", seconds=0.5)
    assert not [child for child in psutil.Process().children() if "frpc" in str(child.cmdline())]
