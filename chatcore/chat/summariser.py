"""Writing the running summary in the background. No reply waits for it, and it may fail."""

import asyncio
import logging
from typing import TYPE_CHECKING

from msgspec.structs import replace

from chatcore.chat.models import Pick
from chatcore.history.messages import Summary, Usage
from chatcore.history.store import State
from chatcore.prompt.summaries import SummaryRequest, plan_summary
from chatcore.providers.prices import priced
from chatcore.providers.protocol import Finish, Request, Text
from chatcore.tokens import count_tokens

if TYPE_CHECKING:
    from chatcore.chat.session import Session


def summarise_later(session: "Session", pick: Pick) -> None:
    if session.state.window.start and not (session.summarising and not session.summarising.done()):
        session.summarising = asyncio.create_task(_summarise(session, pick))


def make_way(session: "Session", pick: Pick) -> None:
    """A model on this machine answers one request at a time, so the question goes first."""
    if session.summarising and pick.model.destination == "this machine":
        session.summarising.cancel()


async def _summarise(session: "Session", pick: Pick) -> None:
    with session.lock:
        branch, before = session.tree.branch(session.leaf), session.state
    spent = session.tree.usage.total_tokens
    try:
        plan = await asyncio.to_thread(plan_summary, branch, before, pick.budget, spent)
        if plan is None:
            return
        text, usage = await _ask(pick, plan)

        def with_summary(state: State) -> State:
            state = replace(state, summary_usage=state.summary_usage + usage)
            edited_meanwhile = state.summary != before.summary
            if edited_meanwhile or not text:
                return state
            return replace(state, summary=Summary(text, plan.through))

        session.change(state=with_summary)
    except Exception:
        logging.getLogger("chatcore").debug("A summary failed", exc_info=True)


async def _ask(pick: Pick, plan: SummaryRequest) -> tuple[str, Usage]:
    window = pick.budget.limit + pick.budget.reply_tokens
    reply_tokens = min(plan.reply_tokens, pick.budget.reply_tokens)
    text, usage = "", None
    async for delta in pick.model.provider.stream(
        Request(pick.model.name, plan.messages, reply_tokens, window)
    ):
        if isinstance(delta, Text):
            text += delta.text
        elif isinstance(delta, Finish):
            usage = delta.usage
    sent = sum(count_tokens(message["content"]) for message in plan.messages)
    usage = usage or Usage(sent, count_tokens(text))
    return text.strip(), await asyncio.to_thread(priced, pick.model, usage)
