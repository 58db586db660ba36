"""The MCP servers that the owner listed in the config folder. A repo's own list is never read."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chatcore.folders import user_folder
from chatcore.text import decode


class ServerConfig(Struct, frozen=True):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    disabled: bool = False

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError('Give either "command" or "url"')


class _File(Struct, rename="camel"):
    mcp_servers: dict[str, Any]


def config_path() -> Path:
    return user_folder("config") / "mcp.json"


def configured_servers(root: Path) -> tuple[dict[str, ServerConfig], list[str]]:
    """By name, and a notice for whatever is wrong in the file."""
    path = config_path()
    try:
        decoded = decode(path.read_bytes())
        if decoded and not decoded.text.strip():
            return {}, []
        entries = msgspec.json.decode(decoded.text if decoded else "", type=_File).mcp_servers
    except FileNotFoundError:
        return {}, []
    except (OSError, ValueError) as error:
        return {}, [f"No MCP server was started. Cannot read {path}: {error}."]
    servers, notices = {}, []
    for name, entry in entries.items():
        try:
            servers[name] = _filled_in(msgspec.convert(entry, ServerConfig), root)
        except ValueError as error:
            notices.append(f'The MCP server "{name}" in {path} is left out: {error}.')
    return {name: server for name, server in servers.items() if not server.disabled}, notices


def _filled_in(server: ServerConfig, root: Path) -> ServerConfig:
    """With ${workspaceFolder} and ${VARIABLE} replaced, as other clients of this format do."""
    known = {**os.environ, "workspaceFolder": str(root)}

    def filled(text: str) -> str:
        return re.sub(r"\$\{(?:env:)?(\w+)\}", lambda found: known.get(found[1], found[0]), text)

    return replace(
        server,
        args=[filled(word) for word in server.args],
        env={name: filled(value) for name, value in server.env.items()},
        headers={name: filled(value) for name, value in server.headers.items()},
    )
