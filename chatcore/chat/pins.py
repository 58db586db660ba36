"""Choosing which of the repo's files a conversation always, or never, sends."""

import fnmatch
import os
import posixpath

from msgspec.structs import replace

from chatcore.chat.actor import OWNER, Actor
from chatcore.chat.repo import Repo
from chatcore.chat.session import Session
from chatcore.errors import FileError, NotAllowed

MAX_PINNED_FILES = 100
MAX_DROPPED_FILES = 1000
"""The list is read and written with every change to the conversation."""


def repo_of(session: Session) -> Repo:
    if session.core.repo is None:
        raise FileError("This chat has no repo. Start it in one, or pass --repo.")
    if session.core.repo.is_gone:
        raise FileError(session.core.repo.gone_notice)
    return session.core.repo


def pin_files(session: Session, name: str, actor: Actor = OWNER) -> list[str]:
    """Pin a file, by its path or a bare name that only it has, or those of a folder or pattern."""
    _check_allowed(session, actor)
    paths = _files_named(repo_of(session), _unmarked(session, name), actor)
    _check_count({*session.state.pinned_files, *paths}, MAX_PINNED_FILES, "pinned")
    session.change(
        state=lambda state: replace(
            state,
            pinned_files=tuple(dict.fromkeys([*state.pinned_files, *paths])),
            dropped_files=tuple(path for path in state.dropped_files if path not in paths),
        )
    )
    return paths


def drop_files(session: Session, name: str, actor: Actor = OWNER) -> list[str]:
    """Unpin what `name` covers, or all with no name. A file that is not pinned is not gathered."""
    _check_allowed(session, actor)
    name = posixpath.normpath(_unmarked(session, name).replace("\\", "/"))
    name = "" if name in (".", "/") else name
    pinned = session.state.pinned_files
    unpinned = [path for path in pinned if not name or path == name or path.startswith(f"{name}/")]
    named = [] if unpinned or not name else _files_named(repo_of(session), name, actor)
    unpinned = unpinned or [path for path in named if path in pinned]
    barred = [] if unpinned else named
    gone = {*unpinned, *barred}
    _check_count({*session.state.dropped_files, *barred}, MAX_DROPPED_FILES, "dropped")
    session.change(
        state=lambda state: replace(
            state,
            pinned_files=tuple(path for path in state.pinned_files if path not in gone),
            dropped_files=tuple(dict.fromkeys([*state.dropped_files, *barred])),
        )
    )
    return unpinned or barred


def undrop_files(session: Session, path: str, actor: Actor = OWNER) -> None:
    """Let a dropped file be gathered again."""
    _check_allowed(session, actor)
    session.change(
        state=lambda state: replace(
            state, dropped_files=tuple(each for each in state.dropped_files if each != path)
        )
    )


def _check_count(paths: set[str], most: int, what: str) -> None:
    if len(paths) > most:
        raise FileError(
            f"At most {most:,} files can be {what}, and this would make {len(paths):,}. "
            "Name fewer: the right code is found when a question needs it."
        )


def _check_allowed(session: Session, actor: Actor) -> None:
    if actor.guest != session.guest or not actor.sees_repo:
        raise NotAllowed("Only the owner chooses the files here.")


def _unmarked(session: Session, name: str) -> str:
    """Without the @ that marks a path, unless it is the path's own, as in @types/node.d.ts."""
    repo, first = session.core.repo, name.replace("\\", "/").partition("/")[0]
    is_own = repo and name.startswith("@") and os.path.lexists(repo.workspace.root / first)
    return name if is_own else name.removeprefix("@")


def _files_named(repo: Repo, name: str, actor: Actor) -> list[str]:
    workspace = repo.workspace
    path = workspace.resolve(name, named_by_owner=actor.is_owner)
    if os.path.isdir(workspace.root / path):
        inside = [file for file in workspace.files() if not path or file.startswith(f"{path}/")]
        if not inside:
            raise FileError(f"{name} holds no text files that git keeps.")
        return inside
    if not os.path.exists(workspace.root / path):
        if "*" in path and (found := fnmatch.filter(workspace.files(), path.replace("**/", "*"))):
            return found
        ending = "/" + name.replace("\\", "/").casefold()
        matches = [file for file in workspace.files() if f"/{file}".casefold().endswith(ending)]
        if len(matches) > 1:
            raise FileError(f"Several files are called {name}: {', '.join(matches[:8])}.")
        path = matches[0] if matches else path
    return [workspace.read(path, named_by_owner=actor.is_owner).path]
