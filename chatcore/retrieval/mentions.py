"""Files that a message names: by path, by bare name, as a module, or in a traceback."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from chatcore.retrieval.roles import MAIN_FILES, is_code

MAX_MENTIONS = 200

_MODULE_PARTS = 4
_PROSE = (".md", ".rst", ".txt")
_PATH = re.compile(
    r"""(?<![\w./\\@~+-])(?P<at>@)?
    (?P<path>(?:[A-Za-z]:(?=[\\/]))?(?:[\w./\\~+@-]|(?<=/)[\[(][\w.-]{1,40}[\])](?=[/.])){1,400})
    (?:(?::|\#L|\(|["']?,?[ ]lines?[ ])(?P<line>\d{1,7})(?:[-–]L?(?P<last>\d{1,7}))?)?""",
    re.VERBOSE,
)
_QUOTED_PATH = re.compile(
    r"""(?P<at>@)?(["'`])(?P<path>[^\s"'`][^"'`\n]{0,200}[ ][^"'`\n]{0,200}\.\w{1,8})\2
    (?:,[ ]line[ ](?P<line>\d{1,7})(?P<last>))?""",
    re.VERBOSE,
)
_BARE = re.compile(r"[A-Z][a-z]+file|README|LICENSE|CHANGELOG|CONTRIBUTING")
_MACHINE_LINE = re.compile(
    r"""^\s|^(File\ ["']|at\ |from\ \S+:\d|\#\d+\ |-->|[>$]|\S+:\d+(:\d+)?:\s|\[?\d{4}-\d\d-\d\d)
    |^[\w.]*(Error|Exception|Warning)\b.*:|^(?i:error|warning|fatal|panic|info|debug)\b\S*:
    |^\[?(ERROR|WARN|INFO|DEBUG|FATAL|FAILED|E\ \ )""",
    re.VERBOSE,
)
_OUTPUT_BEGINS = re.compile(r"Traceback \(most recent|goroutine \d+ \[|stack backtrace:")


class Mention(Struct, frozen=True):
    spelled: str
    """With forward slashes."""
    lines: tuple[int, int] | None = None
    typed: bool = False
    """Whether it stands in the user's own prose, rather than in something that they pasted."""
    marked: bool = False
    """Written as `@path`."""


def _lines_by_author(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether a person seems to have typed it."""
    fenced = in_output = False
    for number, line in enumerate(text.strip().splitlines()):
        fenced ^= line.count("```") % 2 == 1
        in_output = bool(line.strip()) and (in_output or bool(_OUTPUT_BEGINS.search(line)))
        question = number == 0 and line.endswith("?") and not line.startswith("File ")
        printed = not question and _MACHINE_LINE.search(line[:300])
        yield line, not (fenced or in_output or printed or "```" in line)


def typed_words(text: str) -> str:
    """The message without its code blocks, tracebacks and log lines."""
    return "\n".join(line for line, typed in _lines_by_author(text) if typed)


def mentions_in(text: str, *, pasted: bool = False) -> list[Mention]:
    found: dict[Mention, None] = {}
    for line, typed in _lines_by_author(text):
        for match in (*_QUOTED_PATH.finditer(line), *_PATH.finditer(line)):
            spelled = match["path"].replace("\\", "/").rstrip(".-")
            if not spelled.strip("./") or not (
                match["at"] or "." in spelled or "/" in spelled or _BARE.fullmatch(spelled)
            ):
                continue
            first = int(match["line"] or 0)
            lines = (first, max(first, int(match["last"] or 0))) if first else None
            # In `File "x", line 3` and `(x:3)` a program speaks, even on a line of the user's.
            frame = line[: match.start()].endswith(('File "', "File ", "(")) and bool(lines)
            own = typed and not pasted and not frame
            found[Mention(spelled, lines, own, bool(match["at"]))] = None
    return sorted(found, key=lambda mention: not mention.typed)[:MAX_MENTIONS]


def _shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(first), len(second)))


def _module_parts(path: str) -> list[str]:
    *folders, name = path.lower().split("/")
    name = name.rpartition(".")[0] or name
    return folders if name in MAIN_FILES and folders else [*folders, name]


class Paths:
    """The repo's paths, to be looked up by how they end."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = paths

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._paths:
            found[path.rpartition("/")[2].lower()].append(path)
        return found

    @cached_property
    def _by_module(self) -> dict[tuple[str, ...], list[str]]:
        found = defaultdict(list)
        for path in filter(is_code, self._paths):
            parts = _module_parts(path)
            for count in range(1, min(len(parts), _MODULE_PARTS) + 1):
                found[tuple(parts[-count:])].append(path)
        return found

    def files(self, spelled: str) -> list[str]:
        """The files whose paths end most like `spelled`, which may come from another machine."""
        parts = [part for part in spelled.lower().split("/") if part not in ("", ".", "..")]
        if not parts:
            return []
        shared = {
            path: _shared_ending(parts, path.lower().split("/"))
            for path in self._by_name.get(parts[-1], ())
        }
        best = max(shared.values(), default=0)
        # site-packages/other/utils.py is not this repo's src/utils.py.
        paths = [
            path
            for path, count in shared.items()
            if count == best and count >= min(2, len(parts), path.count("/") + 1)
        ]
        return [spelled] if spelled in paths else paths

    def modules(self, parts: Sequence[str], least: int = 1) -> list[str]:
        """The files whose paths, without a suffix, end with at least `least` of these parts."""
        lower = tuple(part.lower() for part in parts[-_MODULE_PARTS:])
        endings = (lower[-count:] for count in range(len(lower), least - 1, -1))
        return next(filter(None, map(self._by_module.get, endings)), [])

    def matching(self, mention: Mention) -> list[str]:
        """The files that a mention could mean."""
        if files := self.files(mention.spelled):
            return files
        if _BARE.fullmatch(mention.spelled):
            found = [path for end in _PROSE for path in self.files(mention.spelled + end)]
            return sorted(found, key=lambda path: path.count("/"))[:1]
        parts = re.split(r"[./]", mention.spelled)[:12]
        # A dotted name goes on past its module: package.module.Class.method.
        longest_first = (self.modules(parts[:n], 2) for n in range(len(parts), 1, -1))
        return next(filter(None, longest_first), [])
