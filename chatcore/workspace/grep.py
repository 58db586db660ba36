"""The lines that hold a text or match a pattern."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from chatcore.errors import ChatcoreError, FileError
from chatcore.stopping import check_stop
from chatcore.workspace.files import FileText, Workspace
from chatcore.workspace.reading import size_limit, text_of

MAX_SECONDS_A_FILE = 2


class Grep:
    """Matching is on masked text, so it cannot confirm a guess at a secret."""

    def __init__(self, query: str, *, is_regex: bool) -> None:
        # Unlike `re`, it has a time limit and lets other threads run.
        import regex

        self._is_regex = is_regex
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
                # Masking costs far more than a first look at the bare text. A pattern gets no
                # such look: whether "guess|REDACTED" passed it would give the secret away.
                if self._is_regex or self._holds(workspace, path):
                    yield workspace.read(str(workspace.root / path))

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

    def _holds(self, workspace: Workspace, path: str) -> bool:
        location = workspace.root / path
        if location.stat().st_size > size_limit(path):
            return True
        return bool(self._pattern.search(text_of(path, location.read_bytes(), masked=False).text))
