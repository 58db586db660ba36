"""A question from the moment that it is its turn until its reply is stored."""

import asyncio
import logging
from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from chatcore.chat import small_models
from chatcore.chat.account import CannotPay
from chatcore.chat.answer import answer
from chatcore.chat.ask import Ask
from chatcore.chat.equipment import RunningTurn, actions_for, consent_for
from chatcore.chat.events import Event, Notice, Progress
from chatcore.chat.growing_prompt import GrowingPrompt
from chatcore.chat.planning import Planner
from chatcore.chat.proposing import Proposer
from chatcore.chat.record import Record
from chatcore.chat.reply import Ending, Reply
from chatcore.chat.services import Services
from chatcore.chat.steps import Steps
from chatcore.chat.summariser import Summariser
from chatcore.errors import ChatcoreError
from chatcore.history.messages import Message
from chatcore.prompt.instructions import MAX_STEPS
from chatcore.tokens import count_tokens
from chatcore.tools.registry import Action, Toolbox

_OUT_OF_TOKENS = Ending(
    "cut", "[cut off by the link's limit on tokens; ask its owner for a new link]"
)


class TurnRunner:
    """Runs on the core's loop, while the record is claimed."""

    def __init__(
        self,
        services: Services,
        record: Record,
        summariser: Summariser,
        ask: Ask,
        emit: Callable[[Event], None],
    ) -> None:
        self._services, self._record, self._summariser = services, record, summariser
        self._ask = ask
        self._planner = planner = Planner(services, record, ask)
        earlier = planner.branch.messages
        question = replace(
            ask.question,
            parent=earlier[-1].id if earlier else None,
            token_count=count_tokens(ask.question.content),
        )
        self._reply = reply = Reply(record, question, emit)
        self._account = ask.actor.open_account()
        self._steps = Steps(services, reply, self._account, record.id)
        self._actions: list[Action] = []
        self._proposer: Proposer | None = None
        self._first_prompt = lru_cache(1)(lambda model: planner.prompt(model, self._actions))
        self._prompt = GrowingPrompt(
            self._first_prompt,
            planner.gatherer.read if planner.gatherer else lambda path: None,
            reply,
            may_unmask=ask.rights.is_owner,
        )
        self.is_stoppable = True

    async def run(self, is_interrupted: Callable[[], bool]) -> Message:
        """The reply, whatever its status. Raises ChatcoreError if the question is refused."""
        try:
            await self._admit()
            return await self._run_admitted(is_interrupted)
        finally:
            self._account.release()

    async def _run_admitted(self, is_interrupted: Callable[[], bool]) -> Message:
        reply = self._reply
        reply.begin(intent=self._planner.intent, model=self._planner.model_name or "")
        self._account.count_question()
        reply.notify(*self._ask.notices)
        self._services.announce()
        saving = asyncio.create_task(reply.keep_saving())
        try:
            ending = await self._ending(is_interrupted)
            # The text is final. A late stop must not mark it as stopped, or cost it its diff.
            self.is_stoppable = False
            await reply.finish(ending)
            await self._propose_edits()
        except asyncio.CancelledError:
            # Only closing gets this far, and the reply is stored by now.
            pass
        finally:
            saving.cancel()
        return reply.message

    def summarise_later(self) -> None:
        model, reply = self._steps.model, self._reply
        is_wanted = reply.message.status == "done" and not self._planner.is_joiner
        if model and reply.ledger and is_wanted:
            self._summariser.start(model, reply.ledger.trimmed_at, self._ask.actor.open_account())

    async def _admit(self) -> None:
        """Refuse a question that is too long, or that its author cannot pay for."""
        try:
            model = await self._services.models.pick(
                self._services.settings, self._planner.model_name
            )
        except ChatcoreError:
            # A model that cannot be used fails the reply instead, which keeps the question.
            return
        self._summariser.make_way(model)
        if self._account.is_limited:
            prompt = await asyncio.to_thread(self._first_prompt, model)
            await self._account.reserve(prompt.tokens, model.budget.reply_tokens)
        else:
            await asyncio.to_thread(self._planner.check_length, model)

    async def _ending(self, is_interrupted: Callable[[], bool]) -> Ending:
        try:
            return await self._answer(is_interrupted)
        except asyncio.CancelledError:
            return Ending("stopped")
        except CannotPay:
            return _OUT_OF_TOKENS
        except Exception as error:
            # A custom provider can raise anything, and no error may end the chat.
            return Ending("failed", _explained(error))

    async def _answer(self, is_interrupted: Callable[[], bool]) -> Ending:
        repo, ask = self._services.repo, self._ask
        model = await self._steps.prepare(self._planner.model_name)
        if repo and ask.rights.sees_repo and not repo.retriever.status.ready:
            self._reply.tell(Progress("Looking through the repo"))
        await self._equip(is_interrupted)
        await self._prompt.open(model)
        if changes := self._planner.changes:
            changes.mark_told(self._reply.message.id)
        offered = self._prompt.prompt.tools
        if left_out := {a.server for a in self._actions if a.server and a.tool not in offered}:
            why = "the budget has no room for them" if model.info.tools else "the model takes none"
            self._reply.notify(f"The tools of {', '.join(sorted(left_out))} are left out: {why}.")
        proposer = self._proposer if self._planner.asks_for_rewrite(model) else None
        return await answer(
            self._prompt,
            self._steps,
            Toolbox(action for action in self._actions if action.tool in offered),
            self._reply,
            is_interrupted=is_interrupted,
            take_edits=self._take_edits,
            most_steps=small_models.MAX_STEPS if model.info.is_small else MAX_STEPS,
            objection=proposer.objection if proposer else None,
        )

    async def _equip(self, is_interrupted: Callable[[], bool]) -> None:
        services, record, reply = self._services, self._record, self._reply
        if not ((repo := services.repo) and (changes := self._planner.changes)):
            return
        reply.notify(*await repo.servers.connect())
        turn = RunningTurn(reply.message.id, reply.tell, lambda: self._prompt.seen, is_interrupted)
        earlier = self._planner.branch.messages
        self._actions = actions_for(services, record, self._ask, earlier, turn)
        consent = consent_for(services, repo, record, turn)
        self._proposer = Proposer(changes, consent, reply, turn.seen, earlier)

    async def _take_edits(self) -> None:
        if self._proposer:
            await self._proposer.take_step()

    async def _propose_edits(self) -> None:
        try:
            if self._proposer:
                await self._proposer.conclude()
        except Exception as error:
            reason = _explained(error)
            self._reply.tell(Notice(f"This reply could not be checked for edits. {reason}"))


def _explained(error: Exception) -> str:
    if isinstance(error, ChatcoreError):
        return str(error)
    logging.getLogger("chatcore").debug("A turn failed", exc_info=error)
    return f"{type(error).__name__}: {error}"
