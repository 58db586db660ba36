"""What a file uses from elsewhere, and who uses it.

An edge is a name that one file spells and another defines. Imports, and a shared folder for
languages that need no import within a package, decide between files that define the same name.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from chatcore.retrieval.chunks import Span
from chatcore.retrieval.index import Index
from chatcore.retrieval.mentions import Paths
from chatcore.retrieval.outline import Definition, Outline
from chatcore.retrieval.roles import Role, module_name
from chatcore.retrieval.terms import terms
from chatcore.workspace.files import FileText

_MOST_NAMES = 300
_MOST_DEFINITIONS = 8
_LONGEST_DEFINITION = 40
_CANDIDATES = 30
_USED_NAME = re.compile(r"\b[A-Za-z_]\w{2,63}\b")
_COMMENT = re.compile(r"(?m)(^|\s)(//|# |/?\*+ ).*$|\{@\w+ [^}\n]*")
_DECLARES = re.compile(r"\s*(pub(\(\w+\))? )?(use|import|from|export \{|autoload) ")
_NO_IMPORT_IN_FOLDER = (".go", ".java", ".rb")
_HEADERS = (".h", ".hh", ".hpp", ".hxx")
_FAMILIES = (".c .h .cc .cpp .cxx .hh .hpp .hxx", ".js .jsx .mjs .cjs .ts .tsx .mts .cts")


class Link(Struct, frozen=True):
    path: str
    span: Span
    name: str


def _family(path: str) -> str:
    suffix = posixpath.splitext(path)[1]
    return next((family for family in _FAMILIES if suffix in family.split()), suffix)


def twins(paths: Paths, path: str) -> list[str]:
    """A C or C++ file's header, or a header's source: the one beside it, or the only one."""
    if _family(path) != _FAMILIES[0]:
        return []
    stem = posixpath.splitext(path)[0]
    found = [
        other
        for other in paths.modules([posixpath.basename(stem)])
        if _family(other) == _FAMILIES[0] and other.endswith(_HEADERS) != path.endswith(_HEADERS)
    ]
    beside = [other for other in found if posixpath.splitext(other)[0] == stem]
    return beside or (found if len(found) == 1 else [])


def _imported(paths: Paths, path: str, spelled: str) -> Iterator[str]:
    """The files that one import may mean, and for a package the folder with a final slash."""
    if spelled.startswith(("./", "../")):
        spelled = posixpath.normpath(posixpath.join(posixpath.dirname(path), spelled))
    elif spelled.startswith("."):
        level = len(spelled) - len(spelled.lstrip("."))
        spelled = "/".join([*path.split("/")[:-level], spelled[level:]])
    parts = re.findall(r"[\w-]+", spelled)[:24]
    for count in range(1, len(parts) + 1):
        yield from paths.modules(parts[:count])
    if parts and path.endswith((".go", ".java")):
        yield parts[-1] + "/"


def _sees(paths: Paths, path: str, outline: Outline) -> set[str]:
    return {found for spelled in outline.imports for found in _imported(paths, path, spelled)}


def _is_visible(target: str, path: str, seen: set[str]) -> bool:
    if _family(target) != _family(path):
        return False
    folder = posixpath.dirname(target)
    beside = folder == posixpath.dirname(path) and path.endswith(_NO_IMPORT_IN_FOLDER)
    return beside or target in seen or posixpath.basename(folder) + "/" in seen


def _is_unmistakable(index: Index, name: str) -> bool:
    """A name of several words with one definition needs no import to prove the link."""
    return len(terms(name)) > 1 and index.files_with(name, "symbols") == 1


def is_linkable(definition: Definition, outline: Outline) -> bool:
    """Every `.get(` in the repo would match a method of that name."""
    return len(terms(definition.name)) > 1 or not any(
        other.start < definition.start <= other.end and definition.kind == "function"
        for other in outline.definitions
    )


def used_names(file: FileText, spans: Iterable[Span]) -> Counter[str]:
    text = "\n".join(line for start, end in spans for line in file.lines[start - 1 : end])
    return Counter(_USED_NAME.findall(_COMMENT.sub("", text)))


def _opening_of(definition: Definition) -> Span:
    return definition.start, min(definition.end, definition.start + _LONGEST_DEFINITION - 1)


def dependencies(
    index: Index, paths: Paths, file: FileText, outline: Outline, spans: Iterable[Span]
) -> list[Link]:
    """Definitions elsewhere that these lines use; the most used and most specific first."""
    own = {definition.name for definition in outline.definitions}
    used = {
        name: min(count, 3) ** 0.5 * index.rarity(parts[-1])
        for name, count in used_names(file, spans).most_common(_MOST_NAMES)
        if name not in own and index.files_with(name, "symbols") and (parts := terms(name))
    }
    seen = _sees(paths, file.path, outline)
    entries = index.find({"symbols": used}, _CANDIDATES, [Role.SOURCE])
    links: dict[str, Link] = {}
    for entry in entries + index.entries(sorted(seen)[:_CANDIDATES]):
        visible = _is_visible(entry.path, file.path, seen)
        related = _family(entry.path) == _family(file.path)
        for definition in entry.outline.definitions:
            name = definition.name
            if name not in used or not is_linkable(definition, entry.outline):
                continue
            if visible or (related and _is_unmistakable(index, name)):
                links.setdefault(name, Link(entry.path, _opening_of(definition), name))
    return sorted(links.values(), key=lambda link: (-used[link.name], link.name))[
        :_MOST_DEFINITIONS
    ]


def callers(
    index: Index, paths: Paths, path: str, names: Iterable[str]
) -> Iterator[tuple[str, list[str]]]:
    """Files that may use `names`, which `path` defines, each with the names to look for."""
    by_term = {parts[-1]: name for name in names if len(name) > 2 and (parts := terms(name))}
    rarest = sorted(by_term, key=index.rarity, reverse=True)[:_MOST_NAMES]
    module = {module_name(path): 3.0}
    fields = {"body": dict.fromkeys(rarest, 1.0), "imports": module}
    for entry in index.find(fields, _CANDIDATES, [Role.SOURCE]):
        if entry.path not in (path, *twins(paths, path)) and _family(entry.path) == _family(path):
            visible = _is_visible(path, entry.path, _sees(paths, entry.path, entry.outline))
            own = {definition.name for definition in entry.outline.definitions}
            wanted = [by_term[term] for term in rarest if by_term[term] not in own]
            if wanted := [name for name in wanted if visible or _is_unmistakable(index, name)]:
                yield entry.path, wanted


def call_site(file: FileText, outline: Outline, names: list[str]) -> Link | None:
    """The lines around a use of one of `names`, inside a function if there is such a use."""
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, names))})\b")
    uses = [
        (number, match[0])
        for number, line in enumerate(file.lines, 1)
        if (match := pattern.search(line)) and match[0] in _COMMENT.sub("", line)
        if not _DECLARES.match(line)
    ]
    functions = [found for found in outline.definitions if found.kind == "function"]
    for number, name in uses:
        for function in functions:
            if function.start <= number <= function.end:
                span = max(function.start, number - 12), min(function.end, number + 8)
                return Link(file.path, span, name)
    return (
        Link(file.path, (max(uses[-1][0] - 4, 1), uses[-1][0] + 4), uses[-1][1]) if uses else None
    )
