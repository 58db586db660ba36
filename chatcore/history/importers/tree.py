"""From messages as a file lists them to a conversation that keeps the rules of the record."""

import hashlib
import re
from collections.abc import Iterable
from operator import attrgetter

from msgspec.structs import replace

from chatcore.history.importers.fields import as_id, as_text
from chatcore.history.importers.times import as_time
from chatcore.history.messages import Conversation, Message, title_from

PREVIOUS = "\0previous"
"""As a parent: the message listed just before, for files that link none."""

_TITLE_LENGTH = 200
_is_plain = re.compile(r"[A-Za-z0-9_-]{1,64}").fullmatch


def digest(*texts: str) -> str:
    hasher = hashlib.sha256()
    for text in texts:
        hasher.update(text.encode() + b"\xff")
    return hasher.hexdigest()[:24]


def plain_id(id: str) -> str:
    """Ids end up in links and markup, so an odd one is swapped for its digest."""
    return id if _is_plain(id) else digest(id)


def assemble(
    messages: Iterable[Message],
    *,
    id: object = None,
    title: object = None,
    created: object = None,
    updated: object = None,
    leaf: object = None,
) -> Conversation:
    """Make a conversation of another tool's messages, which may come in any order.

    Those that are empty or have the role "system" are left out and counted. The keywords take
    values straight from the file. Without a `leaf`, the last child at each fork is current.
    """
    everything = linked(messages)
    tree, nearest = _visible(everything)
    times = [message.timestamp for message in tree]
    if all(times) and times != sorted(times):
        tree = parents_first(sorted(tree, key=attrgetter("timestamp")))
    conversation = Conversation(
        id=as_id(id),
        title=" ".join(as_text(title)[:_TITLE_LENGTH].split()),
        created=as_time(created),
        updated=as_time(updated),
        tree=tree,
        leaf=nearest.get(plain_id(as_id(leaf))) or _last_leaf(tree),
        left_out=len(everything) - len(tree),
    )
    return completed(conversation)


def completed(conversation: Conversation) -> Conversation:
    """Work out the id, title and times that a file did not give."""
    times = [message.timestamp for message in conversation.tree if message.timestamp]
    return replace(
        conversation,
        id=plain_id(conversation.id) if conversation.id else _derived_id(conversation.tree),
        title=conversation.title or _derived_title(conversation.messages),
        created=conversation.created or min(times, default=""),
        updated=conversation.updated or max(times, default=conversation.created),
    )


def linked(messages: Iterable[Message]) -> list[Message]:
    """Give every message an id of its own and a parent that comes before it."""
    by_id: dict[str, Message] = {}
    renamed: dict[str | None, str] = {}
    for position, message in enumerate(messages):
        id = plain_id(message.id or str(position))
        while id in by_id:
            id = digest(id, str(position))
        parent = renamed.get(message.parent) or (message.parent and plain_id(message.parent))
        if message.parent == PREVIOUS and not by_id:
            parent = None
        unchanged = id == message.id and parent == message.parent
        by_id[id] = message if unchanged else replace(message, id=id, parent=parent)
        renamed[PREVIOUS] = id
        if message.id:
            renamed[message.id] = id
    return parents_first(list(by_id.values()))


def parents_first(messages: list[Message]) -> list[Message]:
    """Keep the order where it is sound. An orphan, and one message of a cycle, become roots."""
    waiting: dict[str | None, Message] = {message.id: message for message in messages}
    placed: dict[str, Message] = {}
    for message in messages:
        line = []
        ancestor = waiting.pop(message.id, None)
        while ancestor is not None:
            line.append(ancestor)
            ancestor = waiting.pop(ancestor.parent, None)
        for member in reversed(line):
            sound = member.parent is None or member.parent in placed
            placed[member.id] = member if sound else replace(member, parent=None)
    return list(placed.values())


def _visible(tree: list[Message]) -> tuple[list[Message], dict[str | None, str | None]]:
    """The messages to keep, and for every id the nearest kept message at or above it."""
    kept = []
    nearest: dict[str | None, str | None] = {None: None}
    thoughts: dict[str | None, str] = {}
    for message in tree:
        parent = nearest[message.parent]
        # Some tools store a reply's reasoning as a message of its own, just before it.
        reasoning = message.reasoning or thoughts.get(message.parent, "")
        if message.role == "system" or not (message.content.strip() or message.attachments):
            nearest[message.id] = parent
            thoughts[message.id] = reasoning
        else:
            nearest[message.id] = message.id
            reasoning = reasoning if message.role == "assistant" else ""
            kept.append(replace(message, parent=parent, reasoning=reasoning))
    return kept, nearest


def _last_leaf(tree: list[Message]) -> str | None:
    last_child = {message.parent: message.id for message in tree}
    leaf = None
    while leaf in last_child:
        leaf = last_child[leaf]
    return leaf


def _derived_id(tree: list[Message]) -> str:
    # A dated opening tells a conversation apart, and stays the same when its file grows.
    if tree and tree[0].timestamp:
        return digest(tree[0].timestamp, tree[0].content)
    return digest(*(f"{message.role}:{message.content}" for message in tree))


def _derived_title(branch: list[Message]) -> str:
    questions = [message for message in branch if message.role == "user"]
    return next(filter(None, (title_from(m.content) for m in questions + branch)), "")
