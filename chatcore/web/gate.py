"""The one check that every request and socket passes before any route sees it."""

import hmac
import secrets
from typing import Protocol
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chatcore.disk import write_atomically
from chatcore.folders import user_folder
from chatcore.web.viewer import Viewer

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_SECRET_BYTES = 64
_COOKIE = "chatcore"
_COOKIE_SECONDS = 400 * 24 * 3600  # The longest that browsers allow.
_HEADERS = {
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class Admission(Protocol):
    """Who may come in, and as whom."""

    def knows_host(self, name: str) -> bool:
        """Whether the page is meant to be reached under this name, given without its port."""

    def admit(self, connection: HTTPConnection) -> Viewer | Response:
        """The viewer, or else the refusal or redirect to answer with.

        It sets the scope's `root_path` where the page is served under a folder.
        """


class RequestGuard:
    """Checks Host and Origin, asks who may come in, and leaves the viewer in `scope["viewer"]`."""

    def __init__(self, app: ASGIApp, admission: Admission) -> None:
        self._app = app
        self._admission = admission

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        verdict = self._judge(HTTPConnection(scope))
        if isinstance(verdict, Viewer):
            await self._app({**scope, "viewer": verdict}, receive, send_guarded)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await verdict(scope, receive, send_guarded)

    def _judge(self, connection: HTTPConnection) -> Viewer | Response:
        host = connection.headers.get("host", "").lower()
        if not self._admission.knows_host(_name_of(host)):
            return PlainTextResponse(
                "Chatcore is not served under this name. Open the link that it printed.", 403
            )
        origin = connection.headers.get("origin")
        if origin is not None and origin.lower().partition("://")[2] != host:
            return PlainTextResponse(
                "Another site may not use Chatcore. Open the link that it printed.", 403
            )
        return self._admission.admit(connection)


def _name_of(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def same_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class OwnerAdmission:
    """The link's token lasts for this run. The cookie that it earns lasts across runs.

    Browsers send a host's cookies to all of its ports. So the page lives in a folder with a
    secret name, and the cookie is for that folder alone. Each port has its own folder and cookie:
    what an old tab sends to the next server on its port opens no Chatcore on another.
    """

    def __init__(self, viewer: Viewer) -> None:
        self.token = secrets.token_urlsafe(24)
        self._viewer = viewer
        self._secret = _lasting_secret()

    def knows_host(self, name: str) -> bool:
        return name in LOOPBACK_NAMES

    def admit(self, connection: HTTPConnection) -> Viewer | Response:
        _, port = connection.scope["server"]
        folder, cookie = f"/{self._derive('folder', port)[:24]}", self._derive("cookie", port)
        if same_secret(connection.query_params.get("token", ""), self.token):
            query = connection.url.remove_query_params("token").query
            response = RedirectResponse(f"{folder}/?{query}" if query else f"{folder}/", 303)
            response.set_cookie(_COOKIE, cookie, _COOKIE_SECONDS, path=f"{folder}/", httponly=True)
            return response
        in_folder = same_secret(connection.scope["path"][: len(folder) + 1], f"{folder}/")
        if in_folder and same_secret(connection.cookies.get(_COOKIE, ""), cookie):
            connection.scope["root_path"] = folder
            return self._viewer
        return PlainTextResponse(
            "This page is private. Open the link that Chatcore printed in the terminal"
            " where it was started.",
            401,
        )

    def _derive(self, purpose: str, port: int) -> str:
        return hmac.digest(self._secret, f"{purpose} {port}".encode(), "sha256").hex()


def _lasting_secret() -> bytes:
    from filelock import FileLock

    path = user_folder("data") / "page-secret"
    with FileLock(path.with_suffix(".lock")):
        # A shorter secret was itself given out as the cookie, to every port, so it is replaced.
        if not path.exists() or path.stat().st_size < _SECRET_BYTES:
            write_atomically(path, secrets.token_bytes(_SECRET_BYTES))
        return path.read_bytes()
