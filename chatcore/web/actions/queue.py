"""The questions that wait for their turn."""

import asyncio

from chatcore.web.tab import Tab
from chatcore.web.views import View


def withdraw(tab: Tab, *, question: str) -> View:
    """Its author gets a new question back. Whoever else removes it gets nothing."""
    queued = tab.session.withdraw(question, tab.actor)
    is_new = question not in tab.session.tree.by_id
    if not (is_new and queued.guest == tab.actor.guest):
        return {"text": ""}
    tab.core.trays.add(tab.session.id, tab.actor, queued.question.attachments)
    tab.push("stale")
    return {"text": queued.question.content}


async def ask_queued(tab: Tab, *, question: str) -> None:
    await asyncio.wrap_future(tab.session.ask_queued(question, tab.actor).stored)
