"""The tools that search, read and list files."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import chain, islice

from msgspec import Struct
from msgspec.structs import replace

from chatcore.errors import ChatcoreError, FileError
from chatcore.history.messages import Attachment
from chatcore.prompt.held import passage_of
from chatcore.retrieval import Retriever
from chatcore.retrieval.outline import definitions_of
from chatcore.tokens import count_tokens
from chatcore.tools.calls import Call, Pending, fitting, reading_action, tool
from chatcore.tools.registry import Action, Result
from chatcore.workspace.files import FileText, Workspace
from chatcore.workspace.grep import Grep
from chatcore.workspace.paths import is_under
from chatcore.workspace.reading import text_of
from chatcore.workspace.snippets import Snippet, snippet_of

LONG_FILE_TOKENS = 8_000
"""With no range, a longer file is answered with its outline."""
MAX_MATCHES = 2_000

_PAGE_TOKENS = 2_500
_RANKED_TOKENS = 2_000
_OPENING_TOKENS = 400
_HINT_TOKENS = 25
_LINE_LENGTH = 200
_REASON = "read by the model"

_SEARCH = tool(
    "search",
    "Find code. Gives each line that holds the query, and the code there; if none does, the "
    "code most related to its words. With regex, only matching lines. "
    "path: a file, folder, glob or attachment.",
    "query",
    query=str,
    path=str,
    regex=bool,
    skip=int,
)
_READ = tool(
    "read_file",
    "Read a file or attachment, or lines start to end. With no range, a long one gives an outline.",
    "path",
    path=str,
    start=int,
    end=int,
)
_LIST = tool("list_folder", "List a folder, by default the root.", path=str, skip=int)


def reading_actions(
    workspace: Workspace,
    retriever: Retriever,
    attachments: Sequence[Attachment],
    pending: Pending = dict,
    outputs: Sequence[Attachment] = (),
) -> list[Action]:
    """`outputs` is what commands printed. Both lists may grow during the turn."""
    files = _Files(workspace, attachments, pending, outputs)
    return [
        reading_action(_SEARCH, lambda call: _search(files, retriever, call)),
        reading_action(_READ, lambda call: _read(files, call)),
        reading_action(_LIST, lambda call: _list(files, call)),
    ]


class _Files(Struct, frozen=True):
    """The repo as the waiting edits would leave it, and the attachments."""

    workspace: Workspace
    attachments: Sequence[Attachment]
    pending: Pending
    outputs: Sequence[Attachment]

    def paths(self) -> list[str]:
        pending = self.pending()
        paths = {*self.workspace.files(), *pending}
        return sorted(path for path in paths if pending.get(path, True))

    def attached(self, name: str) -> FileText | None:
        """The newest of that name. The repo's own file of that name is reached as ./name."""
        for attachment in reversed([*self.outputs, *self.attachments]):
            if attachment.name == name:
                if attachment.is_picture:
                    return FileText(name, "This is a picture, which has no text to read.")
                # Under its own name, a PDF's or a notebook's text would be converted again.
                file = text_of("attachment", attachment.text.replace("\0", " ").encode())
                held_back = (note.replace(" attachment:", f" {name}:") for note in file.held_back)
                return FileText(name, file.text, tuple(held_back))
        return None

    def read(self, typed: str) -> FileText:
        path, pending = self.workspace.resolve(typed), self.pending()
        if path in pending:
            if file := pending[path]:
                return file
            raise FileError(f"Your waiting edits delete {path}.")
        if not (self.workspace.root / path).exists():
            raise self.unknown(path)
        return self.workspace.read(typed)

    def unknown(self, path: str) -> FileError:
        names = [*self.paths(), *(attachment.name for attachment in self.attachments)]
        last = path.rpartition("/")[2]
        close = [name for name in names if name.rpartition("/")[2] == last][:3]
        close = close or get_close_matches(path, names[:5000], cutoff=0.8)
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        return FileError(f"There is no file or folder {path} in {self.workspace.name}.{hint}")


def _result(
    title: str, text: str, snippets: Sequence[Snippet], held_back: Sequence[str] = ()
) -> Result:
    # An attachment has no digest, and is no source in the repo.
    in_repo = [snippet for snippet in snippets if snippet.digest]
    notes = chain(held_back, *(snippet.held_back for snippet in snippets))
    return Result(
        title,
        text,
        tuple(snippet.source for snippet in in_repo),
        {snippet.path: snippet.digest for snippet in in_repo},
        tuple(dict.fromkeys(notes)),
    )


def _search(files: _Files, retriever: Retriever, call: Call) -> Result:
    query, where, is_regex = (
        call.text("query", required=True),
        call.text("path"),
        call.flag("regex"),
    )
    grep, pending = Grep(query, is_regex=is_regex), files.pending()
    if attached := files.attached(where):
        paths, texts = [], [attached]
    else:
        paths = _paths_in(files, call)
        texts = [file for path in paths if (file := pending.get(path))]
        if not where:
            names = dict.fromkeys(attachment.name for attachment in files.attachments)
            texts += filter(None, map(files.attached, names))
    on_disk = [path for path in paths if path not in pending]
    found = _rows(grep, chain(texts, grep.candidates(files.workspace, on_disk)))
    matches = list(islice(found, MAX_MATCHES))
    ranks = bool(on_disk) and not is_regex and not call.number("skip")
    room = min(call.tokens // 2 if ranks else call.tokens, _PAGE_TOKENS)
    noun = "matches" if len(matches) < MAX_MATCHES else "matches, at least"
    listed = call.page([row for row, _ in matches], noun, room) or "No line matches."
    held_back = [note for _, notes in matches for note in notes if _place(note) + ": " in listed]
    # Where the text itself was found, the model mostly wants those places.
    room = min(call.tokens - count_tokens(listed) - 10, _RANKED_TOKENS // (2 if matches else 1))
    ranked = _ranked(retriever, query, set(on_disk), room, narrowed=bool(where)) if ranks else []
    if places := {row.partition(": ")[0] for row, _ in matches}:
        ranked = [snippet for snippet in ranked if _holds_any(snippet, places)]
    parts = [listed, "Related code:", passage_of(ranked).text] if ranked else [listed]
    title = f'Searched for "{query}"' + (f" in {where}" if where else "")
    return _result(title, "\n\n".join(parts), ranked, held_back)


def _holds_any(snippet: Snippet, places: set[str]) -> bool:
    lines = range(snippet.start, snippet.end + 1)
    return any(f"{snippet.path}:{number}" in places for number in lines)


def _place(note: str) -> str:
    return note.partition(" in ")[2]


def _paths_in(files: _Files, call: Call) -> list[str]:
    paths, typed = files.paths(), call.text("path").strip()
    if "*" in typed:
        # In fnmatch a star crosses folders already.
        glob = typed.removeprefix("./").replace("**/", "*")
        if found := [p for p in paths if fnmatchcase(p, glob) or fnmatchcase(p, f"*/{glob}")]:
            return found
        raise FileError(f"No file matches {typed}.")
    scope = call.scope(files.workspace)
    found = [path for path in paths if is_under(path, scope)]
    if scope and not found:
        raise files.unknown(scope)
    return found


def _rows(grep: Grep, files: Iterator[FileText]) -> Iterator[tuple[str, list[str]]]:
    """Each match as grep prints it, with the secrets that are masked on its line."""
    for file in files:
        for number, column in grep.matches(file):
            line, start = file.lines[number - 1], max(column - _LINE_LENGTH // 2, 0)
            if len(line) > _LINE_LENGTH:
                line = f"…{line[start : start + _LINE_LENGTH]}…"
            notes = [note for note in file.held_back if note.endswith(f":{number}")]
            yield f"{file.path}:{number}: {line.strip()}", notes


def _ranked(
    retriever: Retriever, query: str, paths: set[str], room: int, *, narrowed: bool
) -> list[Snippet]:
    within = posixpath.commonpath(list(paths)) if narrowed else ""
    found = retriever.search(query, room, within) if room > 0 else []
    return [snippet for snippet in found if snippet.path in paths]


def _read(files: _Files, call: Call) -> Result:
    path = call.text("path", required=True).strip()
    # Models copy the header of a snippet.
    if header := re.fullmatch(r"(.+):(\d{1,9})-(\d{1,9})", path):
        path = header[1]
        given = {name: value for name, value in call.arguments.items() if value}
        call = Call({"start": header[2], "end": header[3]} | given, call.tokens)
    if (attached := files.attached(path)) is None:
        return _part_of(files.read(path), call)
    with suppress(FileError):
        if files.read(f"./{path}").text != attached.text:
            note = f"This is the attachment. For the repo's own file, read ./{path}\n"
            result = _part_of(attached, replace(call, tokens=call.tokens - count_tokens(note)))
            return replace(result, text=note + result.text)
    return _part_of(attached, call)


def _part_of(file: FileText, call: Call) -> Result:
    room = call.tokens - _HINT_TOKENS
    if call.number("start") or call.number("end"):
        snippet = snippet_of(file, *call.lines(file), reason=_REASON, max_tokens=room)
    else:
        room = min(room, LONG_FILE_TOKENS)
        snippet = snippet_of(file, reason=_REASON, max_tokens=room)
        if snippet.is_cut and (outline := _outline(file, room)):
            return outline
    if snippet.tokens > room:
        raise ChatcoreError("No room is left to read it.")
    text = snippet.rendered
    if snippet.is_cut:
        text += f". The file has {len(file.lines):,} lines; read on with start and end."
    return _result(f"Read {snippet.path}:{snippet.start}-{snippet.end}", text, [snippet])


def _outline(file: FileText, tokens: int) -> Result | None:
    rows: list[tuple[int, str]] = []
    open_ends: list[int] = []
    for found in definitions_of(file.path, file.text):
        open_ends = [end for end in open_ends if end >= found.start]
        rows.append(
            (len(open_ends), f"{' ' * len(open_ends)}{found.start}-{found.end} {found.name}")
        )
        open_ends.append(found.end)
    if not rows:
        return None
    opening = snippet_of(file, reason=_REASON, max_tokens=min(_OPENING_TOKENS, tokens // 4))
    heading = f"{file.path} has {len(file.lines):,} lines. Read a part with start and end. Outline:"
    room = tokens - opening.tokens - count_tokens(heading)
    # The inner levels go first, so that the outline still reaches the end of the file.
    for deepest in range(max(depth for depth, _ in rows), -1, -1):
        wanted = [row for depth, row in rows if depth <= deepest]
        if (kept := fitting(wanted, room)) == wanted:
            break
    if len(kept) < len(rows):
        kept.append(f"… cut: {len(rows) - len(kept):,} more definitions. Find one with search.")
    text = "\n".join([heading, *kept, "", opening.rendered])
    return _result(f"Read the outline of {file.path}", text, [opening])


def _list(files: _Files, call: Call) -> Result:
    folder = call.scope(files.workspace)
    prefix = f"{folder}/" if folder else ""
    paths = files.paths()
    if folder in paths:
        raise FileError(f"{folder} is not a folder. Use read_file.")
    inside = (path.removeprefix(prefix).partition("/") for path in paths if path.startswith(prefix))
    counts = Counter(name + slash for name, slash, _ in inside)
    if not counts and not (files.workspace.root / folder).is_dir():
        raise files.unknown(folder)
    rows = [f"{name} ({count:,} files)" for name, count in counts.items() if name.endswith("/")]
    rows += [name for name in counts if not name.endswith("/")]
    if not folder:
        rows += dict.fromkeys(f"{each.name} (attachment)" for each in files.attachments)
    text = call.page(rows, "entries", _PAGE_TOKENS) or "It holds no text files."
    return Result(f"Listed {folder or '.'}/", text)
