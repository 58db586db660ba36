"""An open conversation, and what its users can do to it."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from chatcore.chat.actor import OWNER, Actor
from chatcore.chat.ask import Ask, OwnCommand, question_from
from chatcore.chat.events import Listener
from chatcore.chat.record import Record
from chatcore.chat.retrying import model_for_retry
from chatcore.chat.services import Services
from chatcore.chat.turn import Turn
from chatcore.chat.turn_queue import TurnQueue
from chatcore.errors import ChatcoreError, NotAllowed
from chatcore.history.messages import Attachment, Intent, Summary
from chatcore.history.queued import QueuedQuestion
from chatcore.history.store import State
from chatcore.prompt.blocks import as_seen
from chatcore.text import normalised
from chatcore.tools.shell import check_command

_LONGEST_TITLE = 200


class Session(Record):
    """Get one from Core. Its methods may be called from any thread; `send` does not block."""

    def __init__(self, core: Services, id: str, guest: str) -> None:
        super().__init__(core.store, id, guest)
        self.core = core
        self._queue = TurnQueue(core, self)

    @property
    def turns(self) -> list[Turn]:
        """Those that have not ended, oldest first."""
        return self._queue.turns

    @property
    def running(self) -> Turn | None:
        return self._queue.running

    @property
    def summarising(self) -> asyncio.Task[None] | None:
        return self._queue.summariser.task

    def prompt_of(self, reply: str, actor: Actor = OWNER) -> list[dict[str, str]]:
        """What the model saw for that reply, as role and content."""
        if actor.guest != self.guest:
            raise NotAllowed("Only the conversation's owner can see its prompts.")
        return as_seen(self.prompts.read(reply))

    def send(
        self,
        text: str,
        *,
        actor: Actor = OWNER,
        attachments: Iterable[Attachment] = (),
        replacing: str | None = None,
        intent: Intent | None = None,
        id: str | None = None,
        listener: Listener | None = None,
    ) -> Turn:
        """Queue a question, or a new version of the question `replacing`. It is not a command.

        A sender who may have to send it again chooses its `id`, and checks `has_question` first.
        """
        question = question_from(text, actor, attachments, id)
        if replacing is None:
            return self._enqueue(Ask(question, actor, intent=intent), listener)
        old = self.message(replacing)
        attached = question.attachments or old.attachments
        question = replace(question, parent=old.parent, attachments=attached)
        return self._enqueue(Ask(question, actor, placed=True, intent=intent), listener)

    def run(self, command: OwnCommand, listener: Listener | None = None) -> Turn:
        """Start a command of the owner's. Its output becomes the reply."""
        check_command(command.line)
        # A command is never stored, so it cannot wait in the queue.
        if self.turns:
            raise ChatcoreError("Wait for the reply to end, or stop it. Then run the command.")
        question = question_from(f"{'/test' if command.is_test else '/run'} {command.line}", OWNER)
        return self._enqueue(Ask(question, OWNER, command=command), listener)

    def retry(
        self,
        message: str | None = None,
        *,
        actor: Actor = OWNER,
        model: str | None = None,
        intent: Intent | None = None,
        masked: bool = True,
        listener: Listener | None = None,
    ) -> Turn:
        """Answer again, on a new branch, the question at or before `message` (or the last)."""
        if not actor.is_owner and (model or not masked):
            raise NotAllowed("Only the owner can change the model or send secrets.")
        self.sync()
        id = message or self.leaf
        line = self.message(id).own_command if id else ""
        if id and actor.is_owner and not model:
            model = model_for_retry(self.core, self, self.message(id), intent)
        while id and self.message(id).role != "user":
            id = self.message(id).parent
        if id is None:
            raise ChatcoreError("There is no question to retry yet.")
        ask = Ask(self.message(id), actor, placed=True, model=model, intent=intent, masked=masked)
        if line and ask.rights.is_owner and self.core.repo:
            # The line may have come in a loaded file.
            check_command(line)
            ask = replace(ask, command=OwnCommand(line, asks_first=True))
        return self._enqueue(ask, listener)

    def has_question(self, id: str) -> bool:
        """Whether it is stored, in the conversation or in its queue."""
        with self.lock:
            self.sync()
            return id in self.tree.by_id or self.queued.get(id) is not None

    def waiting(self) -> list[QueuedQuestion]:
        """The questions that have not had their turn, oldest first."""
        return self._queue.waiting()

    def withdraw(self, id: str, actor: Actor = OWNER) -> QueuedQuestion:
        """Take a question out of the queue."""
        with self.lock:
            queued = self._own_queued(id, actor)
            self._queue.withdraw(id)
            return queued

    def ask_queued(self, id: str, actor: Actor = OWNER) -> Turn:
        """Ask a question that was left in the queue, by a restart or a refusal."""
        with self.lock:
            queued = self._own_queued(id, actor)
            if not queued.problem:
                raise ChatcoreError("That question is about to be asked already.")
            question = queued.question
            if not actor.is_owner:
                question = replace(question, sees_repo=actor.sees_repo)
            ask = Ask(question, actor, queued.placed, queued.model, queued.intent)
            return self._enqueue(ask, None)

    def stop(self, actor: Actor = OWNER) -> None:
        """Stop the running reply, or else the next. A guest can stop only their own."""
        turn = self.running or next(iter(self.turns), None)
        if turn and (actor.is_owner or turn.ask.actor.guest == actor.guest):
            turn.stop()

    def stop_all(self) -> None:
        """Stop every turn, and wait while the reply is stored."""
        self._queue.stop_all()

    def switch(self, message: str) -> None:
        """Make current the branch that holds `message`."""
        with self.lock:
            self.sync()
            if self.tree.position(self.message(message).id) is not None:
                return
            if self.turns or self.tree.unfinished:
                raise ChatcoreError("Stop the reply before switching to another version.")
            self.change(leaf=self.tree.end_of_thread(message, self.core.store.visited(self.id)))

    def rename(self, title: str) -> None:
        if not (title := " ".join(normalised(title).split())[:_LONGEST_TITLE]):
            raise ChatcoreError("A title cannot be empty.")
        self.change(title=title)
        self.core.announce()

    def pin_message(self, message: str, pinned: bool) -> None:
        self.rewrite([message], pinned=pinned)

    def rewrite(self, ids: Iterable[str], **fields: Any) -> None:
        """Store messages again with those fields, and have every window draw them anew."""
        with self.lock:
            self.sync()
            messages = [replace(self.message(id), **fields) for id in ids]
            if any(message.status == "streaming" for message in messages):
                raise ChatcoreError("Wait for the reply to end first.")
            self.change(messages)

    def set_summary(self, text: str) -> None:
        def edited(state: State) -> State:
            current = state.summary and self.tree.position(state.summary.through) is not None
            through = state.summary.through if state.summary and current else self.messages[0].id
            return replace(
                state, summary=Summary(normalised(text).strip(), through, is_edited=True)
            )

        if not self.messages:
            raise ChatcoreError("There is nothing to summarise yet.")
        self.change(state=edited)

    def _own_queued(self, id: str, actor: Actor) -> QueuedQuestion:
        queued = next((each for each in self.waiting() if each.question.id == id), None)
        if queued is None:
            raise ChatcoreError("That question is no longer waiting.")
        if not actor.is_owner and queued.guest != actor.guest:
            raise NotAllowed("Only its author or the owner can do that with a waiting question.")
        return queued

    def _enqueue(self, ask: Ask, listener: Listener | None) -> Turn:
        return self._queue.add(ask, partial(ask.actor.permit, self), listener)
