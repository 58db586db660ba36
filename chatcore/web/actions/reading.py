"""Moving about in a conversation."""

import asyncio

from chatcore.chat.session import Session
from chatcore.errors import ChatcoreError
from chatcore.web.actions.settings import limits_of
from chatcore.web.tab import Tab
from chatcore.web.views import View


async def earlier(tab: Tab, *, message: str) -> View:
    return tab.feed.beside(message, earlier=True)


async def later(tab: Tab, *, message: str) -> View:
    return tab.feed.beside(message, earlier=False)


def session_for(tab: Tab, conversation: str) -> Session:
    session = tab.viewer.find_session(tab.core, conversation)
    if session is None:
        raise ChatcoreError("That conversation is no longer there.")
    return session


async def open_(tab: Tab, *, conversation: str, at: str | None = None) -> None:
    """Show a conversation, at its end or at a message."""
    session = await asyncio.to_thread(session_for, tab, conversation)
    if at and "switch" in tab.viewer.actions:
        await asyncio.to_thread(session.switch, at)
    tab.show(session, at)


async def ping(tab: Tab) -> None:
    """Lets the script notice a connection that died without closing."""


def status(tab: Tab) -> View:
    """The git branch, the index and the model."""
    repo = tab.core.repo
    view: View = {"branch": repo and repo.workspace.branch(), "model": None, "problem": ""}
    if repo and tab.actor.sees_repo:
        view["index"] = repo.retriever.status
    if tab.actor.is_owner:
        view |= {"limits": limits_of(tab.core.settings), "effort": tab.core.settings.effort}
    try:
        model = tab.core.model()
    except ChatcoreError as error:
        return view | {"problem": str(error) if tab.actor.is_owner else "No model is ready."}
    note = model.note if tab.actor.is_owner else ""
    return view | {"model": {"id": model.id, "destination": model.destination, "note": note}}
