"""One page as an ASGI app: the gate, then the few routes that it needs and no others."""

import asyncio
import hashlib
from collections.abc import Callable, Collection, Sequence
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router, WebSocketRoute
from starlette.websockets import WebSocket

from chatcore.chat.core import Core
from chatcore.chat.session import Session
from chatcore.commands import available
from chatcore.errors import ChatcoreError
from chatcore.web.actions.turns import MAX_ATTACHMENT_BYTES
from chatcore.web.assets import Assets, Extension, served
from chatcore.web.document import Document
from chatcore.web.feed import Feed
from chatcore.web.gate import Door, Gate
from chatcore.web.layout import build_blocks, gradio_app, gradio_assets, gradio_file
from chatcore.web.tab import Tab, refuse
from chatcore.web.viewer import Lens, Viewer

_NOT_HERE = "That conversation is not in this repo, or was deleted. This is a new one."
_OTHER_REPO = "Chatcore now serves another repo at this address. Reload to open it."


class Page:
    """`actions` names all that any of its viewers may be offered. Serve `app`."""

    def __init__(
        self,
        core: Core,
        door: Door,
        actions: Collection[str],
        extensions: Sequence[Extension] = (),
        on_exit: Callable[[], None] = lambda: None,
    ) -> None:
        self.core = core
        self.on_exit = on_exit
        self.tabs: set[Tab] = set()
        self.blocks = build_blocks(actions)
        self._assets = Assets(extensions)
        self._feeds: dict[tuple[Session, Lens], Feed] = {}
        self._repo_key = hashlib.sha256(core.store.repo.encode(errors="replace")).hexdigest()[:12]
        self._gradio_files = {path.name: path for path in gradio_assets().iterdir()}
        # Gradio's other routes read files, fetch addresses and take uploads, so none is listed.
        self.routes = [
            Route("/", Document(gradio_app(self.blocks), self._assets.head).serve),
            Route("/theme.css", self._theme),
            Route("/assets/{name}", self._gradio_file),
            Route("/page/{version}/{name}", self._assets.serve),
            Route("/alive", _alive),
            WebSocketRoute("/socket", self._connect),
        ]
        self.app = Gate(Router(self.routes, redirect_slashes=False), door)

    def greeting(self, viewer: Viewer, session: Session) -> dict[str, Any]:
        commands = available(session, viewer.actor) if "send" in viewer.actions else []
        repo = self.core.repo
        return {
            "version": self._assets.version,
            "actions": list(viewer.actions),
            "repo": {"name": repo.workspace.name if repo else "", "key": self._repo_key},
            "commands": [
                {"name": c.name, "usage": c.argument, "help": c.help, "completes": c.completes}
                for c in commands
            ],
            "max_attachment_bytes": min(MAX_ATTACHMENT_BYTES, viewer.max_upload_bytes),
        }

    def feed(self, session: Session, lens: Lens) -> Feed:
        if (session, lens) not in self._feeds:
            self._feeds[session, lens] = Feed(session, lens)
        return self._feeds[session, lens]

    def leave_feed(self, tab: Tab, unless: Session | None = None) -> None:
        """Send the tab no more. A feed that nobody reads ends, `unless` it is needed next."""
        for key, feed in list(self._feeds.items()):
            feed.tabs.discard(tab)
            if not feed.tabs and feed.session is not unless:
                del self._feeds[key]
                feed.close()

    async def _theme(self, request: Request) -> Response:
        return served("theme.css", self.blocks.theme_css.encode())

    async def _gradio_file(self, request: Request) -> Response:
        name = request.path_params["name"]
        path = self._gradio_files.get(name)
        return served(name, gradio_file(path) if path else None)

    async def _connect(self, socket: WebSocket) -> None:
        viewer: Viewer = socket.scope["viewer"]
        await socket.accept()
        if socket.query_params.get("repo", self._repo_key) != self._repo_key:
            return await refuse(socket, _OTHER_REPO)
        tab = Tab(self, viewer, socket)
        try:
            wanted = socket.query_params.get("c")
            session, notices = await asyncio.to_thread(self._opening, viewer, wanted)
            viewer.joined(tab)
        except ChatcoreError as error:
            return await refuse(socket, str(error))
        self.tabs.add(tab)
        unwatch = self.core.watch(lambda: tab.push("stale"))
        try:
            return await tab.run(session, notices)
        finally:
            unwatch()
            self.tabs.discard(tab)
            viewer.left(tab)

    def _opening(self, viewer: Viewer, wanted: str | None) -> tuple[Session, list[str]]:
        """The conversation that a new tab shows, and what to tell it."""
        core, notices = self.core, []
        while viewer.actor.is_owner and core.notices:
            notices.append(core.notices.pop(0))
        if wanted and (session := viewer.find_session(core, wanted)):
            return session, notices
        if wanted and "new" in viewer.actions:
            return core.new(viewer.actor.guest), [*notices, *[_NOT_HERE] * (wanted != "new")]
        return viewer.first_session(core), notices


async def _alive(request: Request) -> Response:
    return Response(status_code=204)
