"""An open conversation: its messages in memory, its subscribers and its queue of turns."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from chatcore.chat.actor import OWNER, Actor
from chatcore.chat.ask import Ask, question_from, storable
from chatcore.chat.events import Changed, Event, Listener, call_back
from chatcore.chat.turn import Turn
from chatcore.errors import ChatcoreError, NotAllowed, StoreError
from chatcore.history.messages import Attachment, Conversation, Intent, Message, Summary, Usage
from chatcore.history.store import ConversationDeleted, Header, State
from chatcore.history.tree import Tree
from chatcore.prompt.recall import Recall

if TYPE_CHECKING:
    from chatcore.chat.core import Core

_INTERRUPTED = "[interrupted: Chatcore stopped during this reply]"
_LONGEST_TITLE = 200


class Subscription(Struct, frozen=True):
    messages: list[Message]
    """The current branch, with a streaming reply as far as it has come."""
    number: int
    """Of the last event that `messages` reflects. The next to arrive has this plus one."""
    close: Callable[[], None]


class Session:
    """Get one from Core. Its methods may be called from any thread; `send` does not block."""

    def __init__(self, core: "Core", id: str, guest: str) -> None:
        self.core = core
        self.id = id
        self.guest = guest
        self.header: Header | None = None
        """None until something is stored."""
        self.deleted = False
        self.tree = Tree()
        self.recall = Recall()
        self.lock = threading.RLock()
        """Hold it to read `tree` in step with the events."""
        self.queue = asyncio.Lock()
        self.turns: list[Turn] = []
        """Those that have not ended, oldest first."""
        self.running: Turn | None = None
        self.summarising: asyncio.Task[None] | None = None
        self.unsaved: list[Message] = []
        """Replies that the disk had no room for. They go with the next write."""
        self._subscribers: list[Callable[[int, Event], None]] = []
        self._number = 0

    @property
    def messages(self) -> list[Message]:
        """The current branch, oldest first. Do not change the list."""
        return self.tree.messages

    @property
    def title(self) -> str:
        return self.header.title if self.header else ""

    @property
    def state(self) -> State:
        return self.header.state if self.header else State()

    @property
    def leaf(self) -> str | None:
        return self.header.leaf if self.header else None

    @property
    def usage(self) -> Usage:
        """All that was spent here, on replies and summaries."""
        return self.tree.usage + self.state.summary_usage

    def message(self, id: str) -> Message:
        if id not in self.tree.by_id:
            raise ChatcoreError("That message is not in this conversation. Reload and try again.")
        return self.tree.by_id[id]

    def conversation(self) -> Conversation:
        with self.lock:
            self.sync()
            tree = list(self.tree.by_id.values())
            return self.header.with_tree(tree) if self.header else Conversation(id=self.id)

    def prompt_of(self, reply: str, actor: Actor = OWNER) -> list[dict[str, str]]:
        """What the model saw for that reply, as role and content."""
        if actor.guest != self.guest:
            raise NotAllowed("Only the conversation's owner can see its prompts.")
        return self.core.store.prompt(self.id, reply)

    def subscribe(self, callback: Callable[[int, Event], None]) -> Subscription:
        """`callback` gets every later event with its number. It must not block."""

        def close() -> None:
            with self.lock, suppress(ValueError):
                self._subscribers.remove(callback)

        with self.lock:
            self.sync()
            self._subscribers.append(callback)
            return Subscription(list(self.messages), self._number, close)

    def emit(self, event: Event) -> None:
        with self.lock:
            self._number += 1
            for callback in list(self._subscribers):
                call_back(callback, self._number, event)

    def send(
        self,
        text: str,
        *,
        actor: Actor = OWNER,
        attachments: Iterable[Attachment] = (),
        replacing: str | None = None,
        intent: Intent | None = None,
        listener: Listener | None = None,
    ) -> Turn:
        """Queue a question, or a new version of the question `replacing`. It is not a command."""
        question = question_from(text, actor, attachments)
        if replacing is None:
            return Turn(self, Ask(question, actor, intent=intent), listener)
        old = self.message(replacing)
        attached = question.attachments or old.attachments
        question = replace(question, parent=old.parent, attachments=attached)
        return Turn(self, Ask(question, actor, placed=True, intent=intent), listener)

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
        while id and self.message(id).role != "user":
            id = self.message(id).parent
        if id is None:
            raise ChatcoreError("There is no question to retry yet.")
        ask = Ask(self.message(id), actor, placed=True, model=model, intent=intent, masked=masked)
        return Turn(self, ask, listener)

    def stop(self, actor: Actor = OWNER) -> None:
        """Stop the running reply, or else the next. A guest can stop only their own."""
        turn = self.running or next(iter(self.turns), None)
        if turn and (actor.is_owner or turn.ask.actor.guest == actor.guest):
            turn.stop()

    def stop_all(self) -> None:
        """Stop every turn, the waiting ones first, and wait while the reply is stored."""
        turns = self.turns[::-1]
        for turn in turns:
            turn.stop()
        wait([turn.future for turn in turns])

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
        if not (title := " ".join(storable(title).split())[:_LONGEST_TITLE]):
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
            window = replace(state.window, summary=None)
            return replace(state, summary=Summary(storable(text).strip(), through), window=window)

        if not self.messages:
            raise ChatcoreError("There is nothing to summarise yet.")
        self.change(state=edited)

    def change(
        self,
        messages: Iterable[Message] = (),
        *,
        leaf: str | None = None,
        title: str | None = None,
        updated: str | None = None,
        state: Callable[[State], State] | None = None,
        event: Event | None = None,
        quiet: bool = False,
    ) -> None:
        """Store a change, and tell the subscribers with `event`, by default Changed."""
        store = self.core.store
        with self.lock:
            self.sync()
            with store.database.transaction():
                if self.header is None:
                    store.create(self.id, guest=self.guest)
                messages = [*self.unsaved, *messages]
                store.write(self.id, messages, leaf=leaf, title=title, updated=updated, state=state)
            self.unsaved.clear()
            changed = self._read()
            if not quiet:
                self.emit(event or Changed(changed or ()))

    def sync(self) -> None:
        """Take in what other processes wrote, and close a reply whose writer died."""
        with self.lock:
            self._take_in()
            if self.tree.unfinished and not self.running and not self.deleted:
                # On a full disk the conversation must still open.
                with suppress(StoreError):
                    if not self.core.store.is_claimed(self.id) and self.claim():
                        self.core.store.release(self.id)

    def claim(self) -> bool:
        """Become the one process that answers here, if no other is. End with `store.release`."""
        store = self.core.store
        with self.lock:
            with store.database.transaction(durable=False):
                self._take_in()
                if self.deleted:
                    raise ConversationDeleted
                store.create(self.id, guest=self.guest)
                claimed = store.claim(self.id)
                if claimed and (orphans := self.tree.unfinished):
                    closed = [replace(m, status="stopped", error=_INTERRUPTED) for m in orphans]
                    store.write(self.id, closed)
            self._take_in()
            return claimed

    def save_unsaved(self) -> None:
        if self.unsaved:
            with suppress(StoreError):
                self.change()

    def _take_in(self) -> None:
        if (changed := self._read()) is not None:
            self.emit(Changed(changed))

    def _read(self) -> tuple[Message, ...] | None:
        """The messages that changed in the store, or None if nothing at all did."""
        header = self.core.store.header(self.id)
        was_deleted, self.deleted = self.deleted, header is None and self.header is not None
        known = self.header.revision if self.header else -1
        if header is None or header.revision == known:
            return () if self.deleted != was_deleted else None
        changed = self.core.store.messages(self.id, since=known)
        self.tree.update(changed, header.leaf)
        self.header = header
        return tuple(changed)
