"""Gradio's HTML document, with the page's own head and a content security policy."""

import base64
import hashlib
import re

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message

_ELSEWHERE = re.compile(
    # What names addresses that are not served: link previews, a manifest, a script for frames.
    r'<meta\s+(?:property="og:|name="twitter:)[^>]*>|<link rel="manifest"[^>]*>'
    r"|<script>\s*\(\(\) => \{\s*const root = .*?</script>",
    re.DOTALL,
)
_INLINE_SCRIPT = re.compile(r"<script(?![^>]*\bsrc=)[^>]*>(.*?)</script>", re.DOTALL)
_GRADIO_SCRIPT = '<script type="module"'
_ROOT = re.compile(r'"root":"[^"]*"')


def _policy(html: str) -> str:
    digests = (hashlib.sha256(code.encode()).digest() for code in _INLINE_SCRIPT.findall(html))
    inline = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    # Gradio compiles the templates of gr.HTML with eval, and sets style attributes.
    return (
        f"default-src 'none'; script-src 'self' 'unsafe-eval' {inline};"
        " style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; media-src 'self' blob:;"
        " font-src 'self' data:; connect-src 'self'; base-uri 'self'; form-action 'none';"
        " frame-ancestors 'none'"
    )


class Document:
    def __init__(self, gradio: ASGIApp, head: str) -> None:
        self._gradio = gradio
        self._head = head

    async def serve(self, request: Request) -> Response:
        html = _ELSEWHERE.sub("", await self._from_gradio(request))
        # The browser knows the page's address, behind any proxy, better than the server.
        html = _ROOT.sub(lambda _: r'"root":new URL(".",location).href.slice(0,-1)', html, 1)
        # Gradio's own `head` is added only once its script has run, which would delay the socket.
        html = html.replace(_GRADIO_SCRIPT, self._head + _GRADIO_SCRIPT, 1)
        return HTMLResponse(html, headers={"content-security-policy": _policy(html)})

    async def _from_gradio(self, request: Request) -> str:
        body = bytearray()

        async def collect(message: Message) -> None:
            body.extend(message.get("body", b""))

        host = [(b"host", request.headers["host"].encode("latin-1"))]
        plain = {"method": "GET", "query_string": b"", "headers": host}
        await self._gradio({**request.scope, **plain}, request.receive, collect)
        return body.decode()
