"""Chat: the blocking face of the core, for programs."""

import os
import queue
from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import Literal, Self

from chatcore.chat import decisions, transfer
from chatcore.chat.activity import Policy
from chatcore.chat.attaching import cautions
from chatcore.chat.core import Core
from chatcore.chat.events import Asking, End, Event, Notice, Proposed
from chatcore.chat.handle import CoreHandle
from chatcore.chat.report import preview
from chatcore.chat.session import Session
from chatcore.chat.sharing import Sharing
from chatcore.commands import CommandError, Outcome, submit
from chatcore.history.messages import Attachment, Message
from chatcore.prompt.assemble import Prompt
from chatcore.providers.protocol import Provider, ProviderError
from chatcore.settings import Effort, load_settings
from chatcore.tools.approval import Decision, Request
from chatcore.workspace.attachments import attachment_at

StrPath = str | os.PathLike[str]
Files = StrPath | Iterable[StrPath]


def load_sharing(core: Core) -> Sharing:
    """The guests' page, which takes a second to load and which most runs never need."""
    from chatcore.web.sharing import Links

    return Links(core)


class Chat:
    """One conversation at a time. An argument left out comes from the user's settings."""

    def __init__(
        self,
        repo: StrPath | None = ".",
        model: str | None = None,
        base_url: str | None = None,
        max_tokens: int | Literal["auto"] | None = None,
        sessions: StrPath | None = None,
        *,
        max_messages: int | None = None,
        max_reply: int | None = None,
        effort: Effort | None = None,
        system_prompt: str | None = None,
        providers: Mapping[str, Provider] | None = None,
        approve: Callable[[Request], bool | str] | None = None,
    ) -> None:
        """`approve` returns True for a yes. A string is a no, with a reason for the model."""
        settings = load_settings(
            chosen_model=model,
            base_url=base_url,
            max_tokens=max_tokens,
            max_messages=max_messages,
            max_reply=max_reply,
            effort=effort,
            system_prompt=system_prompt,
        )
        self._sessions = None if sessions is None else Path(sessions).expanduser()
        root = None if repo is None else Path(repo).expanduser()
        core = Core(settings, root, self._sessions, providers, load_sharing)
        self._handle = CoreHandle(core, self)
        self._approve = approve
        core.policy = Policy(can_ask=approve is not None, uses_permissions=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._handle.close()

    @property
    def messages(self) -> list[Message]:
        """The whole current branch, however little of it is still sent."""
        self._session.sync()
        return list(self._session.messages)

    def preview(self, text: str, files: Files = ()) -> Prompt:
        """What `ask` would send. Calls no chat model and stores nothing."""
        return preview(self._session, text, self._attachments(files))

    def ask(self, text: str, files: Files = ()) -> str:
        """The reply's text, or a command's output. Raises ProviderError if the reply failed."""
        answer = ""
        for event in self.stream(text, files):
            if isinstance(event, End) and event.reply.status == "failed":
                raise ProviderError(event.reply.error)
            if isinstance(event, End | Notice):
                answer = event.reply.content if isinstance(event, End) else event.text
        return answer

    def stream(self, text: str, files: Files = ()) -> Generator[Event]:
        """The events of a turn, or a command's output as a Notice. Leaving stops the reply."""
        events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        if attachments := self._attachments(files):
            yield from map(Notice, self._core.loop.run(cautions(self._core, attachments)))
        outcome = submit(self._session, text, attachments=attachments, listener=events.put)
        self._apply(outcome)
        if outcome.turn is None:
            yield Notice(outcome.as_text())
            return
        outcome.turn.future.add_done_callback(lambda _: events.put(None))
        try:
            for event in iter(events.get, None):
                yield self._decided(event)
        finally:
            outcome.turn.stop()
            outcome.turn.future.exception()
        outcome.turn.future.result()

    def load(self, path: StrPath) -> None:
        """Go on with a file's conversation. Of several, all are stored and the latest opens."""
        found = transfer.locate(
            os.fspath(path), self._folder, Path.cwd(), self._core.sessions_folder
        )
        self._handle.session = transfer.bring_in(self._core, transfer.read_filled(found))

    def save(self, path: StrPath, *, overwrite: bool = False) -> Path:
        """Raises FileError, unless `overwrite`, if the file holds anything else."""
        return transfer.save(self._session, os.fspath(path), self._folder, overwrite=overwrite)

    @property
    def _session(self) -> Session:
        return self._handle.session

    @property
    def _core(self) -> Core:
        return self._handle.core

    @property
    def _folder(self) -> Path:
        return self._sessions or Path.cwd()

    def _decided(self, event: Event) -> Event:
        """Put a request, or the edits that end a reply, to `approve` on the caller's thread."""
        session = self._session
        if self._approve is None:
            return event
        if isinstance(event, Asking):
            decision = Decision.of(self._approve(event.request))
            session.activity.decide(event.request.id, decision)
        elif isinstance(event, Proposed) and (edits := event.proposal.having("pending")).files:
            is_whole = session.message(edits.message).status == "done"
            is_whole &= not event.proposal.having("failed").files
            if is_whole and Decision.of(self._approve(Request.of("", edits))).allowed:
                decisions.accept(session, edits.ids)
                return Proposed(decisions.proposals_of(session, [edits.message])[edits.message])
        return event

    def _attachments(self, files: Files) -> list[Attachment]:
        paths = [files] if isinstance(files, str | os.PathLike) else files
        return [attachment_at(path, self._core.folder) for path in paths]

    def _apply(self, outcome: Outcome) -> None:
        if outcome.confirm or outcome.must_choose:
            raise CommandError(f"Not done, because a program cannot be asked: {outcome.text}")
        self._handle.session = outcome.session or self._session
