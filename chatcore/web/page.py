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
from chatcore.web.actions.attachments import largest_file
from chatcore.web.assets import Assets, Extension
from chatcore.web.gate import Admission, RequestGuard
from chatcore.web.tab import Tab, Tabs, refuse
from chatcore.web.viewer import Viewer
from chatcore.web.views import sender_mark

_NOT_HERE = "That conversation is not in this repo, or was deleted. This is a new one."
_OTHER_REPO = "Chatcore now serves another repo at this address. Reload to open it."


class Page:
    """`actions` names all that any of its viewers may be offered. Serve `app`.

    Only a page `for_owner` has Gradio handlers, and the routes that reach them.
    """

    def __init__(
        self,
        core: Core,
        admission: Admission,
        actions: Collection[str],
        extensions: Sequence[Extension] = (),
        on_exit: Callable[[], None] = lambda: None,
        for_owner: bool = False,
    ) -> None:
        from chatcore.web.blocks.layout import build_blocks
        from chatcore.web.blocks.serving import GradioServer

        self.core = core
        self.tabs = Tabs(on_exit)
        self.blocks = build_blocks(actions, self.tabs if for_owner else None)
        self._assets = Assets(extensions)
        self._repo_key = hashlib.sha256(core.store.repo.encode(errors="replace")).hexdigest()[:12]
        self.routes = [
            *GradioServer(self.blocks, self._assets.head).routes,
            Route("/page/{version}/{name}", self._assets.serve),
            Route("/alive", _alive),
            WebSocketRoute("/socket", self._connect),
        ]
        self.app = RequestGuard(Router(self.routes, redirect_slashes=False), admission)

    def greeting(self, viewer: Viewer, session: Session) -> dict[str, Any]:
        commands = available(session, viewer.actor) if "send" in viewer.actions else []
        repo = self.core.repo
        return {
            "version": self._assets.version,
            "actions": list(viewer.actions),
            "sender": sender_mark(viewer.actor.guest),
            "repo": {"name": repo.workspace.name if repo else "", "key": self._repo_key},
            "commands": [
                {"name": c.name, "usage": c.argument, "help": c.help, "completes": c.completes}
                for c in commands
            ],
            "max_attachment_bytes": largest_file(viewer),
        }

    async def _connect(self, socket: WebSocket) -> None:
        viewer: Viewer = socket.scope["viewer"]
        await socket.accept()
        if socket.query_params.get("repo", self._repo_key) != self._repo_key:
            return await refuse(socket, _OTHER_REPO)
        tab = Tab(self.core, self.tabs, viewer, socket)
        try:
            wanted, is_new = socket.query_params.get("c"), "new" in socket.query_params
            session, notices = await asyncio.to_thread(self._opening, viewer, wanted, is_new)
            viewer.joined(tab)
        except ChatcoreError as error:
            return await refuse(socket, str(error))
        self.tabs.add(tab)
        unwatch = self.core.watch(lambda: tab.push("stale"))
        try:
            return await tab.run(self.greeting(viewer, session), session, notices)
        finally:
            unwatch()
            self.tabs.discard(tab)
            viewer.left(tab)

    def _opening(
        self, viewer: Viewer, wanted: str | None, is_new: bool
    ) -> tuple[Session, list[str]]:
        """The conversation that a new tab shows, and what to tell it."""
        core, notices = self.core, []
        while viewer.actor.is_owner and core.notices:
            notices.append(core.notices.pop(0))
        if wanted and (session := viewer.find_session(core, wanted)):
            return session, notices
        if wanted and "new" in viewer.actions:
            if not is_new and wanted != "new":
                notices.append(_NOT_HERE)
            return core.new(viewer.actor.guest), notices
        return viewer.first_session(core), notices


async def _alive(request: Request) -> Response:
    return Response(status_code=204)
