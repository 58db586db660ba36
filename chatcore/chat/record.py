"""A stored conversation in memory, kept in step with what any process writes to it."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from chatcore.chat.activity import Activity
from chatcore.chat.channel import Channel, Subscriber
from chatcore.chat.events import Changed
from chatcore.errors import ChatcoreError, StoreError
from chatcore.history.messages import Conversation, Message, Usage
from chatcore.history.queued import QueuedQuestions
from chatcore.history.store import ConversationDeleted, Header, State, Store
from chatcore.history.tree import Tree
from chatcore.prompt.archive import Archive
from chatcore.prompt.recall import Recall

_INTERRUPTED = "[interrupted: Chatcore stopped during this reply]"


class Subscription(Struct, frozen=True):
    messages: list[Message]
    """The current branch, with a streaming reply as far as it has come."""
    number: int
    """Of the last event that `messages` reflects. The next to arrive has this plus one."""
    close: Callable[[], None]


class Record:
    """Its methods may be called from any thread."""

    def __init__(self, store: Store, id: str, guest: str) -> None:
        self.store = store
        self.id = id
        self.guest = guest
        self.header: Header | None = None
        """None until something is stored."""
        self.deleted = False
        self.tree = Tree()
        self.prompts = Archive(store.database, id)
        self.queued = QueuedQuestions(store.database, id)
        self.recall = Recall()
        self.activity = Activity()
        self.recall_for_joiners = Recall()
        """Its index holds none of the owner's attachments."""
        self.lock = threading.RLock()
        """Hold it to read `tree` in step with the events."""
        self.events = Channel(self.lock)
        self.unsaved: list[Message] = []
        """Replies that the disk had no room for. They go with the next write."""
        self._is_claimed = False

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
        with self.lock:
            so_far = [reply.usage for reply in self.tree.unfinished if reply.usage]
            return sum(so_far, self.tree.usage + self.state.summary_usage)

    def message(self, id: str) -> Message:
        if id not in self.tree.by_id:
            raise ChatcoreError("That message is not in this conversation. Reload and try again.")
        return self.tree.by_id[id]

    def conversation(self) -> Conversation:
        with self.lock:
            self.sync()
            tree = list(self.tree.by_id.values())
            return self.header.with_tree(tree) if self.header else Conversation(id=self.id)

    def subscribe(self, subscriber: Subscriber) -> Subscription:
        with self.lock:
            self.sync()
            close = self.events.subscribe(subscriber)
            return Subscription(list(self.messages), self.events.number, close)

    def change(
        self,
        messages: Iterable[Message] = (),
        *,
        leaf: str | None = None,
        title: str | None = None,
        updated: str | None = None,
        state: Callable[[State], State] | None = None,
        also: Callable[[], None] | None = None,
        quiet: bool = False,
    ) -> None:
        """Store a change, with whatever `also` writes, and tell the subscribers unless `quiet`."""
        store = self.store
        with self.lock:
            self.sync()
            with store.database.transaction():
                if self.header is None:
                    store.create(self.id, guest=self.guest)
                messages = [*self.unsaved, *messages]
                store.write(self.id, messages, leaf=leaf, title=title, updated=updated, state=state)
                if also:
                    also()
            self.unsaved.clear()
            changed = self._read()
            if not quiet:
                self.events.emit(Changed(changed or ()))

    async def writable(self) -> None:
        """Wait off the loop for other writers, so that a large import holds up no stream."""
        await asyncio.to_thread(self.store.database.wait_for_writers)

    def sync(self) -> None:
        """Take in what other processes wrote, and close a reply whose writer died."""
        with self.lock:
            self._take_in()
            if self.tree.unfinished and not self._is_claimed and not self.deleted:
                # On a full disk the conversation must still open.
                with suppress(StoreError):
                    if not self.store.is_claimed(self.id) and self.claim():
                        self.release()

    def claim(self) -> bool:
        """Become the one process that answers here, if no other is. End with `release`."""
        store = self.store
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
            self._is_claimed = claimed
            return claimed

    def release(self) -> None:
        self._is_claimed = False
        with suppress(StoreError):
            self.store.release(self.id)

    def save_unsaved(self) -> None:
        if self.unsaved:
            with suppress(StoreError):
                self.change()

    def _take_in(self) -> None:
        if (changed := self._read()) is not None:
            self.events.emit(Changed(changed))

    def _read(self) -> tuple[Message, ...] | None:
        """The messages that changed in the store, or None if nothing at all did."""
        header = self.store.header(self.id)
        was_deleted, self.deleted = self.deleted, header is None and self.header is not None
        known = self.header.revision if self.header else -1
        if header is None or header.revision == known:
            return () if self.deleted != was_deleted else None
        changed = self.store.messages(self.id, since=known)
        self.tree.update(changed, header.leaf)
        self.header = header
        return tuple(changed)
