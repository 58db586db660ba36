"""The guests' page for one reach. A link opens only at the entrance that it was made for."""

import re
import time
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from chatcore.chat.actor import Actor
from chatcore.chat.core import Core
from chatcore.chat.sharing import Reach, ShareError
from chatcore.web.assets import Extension
from chatcore.web.gate import same_secret
from chatcore.web.page import Page
from chatcore.web.server import Server
from chatcore.web.sharing.addresses import Address, open_address
from chatcore.web.sharing.guest import GUEST_ACTIONS
from chatcore.web.sharing.link import Link
from chatcore.web.viewer import Viewer

STATIC = Path(__file__).parent / "static"

_LINK_PATH = re.compile(r"/([0-9a-f]{8})(/.*)")
_FILES_ONLY = Viewer(Actor("files", sees_repo=False), {})
"""The page's files are the same for everyone. Only a socket needs to know its guest."""
_FRAME_OVERHEAD = 2**20
_GOODBYE_SECONDS = 1
_NO_LINK = (
    "This page needs a link from its owner. Open the whole link that you were sent. A link ends"
    " when it expires, is revoked or its owner stops Chatcore: then ask for a new one."
)


class GuestDoor:
    """Each link has a folder of its own, where its token earns a cookie for that folder alone."""

    def __init__(self, address: Address) -> None:
        self.links: dict[str, Link] = {}
        self._address = address
        self._endings: dict[str, str] = {}

    def retire(self, link: Link, reason: str) -> None:
        self._endings[link.id] = reason
        del self.links[link.id]

    def knows_host(self, name: str) -> bool:
        return self._address.knows_host(name)

    def admit(self, connection: HTTPConnection) -> Viewer | Response:
        if not self._address.serves(connection.client.host if connection.client else ""):
            return PlainTextResponse("This link works only on its owner's local network.", 403)
        id = connection.scope["link"]
        link = self.links.get(id)
        if reason := link.ending if link else self._endings.get(id):
            return PlainTextResponse(reason, 403)
        return self._admit_to(link, connection) if link else PlainTextResponse(_NO_LINK, 401)

    def _admit_to(self, link: Link, connection: HTTPConnection) -> Viewer | Response:
        name, token = f"chatcore-guest-{link.id}", connection.query_params.get("token")
        cookie = connection.cookies.get(name, "")
        known = link.issued(cookie)
        if token is not None and (known or same_secret(token, link.token)):
            # The token leaves the address, and so the history, screenshots and Referer.
            response = RedirectResponse("./", 303)
            # Without a path, the browser takes the link's folder, under any proxy's prefix.
            response.set_cookie(
                name,
                cookie if known else link.new_cookie(),
                int(link.expires - time.time()) + 1,
                path=None,
                secure=self._address.url.startswith("https:"),
                httponly=True,
            )
            return response
        if not known:
            return PlainTextResponse(_NO_LINK, 401)
        try:
            link.check_room(cookie)
        except ShareError as error:
            return PlainTextResponse(str(error), 403)
        return link.guest(cookie) if connection.scope["type"] == "websocket" else _FILES_ONLY


class Entrance:
    """Listens from when it is made."""

    def __init__(self, core: Core, reach: Reach) -> None:
        self.address = open_address(reach, core.settings)
        self.door = GuestDoor(self.address)
        extension = Extension(STATIC / "guest.js", STATIC / "guest.css")
        self.page = Page(core, self.door, GUEST_ACTIONS, [extension])
        self._url = urlsplit(self.address.url)
        # Base64, and the escapes of JSON, make a frame larger than the file in it.
        frame_bytes = 2 * core.settings.share_upload_mb * 2**20 + _FRAME_OVERHEAD
        self._server = Server(self, self.address.listener, frame_bytes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A proxy may or may not take its prefix off the path.
        path = scope["path"].removeprefix(self._url.path)
        found = _LINK_PATH.fullmatch(path) or _LINK_PATH.fullmatch(scope["path"])
        link, path = found.groups() if found else ("", "/")
        scope = {**scope, "link": link, "path": path}
        headers = MutableHeaders(scope=scope)
        headers["host"] = self.address.outer_host(headers.get("host", ""))
        await self.page.app(scope, receive, send)

    def close(self) -> None:
        # Tabs that were just cut off are still being told why.
        deadline = time.monotonic() + _GOODBYE_SECONDS
        while self.page.tabs and time.monotonic() < deadline:
            time.sleep(0.01)
        self._server.stop()
        self.address.close()
