"""Writing the running summary in the background. No reply waits for it, and it may fail."""

import asyncio
import logging
from typing import TYPE_CHECKING

from msgspec.structs import replace

from chatcore.chat.models import Pick
from chatcore.chat.reply import writable
from chatcore.history.messages import Summary, Usage
from chatcore.history.store import State
from chatcore.prompt.summaries import SummaryRequest, plan_summary
from chatcore.providers.protocol import Finish, Request, Text
from chatcore.providers.retry import Policy, stream_with_retries
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens

if TYPE_CHECKING:
    from chatcore.chat.session import Session


def summarise_later(session: "Session", pick: Pick) -> None:
    if session.state.window.start and not (session.summarising and not session.summarising.done()):
        session.summarising = asyncio.create_task(_summarise(session, pick))


def make_way(session: "Session", pick: Pick) -> None:
    """Ollama and the embedded model answer one request at a time, so the question goes first."""
    if session.summarising and pick.model.id.startswith(("local/", "ollama/")):
        session.summarising.cancel()


async def _summarise(session: "Session", pick: Pick) -> None:
    with session.lock:
        branch, before = session.tree.branch(session.leaf), session.state
    spent = session.tree.usage.total_tokens
    try:
        if plan := await asyncio.to_thread(plan_summary, branch, before, pick.budget, spent):
            await _write(session, pick, plan, before.summary)
    except Exception:
        logging.getLogger("chatcore").debug("A summary failed", exc_info=True)


async def _write(session: "Session", pick: Pick, plan: SummaryRequest, old: Summary | None) -> None:
    text, reported, new = "", None, None

    def recorded(state: State) -> State:
        summary = new if new and state.summary == old else state.summary  # The user's edit wins.
        return replace(state, summary=summary, summary_usage=state.summary_usage + usage)

    try:
        text, reported = await _ask(pick, plan)
        new = Summary(text, plan.through) if text else None
        await writable(session)
    finally:
        # An attempt that is cut short still counts, so that attempts alone cannot overspend.
        size = sum(count_tokens(each["content"]) + MESSAGE_OVERHEAD for each in plan.messages)
        usage = session.core.models.spent(pick, size, text, reported)
        session.change(state=recorded)


async def _ask(pick: Pick, plan: SummaryRequest) -> tuple[str, Usage | None]:
    window = pick.budget.limit + pick.budget.reply_tokens
    reply_tokens = min(plan.reply_tokens, pick.budget.reply_tokens)
    request = Request(pick.model.name, plan.messages, reply_tokens, window)
    text, usage = "", None
    # One attempt, but under the watch for silence: a stalled summary would bar all later ones.
    async for delta in stream_with_retries(pick.model.provider, request, Policy(attempts=1)):
        if isinstance(delta, Text):
            text += delta.text
        elif isinstance(delta, Finish):
            usage = delta.usage
    return text.strip(), usage
