"""The requests of one turn: the first, those after a refit, and those after look-ups."""

import asyncio
import logging
from contextlib import aclosing
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.chat.ask import Ask
from chatcore.chat.events import Context, Lookup, Notice, Proposed, Retry
from chatcore.chat.lookups import Lookups, as_seen, call_text, tool_tokens, tools_for
from chatcore.chat.models import Pick
from chatcore.chat.planner import Planner
from chatcore.chat.reply import Ending, Reply, writable
from chatcore.errors import ChatcoreError
from chatcore.history.store import State
from chatcore.prompt.assemble import Prompt
from chatcore.providers.protocol import (
    Delta,
    Finish,
    Progress,
    PromptTooLong,
    Reasoning,
    Request,
    Text,
    Tool,
    ToolCall,
    ToolsRefused,
)
from chatcore.providers.retry import Retrying, stream_with_retries

if TYPE_CHECKING:
    from chatcore.chat.session import Session

MAX_REFITS = 6

_ENDINGS = {
    "length": Ending("cut"),
    "filtered": Ending("cut", "[cut off by the provider's content filter]"),
}


class _Response(Struct):
    """What one attempt at a request has sent so far."""

    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    finish: Finish = field(default_factory=Finish)

    @property
    def output(self) -> str:
        return "".join([self.reasoning, self.text, *map(call_text, self.calls)])


class Answer:
    def __init__(self, session: "Session", ask: Ask, planner: Planner, reply: Reply) -> None:
        self._session = session
        self._core = session.core
        self._ask = ask
        self._planner = planner
        self._reply = reply
        self.pick: Pick | None = None
        self._told: set[str] = set()
        self._seen: dict[str, str] = {}
        """The digest of each file that the model was shown."""
        self._size = 0
        """Of the latest request, by our count."""

    async def write(self) -> Ending:
        """Stream the reply, starting over if the server refuses its size or its tools."""
        models, refits = self._core.models, 0
        self.pick = pick = await self._ready_model()
        while True:
            try:
                finish = await self._converse(pick)
                break
            except ToolsRefused as error:
                if not pick.info.tools:
                    raise
                self.pick = pick = models.without_tools(pick)
                self._take_back(error)
            except PromptTooLong as error:
                if (refits := refits + 1) > MAX_REFITS:
                    raise
                self.pick = pick = models.refitted(pick, self._size, error)
                self._take_back(error)
                self._notify(f"Too long for the model: resending in {pick.budget.limit:,} tokens.")
        if refits:
            models.keep_window(pick)
        return _ENDINGS.get(finish.reason, Ending("done"))

    async def propose_edits(self) -> None:
        repo, message = self._core.repo, self._reply.message
        # A failed edit quotes the closest lines of the file, so guests' turns get no proposal.
        if not (repo and self._ask.actor.is_owner and message.status in ("done", "cut")):
            return
        try:
            proposal = await asyncio.to_thread(
                repo.editor.changes(self._session.id, self._session.tree.shows).take_reply,
                message.id,
                message.content,
                self._seen,
                wants_change=message.intent == "edit",
                cut_off=message.status == "cut",
            )
        except Exception as error:
            self._notify(f"This reply could not be checked for edits. {explained(error)}")
        else:
            if proposal:
                self._reply.tell(Proposed(proposal))

    async def _ready_model(self) -> Pick:
        models, name = self._core.models, self._planner.model_name
        async with aclosing((await models.registry.resolve(name)).prepare()) as steps:
            async for step in steps:
                self._reply.tell(step if isinstance(step, Progress) else Notice(step.text))
        return await models.pick(self._core.settings, name)

    async def _converse(self, pick: Pick) -> Finish:
        """Ask, and answer the model's look-ups, until it replies in words."""
        repo, room = self._core.repo, self._planner.room(pick.budget)
        tools, lookups = tools_for(repo, self._ask.actor, pick, room), Lookups(room)
        while True:
            request = await self._request(pick, tools, lookups)
            response = await self._stream(pick, request)
            if not (repo and tools and response.calls and request.may_call_tools):
                return response.finish
            said = response.text.strip()
            for result in await asyncio.to_thread(lookups.step, repo, said, response.calls):
                titles = (*self._reply.message.lookups, result.title)
                self._reply.tell(Lookup(result.title), lookups=titles)

    async def _request(self, pick: Pick, tools: tuple[Tool, ...], lookups: Lookups) -> Request:
        repo, budget = self._core.repo, pick.budget
        if repo and self._ask.actor.sees_repo and not repo.retriever.status.ready:
            self._reply.tell(Progress("Looking through the repo"))
        prompt = await asyncio.to_thread(self._planner.prompt, pick, lookups.tokens)
        request = Request(
            model=pick.model.name,
            messages=[*prompt.messages, *lookups.messages],
            reply_tokens=self._ask.actor.afford(prompt.tokens, budget.reply_tokens),
            window=budget.limit + budget.reply_tokens,
            tools=tools,
            may_call_tools=not lookups.used_up,
            cache_key=self._session.id,
        )
        self._size = round(prompt.tokens / budget.ratio) + lookups.tokens + tool_tokens(tools)
        self._show(pick, prompt, lookups)
        await writable(self._session)
        self._reply.save(lambda state: self._remembered(state, prompt, lookups))
        seen = as_seen(request.messages, tools)
        self._core.store.keep_prompt(self._session.id, self._reply.message.id, seen)
        return request

    def _show(self, pick: Pick, prompt: Prompt, lookups: Lookups) -> None:
        """Tell the user what goes out."""
        self._seen |= {snippet.path: snippet.digest for snippet in prompt.snippets}
        sources = [snippet.source for snippet in prompt.snippets]
        for result in lookups.results:
            self._seen |= result.digests
            sources += result.sources
        # Look-ups squeeze the window for this turn alone.
        if not lookups.messages:
            self._notify(*prompt.notices, prompt.trim_notice)
            in_code = [line for snippet in prompt.snippets for line in snippet.held_back]
            way_out = " /unmask sends the question again as it is." * self._ask.actor.is_owner
            self._notify_masked([*prompt.held_back_asked, *self._unheard(in_code)], way_out)
        self._notify_masked(self._unheard(lookups.held_back))
        fields = {
            "model": pick.model.id,
            "sources": tuple(dict.fromkeys(sources)),
            "recalled": prompt.recalled,
        }
        self._reply.tell(Context(replace(self._reply.message, **fields), prompt), **fields)

    def _remembered(self, state: State, prompt: Prompt, lookups: Lookups) -> State:
        """What the next turn starts from."""
        held_back = dict.fromkeys([*prompt.held_back, *lookups.held_back])
        state = replace(state, held_back=tuple(held_back))
        if lookups.messages:
            return state
        subject = prompt.subject if self._planner.owns_subject else ()
        return replace(
            state,
            window=prompt.window,
            subject=subject or state.subject,
            code_tokens=prompt.parts.files,
            recall_tokens=prompt.parts.recall,
        )

    async def _stream(self, pick: Pick, request: Request) -> _Response:
        reply, before, response = self._reply, self._reply.message, _Response()
        undo = {"content": before.content, "reasoning": before.reasoning}
        try:
            async with aclosing(stream_with_retries(pick.model.provider, request)) as deltas:
                async for delta in deltas:
                    if isinstance(delta, Retrying):
                        self._count_broken(pick, response)
                        response = _Response()
                        wait = (delta.reason, delta.seconds, delta.attempt, delta.attempts)
                        reply.tell(Retry(*wait, replace(reply.message, **undo)), **undo)
                    else:
                        self._take(delta, response)
        except BaseException:
            self._count_broken(pick, response)
            raise
        self._count(pick, response)
        return response

    def _take(self, delta: Delta, response: _Response) -> None:
        reply = self._reply
        match delta:
            case Text(text):
                if reply.message.content and not response.text:
                    text = f"\n\n{text}"
                response.text += text
                reply.tell(Text(text), content=reply.message.content + text)
            case Reasoning(text):
                response.reasoning += text
                reply.tell(delta, reasoning=reply.message.reasoning + text)
            case ToolCall():
                response.calls.append(delta)
            case Finish():
                response.finish = delta
            case Progress():
                reply.tell(delta)

    def _take_back(self, error: Exception) -> None:
        """The answer starts over, and must not say its opening twice."""
        message, undo = self._reply.message, {"content": "", "reasoning": ""}
        if message.content or message.reasoning:
            self._reply.tell(Retry(str(error), 0, 2, 2, replace(message, **undo)), **undo)

    def _count(self, pick: Pick, response: _Response) -> None:
        reported = response.finish.usage
        self._reply.spend(self._core.models.spent(pick, self._size, response.output, reported))

    def _count_broken(self, pick: Pick, response: _Response) -> None:
        """An attempt that had begun to answer is paid for."""
        if response.output:
            self._count(pick, response)

    def _unheard(self, held_back: list[str]) -> list[str]:
        """The same code goes out turn after turn. Its secrets are announced once."""
        return [line for line in held_back if line not in self._planner.state.held_back]

    def _notify_masked(self, held_back: list[str], way_out: str = "") -> None:
        if new := [line for line in dict.fromkeys(held_back) if line not in self._told]:
            self._told.update(new)
            self._notify(f"Masked before sending: {'; '.join(new)}.{way_out}")

    def _notify(self, *texts: str) -> None:
        for text in texts:
            if text and text not in self._told:
                self._told.add(text)
                self._reply.tell(Notice(text))


def explained(error: Exception) -> str:
    if isinstance(error, ChatcoreError):
        return str(error)
    logging.getLogger("chatcore").debug("A turn failed", exc_info=error)
    return f"{type(error).__name__}: {error}"
