"""Putting a conversation from a file into the store, once, without losing a turn on either side."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import digest
from chatcore.history.messages import Conversation, Message, now
from chatcore.history.store import Header, State, Store
from chatcore.tokens import count_tokens

_BATCH_MESSAGES = 1000
"""A commit costs more than a conversation, but a reply that streams meanwhile waits for one."""


def adopt_all(
    store: Store,
    conversations: Sequence[Conversation],
    *,
    guest: str = "",
    may_pin: Callable[[str], bool],
    progress: Callable[[int, int], None] | None = None,
) -> list[str]:
    """Add each conversation, or merge it with the store's copy. Returns the store's ids.

    A conversation lands whole or not at all, so a rerun finishes the job.
    """
    ids: list[str] = []
    for batch in _batches(conversations):
        # The slow work is done before the database is locked.
        prepared = [
            replace(
                each,
                pinned_files=tuple(filter(may_pin, each.pinned_files)),
                tree=_counted(store, each, guest),
            )
            for each in batch
        ]
        with store.database.transaction():
            ids += [_merge(store, each, guest) for each in prepared]
        if progress:
            progress(len(ids), len(conversations))
    return ids


def contains(whole: Conversation, part: Conversation) -> bool:
    """Whether `whole` has every message of `part`. A copy that was set apart has another id."""
    if not part.tree:
        return part.id == whole.id
    by_id = {message.id: message for message in whole.tree}
    return all(m.id in by_id and not _differ(by_id[m.id], m) for m in part.tree)


def _batches(conversations: Iterable[Conversation]) -> Iterator[list[Conversation]]:
    batch: list[Conversation] = []
    size = 0
    for conversation in conversations:
        batch.append(conversation)
        size += len(conversation.tree) + 1
        if size >= _BATCH_MESSAGES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _counted(store: Store, conversation: Conversation, guest: str) -> list[Message]:
    """The tree with true token counts. Text that the store has is not counted again."""
    header = store.with_origin(conversation.id, guest)
    known = {m.content: m.token_count for m in store.messages(header.id)} if header else {}
    return [
        replace(m, token_count=known.get(m.content) or count_tokens(m.content))
        for m in conversation.tree
    ]


def _merge(store: Store, file: Conversation, guest: str) -> str:
    def state(old: State) -> State:
        pinned_files = tuple(dict.fromkeys(old.pinned_files + file.pinned_files))
        return replace(old, pinned_files=pinned_files, summary=old.summary or file.summary)

    origin, header, stored = _counterpart(store, file, guest)
    changes = [change for new in file.tree if (change := _change(stored.get(new.id), new))]
    leaf = _leaf(file, stored, header.leaf if header else None)
    if header and store.is_claimed(header.id):
        # A reply that is being written keeps its branch open.
        leaf = header.leaf
    if header and not changes and (leaf, state(header.state)) == (header.leaf, header.state):
        return header.id
    # A clock that ran ahead must not hold the top of the list.
    updated = min(as_time(file.updated) or now(), now())
    if header:
        id, title, updated = header.id, header.title or file.title, max(updated, header.updated)
    else:
        id = store.create(guest=guest, origin=origin, created=as_time(file.created))
        title = file.title
    store.write(id, changes, leaf=leaf, title=title, updated=updated, state=state)
    return id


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
        # Named after where they part, so the same file finds its copy again, even once it grew.
        origin = digest(origin, clash.id, clash.parent or "", clash.role, clash.content)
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
    if old is None:
        return new
    is_fuller = (len(new.content), new.status != "stopped") > (len(old.content), False)
    if old.status == "stopped" and is_fuller:
        return replace(new, pinned=new.pinned or old.pinned)
    return replace(old, pinned=True) if new.pinned and not old.pinned else None


def _leaf(file: Conversation, stored: Mapping[str, Message], current: str | None) -> str | None:
    """The file's branch, with any turns that were added to it here since it was saved."""
    if file.leaf is None:
        return current
    if file.leaf not in stored:
        return file.leaf
    in_file = {message.id for message in file.tree}
    leaf, below = file.leaf, {file.leaf}
    for message in stored.values():
        if message.parent in below and message.id not in in_file:
            leaf = message.id
            below.add(leaf)
    return current if current in below - {file.leaf} else leaf
