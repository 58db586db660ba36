"""The repo's files: finding, reading and pinning them."""

from chatcore.chat.pins import drop_files, pin_files, repo_of, undrop_files
from chatcore.errors import FileError
from chatcore.web.highlight import highlight
from chatcore.web.starters import Starter, starters_for
from chatcore.web.tab import Tab
from chatcore.web.views import View
from chatcore.workspace.picker import Entry

VIEWED_LINES = 2_000

_WHOLE_FILE_COLOURING = 150_000
_NAMES_TRIED = 50


def find_files(tab: Tab, *, query: str) -> list[str]:
    return repo_of(tab.session).picker.find(query, _NAMES_TRIED)


def list_folder(tab: Tab, *, folder: str) -> list[Entry]:
    return repo_of(tab.session).picker.children(folder)


def _full_path(tab: Tab, name: str) -> str:
    """An answer often cites a file by the end of its path."""
    workspace = repo_of(tab.session).workspace
    if (workspace.root / workspace.resolve(name, named_by_owner=tab.actor.is_owner)).exists():
        return name
    shown = [source.path for m in tab.session.messages[-20:] for source in m.sources]
    for paths in (shown, find_files(tab, query=name)):
        matches = sorted({path for path in paths if path.endswith(f"/{name}")})
        if len(matches) > 1:
            raise FileError(f"Several files are called {name}: {', '.join(matches[:8])}.")
        if matches:
            return matches[0]
    return name


def read_file(tab: Tab, *, path: str, line: int = 0) -> View:
    """The file as it is now, or the part of a long one around `line`."""
    workspace = repo_of(tab.session).workspace
    file = workspace.read(_full_path(tab, path), named_by_owner=tab.actor.is_owner)
    start = max(min(line - VIEWED_LINES // 4, len(file.lines) - VIEWED_LINES), 0)
    code = "\n".join(file.lines[start : start + VIEWED_LINES])
    return {
        "path": file.path,
        "first": start + 1,
        "total": len(file.lines),
        "lines": highlight(code, file.path, _WHOLE_FILE_COLOURING),
        "pinned": file.path in tab.session.state.pinned_files,
    }


def starters(tab: Tab) -> list[Starter]:
    return starters_for(tab.core.repo.workspace) if tab.core.repo else []


def pin_file(tab: Tab, *, path: str) -> None:
    pin_files(tab.session, path, tab.actor)


def drop_file(tab: Tab, *, path: str) -> None:
    drop_files(tab.session, path, tab.actor)


def undrop_file(tab: Tab, *, path: str) -> None:
    undrop_files(tab.session, path, tab.actor)
