"""The list of a viewer's conversations."""

from typing import Annotated

from msgspec import Meta

from chatcore.chat.other_folders import Found, find
from chatcore.errors import ChatcoreError
from chatcore.history.store import TRASH_DAYS
from chatcore.web.actions.reading import session_for
from chatcore.web.highlight import highlight_line
from chatcore.web.tab import Tab
from chatcore.web.views import View


def conversations(tab: Tab, *, limit: Annotated[int, Meta(ge=1, le=10**6)] = 60) -> list[View]:
    headers = tab.core.store.headers(tab.actor.guest, limit)
    return [{"id": h.id, "title": h.title, "updated": h.updated} for h in headers]


async def new(tab: Tab) -> None:
    tab.show(tab.core.new(tab.actor.guest))


def rename(tab: Tab, *, conversation: str, title: str) -> None:
    session_for(tab, conversation).rename(title)


def delete(tab: Tab, *, conversation: str) -> None:
    tab.core.delete(session_for(tab, conversation))


def restore(tab: Tab, *, conversation: str) -> None:
    if tab.core.restore(conversation, tab.actor.guest) is None:
        raise ChatcoreError("That conversation is no longer in the trash.")


def trash(tab: Tab) -> View:
    return {"days": TRASH_DAYS, "deleted": tab.core.store.trash(tab.actor.guest)}


def empty_trash(tab: Tab) -> None:
    tab.core.store.empty_trash(tab.actor.guest)


def other_folders(tab: Tab, *, words: str) -> list[Found]:
    return find(tab.core, words, limit=200)


def search(tab: Tab, *, query: str, by_meaning: bool = False) -> View:
    """Word matches come at once; the script asks again by meaning when typing pauses."""
    index = tab.core.search
    look = index.find if by_meaning else index.words
    hits = [
        {
            "conversation": hit.conversation,
            "message": hit.message,
            "title": hit.title,
            "timestamp": hit.timestamp,
            "html": highlight_line(hit.excerpt, "", tuple(hit.marks)),
        }
        for hit in look(query, guest=tab.actor.guest)
    ]
    if not (by_meaning and tab.actor.is_owner):
        return {"hits": hits}
    backlog = index.backlog() if index.is_catching_up else 0
    return {"hits": hits, "backlog": backlog, "problem": index.problem}
