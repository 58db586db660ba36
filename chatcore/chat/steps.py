"""One step of a turn: a request, sent again until the server takes it, and its streamed answer."""

import asyncio
from contextlib import aclosing

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.chat.account import Account, CannotPay
from chatcore.chat.events import Notice, Retry
from chatcore.chat.growing_prompt import GrowingPrompt
from chatcore.chat.models import ModelInUse
from chatcore.chat.reply import Reply
from chatcore.chat.services import Services
from chatcore.chat.small_models import before_it_loops
from chatcore.history.messages import Message, Usage
from chatcore.prompt.blocks import call_text, size
from chatcore.providers.failures import Rejected
from chatcore.providers.protocol import (
    Delta,
    Finish,
    Note,
    Progress,
    PromptTooLong,
    Reasoning,
    Request,
    Retract,
    Text,
    ToolCall,
    ToolsRefused,
)
from chatcore.providers.retry import Retrying, stream_with_retries

MAX_REFITS = 6


class Step(Struct):
    """What one attempt at a request has sent so far."""

    pieces: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    finish: Finish = field(default_factory=Finish)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def output(self) -> str:
        return "".join([*self.thoughts, *self.pieces, *map(call_text, self.calls)])


class Steps:
    def __init__(self, services: Services, reply: Reply, account: Account, cache_key: str) -> None:
        self._services, self._reply = services, reply
        self._account, self._cache_key = account, cache_key
        self.model: ModelInUse | None = None

    async def prepare(self, name: str | None) -> ModelInUse:
        """Have the model downloaded and loaded, where it needs that."""
        models = self._services.models
        async with aclosing((await models.registry.resolve(name)).prepare()) as waits:
            async for wait in waits:
                self._reply.tell(wait if isinstance(wait, Progress) else Notice(wait.text))
        self.model = await models.pick(self._services.settings, name)
        return self.model

    async def take(self, prompt: GrowingPrompt, *, may_call: bool, mid_sentence: bool) -> Step:
        """The next step. A server that refuses a prompt's size, tools or pictures gets another."""
        assert self.model
        models, refits, before = self._services.models, 0, self._reply.message
        line_ends = len(tail := before.content[-2:]) - len(tail.rstrip("\n"))
        gap = "\n" * (2 - line_ends) if before.content and not mid_sentence else ""
        while True:
            request, tokens = await self._request(self.model, prompt, may_call)
            try:
                step = await self._stream(self.model, request, tokens, gap)
                break
            except ToolsRefused:
                if not request.tools:
                    raise
                self._rewind(before)
                self.model = models.without_tools(self.model)
                self._reply.notify(f"{self.model.id} refused its tools: going on without them.")
                await prompt.open(self.model)
            except Rejected:
                # Servers word this in many ways, and a picture would fail every later turn too.
                has_pictures = any(message.get("images") for message in request.messages)
                if not has_pictures or self.model.info.vision or before.parts or before.content:
                    raise
                self.model = replace(self.model, info=replace(self.model.info, vision=False))
                self._reply.notify(f"{self.model.id} refused this: trying without the pictures.")
                await prompt.open(self.model)
            except PromptTooLong as error:
                if (refits := refits + 1) > MAX_REFITS:
                    raise
                self._rewind(before)
                self.model = models.refitted(self.model, tokens, error)
                limit = self.model.budget.limit
                self._reply.notify(f"Too long for the model: resending in {limit:,} tokens.")
                await prompt.refit(self.model)
        if refits:
            models.keep_window(self.model)
        models.keep_vision(self.model)
        if step.finish.reason == "length" and request.reply_tokens < self.model.budget.reply_tokens:
            raise CannotPay("The reply took all the tokens that were left.")
        if not (request.tools and may_call):
            step.calls.clear()
        return step

    async def _request(
        self, model: ModelInUse, growing: GrowingPrompt, may_call: bool
    ) -> tuple[Request, int]:
        """With its size by our count."""
        prompt, budget = growing.to_send(model), model.budget
        request = Request(
            model=model.model.name,
            messages=prompt.messages,
            reply_tokens=await self._account.reserve(prompt.tokens, budget.reply_tokens),
            window=budget.limit + budget.reply_tokens,
            tools=prompt.tools,
            may_call_tools=may_call,
            cache_key=self._cache_key,
            effort=self._services.settings.effort,
        )
        return request, size(prompt.ledger.blocks)

    async def _stream(self, model: ModelInUse, request: Request, tokens: int, gap: str) -> Step:
        reply, before, step = self._reply, self._reply.message, Step()

        def cost() -> Usage:
            return self._services.models.spent(model, tokens, step.output, step.finish.usage)

        def bill(usage: Usage) -> None:
            reply.spend(usage)
            self._account.charge(usage)

        try:
            async with aclosing(stream_with_retries(model.model.provider, request)) as deltas:
                async for delta in deltas:
                    if not isinstance(delta, Retrying):
                        self._take(delta, step, before, gap)
                        if model.info.is_small and self._cut_loop(step, before, gap):
                            break
                        continue
                    if step.output:
                        bill(cost())
                    step = Step()
                    wait = delta.reason, delta.seconds, delta.attempt, delta.attempts
                    reply.tell(Retry(*wait, before), before)
            # The first look-up of a price loads a catalogue, which would hold up every other reply.
            usage = await asyncio.to_thread(cost)
        except BaseException as error:
            # An attempt that had begun to answer is paid for.
            if step.output:
                bill(cost())
            elif isinstance(error, asyncio.CancelledError):
                # Its cost is unknown, but asking and stopping must not get round a limit.
                self._account.charge(Usage(tokens))
            raise
        bill(usage)
        return step

    def _take(self, delta: Delta, step: Step, before: Message, gap: str) -> None:
        match delta:
            case Text(text) if text:
                self._reply.write(delta if step.pieces else Text(gap + text))
                step.pieces.append(text)
            case Reasoning(text):
                self._reply.write(delta)
                step.thoughts.append(text)
            case Retract():
                step.pieces.clear()
                self._rewind(replace(self._reply.message, content=before.content))
            case ToolCall():
                step.calls.append(delta)
            case Finish():
                step.finish = delta
            case Note(text):
                self._reply.notify(text)
            case Progress():
                self._reply.tell(delta)

    def _cut_loop(self, step: Step, before: Message, gap: str) -> bool:
        """Whether the step had begun to repeat itself, as it would until its reply was full."""
        if (kept := before_it_loops(step.text)) is None:
            return False
        for delta in (Retract(), Text(kept)):
            self._take(delta, step, before, gap)
        self._reply.notify("The model began to repeat itself, so it was stopped.")
        return True

    def _rewind(self, to: Message) -> None:
        now = self._reply.message
        if (now.content, now.reasoning) != (to.content, to.reasoning):
            rewound = replace(now, content=to.content, reasoning=to.reasoning)
            self._reply.tell(Retry("", 0, 1, 1, rewound), rewound)
