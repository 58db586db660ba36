"""Whether a `path:line` in a reply exists, and whether the model was shown it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from chatcore.chat.actor import Actor
from chatcore.chat.decisions import changes_of
from chatcore.chat.pins import repo_of
from chatcore.chat.session import Session
from chatcore.errors import FileError
from chatcore.history.messages import Message, Source, branch_to
from chatcore.prompt.blocks import Block
from chatcore.workspace.reading import FileText, text_of

_NAMES_TRIED = 50
_NAMES_LISTED = 8


class Citation(Struct, frozen=True):
    path: str
    """As the reply has it, which may be only the end of a path."""
    start: int
    end: int


class Verdict(Struct, frozen=True):
    state: Literal["sound", "missing", "unseen"] = "sound"
    note: str = ""


class Citations:
    """Those of one message. Its methods may block."""

    def __init__(self, session: Session, message: str | None, actor: Actor) -> None:
        """With no `message`, names are looked up as for the last one."""
        self._session, self._actor = session, actor
        with session.lock:
            self._leaf = session.message(message).id if message else session.leaf
            self._changes = changes_of(session) if actor.is_owner else None
            self._branch: Sequence[Message] = branch_to(self._leaf, session.tree.by_id)

    def file(self, name: str) -> FileText:
        """As it is now: a file of the repo, or else an attachment or a new file that waits."""
        try:
            return self._repo_file(name)
        except FileError:
            if other := self._attachment(name) or self._waiting.get(name):
                return other
            raise

    def check(self, cited: Citation) -> Verdict:
        try:
            file = self.file(cited.path)
        except FileError as error:
            return Verdict("missing", str(error))
        # A model counts lines as its waiting edits leave them.
        total = max(len(file.lines), len((self._waiting.get(file.path) or file).lines))
        for line in (cited.start, cited.end):
            if not 1 <= line <= total:
                return Verdict("missing", f"There is no line {line:,}: the file ends at {total:,}.")
        if self._attachment(cited.path) or self._was_shown(file.path, cited):
            return Verdict()
        return Verdict("unseen", "The model was not shown these lines, so it may be guessing.")

    def _repo_file(self, name: str) -> FileText:
        repo, by_owner = repo_of(self._session), self._actor.is_owner
        workspace = repo.workspace
        if not (workspace.root / workspace.resolve(name, named_by_owner=by_owner)).exists():
            shown = [source.path for source in self._sources]
            name = (
                _only_match(name, shown)
                or _only_match(name, repo.picker.find(name, _NAMES_TRIED))
                or name
            )
        return workspace.read(name, named_by_owner=by_owner)

    def _attachment(self, name: str) -> FileText | None:
        for message in reversed(self._branch):
            for attachment in message.attachments:
                if attachment.name == name and not attachment.is_picture:
                    masked = text_of("attachment", attachment.text.replace("\0", " ").encode())
                    return FileText(name, masked.text)
        return None

    def _was_shown(self, path: str, cited: Citation) -> bool:
        if any(
            source.path == path and source.start <= cited.end and cited.start <= source.end
            for source in self._sources
        ):
            return True
        if any(cited.start <= line <= cited.end for line in self._written.get(path, ())):
            return True
        # Nothing is known of what went with a reply that came from a file.
        if not self._prompt:
            return True
        # A search's matches and a command's output name single lines, and are no sources.
        named = re.compile(rf"{re.escape(path)}:(\d{{1,7}})")
        texts = (block.text for block in self._prompt if block.role == "tool")
        return any(
            cited.start <= int(line) <= cited.end for text in texts for line in named.findall(text)
        )

    @cached_property
    def _sources(self) -> set[Source]:
        return {source for message in self._branch for source in message.sources}

    @cached_property
    def _waiting(self) -> Mapping[str, FileText | None]:
        return self._changes.files() if self._changes else {}

    @cached_property
    def _written(self) -> Mapping[str, list[int]]:
        """By path, the lines that the model's edits wrote or stand beside."""
        written: defaultdict[str, list[int]] = defaultdict(list)
        for change in self._changes.history().files if self._changes else ():
            lines = (line for hunk in change.diff for line in hunk.lines)
            written[change.paths[-1]] += [line.new for line in lines if line.new]
        return written

    @cached_property
    def _prompt(self) -> Sequence[Block]:
        return self._session.prompts.read(self._leaf).blocks if self._leaf else ()


def _only_match(name: str, paths: Sequence[str]) -> str | None:
    matches = sorted({path for path in paths if path.endswith(f"/{name}")})
    if len(matches) > 1:
        raise FileError(f"Several files are called {name}: {', '.join(matches[:_NAMES_LISTED])}.")
    return matches[0] if matches else None
