"""The files and definitions that a message names, under the rules on ignored files."""

import glob
import os
import re
from contextlib import suppress

from msgspec import Struct, field

from chatcore.errors import FileError
from chatcore.retrieval.chunks import Span
from chatcore.retrieval.keeper import View
from chatcore.retrieval.mentions import Mention, mentions_in, typed_words
from chatcore.retrieval.needs import Need
from chatcore.retrieval.outline import Definition
from chatcore.retrieval.query import clipped, code_names, subject_terms
from chatcore.retrieval.wording import is_brief
from chatcore.workspace.paths import is_log

MOST_HOMONYMS = 3
"""A name with more definitions than this picks none of them."""

_MOST_CANDIDATES = 40
_FEW_WORDS = 2
_MAIN_FILES = 2
_TRACED_LINES = 100
_HAS_SUFFIX = re.compile(r"\w\.[A-Za-z]\w{0,5}$")


class NamedFile(Struct, frozen=True):
    paths: tuple[str, ...]
    """The files that it could be; the ranking decides between them."""
    lines: Span | None
    asked_for: bool
    """Whether the message is about this file, and does not only mention it."""


class Named(Struct):
    files: list[NamedFile] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    definitions: list[tuple[str, Definition]] = field(default_factory=list)
    unlocked: set[str] = field(default_factory=set)
    """Files outside the listing that the owner's own words name."""
    notes: list[str] = field(default_factory=list)

    @property
    def is_explicit(self) -> bool:
        return bool(self.definitions) or any(file.asked_for for file in self.files)


def _on_disk(view: View, spelled: str) -> str | None:
    """The file with just this path, listed or not. A log may also lie a little deeper."""
    workspace = view.workspace
    relative = spelled.removeprefix(workspace.root.as_posix() + "/")
    if os.path.isabs(relative) or relative.startswith("~"):
        return None
    for base in (workspace.start, ""):
        path = os.path.normpath(os.path.join(base, relative)).replace(os.sep, "/")
        if not path.startswith("../") and os.path.lexists(workspace.root / path):
            return path
    if is_log(spelled) and not view.paths.files(spelled):
        patterns = (prefix + glob.escape(relative) for prefix in ("*/", "*/*/"))
        found = (sorted(glob.glob(pattern, root_dir=workspace.root)) for pattern in patterns)
        return next((paths[0].replace(os.sep, "/") for paths in found if paths), None)
    return None


def _unlock(view: View, path: str, named: Named) -> list[str]:
    try:
        file = view.workspace.read(path, named_by_owner=True)
    except FileError as error:
        named.notes.append(str(error))
        return []
    named.unlocked.add(file.path)
    return [file.path]


def _note_missing(view: View, mention: Mention, named: Named) -> None:
    leaves_repo = mention.spelled.startswith(("/", "../", "~/")) and _HAS_SUFFIX.search(
        mention.spelled
    )
    if leaves_repo or (mention.marked and _HAS_SUFFIX.search(mention.spelled)):
        try:
            view.workspace.read(mention.spelled)
        except FileError as error:
            named.notes.append(str(error))


def _paths_of(view: View, mention: Mention, by_owner: bool, named: Named) -> list[str]:
    exact = _on_disk(view, mention.spelled) if mention.typed else None
    if exact and exact in view.files:
        return [exact]
    if exact and os.path.isdir(view.workspace.root / exact):
        named.folders.append(exact + "/")
        return []
    listed = view.paths.matching(mention)
    # Where the disk ignores letter case, a listed file exists under other spellings too.
    if exact and by_owner and exact.lower() not in map(str.lower, listed):
        return _unlock(view, exact, named)
    return listed


def _definitions(view: View, text: str) -> list[tuple[str, Definition]]:
    """What the names define. In `Class.method`, the class picks among methods of that name."""
    spoken = set(re.findall(r"\w+", text))
    found = []
    for name in sorted(code_names(text, capitalised=False)):
        places = [
            (entry.path, definition, entry.outline.definitions)
            for entry in view.index.find({"symbols": {name: 1}}, _MOST_CANDIDATES)
            for definition in entry.outline.definitions
            if definition.name == name
        ]
        owned = [
            (path, inner, others)
            for path, inner, others in places
            if any(o.name in spoken - {name} and o.start <= inner.start <= o.end for o in others)
        ]
        if len({path for path, *_ in owned or places}) <= MOST_HOMONYMS:
            found += [
                (path, definition) for path, definition, _ in (owned or places)[:MOST_HOMONYMS]
            ]
    # A method says more than the class around it, so the smallest comes first.
    return sorted(found, key=lambda place: place[1].end - place[1].start)


def _defined_in_subject(view: View, text: str, need: Need) -> list[tuple[str, Definition]]:
    """While config.py is the subject, "what does read do?" means its `read` and no other."""
    names = code_names(text, capitalised=False)
    if len(subject_terms(text)) <= _FEW_WORDS:
        names.update(word for word in re.findall(r"\w+", text) if subject_terms(word))
    main_paths = list(dict.fromkeys(source.path for source in need.subject))[:_MAIN_FILES]
    return [
        (entry.path, definition)
        for entry in view.index.entries(main_paths)
        for definition in entry.outline.definitions
        if definition.name in names
    ][:MOST_HOMONYMS]


def _traced_by_logs(view: View, named: Named) -> list[NamedFile]:
    """The lines that the end of a named log points to. Like pasted text, it unlocks nothing."""
    logs = [file.paths[0] for file in named.files if file.asked_for and is_log(file.paths[0])]
    mentions = []
    for path in dict.fromkeys(logs):
        with suppress(FileError):
            log = view.workspace.read(path, named_by_owner=path in named.unlocked)
            mentions += mentions_in(clipped("\n".join(log.lines[-_TRACED_LINES:])), pasted=True)
    return [
        NamedFile(tuple(paths), mention.lines, asked_for=False)
        for mention in mentions
        if mention.lines and len(paths := view.paths.matching(mention)) == 1
    ]


def named_in(view: View, need: Need) -> Named:
    named = Named()
    text = clipped(need.text)
    own_words = typed_words(text)
    brief = is_brief(own_words) and (is_brief(text) or own_words.count("\n") < 3)
    mentions = mentions_in(text) + mentions_in(clipped(need.pasted), pasted=True)
    for mention in mentions:
        paths = _paths_of(view, mention, need.by_owner, named)
        if not paths and mention.typed and (brief or mention.marked):
            _note_missing(view, mention, named)
        if 0 < len(paths) <= _MOST_CANDIDATES or (paths and brief and mention.typed):
            asked_for = mention.typed and (brief or mention.marked or paths[0] in named.unlocked)
            named.files.append(NamedFile(tuple(paths[:_MOST_CANDIDATES]), mention.lines, asked_for))
    named.files += _traced_by_logs(view, named)
    if brief:
        for mention in mentions:
            if view.paths.files(mention.spelled) or mention.spelled in named.unlocked:
                own_words = own_words.replace(mention.spelled, " ")
        nearby = [] if named.files else _defined_in_subject(view, own_words, need)
        settled = {definition.name for _, definition in nearby}
        others = [place for place in _definitions(view, own_words) if place[1].name not in settled]
        named.definitions = nearby + others
    return named
