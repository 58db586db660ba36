"""The page's own scripts and styles, and those of its extensions."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

STATIC = Path(__file__).parent / "static"

_FOREVER = {"cache-control": "private, max-age=31536000, immutable"}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Extension:
    """More script and style for a page. Its actions go in the viewer's table.

    The script is served beside the page's own modules, so it can import "./extend.js". Its
    file name must differ from theirs.
    """

    script: Path
    style: Path | None = None


class Assets:
    """Served from memory, under an address that changes whenever any of them does."""

    def __init__(self, extensions: Sequence[Extension]) -> None:
        self._entries = ["main.js", *(extension.script.name for extension in extensions)]
        scripts = [*sorted(STATIC.glob("js/*.js")), *(e.script for e in extensions)]
        styles = [*sorted(STATIC.glob("css/*.css")), *(e.style for e in extensions if e.style)]
        self._files = {path.name: path.read_bytes() for path in (*scripts, STATIC / "icon.svg")}
        self._files["page.css"] = _stylesheet(sorted(STATIC.glob("css/page/*.css")), styles)
        self.version = hashlib.sha256(b"".join(self._files.values())).hexdigest()[:12]

    @property
    def head(self) -> str:
        base = f"page/{self.version}"
        imported = [n for n in self._files if n.endswith(".js") and n not in self._entries]
        return "".join(
            [
                f'<link rel="icon" href="{base}/icon.svg">',
                f'<link rel="stylesheet" href="{base}/page.css">',
                *(f'<script type="module" src="{base}/{name}"></script>' for name in self._entries),
                *(f'<link rel="modulepreload" href="{base}/{name}">' for name in imported),
            ]
        )

    async def serve(self, request: Request) -> Response:
        name = request.path_params["name"]
        return served(name, self._files.get(name))


def _stylesheet(for_page: Sequence[Path], for_regions: Sequence[Path]) -> bytes:
    """The regions' rules are nested: there they outrank Gradio's, and elsewhere they do nothing."""
    nested = (b":is(.region, #overlays) {\n%b}\n" % path.read_bytes() for path in for_regions)
    return b"".join([*(path.read_bytes() for path in for_page), *nested])


def served(name: str, content: bytes | None) -> Response:
    """A file whose address changes whenever its content does."""
    if content is None:
        return Response(status_code=404)
    return Response(content, 200, _FOREVER, _MEDIA_TYPES.get(Path(name).suffix))
