"""Putting a conversation from a file into the store, once, without losing a turn on either side."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import digest
from chatcore.history.messages import Conversation, Message, now
from chatcore.history.store import Header, State, Store
from chatcore.tokens import count_tokens


def adopt(
    store: Store, conversation: Conversation, *, guest: str = "", may_pin: Callable[[str], bool]
) -> str:
    """Add the conversation, or merge it with the store's copy. Returns the store's id for it."""
    pins = tuple(filter(may_pin, conversation.pinned_files))

    def state(old: State) -> State:
        pinned_files = tuple(dict.fromkeys(old.pinned_files + pins))
        return replace(old, pinned_files=pinned_files, summary=old.summary or conversation.summary)

    with store.database.transaction():
        origin, header, stored = _counterpart(store, conversation, guest)
        created = as_time(conversation.created)
        id = header.id if header else store.create(guest=guest, origin=origin, created=created)
        changes = [m for new in conversation.tree if (m := _change(stored.get(new.id), new))]
        leaf = _leaf(conversation, stored, header.leaf if header else None)
        if header and not changes and (leaf, state(header.state)) == (header.leaf, header.state):
            return id
        # A clock that ran ahead must not hold the top of the list.
        updated = min(as_time(conversation.updated) or now(), now())
        store.write(
            id,
            changes,
            leaf=leaf,
            title=header.title if header and header.title else conversation.title,
            updated=max(updated, header.updated) if header else updated,
            state=state,
        )
    return id


def fork_id(origin: str, message: Message) -> str:
    """The origin of a conversation that parts from the store's copy at this message."""
    return digest(origin, message.id, message.parent or "", message.role, message.content)


def _counterpart(
    store: Store, conversation: Conversation, guest: str
) -> tuple[str, Header | None, dict[str, Message]]:
    """The origin to use, with what the store has under it, none of which contradicts the file."""
    origin = conversation.id
    while header := store.with_origin(origin, guest):
        stored = {message.id: message for message in store.messages(header.id)}
        clashes = (m for m in conversation.tree if m.id in stored and _differ(stored[m.id], m))
        if (clash := next(clashes, None)) is None:
            return origin, header, stored
        origin = fork_id(origin, clash)
    return origin, None, {}


def _differ(old: Message, new: Message) -> bool:
    if (old.role, old.parent, old.attachments) != (new.role, new.parent, new.attachments):
        return True
    return not (_text(old) == _text(new) or _is_start_of(old, new) or _is_start_of(new, old))


def _text(message: Message) -> str:
    return message.content.replace("\r\n", "\n").strip()


def _is_start_of(part: Message, whole: Message) -> bool:
    """Whether `part` was saved while `whole` was still being written."""
    return part.status != "done" and whole.content.startswith(part.content)


def _change(old: Message | None, new: Message) -> Message | None:
    """What to write for a message of the file, if anything."""
    if old is None or (old.status == "stopped" and len(new.content) > len(old.content)):
        pinned = new.pinned or bool(old and old.pinned)
        return replace(new, pinned=pinned, token_count=count_tokens(new.content))
    return replace(old, pinned=True) if new.pinned and not old.pinned else None


def _leaf(file: Conversation, stored: Mapping[str, Message], current: str | None) -> str | None:
    """The file's branch, or the turns that were added here since it was saved."""
    if file.leaf is not None and file.leaf not in stored:
        return file.leaf
    in_file = {message.id for message in file.tree}
    if current not in in_file:
        return current
    leaf, below = file.leaf, {file.leaf}
    for message in stored.values():
        if message.parent in below and message.id not in in_file:
            leaf = message.id
            below.add(leaf)
    return leaf
