"""The guests' page for one reach. A link opens only on the port that it was made for."""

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
from chatcore.chat.sharing import ShareError
from chatcore.errors import StoreError
from chatcore.history.links import Reach
from chatcore.web.assets import Extension
from chatcore.web.gate import same_secret
from chatcore.web.page import Page
from chatcore.web.server import Server
from chatcore.web.sharing import own_work
from chatcore.web.sharing.addresses import Address
from chatcore.web.sharing.guest import GUEST_ACTIONS, Guest
from chatcore.web.sharing.link import Link
from chatcore.web.viewer import Viewer

STATIC = Path(__file__).parent / "static"
MAX_GUESTS = 1_000
"""For each link."""

_LINK_PATH = re.compile(r"/([0-9a-f]{8})(/.*)")
_FILES_ONLY = Viewer(Actor("files", sees_repo=False), {})
"""The page's files are the same for everyone. Only a socket needs to know its guest."""
_FRAME_OVERHEAD = 2**20
_GOODBYE_SECONDS = 1
_NO_LINK = (
    "This page needs a link from its owner. Open the whole link that you were sent. A link ends"
    " when it expires or is revoked: then ask for a new one."
)


class GuestAdmission:
    """Each link has a folder of its own, where its token earns a cookie for that folder alone."""

    def __init__(self, address: Address) -> None:
        self.links: dict[str, Link] = {}
        self._address = address
        self._guests: dict[str, dict[str, Guest]] = {}
        """Those who have come to each link since this server started."""
        self._endings: dict[str, str] = {}

    def add(self, link: Link) -> None:
        self._guests[link.record.id] = {}
        self.links[link.record.id] = link

    def remove(self, link: Link) -> None:
        self._endings[link.record.id] = link.ending
        del self.links[link.record.id], self._guests[link.record.id]

    def knows_host(self, name: str) -> bool:
        return self._address.knows_host(name)

    def admit(self, connection: HTTPConnection) -> Viewer | Response:
        if not self._address.serves(connection.client.host if connection.client else ""):
            return PlainTextResponse("This link works only on its owner's local network.", 403)
        if (link := self.links.get(id := connection.scope["link"])) is None:
            reason = self._endings.get(id)
            return PlainTextResponse(reason or _NO_LINK, 403 if reason else 401)
        try:
            return _after_the_end(link, connection) if link.ending else self._to(link, connection)
        except ShareError as error:
            return PlainTextResponse(str(error), 403)
        except StoreError:
            return PlainTextResponse("That failed on the owner's machine. Tell them.", 503)

    def _to(self, link: Link, connection: HTTPConnection) -> Viewer | Response:
        token, cookie = connection.query_params.get("token"), _cookie(link, connection)
        id = link.guest_id(cookie)
        if token is not None and (id or same_secret(token, link.record.token)):
            # The token leaves the address, and so the history, screenshots and Referer.
            response = RedirectResponse("./", 303)
            # Without a path, the browser takes the link's folder, under any proxy's prefix.
            response.set_cookie(
                _cookie_name(link),
                cookie if id else link.new_cookie(),
                int(link.record.downloads_end - time.time()) + 1,
                path=None,
                secure=self._address.url.startswith("https:"),
                httponly=True,
            )
            return response
        if not id:
            return PlainTextResponse(_NO_LINK, 401)
        guests = self._guests.get(link.record.id, {})
        is_new = id not in guests and link.store.guest(id) is None
        if is_new and len(link.store.guests(link.record.id)) >= MAX_GUESTS:
            raise ShareError(f"This link has had its {MAX_GUESTS:,} guests. Ask for a new one.")
        if connection.scope["type"] != "websocket":
            return _FILES_ONLY
        if id not in guests:
            guests[id] = Guest(link, id)
        return guests[id]


def _after_the_end(link: Link, connection: HTTPConnection) -> Response:
    guest = link.store.guest(link.guest_id(_cookie(link, connection)))
    if guest and guest.id in link.store.guests_with_work(link.record):
        if connection.scope["path"] == f"/{own_work.FILE_NAME}":
            return own_work.download(link, guest)
        if connection.scope["path"] == "/":
            return own_work.farewell(link)
    return PlainTextResponse(link.ending, 403)


def _cookie(link: Link, connection: HTTPConnection) -> str:
    return connection.cookies.get(_cookie_name(link), "")


def _cookie_name(link: Link) -> str:
    return f"chatcore-guest-{link.record.id}"


class GuestServer:
    """Listens from when it is made."""

    def __init__(self, core: Core, reach: Reach, address: Address) -> None:
        self.reach = reach
        self.address = address
        self.admission = GuestAdmission(address)
        extension = Extension(STATIC / "guest.js", STATIC / "guest.css")
        self.page = Page(core, self.admission, GUEST_ACTIONS, [extension])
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
