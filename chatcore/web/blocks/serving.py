"""Gradio's own server for the blocks, and those of its routes that a page passes on to it."""

import os
from pathlib import Path

import gradio as gr
from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from chatcore.history.files import MAX_FILE_BYTES
from chatcore.web.assets import served
from chatcore.web.blocks.document import Document
from chatcore.web.blocks.theme import page_theme
from chatcore.web.blocks.uploads import private_folder

FRONTEND = Path(gr.__file__).parent / "templates" / "frontend" / "assets"
_EVENT_ROUTES = (
    *("run/{name}", "queue/join", "queue/data", "cancel", "heartbeat/{session}"),
    *("upload", "upload_progress", "component_server", "component_server/", "stream/{rest:path}"),
    "file={path:path}",
)
"""What stock components need. Left out are those that fetch addresses, edit code or monitor."""


class GradioServer:
    def __init__(self, blocks: gr.Blocks, head: str) -> None:
        self._blocks = blocks
        # Every option that a GRADIO_ variable can set is given.
        self._app: ASGIApp = gr.mount_gradio_app(
            FastAPI(openapi_url=None),
            blocks,
            "/",
            root_path="",
            theme=page_theme(),
            footer_links=[],
            # An empty list would let the variable through.
            allowed_paths=[os.path.join(private_folder(), "none")],
            max_file_size=MAX_FILE_BYTES,
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            pwa=False,
        )
        self._files = {path.name: path for path in FRONTEND.iterdir()}
        self.routes = [
            Route("/", Document(self._app, head).serve),
            Route("/theme.css", self._theme),
            Route("/assets/mermaid.js", _mermaid),
            Route("/assets/{name}", self._frontend_file),
        ]
        if blocks.fns:
            self.routes += [Route(f"/gradio_api/{path}", self) for path in _EVENT_ROUTES]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Given an address in place of a path, Gradio would fetch it.
        if "://" in scope["path"]:
            return await Response(status_code=404)(scope, receive, send)
        # Gradio's queue looks for work a thousand times a second, so it starts when first used.
        if scope["path"].endswith("/queue/join") and not self._blocks.is_running:
            self._blocks.run_startup_events()  # type: ignore[no-untyped-call]
        # Gradio makes the addresses of files from this, and they must lie in the page's folder.
        headers = MutableHeaders(scope=scope)
        headers["x-forwarded-host"] = headers["host"] + scope["root_path"]
        return await self._app(scope, receive, send)

    async def _theme(self, request: Request) -> Response:
        return served("theme.css", self._blocks.theme_css.encode())

    async def _frontend_file(self, request: Request) -> Response:
        name = request.path_params["name"]
        path = self._files.get(name)
        return served(name, frontend_file(path) if path else None)


async def _mermaid(request: Request) -> Response:
    """Mermaid comes with Gradio, under a name that changes with each release."""
    (module,) = FRONTEND.glob("mermaid.core-*.js")
    return Response(f'export {{ default }} from "./{module.name}";', media_type="text/javascript")


def frontend_file(path: Path) -> bytes:
    """As Gradio ships it, but for one bug, which no option avoids.

    The clock of Gradio's loading screen runs on once that is gone, and an idle tab then takes a
    tenth of a core. The mend stops a clock whose element has left the page.
    """
    content = path.read_bytes()
    if path.name.startswith("statustracker-"):
        return content.replace(b"W&&ze()", b"W&&U?.isConnected&&ze()")
    return content
