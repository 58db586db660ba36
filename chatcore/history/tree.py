"""An open conversation's messages in memory, kept up to date at a cost that ignores its length."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from chatcore.history.messages import Message, Usage, branch_to


class Branch(Struct, frozen=True):
    """One path through the tree, oldest message first."""

    messages: Sequence[Message]
    positions: Mapping[str, int]
    pinned: Sequence[Message]

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "Branch":
        positions = {message.id: index for index, message in enumerate(messages)}
        return cls(messages, positions, [message for message in messages if message.pinned])

    def position(self, message: str | None) -> int | None:
        index = self.positions.get(message or "")
        return index if index is not None and index < len(self.messages) else None


class Tree:
    def __init__(self) -> None:
        self.by_id: dict[str, Message] = {}
        self.messages: list[Message] = []
        """The current branch."""
        self._positions: dict[str, int] = {}
        self._children: defaultdict[str | None, list[str]] = defaultdict(list)
        self._pinned: set[str] = set()
        self._unfinished: set[str] = set()
        self.usage = Usage()
        """What the replies of every branch spent."""

    def update(self, messages: Iterable[Message], leaf: str | None) -> None:
        for message in messages:
            self.put(message)
        added = []
        while leaf is not None and leaf not in self._positions:
            added.append(self.by_id[leaf])
            leaf = self.by_id[leaf].parent
        shared = 0 if leaf is None else self._positions[leaf] + 1
        if shared < len(self.messages):
            # New objects, because a Branch that was handed out still reads the old ones.
            self.messages = self.messages[:shared]
            self._positions = {message.id: index for index, message in enumerate(self.messages)}
        for message in reversed(added):
            self._positions[message.id] = len(self.messages)
            self.messages.append(message)

    def put(self, message: Message) -> None:
        known = self.by_id.get(message.id)
        if known is None:
            self._children[message.parent].append(message.id)
        if message.usage and _is_billed(message) and not (known and _is_billed(known)):
            self.usage += message.usage
        self.by_id[message.id] = message
        if (index := self._positions.get(message.id)) is not None:
            self.messages[index] = message
        _mark(self._pinned, message.id, message.pinned)
        _mark(self._unfinished, message.id, message.status == "streaming")

    def shows(self, message: str) -> bool:
        """Whether it is on the current branch."""
        return message in self._positions

    def branch(self, leaf: str | None) -> Branch:
        """The path that ends at `leaf`, unaffected by turns that are added later."""
        if leaf is not None and leaf not in self._positions:
            return Branch.of(branch_to(leaf, self.by_id))
        end = 0 if leaf is None else self._positions[leaf] + 1
        pinned = sorted(self._positions.get(id, end) for id in self._pinned)
        return Branch(
            self.messages[:end], self._positions, [self.messages[i] for i in pinned if i < end]
        )

    def position(self, message: str) -> int | None:
        """Its index on the current branch, if it is there."""
        return self._positions.get(message)

    def siblings(self, message: Message) -> list[str]:
        """The ids of the versions of this message, itself included, oldest first."""
        return list(self._children[message.parent])

    def end_of_thread(self, message: str, visited: Iterable[str]) -> str:
        """The leaf under `message` that comes first in `visited`, or else its newest."""
        below, waiting = set(), [message]
        while waiting:
            below.add(id := waiting.pop())
            waiting += self._children.get(id, ())
        message = next((id for id in visited if id in below), message)
        while children := self._children.get(message):
            message = children[-1]
        return message

    @property
    def unfinished(self) -> list[Message]:
        return [self.by_id[id] for id in self._unfinished]


def _is_billed(message: Message) -> bool:
    """Until a reply ends, its usage still grows."""
    return message.usage is not None and message.status != "streaming"


def _mark(ids: set[str], id: str, member: bool) -> None:
    if member:
        ids.add(id)
    else:
        ids.discard(id)
