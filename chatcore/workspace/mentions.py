"""Which of the repo's real paths a message names.

No pattern can tell where a path ends when it may hold spaces, brackets or any script. So the
message is searched for the names that the repo has.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

_TOKEN = re.compile(r"[a-z0-9_]+|\S")
_LAST_TOKEN = re.compile(r"(?:[a-z0-9_]+|\S)\Z")
# Chinese, Japanese and Korean put no space around a name, so their letters do not extend one.
_LETTER = r"[^\W\u0e00-\u0eff\u1100-\u11ff\u2e80-\ud7af\uf900-\uffef]"
_ENDS_A_NAME = re.compile(rf"(?<={_LETTER})|(?<={_LETTER}[.-])")
_GOES_ON = re.compile(rf"[./-]?{_LETTER}")
_LINES = re.compile(r"""(?::|#l|\(|["']?,? lines? )(\d{1,7})(?:[-–]l?(\d{1,7}))?""")
_MARK = re.compile(rf"""(?<!{_LETTER})@["'`“]?(?:\.?/)?\Z""")
_MARKED_WORD = re.compile(
    rf"""(?<!{_LETTER})(?<![`/])@(?:"([^"\n]+)"|((?:{_LETTER}|[./~$@+\[\]-])++)(?!\())"""
)
_FENCED = re.compile(r"(?s)```.*?(?:```|\Z)")


class Named(Struct, frozen=True):
    spelled: str
    """As the message has it, without the @ and with forward slashes."""
    paths: tuple[str, ...]
    """Several if a bare name or the end of a path fits several. A folder's ends with "/"."""
    line: int
    """The line of the message that names it, from 0."""
    lines: tuple[int, int] | None = None
    """As in `app.py:10-20`."""
    marked: bool = False
    """Written as `@path`."""


class Mentions(Struct, frozen=True):
    named: tuple[Named, ...] = ()
    unknown: tuple[str, ...] = ()
    """What follows an @ and reads as a path, but is none of the repo's."""


def _plain(text: str) -> str:
    # macOS stores accents apart from their letters.
    return unicodedata.normalize("NFC", text).replace("\\", "/")


def _folded(plain: str) -> str:
    # İ alone grows when it is lowered, which would shift every offset.
    return plain.replace("İ", "i").lower()


class RepoPaths:
    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = list(paths)
        folders = set()
        for path in self.paths:
            while (path := path.rpartition("/")[0]) and path + "/" not in folders:
                folders.add(path + "/")
        self._by_name: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for path in (*self.paths, *sorted(folders)):
            folded = _folded(_plain(path)).removesuffix("/")
            self._by_name[folded.rpartition("/")[2]].append((folded, path))
        self._name_lengths: defaultdict[str, set[int]] = defaultdict(set)
        """By a name's last word, which is mostly its extension."""
        for name in self._by_name:
            if last := _LAST_TOKEN.search(name):
                self._name_lengths[last[0]].add(len(name))

    def named_in(self, message: str) -> Mentions:
        """In the message's order. Where two overlap, the longer is meant."""
        plain = _plain(message)
        named: list[Named] = []
        unknown: dict[str, None] = {}
        prose = _FENCED.sub(lambda block: "\n" * block[0].count("\n"), plain).split("\n")
        for number, line in enumerate(plain.split("\n")):
            spans: dict[range, Named] = {}
            for span, each in self._in_line(line, number):
                if not spans or span.stop <= next(reversed(spans)).start:
                    spans[span] = each
            named += reversed(spans.values())
            for word in _MARKED_WORD.finditer(line) if "@" in prose[number] else ():
                spelled = word[1] or word[2].rstrip(".-")
                is_known = any(s.start < word.end() and word.start() < s.stop for s in spans)
                if not is_known and self._reads_as_path(spelled):
                    unknown[spelled] = None
        return Mentions(tuple(named), tuple(unknown))

    def closest(self, spelled: str) -> str | None:
        """The path that a mistyped one most likely means."""
        from rapidfuzz import fuzz, process

        depth = spelled.count("/") + 1
        endings = ["/".join(path.split("/")[-depth:]) for path in self.paths]
        best = process.extractOne(spelled, endings, scorer=fuzz.ratio, score_cutoff=75)
        return self.paths[best[2]] if best else None

    def _reads_as_path(self, spelled: str) -> bool:
        """As against a person, a decorator or a package such as @types/node."""
        folded = _folded(spelled)
        first, slash, _ = folded.partition("/")
        _, dot, extension = folded.rpartition("/")[2].rpartition(".")
        in_folder = slash and (first in self._by_name or first in ("", ".", "..", "~"))
        is_extension = extension in self._name_lengths or re.fullmatch(r"[a-z]\w{0,3}", extension)
        return bool(in_folder or (dot and is_extension))

    def _in_line(self, line: str, number: int) -> Iterator[tuple[range, Named]]:
        """From the line's end, and the likeliest first of those that end together."""
        folded = _folded(line)
        for token in reversed(list(_TOKEN.finditer(folded))):
            end = token.end()
            if token[0] not in self._name_lengths or _GOES_ON.match(folded, end):
                continue
            by_start = defaultdict(list)
            for name in {folded[max(end - n, 0) : end] for n in self._name_lengths[token[0]]}:
                for whole, path in self._by_name.get(name, ()):
                    if (start := _start_of(whole, folded, end)) is not None:
                        by_start[start].append(path)
            found = (_named(line, start, end, paths, number) for start, paths in by_start.items())
            for each in sorted(filter(None, found), key=_likelihood, reverse=True):
                yield range(end - len(each.spelled), end), each


def _start_of(path: str, line: str, end: int) -> int | None:
    """Where the mention of `path` that ends at `end` begins. It may leave out outer folders."""
    ending = path
    while not line.endswith(ending, 0, end):
        ending = ending.partition("/")[2]
    start = end - len(ending)
    if _ENDS_A_NAME.match(line, start):
        return None
    if line[start - 1 : start] == "/" and not _MARK.search(line, max(start - 4, 0), start):
        # Other folders come before it. They may be those of another machine, as in a traceback,
        # but site-packages/other/utils.py is not src/utils.py, and @typo/a.py is not a.py.
        outer = line[max(start - 300, 0) : start].split()[-1].lstrip("\"'`([")
        is_relative = not outer.strip("./")
        if outer.startswith("@") or not (is_relative or ending == path or "/" in ending):
            return None
    return start


def _named(line: str, start: int, end: int, paths: list[str], number: int) -> Named | None:
    spelled = line[start:end]
    marked = bool(_MARK.search(line, max(start - 4, 0), start))
    if not marked:
        # Without an @, a folder or a file such as "build" is only a word.
        is_word = not re.search(r"[./]", spelled)
        paths = [
            path
            for path in paths
            if not path.endswith("/")
            and not (is_word and (spelled == spelled.lower() or not path.endswith(spelled)))
        ]
    exact = [path for path in paths if _plain(path).removesuffix("/") == spelled]
    whole = [path for path in paths if len(_plain(path).removesuffix("/")) == len(spelled)]
    lines = None
    if found := _LINES.match(line[end : end + 30].lower()):
        lines = int(found[1]), max(int(found[1]), int(found[2] or 0))
    return Named(spelled, tuple(exact or whole or paths), number, lines, marked) if paths else None


def _likelihood(named: Named) -> tuple[bool, int]:
    """What the @ menu inserts comes first: an @ and a whole path."""
    is_whole = len(_plain(named.paths[0]).removesuffix("/")) == len(named.spelled)
    return named.marked and is_whole, len(named.spelled)
