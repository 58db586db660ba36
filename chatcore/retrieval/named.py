"""The files that a message names, under the rules on ignored files."""

import glob
import os
import re
from contextlib import suppress

from msgspec import Struct, field

from chatcore.errors import FileError
from chatcore.retrieval.request import CodeRequest
from chatcore.retrieval.units import Span
from chatcore.search.query import clipped, typed_lines
from chatcore.workspace.files import Workspace
from chatcore.workspace.listing import is_attachable
from chatcore.workspace.mentions import Named, RepoPaths
from chatcore.workspace.paths import is_log

BRIEF = 400
"""A longer message is a report. It mentions files in passing, unless it marks them with an @."""

_MOST_GUESSES = 20
_TRACED_LINES = 100
_PATH_LIKE = re.compile(r"(?<![\w./\\~-])[\w./\\~-]{0,300}\.[A-Za-z]\w*+(?![/\\(])", re.ASCII)


class Names(Struct):
    asked: list[Named] = field(default_factory=list)
    """Files that the message is about."""
    mentioned: list[Named] = field(default_factory=list)
    """Files that it names in passing, as a traceback does."""
    frames: list[Named] = field(default_factory=list)
    """Those of `mentioned` that point to lines of one file, the innermost frame first."""
    folders: list[str] = field(default_factory=list)
    unlocked: set[str] = field(default_factory=set)
    """Files outside the listing that the owner's own words name."""
    notes: list[str] = field(default_factory=list)

    def lines_of(self, path: str) -> list[Span]:
        found = (each for each in (*self.asked, *self.mentioned) if path in each.paths)
        return list(dict.fromkeys(each.lines for each in found if each.lines))


def names_in(request: CodeRequest, workspace: Workspace, paths: RepoPaths) -> Names:
    text = clipped(request.text.strip())
    typed = list(typed_lines(text))
    own_words = "\n".join(filter(None, typed))
    is_brief = len(text) <= BRIEF or (len(own_words) <= BRIEF and own_words.count("\n") < 3)
    names, mentions = Names(), paths.named_in(text)
    for each in mentions.named:
        if each.paths[0].endswith("/"):
            names.folders += [path.removesuffix("/") for path in each.paths]
        else:
            is_asked = each.marked or (is_brief and bool(typed[each.line]))
            (names.asked if is_asked else names.mentioned).append(each)
    known = {each.spelled for each in mentions.named}
    marked = [spelled for spelled in mentions.unknown if spelled in own_words]
    guesses = [word for word in _PATH_LIKE.findall(own_words) if word not in known]
    for spelled in list(dict.fromkeys([*marked, *guesses]))[:_MOST_GUESSES]:
        if not is_attachable(spelled):
            _unlisted(spelled, spelled in marked, request.by_owner, workspace, paths, names)
    names.mentioned += paths.named_in(clipped(request.pasted)).named
    logs = []
    for log in {each.paths[0] for each in names.asked if is_log(each.paths[0])}:
        with suppress(FileError):
            end = workspace.read(log, named_by_owner=log in names.unlocked).lines[-_TRACED_LINES:]
            logs.append(clipped("\n".join(end)))
            names.mentioned += [each for each in paths.named_in(logs[-1]).named if each.lines]
    names.frames = [each for each in names.mentioned if each.lines and len(each.paths) == 1]
    if "most recent call last" in " ".join([text, request.pasted, *logs]):
        names.frames.reverse()
    return names


def _unlisted(
    spelled: str, marked: bool, by_owner: bool, workspace: Workspace, paths: RepoPaths, names: Names
) -> None:
    """It may be ignored, secret, outside the repo, mistyped or no path at all."""
    path = _on_disk(workspace, spelled.replace("\\", "/")) if by_owner else None
    if not (path or marked or spelled.startswith(("../", "~/"))):
        return
    try:
        file = workspace.read(path or spelled, named_by_owner=by_owner)
    except FileError as error:
        closest = None if path else paths.closest(spelled)
        names.notes.append(f"{error} Did you mean {closest}?" if closest else str(error))
    else:
        names.unlocked.add(file.path)
        names.asked.append(Named(spelled, (file.path,), 0, marked=marked))


def _on_disk(workspace: Workspace, spelled: str) -> str | None:
    """The file with just this path. A log may also lie a little deeper."""
    relative = spelled.removeprefix(workspace.root.as_posix() + "/")
    if os.path.isabs(relative) or relative.startswith(("~", "../")):
        return None
    places = [glob.escape(workspace.start), "", *(("*", "*/*") if is_log(spelled) else ())]
    patterns = (os.path.join(place, glob.escape(relative)) for place in places)
    found = (path for each in patterns for path in sorted(glob.glob(each, root_dir=workspace.root)))
    return next((path for path in found if not (workspace.root / path).is_dir()), None)
