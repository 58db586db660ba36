"""Gradio's HTML document, with the page's own head and a content security policy."""

import base64
import hashlib
import re

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message

_UNWANTED = re.compile(
    # Gradio's link previews, its script for living in a frame, and its colours.
    r'<meta\s+(?:property="og:|name="twitter:)[^>]*>|<link rel="manifest"[^>]*>'
    r"|<script>\s*\(\(\) => \{\s*const root = .*?</script>|<style>.*?</style>",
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
        " style-src 'self' 'unsafe-inline'; img-src 'self'; connect-src 'self';"
        " base-uri 'self'; form-action 'none'; frame-ancestors 'none'"
    )


class Document:
    """The same for every viewer, so Gradio is asked for it once."""

    def __init__(self, gradio: ASGIApp, head: str) -> None:
        self._gradio = gradio
        self._head = head
        self._html = ""

    async def serve(self, request: Request) -> Response:
        if not self._html:
            html = _UNWANTED.sub("", await self._from_gradio(request))
            # The browser knows the page's address, behind any proxy, better than the server.
            html = _ROOT.sub(lambda _: r'"root":new URL(".",location).href.slice(0,-1)', html, 1)
            self._html = html.replace(_GRADIO_SCRIPT, self._head + _GRADIO_SCRIPT, 1)
        return HTMLResponse(self._html, headers={"content-security-policy": _policy(self._html)})

    async def _from_gradio(self, request: Request) -> str:
        body = bytearray()

        async def collect(message: Message) -> None:
            body.extend(message.get("body", b""))

        plain = {"method": "GET", "query_string": b"", "headers": [(b"host", b"localhost")]}
        await self._gradio({**request.scope, **plain}, request.receive, collect)
        return body.decode()
