"""Finding the lines of an earlier turn again, after their file has changed."""

import threading
from collections.abc import Sequence
from difflib import SequenceMatcher

from chatcore.history.messages import Source
from chatcore.workspace.files import FileText
from chatcore.workspace.paths import is_log
from chatcore.workspace.snippets import Snippet, snippet_of

_REMEMBERED = 200
_LOG_TOKENS = 1000


def moved(span: tuple[int, int], old: Sequence[str], new: Sequence[str]) -> tuple[int, int] | None:
    """Where lines of `old` are in `new`, with what was put among them. None if they are gone."""
    start, stop = span[0] - 1, span[1]
    places: list[int] = []
    for tag, old_start, old_stop, new_start, new_stop in SequenceMatcher(
        None, old, new
    ).get_opcodes():
        first, last = max(start, old_start), min(stop, old_stop)
        if first < last and tag == "equal":
            places += [new_start + first - old_start, new_start + last - old_start]
        elif first < last and tag == "replace":
            places += [new_start, new_stop]
    return (min(places) + 1, max(places)) if places else None


class Anchors:
    """Recent subjects with the text that they were cut from. A stored one is only line numbers."""

    def __init__(self) -> None:
        self._known: dict[Source, tuple[Snippet, FileText]] = {}
        self._lock = threading.Lock()

    def remember(self, snippet: Snippet, file: FileText) -> None:
        with self._lock:
            self._known.pop(snippet.source, None)
            self._known[snippet.source] = snippet, file
            if len(self._known) > _REMEMBERED:
                del self._known[next(iter(self._known))]

    def knows(self, source: Source) -> bool:
        return source in self._known

    def again(self, source: Source, file: FileText) -> Snippet | None:
        """The same code as `file` has it now, or None if it is gone."""
        snippet, old = self._known.get(source, (None, file))
        if snippet and old.digest == file.digest:
            return snippet
        if snippet and is_log(file.path):
            return snippet_of(
                file, reason=source.reason, max_tokens=max(snippet.tokens, _LOG_TOKENS)
            )
        span = moved((source.start, source.end), old.lines, file.lines)
        return span and snippet_of(file, *span, reason=source.reason)
