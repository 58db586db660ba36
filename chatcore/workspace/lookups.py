"""The model's read-only tools. Whatever goes wrong comes back as text for it to read."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.errors import ChatcoreError, FileError
from chatcore.history.messages import Source
from chatcore.tokens import count_tokens, head
from chatcore.workspace import git, git_history
from chatcore.workspace.files import Workspace
from chatcore.workspace.grep import Grep
from chatcore.workspace.picker import children_of
from chatcore.workspace.secrets import mask
from chatcore.workspace.snippets import Snippet, snippet_of

Search = Callable[[str, int], Sequence[Snippet]]
"""Ranked snippets for a query, within a number of tokens."""

_TITLE_LENGTH = 120
_LINE_LENGTH = 160


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""


class LookupResult(Struct, frozen=True):
    title: str
    """One line for the user, such as "Read app.py:1-40"."""
    text: str
    sources: tuple[Source, ...] = ()
    digests: dict[str, str] = field(default_factory=dict)
    """By path, for each file whose lines are in `text`."""
    held_back: tuple[str, ...] = ()


class _Call(Struct, frozen=True):
    workspace: Workspace
    arguments: Mapping[str, object]
    max_tokens: int
    search: Search

    def text(self, name: str, *, required: bool = False) -> str:
        value = self.arguments.get(name)
        if value is None and not required:
            return ""
        if not isinstance(value, str) or (required and not value.strip()):
            raise ChatcoreError(f'Give "{name}" as a string.')
        # JSON can spell half a surrogate pair, which cannot be stored or sent.
        return value.encode(errors="replace").decode().strip()

    def line(self, name: str) -> int | None:
        value = self.arguments.get(name)
        if value is None or value == "":
            return None
        # Small models send "12" and 12.0.
        if not (number := re.fullmatch(r"(-?\d{1,9})(?:\.0)?", str(value))):
            raise ChatcoreError(f'Give "{name}" as a line number.')
        return int(number[1]) if int(number[1]) > 0 else None

    def scope(self) -> str:
        """The optional path. To a model, "." and "/" mean the root wherever the chat began."""
        path = self.text("path")
        return "" if path in ("", ".", "./", "/") else self.workspace.resolve(path)


def _of_snippets(title: str, text: str, snippets: Sequence[Snippet]) -> LookupResult:
    return LookupResult(
        title,
        text,
        tuple(snippet.source for snippet in snippets),
        {snippet.path: snippet.digest for snippet in snippets},
        tuple(dict.fromkeys(note for snippet in snippets for note in snippet.held_back)),
    )


def _search(call: _Call) -> LookupResult:
    query = call.text("query", required=True)
    title = f'Searched for "{query}"'
    # Ranking finds the subject; only exact lines answer "who calls this?" in full.
    listed, lines = _exact_lines(call.workspace, query, call.max_tokens // 3)
    kept, room = [], call.max_tokens - count_tokens(listed) - 1
    for snippet in call.search(query, room):
        if snippet.tokens < room and call.workspace.allows(snippet.path):
            kept.append(snippet)
            room -= snippet.tokens + 1
    text = "\n\n".join(filter(None, [listed, *(snippet.rendered for snippet in kept)]))
    return _of_snippets(title, text or "Nothing matches.", lines + kept)


def _exact_lines(workspace: Workspace, query: str, max_tokens: int) -> tuple[str, list[Snippet]]:
    """The matches as grep prints them, and those of them that fit."""
    # A row takes several tokens, so this many are always more than fit.
    grep = Grep(query, is_regex=False)
    found = (
        snippet_of(file, line, line, reason="holds the text searched for")
        for file in grep.candidates(workspace, workspace.files())
        for line, _ in grep.matches(file)
    )
    lines = list(islice(found, max_tokens + 1))
    rows = [f"{line.path}:{line.start}: {line.text.strip()[:_LINE_LENGTH]}" for line in lines]
    whole = "\n".join(rows)
    listed = cut_to(whole, max_tokens, "more matches")
    return listed, lines if listed == whole else lines[: listed.count("\n")]


def _read(call: _Call) -> LookupResult:
    path, start, end = call.text("path", required=True), call.line("start"), call.line("end")
    # Models copy the header of a snippet.
    if header := re.fullmatch(r"(.+):(\d{1,9})-(\d{1,9})", path):
        path, start, end = header[1], start or int(header[2]), end or int(header[3])
    file, start = call.workspace.read(path), start or 1
    if start > len(file.lines):
        raise FileError(f"{file.path} ends at line {len(file.lines)}.")
    if end is not None and end < start:
        raise ChatcoreError('"end" is before "start".')
    snippet = snippet_of(file, start, end, reason="read by the model", max_tokens=call.max_tokens)
    if snippet.tokens > call.max_tokens:
        raise ChatcoreError("No room is left to read it.")
    return _of_snippets(
        f"Read {snippet.path}:{snippet.start}-{snippet.end}", snippet.rendered, [snippet]
    )


def _list(call: _Call) -> LookupResult:
    folder = call.scope()
    entries = children_of(call.workspace.files(), folder)
    if not entries:
        raise FileError(f"{folder or '.'} is not a folder with text files in it.")
    names = "\n".join(entry.name + "/" * entry.is_folder for entry in entries)
    return LookupResult(f"Listed {folder or '.'}/", names)


def _log(call: _Call) -> LookupResult:
    path = call.scope()
    commits = mask("\n".join(each.headline for each in git_history.log(call.workspace, path)))
    title = f"Git log {path}".strip()
    return LookupResult(title, commits.text or "No commits.", held_back=commits.held_back)


def _diff(call: _Call) -> LookupResult:
    path = call.scope()
    changes = git.diff(call.workspace, path)
    title = f"Git diff {path}".strip()
    return LookupResult(title, changes.text or "No changes.", held_back=changes.held_back)


def _tool(name: str, description: str, required: str = "", **types: str) -> ToolSpec:
    properties = {argument: {"type": kind} for argument, kind in types.items()}
    schema = {"type": "object", "properties": properties}
    return ToolSpec(name, description, schema | ({"required": [required]} if required else {}))


_READ_TYPES = {"path": "string", "start": "integer", "end": "integer"}
_TABLE = (
    (_tool("search", "Find code by keywords or exact text.", "query", query="string"), _search),
    (_tool("read_file", "Read a file, or lines start to end.", "path", **_READ_TYPES), _read),
    (_tool("list_folder", "List a folder.", path="string"), _list),
    (_tool("git_log", "Recent commits.", path="string"), _log),
    (_tool("git_diff", "Uncommitted changes.", path="string"), _diff),
)
TOOLS = tuple(spec for spec, _ in _TABLE)
_RUN = {spec.name: run for spec, run in _TABLE}


def look_up(
    workspace: Workspace,
    name: str,
    arguments: Mapping[str, object],
    max_tokens: int,
    search: Search,
) -> LookupResult:
    """Run one tool call. The result's text is within `max_tokens`."""
    try:
        if name not in _RUN:
            raise ChatcoreError(f"There is no such tool. Use one of: {', '.join(_RUN)}.")
        if not isinstance(arguments, Mapping):
            raise ChatcoreError("Give the arguments as a JSON object.")
        result = _RUN[name](_Call(workspace, arguments, max_tokens, search))
    except ChatcoreError as error:
        result = LookupResult(f"{name} failed: {error}", f"Error: {error}")
    title = " ".join(mask(result.title).text.split())[:_TITLE_LENGTH]
    return replace(result, title=title, text=cut_to(result.text, max_tokens))


def cut_to(text: str, max_tokens: int, rest: str = "") -> str:
    """`text` within `max_tokens`, ending in a note of the `rest`, or of the lines left out."""
    if head(text, max_tokens) == text:
        return text
    lines = text.removesuffix("\n").count("\n") + 1
    for room in range(max_tokens - 10, 0, -4):
        start = head(text, room)
        start = start[: start.rfind("\n") + 1]
        left_out = lines - start.count("\n")
        cut = f"{start}… cut: {rest or f'{left_out:,} more lines'} left out"
        if count_tokens(cut) <= max_tokens:
            return cut
    return head("… cut", max_tokens)
