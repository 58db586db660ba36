"""A reply while it is written: in memory at once, and in the store within a second."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from chatcore.chat.events import Calling, Event, Lookup, Notice, Reasoning, Started, Text, Written
from chatcore.chat.record import Record
from chatcore.errors import StoreError
from chatcore.history.messages import (
    CallPart,
    Message,
    Part,
    ResultPart,
    Status,
    Usage,
    now,
    title_from,
)
from chatcore.prompt.blocks import Ledger
from chatcore.providers.protocol import ToolCall
from chatcore.tokens import count_tokens
from chatcore.tools.registry import Result

_SAVE_SECONDS = 0.5
_PAUSE_PER_CHARACTER = 2e-8
"""Adding text copies the reply, so a longer one takes it in larger batches."""


class Ending(Struct, frozen=True):
    status: Status
    error: str = ""


class Reply:
    """Lives on the core's loop."""

    def __init__(self, record: Record, question: Message, emit: Callable[[Event], None]) -> None:
        self._record = record
        self._question = question
        self._emit = emit
        self._message = Message("assistant", "", now(), parent=question.id, status="streaming")
        self.ledger: Ledger | None = None
        """The prompt as far as it has grown. It is stored with the reply."""
        self._saved: tuple[Message | None, Ledger | None] = (None, None)
        self._requests: list[Usage] = []
        self._told: set[str] = set()
        self._waiting: list[Text | Reasoning] = []
        self._next_batch = self._began = 0.0

    @property
    def message(self) -> Message:
        self._add_waiting()
        return self._message

    @property
    def usage(self) -> Usage | None:
        """What its requests have spent so far."""
        return sum(self._requests, Usage()) if self._requests else None

    def begin(self, **fields: Any) -> None:
        """Store the question and the empty reply together, so that the record stays paired."""
        record, question = self._record, self._question
        self._message = reply = replace(self._message, **fields)
        self._began = time.monotonic()
        with record.lock:
            record.change(
                [reply] if question.id in record.tree.by_id else [question, reply],
                leaf=reply.id,
                title=record.title or title_from(question.content),
                updated=now(),
                also=lambda: record.queued.remove(question.id),
                quiet=True,
            )
            self._emit(Started(question, reply))

    def write(self, piece: Text | Reasoning) -> None:
        if self._waiting and type(self._waiting[0]) is not type(piece):
            self._add_waiting()
        self._waiting.append(piece)
        if (wait := self._next_batch - time.monotonic()) <= 0:
            self._add_waiting()
        elif len(self._waiting) == 1:
            asyncio.get_running_loop().call_later(wait, self._add_waiting)

    def tell(self, event: Event, changed: Message | None = None) -> None:
        """Change the reply and emit an event, as one step for any subscriber."""
        self._add_waiting()
        with self._record.lock:
            if changed:
                self._message = changed
                self._record.tree.put(changed)
            self._emit(event)

    def notify(self, *texts: str, is_about_prompt: bool = False) -> None:
        """Each text is told once in a turn."""
        for text in texts:
            if text and text not in self._told:
                self._told.add(text)
                self.tell(Notice(text, is_about_prompt))

    def add_calls(self, calls: Sequence[ToolCall]) -> None:
        changed = self._with_parts(*(CallPart(call.name, call.arguments) for call in calls))
        changed = replace(changed, usage=self.usage)
        self.tell(Calling(changed), changed)

    def add_result(self, result: Result) -> None:
        changed = self._with_parts(ResultPart(result.title, result.failed))
        known = {(s.path, s.start, s.end) for s in changed.sources}
        fresh = (s for s in result.sources if (s.path, s.start, s.end) not in known)
        changed = replace(changed, sources=(*changed.sources, *fresh))
        self.tell(Lookup(result.title, changed), changed)

    def spend(self, usage: Usage) -> None:
        self._requests.append(usage)

    def save(self) -> None:
        message, ledger = self.message, self.ledger

        def keep_prompt() -> None:
            if ledger and ledger is not self._saved[1]:
                self._record.prompts.keep(message.id, ledger)

        self._record.change([message], also=keep_prompt, quiet=True)
        self._saved = (message, ledger)

    async def save_now(self) -> None:
        await self._record.writable()
        self.save()

    async def keep_saving(self) -> None:
        record = self._record
        while True:
            await asyncio.sleep(_SAVE_SECONDS)
            # The last save reports a full disk; until then the reply goes on in memory.
            with suppress(StoreError):
                await record.writable()
                record.store.keep_claim(record.id)
                message, ledger = self._saved
                is_saved = self.message is message and self.ledger is ledger
                if not is_saved and self.message.status == "streaming":
                    self.save()

    async def finish(self, ending: Ending) -> None:
        self._add_waiting()
        self._record.events.emit(Written())
        try:
            # At the interpreter's exit, no thread takes work any more.
            with suppress(StoreError, RuntimeError):
                await self._record.writable()
        finally:
            self._save_last(ending)

    def _save_last(self, ending: Ending) -> None:
        sizes = [usage.prompt_tokens for usage in self._requests]
        self._message = ended = replace(
            self._with_parts() if self.message.parts else self.message,
            status=ending.status,
            error=ending.error,
            token_count=count_tokens(self.message.content),
            usage=self.usage,
            seconds=round(time.monotonic() - self._began, 1) if self.message.parts else 0,
            largest_request=max(sizes) if len(sizes) > 1 else 0,
        )
        try:
            self.save()
        except StoreError as error:
            self._record.unsaved.append(ended)
            self.tell(Notice(f"This reply is not saved yet. {error}"), ended)

    def _with_parts(self, *parts: Part) -> Message:
        """Those parts come after all the reasoning and text so far."""
        so_far: list[Part] = [part for part, _ in self.message.in_order()]
        return replace(self.message, parts=(*so_far, *parts))

    def _add_waiting(self) -> None:
        if not (waiting := self._waiting):
            return
        self._waiting, old, text = [], self._message, "".join(piece.text for piece in waiting)
        self._next_batch = time.monotonic() + _PAUSE_PER_CHARACTER * (
            len(old.content) + len(old.reasoning)
        )
        if isinstance(waiting[0], Text):
            self.tell(Text(text), replace(old, content=old.content + text))
        else:
            self.tell(Reasoning(text), replace(old, reasoning=old.reasoning + text))
