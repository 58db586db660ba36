"""The lines that hold a text or match a pattern."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from chatcore.errors import ChatcoreError, FileError
from chatcore.stopping import check_stop
from chatcore.workspace.files import FileText, Workspace
from chatcore.workspace.notebooks import is_notebook
from chatcore.workspace.pdfs import is_pdf
from chatcore.workspace.reading import plain_text, size_limit
from chatcore.workspace.secrets import MASK_PATTERN

MAX_SECONDS_A_FILE = 2

_ONE_CHARACTER = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", re.DOTALL)
_HARD_TO_READ = re.compile(r"\\[xuUNpPLg\d]|\[:|\(\*|\(\?[a-zA-Z0-9-]*[xV#]|(?<!\\)\{(?![\d,]*\})")
_INNERMOST_GROUP = re.compile(r"\((\?:)?([^()]*)\)(\+?[?*])?")


class Grep:
    """Matching is on masked text, so it cannot confirm a guess at a secret."""

    def __init__(self, query: str, *, is_regex: bool) -> None:
        # Unlike `re`, it has a time limit and lets other threads run.
        import regex

        self._words = words_needed(query) if is_regex else [query.casefold()]
        is_plain = all(word.isascii() and word.isprintable() for word in self._words)
        self._ascii_words = [word.encode() for word in self._words] if is_plain else []
        flags = regex.MULTILINE | (regex.IGNORECASE if query.islower() and not is_regex else 0)
        try:
            self._pattern = regex.compile(query if is_regex else regex.escape(query), flags)
        except regex.error as error:
            raise ChatcoreError(f"That is not a valid regular expression: {error}.") from None

    def candidates(self, workspace: Workspace, paths: Iterable[str]) -> Iterator[FileText]:
        """Those of the listed files that may have a match."""
        for path in paths:
            check_stop()
            with suppress(OSError, FileError):
                # Masking costs ten times as much as a first look at the bare text.
                if not self._words or self._may_hold(workspace, path):
                    file = workspace.read(str(workspace.root / path))
                    # Had a secret let the file pass, "guess|REDACTED" would give it away.
                    if not self._words or self._has_a_word(MASK_PATTERN.sub("\0", file.text)):
                        yield file

    def matches(self, file: FileText) -> list[tuple[int, int]]:
        """The line and the column of the first match on each line."""
        found: list[tuple[int, int]] = []
        text, line, counted = file.text, 1, 0
        try:
            for match in self._pattern.finditer(text, concurrent=True, timeout=MAX_SECONDS_A_FILE):
                line += text.count("\n", counted, match.start())
                counted = match.start()
                if line <= len(file.lines) and (not found or found[-1][0] != line):
                    found.append((line, counted - text.rfind("\n", 0, counted) - 1))
        except TimeoutError:
            raise ChatcoreError(f"That pattern is too slow on {file.path}. Simplify it.") from None
        return found

    def _may_hold(self, workspace: Workspace, path: str) -> bool:
        with open(f"{workspace.root}/{path}", "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > size_limit(path):
                return True
            data = file.readall()
        # Nearly every encoding spells ASCII alike, so most files need not be decoded.
        if self._ascii_words and not (b"\0" in data or is_notebook(path) or is_pdf(data)):
            return any(map(data.lower().__contains__, self._ascii_words))
        return self._has_a_word(plain_text(path, data))

    def _has_a_word(self, text: str) -> bool:
        folded = text.casefold()
        return any(word in folded for word in self._words)


def words_needed(pattern: str) -> list[str]:
    """Every match holds one of these, in some letter case. Empty if none can be told."""
    if _HARD_TO_READ.search(pattern):
        return []
    groups: list[list[str]] = []

    def of_alternatives(text: str) -> list[str]:
        words: list[str] = []
        for branch in text.split("|"):
            certain = re.sub(r"\w\+?[?*]", ".", branch)
            options = [[word.casefold()] for word in re.findall(r"(?<![\0\w])\w+", certain)]
            options += [groups[int(number)] for number in re.findall(r"\0(\d+)", certain)]
            if not options:
                return []
            words += max(options, key=lambda option: min(map(len, option)))
        return words

    def folded(group: re.Match[str]) -> str:
        """A group becomes a NUL and its number, or a dot if it tells nothing."""
        words = [] if group[3] or group[2].startswith("?") else of_alternatives(group[2])
        if not words:
            return "."
        groups.append(words)
        return f"\0{len(groups) - 1}."

    text = re.sub(r"\{[\d,]*\}", "?", _ONE_CHARACTER.sub(".", pattern)).replace("\0", ".")
    while _INNERMOST_GROUP.search(text):
        text = _INNERMOST_GROUP.sub(folded, text)
    return of_alternatives(text)
