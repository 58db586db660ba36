"""Writing the running summary in the background. No reply waits for it, and it may fail."""

import asyncio
import logging

from msgspec.structs import replace

from chatcore.chat.account import Account
from chatcore.chat.models import ModelInUse, Models
from chatcore.chat.record import Record
from chatcore.history.messages import Summary
from chatcore.history.store import State
from chatcore.prompt.summaries import SummaryRequest, plan_summary
from chatcore.providers.protocol import Finish, Request, Retract, Text
from chatcore.providers.retry import Policy, stream_with_retries
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens


class Summariser:
    def __init__(self, models: Models, record: Record) -> None:
        self._models, self._record = models, record
        self.task: asyncio.Task[None] | None = None

    def start(self, model: ModelInUse, trimmed_at: str, account: Account) -> None:
        if trimmed_at and (self.task is None or self.task.done()):
            self.task = asyncio.create_task(self._summarise(model, trimmed_at, account))

    def make_way(self, model: ModelInUse) -> None:
        """Ollama and the embedded model answer one request at a time: the question goes first."""
        if self.task and model.id.startswith(("local/", "ollama/")):
            self.task.cancel()

    async def _summarise(self, model: ModelInUse, trimmed_at: str, account: Account) -> None:
        record = self._record
        with record.lock:
            branch, state = record.tree.branch(record.leaf), record.state
        facts = (branch, state, trimmed_at, model.budget, record.tree.usage.total_tokens)
        try:
            if plan := await asyncio.to_thread(plan_summary, *facts):
                await self._write(model, plan, state.summary, account)
        except Exception:
            logging.getLogger("chatcore").debug("A summary failed", exc_info=True)
        finally:
            account.release()

    async def _write(
        self, model: ModelInUse, plan: SummaryRequest, old: Summary | None, account: Account
    ) -> None:
        size = sum(count_tokens(each["content"]) + MESSAGE_OVERHEAD for each in plan.messages)
        # Near a link's limit, what is left is for questions.
        room = model.budget.reply_tokens
        if await account.reserve(model.budget.corrected(size), room) < room:
            return
        text, finish, new = "", Finish(), None

        def recorded(state: State) -> State:
            summary = (
                new if new and state.summary == old else state.summary
            )  # The user's edit wins.
            return replace(state, summary=summary, summary_usage=state.summary_usage + usage)

        try:
            text, finish = await _ask(model, plan)
            # One that was cut off has lost its last heading, and would be taken for the whole.
            new = Summary(text, plan.through) if text and finish.reason == "stop" else None
            await self._record.writable()
        finally:
            # An attempt that is cut short still counts, so that attempts alone cannot overspend.
            usage = self._models.spent(model, size, text, finish.usage)
            account.charge(usage)
            self._record.change(state=recorded)


async def _ask(model: ModelInUse, plan: SummaryRequest) -> tuple[str, Finish]:
    window = model.budget.limit + model.budget.reply_tokens
    request = Request(model.model.name, plan.messages, plan.reply_tokens, window)
    text, finish = "", Finish()
    # One attempt, but under the watch for silence: a stalled summary would bar all later ones.
    async for delta in stream_with_retries(model.model.provider, request, Policy(attempts=1)):
        match delta:
            case Text():
                text += delta.text
            case Retract():
                text = ""
            case Finish():
                finish = delta
    return text.strip(), finish
