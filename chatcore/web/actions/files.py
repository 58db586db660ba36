"""The repo's files: finding, reading and pinning them."""

from typing import Annotated

from msgspec import Meta

from chatcore.chat.citations import Citation, Citations, Verdict
from chatcore.chat.pins import drop_files, pin_files, repo_of, undrop_files
from chatcore.web.highlight import highlight
from chatcore.web.starters import Starter, starters_for
from chatcore.web.tab import Tab
from chatcore.web.views import View
from chatcore.workspace.picker import Entry

MAX_LINES_AT_ONCE = 2_000

_LEAD_LINES = 300
_MAX_CITATIONS = 500
_WHOLE_FILE_COLOURING = 150_000
_NAMES_TRIED = 50


def find_files(tab: Tab, *, query: str) -> list[str]:
    return repo_of(tab.session).picker.find(query, _NAMES_TRIED)


def list_folder(tab: Tab, *, folder: str) -> list[Entry]:
    return repo_of(tab.session).picker.children(folder)


def read_file(
    tab: Tab,
    *,
    path: str,
    first: int = 1,
    count: Annotated[int, Meta(ge=1, le=MAX_LINES_AT_ONCE)] = MAX_LINES_AT_ONCE,
    message: str | None = None,
) -> View:
    """Lines of the file as it is now. `message` is the one that names it."""
    file = Citations(tab.session, message, tab.actor).file(path)
    start = max(first - 1, 0)
    # A line's colours depend on those before it, as inside a long string.
    lead = max(start - _LEAD_LINES, 0)
    code = "\n".join(file.lines[lead : start + count])
    coloured = highlight(code, file.path, _WHOLE_FILE_COLOURING) if start < len(file.lines) else ()
    return {
        "path": file.path,
        "first": start + 1,
        "total": len(file.lines),
        "lines": coloured[start - lead :],
        "pinned": file.path in tab.session.state.pinned_files,
    }


def check_citations(
    tab: Tab, *, message: str, cited: Annotated[list[Citation], Meta(max_length=_MAX_CITATIONS)]
) -> list[Verdict]:
    return [*map(Citations(tab.session, message, tab.actor).check, cited)]


def starters(tab: Tab) -> list[Starter]:
    return starters_for(tab.core.repo.workspace) if tab.core.repo else []


def pin_file(tab: Tab, *, path: str) -> None:
    pin_files(tab.session, path, tab.actor)


def drop_file(tab: Tab, *, path: str) -> None:
    drop_files(tab.session, path, tab.actor)


def undrop_file(tab: Tab, *, path: str) -> None:
    undrop_files(tab.session, path, tab.actor)
