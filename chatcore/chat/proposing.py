"""The edits that a reply writes in its text, and the card that ends the reply."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

from chatcore.chat.events import Notice, Proposed
from chatcore.chat.reply import Reply
from chatcore.edits import ChangeSet, EditError, Proposal, instructions
from chatcore.history.messages import Message
from chatcore.tools.approval import Consent


class Proposer:
    def __init__(
        self,
        changes: ChangeSet,
        consent: Consent,
        reply: Reply,
        seen: Callable[[], Mapping[str, str]],
        earlier: Sequence[Message],
    ) -> None:
        self._cut_before = "".join(m.content for m in earlier[-1:] if m.status == "cut")
        self._changes, self._consent, self._reply, self._seen = changes, consent, reply, seen
        self._taken = 0
        """How much of the reply's text has been read for edits."""

    async def take_step(self) -> None:
        """Before a step's calls, so that its reads and commands find what its text changed."""
        if self._reply.message.content[self._taken :].strip():
            await self._take()

    async def objection(self) -> str:
        """What to tell a model whose rewritten code cannot be used. That code is passed over."""
        content = self._reply.message.content
        text = content[self._taken :]
        if not (fault := await asyncio.to_thread(self._changes.fault_in, text, self._seen())):
            return ""
        self._taken = len(content)
        self._reply.notify("That reply cannot be applied, so the model is asked once more.")
        return f"[That reply cannot be applied. {fault}]\n\n{instructions(small=True)}"

    async def conclude(self) -> None:
        """A reply that was stopped or failed still shows what its tools had edited."""
        message = self._reply.message
        if message.status in ("done", "cut") and self._reply.ledger:
            await self._take(wants_change=message.intent == "edit", cut_off=message.status == "cut")
        card = await self._card()
        if card and message.status == "done" and not card.having("failed").files:
            try:
                await self._consent.accept_if_allowed()
            except EditError as error:
                self._reply.tell(Notice(str(error)))
            card = await self._card()
        if card:
            self._reply.tell(Proposed(card))

    async def _take(self, *, wants_change: bool = False, cut_off: bool = False) -> None:
        message = self._reply.message
        cut_before = "" if self._taken else self._cut_before
        text, self._taken = message.content[self._taken :], len(message.content)
        await asyncio.to_thread(
            self._changes.take_reply,
            *(message.id, text, self._seen()),
            wants_change=wants_change,
            cut_off=cut_off,
            cut_before=cut_before,
        )

    async def _card(self) -> Proposal | None:
        id = self._reply.message.id
        return (await asyncio.to_thread(self._changes.cards, [id])).get(id)
