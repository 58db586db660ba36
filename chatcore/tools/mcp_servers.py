"""Tools from MCP servers."""

import asyncio
import json
import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatcore.errors import ChatcoreError
from chatcore.folders import user_folder
from chatcore.history.messages import Attachment, new_id
from chatcore.providers.protocol import Tool
from chatcore.text import well_formed
from chatcore.tools.approval import Consent, Refused
from chatcore.tools.masking import masked_output
from chatcore.tools.mcp_config import ServerConfig, configured_servers
from chatcore.tools.registry import Action, Result
from chatcore.tools.running import keep_output
from chatcore.workspace.long_text import shortened
from chatcore.workspace.secrets import mask

if TYPE_CHECKING:
    import mcp

START_SECONDS = 10
"""How long a question waits for a server. One that comes up later serves later questions."""
CALL_SECONDS = 120
RESULT_TOKENS = 8_000

_RETRY_SECONDS = 60
_LONGEST_NAME = 64
_MOST_PAGES = 20
_SHORTEST_SECRET = 12


class McpServers:
    """Lives on one event loop. Servers start when first needed, and stay until `aclose`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._servers: dict[str, _Server] = {}
        self._notices: list[str] = []
        self._told: set[str] = set()

    async def connect(self) -> list[str]:
        """Start them for a question. Returns the notices that are new."""
        await self.start()
        fresh = [notice for notice in self._notices if notice not in self._told]
        self._told = set(self._notices)
        return fresh

    async def start(self) -> bool:
        """Bring the servers in line with the file. Returns whether there are any."""
        configs, notices = configured_servers(self._root)
        for name, server in list(self._servers.items()):
            is_stale = server.config != configs.get(name) or server.is_due_again
            if is_stale and self._servers.get(name) is server:
                notices += [server.problem] if server.config == configs.get(name) else []
                await self._servers.pop(name).aclose()
        if new := [name for name in configs if name not in self._servers]:
            await asyncio.to_thread(import_module, "mcp")
            # Another conversation may have started them meanwhile.
            for name in set(new).difference(self._servers):
                self._servers[name] = _Server(name, configs[name], self._root)
        for server in list(self._servers.values()):
            await server.settled()
            notices.append(server.problem)
        self._notices = [*dict.fromkeys(filter(None, notices))]
        return bool(self._servers)

    def actions(self, consent: Consent, outputs: list[Attachment]) -> list[Action]:
        return [
            Action(
                tool,
                partial(_call, server, tool.name, own_name, consent, outputs),
                only_reads=False,
                server=name,
            )
            for name, server in sorted(self._servers.items())
            for own_name, tool in server.tools.items()
        ]

    async def aclose(self) -> None:
        servers, self._servers = self._servers, {}
        await asyncio.gather(*(server.aclose() for server in servers.values()))


class _Server:
    def __init__(self, name: str, config: ServerConfig, root: Path) -> None:
        self.name, self.config, self.root = name, config, root
        self.client: mcp.Client | None = None
        self.tools: dict[str, Tool] = {}
        """By the names that the server gave them."""
        self.problem = ""
        self._started = time.monotonic()
        self._was_up = False
        self._settled = asyncio.Event()
        # The library's connections must be opened and closed by one and the same task.
        self._task = asyncio.create_task(self._serve())

    @property
    def is_due_again(self) -> bool:
        is_down = self._task.done() or (self.client is None and self._was_up)
        return is_down and (self._was_up or time.monotonic() - self._started > _RETRY_SECONDS)

    async def settled(self) -> None:
        try:
            async with asyncio.timeout(self._started + START_SECONDS - time.monotonic()):
                await self._settled.wait()
        except TimeoutError:
            self.problem = f'The MCP server "{self.name}" does not answer yet. Going on without it.'

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    def hidden(self, text: str) -> str:
        """`text` without the tokens that this server's entry holds."""
        values = [*self.config.env.values(), *self.config.headers.values(), self.config.url]
        for word in re.findall(r"[\w.+~-]+", " ".join(values)):
            if (
                len(word) >= _SHORTEST_SECRET
                and re.search(r"\d", word)
                and re.search("[A-Za-z]", word)
            ):
                text = text.replace(word, "[REDACTED:token]")
        return text

    async def _serve(self) -> None:
        log = user_folder("cache") / f"mcp-{_plain(self.name)}.log"
        try:
            async with _connection(self.config, log) as client:
                self.tools = {tool.name: self._tool(tool) async for tool in _listed(client)}
                self.client, self.problem, self._was_up = client, "", True
                self._settled.set()
                await asyncio.Future()
        except Exception as error:
            where = f" Its log is {log}." if self.config.command else ""
            reason = mask(self.hidden(_reason(error))).text
            self.problem = f'The MCP server "{self.name}" failed: {reason}.{where}'
        finally:
            self.client, self.tools = None, {}
            self._settled.set()

    def _tool(self, tool: "mcp.types.Tool") -> Tool:
        whole = f"{self.name}__{tool.name}"
        name = _plain(whole)
        if name != whole or len(name) > _LONGEST_NAME or not name[0].isalpha():
            # Providers take only such names, and two that differ must still differ.
            name = f"m{sha256(whole.encode()).hexdigest()[:5]}_{name[7 - _LONGEST_NAME :]}"
        schema = {"type": "object", "properties": {}} | tool.input_schema
        return Tool(name, mask(self.hidden(tool.description or "")).text, schema)


@asynccontextmanager
async def _connection(config: ServerConfig, log: Path) -> AsyncIterator["mcp.Client"]:
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    # Unheard, the library's tracebacks would land in the user's terminal.
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    async with AsyncExitStack() as stack:
        if config.url:
            timeout = httpx2.Timeout(START_SECONDS, read=None)
            http = httpx2.AsyncClient(headers=config.headers, timeout=timeout)
            await stack.enter_async_context(http)
            transport = streamable_http_client(config.url, http_client=http)
        else:
            # In the repo, `npx` or `python -m` would start the repo's own code unasked.
            folder = user_folder("cache") / "mcp"
            folder.mkdir(exist_ok=True)
            server = StdioServerParameters(
                command=config.command, args=config.args, env=config.env, cwd=folder
            )
            transport = stdio_client(server, stack.enter_context(log.open("w", encoding="utf-8")))
        yield await stack.enter_async_context(Client(transport))


async def _listed(client: "mcp.Client") -> AsyncIterator["mcp.types.Tool"]:
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            yield tool
        if not (cursor := page.next_cursor):
            return


async def _call(
    server: _Server,
    name: str,
    own_name: str,
    consent: Consent,
    outputs: list[Attachment],
    arguments: dict[str, Any],
    tokens: int,
) -> Result:
    from mcp import MCPError
    from mcp.types import CONNECTION_CLOSED

    spelled = json.dumps(arguments, ensure_ascii=False)
    try:
        await consent.to_call(name, spelled if spelled.isprintable() else json.dumps(arguments))
    except Refused as refusal:
        return Result(f"Did not call {name}", mask(str(refusal)).text, failed=True)
    if server.client is None:
        raise ChatcoreError(f'The MCP server "{server.name}" has stopped.')
    try:
        async with asyncio.timeout(CALL_SECONDS):
            answer = await server.client.call_tool(own_name, arguments)
    except TimeoutError:
        raise ChatcoreError(f'"{server.name}" gave no answer in {CALL_SECONDS} seconds.') from None
    except Exception as error:
        if isinstance(error, MCPError) and error.code == CONNECTION_CLOSED:
            server.client = None
        raise ChatcoreError(server.hidden(_reason(error))) from None
    text, saved = server.hidden(_text_of(answer)), f"result-{new_id()[:6]}.txt"
    whole = await asyncio.to_thread(masked_output, server.root, text, saved)
    text = await asyncio.to_thread(shortened, whole.text, spelled, min(tokens, RESULT_TOKENS) - 40)
    if text != whole.text:
        text += "\n" + keep_output(outputs, saved, whole.text)
    return Result(
        f"Called {name}", text or "Done.", held_back=whole.held_back, failed=answer.is_error
    )


def _text_of(answer: "mcp.types.CallToolResult") -> str:
    texts = [
        getattr(getattr(part, "resource", part), "text", None)
        or f"[{part.type} left out] {getattr(part, 'uri', '')}".rstrip()
        for part in answer.content
        if getattr(part, "text", None) != ""
    ]
    if not texts and answer.structured_content is not None:
        return json.dumps(answer.structured_content, ensure_ascii=False)
    return well_formed("\n".join(texts))


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).rstrip(".") or type(error).__name__
