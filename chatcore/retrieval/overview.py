"""Snippets that no search finds: the layout, the README, entry points and uncommitted changes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from chatcore.errors import FileError
from chatcore.retrieval.chunks import Span
from chatcore.retrieval.packing import SMALLEST_SNIPPET
from chatcore.retrieval.roles import Role, role_of
from chatcore.tokens import head
from chatcore.workspace.files import Workspace
from chatcore.workspace.git import diff
from chatcore.workspace.snippets import Snippet

LAYOUT_PATH = "(layout)"
CHANGES_PATH = "(changes)"
CHANGES_REASON = "uncommitted changes"

_LAYOUT_LINES = 70
_README = re.compile(r"readme(\.(md|rst|txt|adoc|markdown))?", re.IGNORECASE)
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(cfg|py)|package\.json|go\.mod|Cargo\.toml|pom\.xml"
    r"|build\.gradle(\.kts)?|CMakeLists\.txt|.+\.gemspec"
)
_ENTRY_POINT = re.compile(
    r"(__main__|[Mm]ain|cli|app|server|index|lib|__init__|\w*Application)\.\w+"
)
_HUNK = re.compile(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@")
_FILE_DIFF = re.compile(r"(?m)^--- (?:a/(.+)|/dev/null)\n\+\+\+ (?:b/(.+)|/dev/null)\n@@ ")


def _shallowest(paths: Iterable[str], name: re.Pattern[str], start: str) -> list[str]:
    found = [path for path in paths if name.fullmatch(path.rpartition("/")[2])]
    return sorted(found, key=lambda path: (not path.startswith(start), path.count("/"), path))


def overview_files(paths: Collection[str], start: str) -> list[tuple[str, str]]:
    """Paths with their reasons. What lies in the start folder comes first."""
    entries = [p for p in _shallowest(paths, _ENTRY_POINT, start) if role_of(p) is Role.SOURCE]
    return [
        *((path, "the README") for path in _shallowest(paths, _README, start)[:1]),
        *((path, "describes the package") for path in _shallowest(paths, _MANIFEST, start)[:1]),
        *((path, "an entry point") for path in entries[:3]),
    ]


def instruction_files(paths: Collection[str], start: str) -> list[str]:
    """Each AGENTS.md from the root down to the start folder."""
    folders = start.split("/") if start else []
    names = ("/".join([*folders[:depth], "AGENTS.md"]) for depth in range(len(folders) + 1))
    return [name for name in names if name in paths]


def layout(paths: Collection[str], max_tokens: int) -> Snippet:
    """The top of the tree and, below it, the folders that hold the most source."""
    files: Counter[str] = Counter()
    worth: Counter[str] = Counter()
    for path in paths:
        parts, is_source = path.split("/"), role_of(path) is Role.SOURCE
        for depth in range(1, min(len(parts), 6) + 1):
            name = "/".join(parts[:depth]) + "/" * (depth < len(parts))
            files[name] += 1
            worth[name] += is_source
    by_worth = sorted(
        files, key=lambda name: ("/" in name[:-1], -worth[name], name[0] == ".", name)
    )
    lines = [
        f"{name} ({files[name]} files)" if name.endswith("/") else name
        for name in sorted(by_worth[:_LAYOUT_LINES])
    ]
    whole = Snippet(LAYOUT_PATH, 1, len(lines), "\n".join(lines), "the layout", form="plain")
    return fitted(whole, max_tokens)


def fitted(snippet: Snippet, max_tokens: int) -> Snippet:
    """For text that is not a file's own lines, so that a cut leaves `start` and `end` alone."""
    if snippet.tokens <= max_tokens:
        return snippet
    frame = replace(snippet, text="", cut="the rest")
    text = head(snippet.text, max_tokens - frame.tokens - 4)
    return replace(frame, text=text.rpartition("\n")[0] or text)


def _hunks(text: str) -> list[Span]:
    starts = [(max(int(line), 1), int(count or 1)) for line, count in _HUNK.findall(text)]
    return [(line, max(line, line + count - 1)) for line, count in starts]


def changed_lines(workspace: Workspace, path: str) -> list[Span]:
    """Where a file differs from the last commit, with a few lines around each place."""
    try:
        return _hunks(diff(workspace, path).text)
    except FileError:
        return []


def _file_diffs(workspace: Workspace) -> list[Snippet]:
    whole = diff(workspace)
    headers = list(_FILE_DIFF.finditer(whole.text))
    starts = [0, *(header.start() for header in headers[1:])]
    snippets = []
    for header, (start, stop) in zip(headers, pairwise([*starts, len(whole.text)]), strict=False):
        path, text = header[2] or header[1], whole.text[start:stop].rstrip("\n")
        hunks = _hunks(text) or [(1, 1)]
        first, last = hunks[0][0], hunks[-1][1]
        held_back = tuple(note for note in whole.held_back if f"{path}:" in note)
        snippets.append(
            Snippet(path, first, last, text, CHANGES_REASON, held_back=held_back, form="diff")
        )
    if whole.text and not snippets:
        return [Snippet(CHANGES_PATH, 1, 1, whole.text.rstrip("\n"), CHANGES_REASON, form="diff")]
    return snippets


def changes(workspace: Workspace, rooms: Sequence[int]) -> tuple[list[Snippet], list[str]]:
    """A diff for each changed file, and the paths whose diffs were cut or left out.

    Small diffs stay whole, and the large ones share what is left equally.
    """
    diffs = sorted(_file_diffs(workspace), key=lambda snippet: role_of(snippet.path))
    max_tokens = sum(rooms)
    if sum(snippet.tokens for snippet in diffs) > max(rooms):
        # No diff is split between two budgets, so some of each goes unused.
        max_tokens = max(*rooms, max_tokens * 3 // 4)
    shown = diffs[: max(max_tokens, 0) // (2 * SMALLEST_SNIPPET)]
    kept = {}
    for place, snippet in enumerate(sorted(shown, key=lambda snippet: snippet.tokens)):
        kept[snippet.path] = fitted(snippet, min(max_tokens // (len(shown) - place), max(rooms)))
        max_tokens -= kept[snippet.path].tokens
    incomplete = [snippet.path for snippet in diffs if kept.get(snippet.path) != snippet]
    return [kept[snippet.path] for snippet in shown], incomplete
