import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from chatcore.tools import mcp_servers
from chatcore.tools.approval import Consent, Decision
from chatcore.tools.mcp_config import config_path, configured_servers
from chatcore.tools.permissions import Permissions
from tests.support.secrets import AWS_KEY
from tests.support.tools import call_tool

SERVER = str(Path(__file__).parents[1] / "fixtures/mcp_server.py")
NOTES = {"command": sys.executable, "args": [SERVER], "env": {"OWN": "given", "PASS": "a1" * 9}}


@pytest.fixture
def using(tmp_path, monkeypatch):
    monkeypatch.setattr(mcp_servers, "START_SECONDS", 90)

    def using(entries, steps):
        config_path().write_text(json.dumps({"mcpServers": entries}), "utf-8-sig")
        servers, asked, outputs = mcp_servers.McpServers(tmp_path), [], []

        async def approve(request):
            asked.append(request.command)
            return Decision("touch" not in request.command)

        async def call(name, /, **arguments):
            consent = Consent(permissions=Permissions(tmp_path), approve=approve)
            return await call_tool(servers.actions(consent, outputs), name, **arguments)

        async def main():
            before = set(psutil.Process().children())
            try:
                await steps(servers, call)
            finally:
                await servers.aclose()
            assert set(psutil.Process().children()) <= before

        asyncio.run(main())
        return asked, outputs

    return using


def test_a_servers_tools_ask_first_and_their_results_are_masked_and_cut(
    using, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "k" * 20)

    async def steps(servers, call):
        assert await servers.connect() == []
        assert (await call("notes__repeat", text="hi")).text == "0 hi"
        long = (await call("notes__repeat", text=AWS_KEY, times=5000)).text
        assert AWS_KEY not in long and "for all 5,000 lines" in long
        for name, value in {
            "OWN": "given",
            "OPENAI_API_KEY": "unset",
            "PASS": "[REDACTED:token]",
        }.items():
            assert (await call("notes__variable", name=name)).text == value
        assert (await call("notes__touch", path=str(tmp_path / "made"))).failed
        assert (await call("notes__repeat")).failed
        with monkeypatch.context() as patch:
            patch.setattr(mcp_servers, "CALL_SECONDS", 0.2)
            assert "no answer" in (await call("notes__hang")).text
        assert (await call("notes__die")).failed
        await servers.connect()
        assert (await call("notes__repeat", text="back")).text == "0 back"

    asked, outputs = using({"notes": NOTES}, steps)
    assert asked[0] == 'notes__repeat {"text": "hi"}' and not (tmp_path / "made").exists()
    assert outputs[0].text.endswith("4999 [REDACTED:aws-key]")


def test_a_server_over_http_gets_its_headers(using):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    server = psutil.Popen([sys.executable, SERVER, str(port)], stderr=subprocess.DEVNULL)

    async def steps(servers, call):
        while not any(each.status == "LISTEN" for each in server.net_connections()):
            await asyncio.sleep(0.1)
        assert await servers.connect() == []
        assert (await call("web__header", name="x-team")).text == "blue"

    try:
        using(
            {"web": {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"X-Team": "blue"}}}, steps
        )
    finally:
        server.kill(), server.wait()


def test_a_server_that_fails_or_hangs_costs_one_notice(using, monkeypatch):
    monkeypatch.setattr(mcp_servers, "START_SECONDS", 1)
    entries = {
        "missing": {"command": "no-such-program-here"},
        "silent": {"command": sys.executable, "args": ["-c", "import time; time.sleep(600)"]},
        "wrong": {"args": []},
    }

    async def steps(servers, call):
        notices = await servers.connect()
        assert sorted(notice.split('"')[1] for notice in notices) == list(entries)
        assert await servers.connect() == []

    using(entries, steps)


def test_a_broken_file_is_named_and_none_is_no_fault(tmp_path):
    assert configured_servers(tmp_path) == ({}, [])
    config_path().write_text("{")
    assert "mcp.json" in configured_servers(tmp_path)[1][0]


def test_the_repo_and_variables_can_be_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TEAM", "blue")
    entry = {"command": "serve", "args": ["${workspaceFolder}"], "env": {"A": "${TEAM} ${NONE}"}}
    config_path().write_text(json.dumps({"mcpServers": {"one": entry}}))
    server = configured_servers(tmp_path)[0]["one"]
    assert (server.args, server.env) == ([str(tmp_path)], {"A": "blue ${NONE}"})
