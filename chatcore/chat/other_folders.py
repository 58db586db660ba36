"""The owner's conversations in folders other than this one."""

from contextlib import closing

from msgspec import Struct

from chatcore.chat.core import Core
from chatcore.chat.session import Session
from chatcore.chat.transfer import bring_in
from chatcore.history.folders import paths_by_key
from chatcore.history.search import Search
from chatcore.history.store import Store


class Found(Struct, frozen=True):
    title: str
    folder: str
    updated: str
    command: str
    """The line that opens it."""


def stores(core: Core) -> list[tuple[str, Store]]:
    """The path of each other folder that has conversations, with its store."""
    database = core.store.database
    return [
        (path or "no folder", Store(database, key))
        for key, path in paths_by_key(database).items()
        if key != core.store.repo
    ]


def find(core: Core, words: str, limit: int) -> list[Found]:
    """The latest whose folder's path, title or messages have the words. No words match all."""
    found = []
    for folder, store in stores(core):
        if words.casefold() in folder.casefold():
            headers = store.headers(limit=limit)
            found += [Found(h.title, folder, h.updated, f"/open {h.id}") for h in headers]
            continue
        with closing(Search(store)) as search:
            best = {hit.conversation: hit for hit in reversed(search.words(words, limit=limit))}
        found += [
            Found(hit.title, folder, hit.timestamp, f"/open {id} {hit.message}")
            for id, hit in best.items()
        ]
    return sorted(found, key=lambda each: each.updated, reverse=True)[:limit]


def copy_here(core: Core, conversation: str) -> tuple[Session, str] | None:
    """A copy, and the folder of its original, whose edits must not reach this folder's files."""
    for folder, store in stores(core):
        if (header := store.header(conversation)) and not header.guest and header.leaf:
            return bring_in(core, [store.conversation(header)]), folder
    return None
