"""Reading the repo for one question, with the rights of whoever wrote it."""

import time
from collections.abc import Sequence
from contextlib import suppress

from chatcore.chat.ask import Ask
from chatcore.chat.repo import Repo
from chatcore.errors import FileError
from chatcore.history.messages import Source
from chatcore.history.store import State
from chatcore.prompt.unasked import Code, cost
from chatcore.retrieval import CodeRequest
from chatcore.routing import review_in
from chatcore.workspace.changes import changes_asked_for
from chatcore.workspace.reading import FileText
from chatcore.workspace.snippets import Snippet, snippet_of

_DIFF_SHARE = 0.85
"""The rest is for the code around the changes, and for files that the question names."""
_FOUND_BESIDE_A_DIFF = 0.25
"""The words of a request for a review say little about the code that matters."""
_GUESSED_DIFF_SHARE = 0.6
"""Of the room for code that nobody asked for, where the question may not be about changes."""


class Gatherer:
    """Its methods block."""

    def __init__(self, repo: Repo, ask: Ask, state: State, earlier_question: str) -> None:
        self._repo, self._ask, self._state = repo, ask, state
        self._earlier_question = earlier_question
        self._asked_at = time.monotonic()
        self._pinned = tuple(dict.fromkeys([*ask.rights.lent_files, *state.pinned_files]))

    def read(self, path: str) -> FileText | None:
        # A file that was pinned once is not followed for a guest after it has been unpinned.
        if not (self._ask.rights.sees_repo or path in self._pinned):
            return None
        with suppress(FileError):
            return self._read(path)
        return None

    def pinned_files(self) -> tuple[list[FileText], list[str]]:
        """The pinned files as they are now, and why any could not be read."""
        files, problems = [], []
        for path in self._pinned:
            try:
                files.append(self._read(path))
            except FileError as error:
                problems.append(f"A pinned file was left out. {error}")
        return files, problems

    def layout(self, tokens: int) -> str:
        return "Its layout:\n" + self._repo.retriever.layout(tokens, self._asked_at)

    def code(self, for_found: int, for_asked: int, held: Sequence[Source]) -> Code:
        question, rights = self._ask.question, self._ask.rights
        if not rights.sees_repo:
            return Code()
        attached = [attachment.text for attachment in question.attachments]
        changes = changes_asked_for(
            self._repo.workspace,
            review_in(question.content),
            int((for_found + for_asked) * _DIFF_SHARE),
            skip=frozenset(self._state.dropped_files),
            by_owner=rights.is_owner,
            attached=attached,
            guess_tokens=int(for_found * _GUESSED_DIFF_SHARE),
        )
        left = for_found + for_asked - cost(changes.snippets)
        if changes.is_guess:
            for_found -= cost(changes.snippets)
        elif changes.snippets:
            for_found = int(for_found * _FOUND_BESIDE_A_DIFF)
        for_found = min(for_found, left)
        for_asked = left - for_found
        request = CodeRequest(
            text=question.content,
            pasted="\n".join(attached),
            tokens=for_found,
            named_tokens=for_asked,
            held=held,
            asked_at=self._asked_at,
            earlier=self._earlier_question,
            skip=frozenset([*self._pinned, *self._state.dropped_files]),
            by_owner=rights.is_owner,
        )
        gathered = self._repo.retriever.gather(request)
        named, found = ([*map(self._as_allowed, s)] for s in (gathered.named, gathered.snippets))
        notes = tuple(dict.fromkeys([*changes.notes, *gathered.notes]))
        return Code([*changes.snippets, *named], found, notes)

    def _read(self, path: str) -> FileText:
        is_owner = self._ask.rights.is_owner
        return self._repo.workspace.read(path, named_by_owner=is_owner, masked=self._ask.masked)

    def _as_allowed(self, snippet: Snippet) -> Snippet:
        """With its secrets, after /unmask. What is no file's own text, such as a diff, has none."""
        is_masked_file = snippet.held_back and snippet.form == "lines"
        if not self._ask.masked and is_masked_file and (file := self.read(snippet.path)):
            return snippet_of(file, snippet.start, snippet.end, reason=snippet.reason)
        return snippet
