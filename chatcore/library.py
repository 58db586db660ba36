"""Chat: the blocking face of the core, for programs."""

import atexit
import os
import queue
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Literal, Self

from chatcore.chat import transfer
from chatcore.chat.core import Core
from chatcore.chat.events import End, Event, Notice
from chatcore.chat.report import preview
from chatcore.chat.sharing import Sharing
from chatcore.commands import CommandError, Outcome, submit
from chatcore.history.messages import Message
from chatcore.prompt.assemble import Prompt
from chatcore.providers.protocol import Provider, ProviderError
from chatcore.settings import Effort, load_settings

StrPath = str | os.PathLike[str]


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
    ) -> None:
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
        self._core = Core(settings, root, self._sessions, providers, load_sharing)
        self._session = self._core.new()
        # Later than this, the loop's thread is frozen, and whatever waits for it waits forever.
        atexit.register(self._core.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        atexit.unregister(self._core.close)
        self._core.close()

    @property
    def messages(self) -> list[Message]:
        """The whole current branch, however little of it is still sent."""
        self._session.sync()
        return list(self._session.messages)

    def preview(self, text: str) -> Prompt:
        """What `ask` would send. Calls no chat model and stores nothing."""
        return preview(self._session, text)

    def ask(self, text: str) -> str:
        """The reply's text, or a command's output. Raises ProviderError if the reply failed."""
        answer = ""
        for event in self.stream(text):
            if isinstance(event, End) and event.reply.status == "failed":
                raise ProviderError(event.reply.error)
            if isinstance(event, End | Notice):
                answer = event.reply.content if isinstance(event, End) else event.text
        return answer

    def stream(self, text: str) -> Generator[Event]:
        """The events of a turn, or a command's output as a Notice. Leaving stops the reply."""
        events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        outcome = self._apply(submit(self._session, text, listener=events.put))
        if outcome.turn is None:
            yield Notice(outcome.as_text())
            return
        outcome.turn.future.add_done_callback(lambda _: events.put(None))
        try:
            yield from iter(events.get, None)
        finally:
            outcome.turn.stop()
            outcome.turn.future.exception()
        outcome.turn.future.result()

    def load(self, path: StrPath) -> None:
        """Go on with a file's conversation. Of several, all are stored and the latest opens."""
        found = transfer.locate(
            os.fspath(path), self._folder, Path.cwd(), self._core.sessions_folder
        )
        self._session = transfer.bring_in(self._core, transfer.read_filled(found))

    def save(self, path: StrPath, *, overwrite: bool = False) -> Path:
        """Raises FileError, unless `overwrite`, if the file holds anything else."""
        return transfer.save(self._session, os.fspath(path), self._folder, overwrite=overwrite)

    @property
    def _folder(self) -> Path:
        return self._sessions or Path.cwd()

    def _apply(self, outcome: Outcome) -> Outcome:
        if outcome.confirm or outcome.must_choose:
            raise CommandError(f"Not done, because a program cannot be asked: {outcome.text}")
        self._session = outcome.session or self._session
        return outcome
