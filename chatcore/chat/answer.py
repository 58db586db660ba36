"""The requests of one turn: the first, those after a refit, and those after look-ups."""

import asyncio
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.chat.ask import Ask
from chatcore.chat.events import Context, Lookup, Notice, Proposed, Retry
from chatcore.chat.lookups import Lookups, as_seen, tool_tokens, tools_for
from chatcore.chat.models import Pick
from chatcore.chat.planner import Planner
from chatcore.chat.reply import Reply
from chatcore.history.messages import Usage
from chatcore.history.store import State
from chatcore.prompt.assemble import Prompt
from chatcore.providers.prices import priced
from chatcore.providers.protocol import (
    Finish,
    Progress,
    PromptTooLong,
    Reasoning,
    Request,
    Text,
    ToolCall,
    ToolsRefused,
)
from chatcore.providers.retry import Retrying, stream_with_retries
from chatcore.tokens import count_tokens

if TYPE_CHECKING:
    from chatcore.chat.session import Session

MAX_REFITS = 4

_ENDINGS: dict[str, dict[str, str]] = {
    "length": {"status": "cut"},
    "filtered": {"status": "cut", "error": "[cut off by the provider's content filter]"},
}


class _Response(Struct):
    prompt_tokens: int
    """By our count."""
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    finish: Finish = field(default_factory=Finish)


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
        self._uncounted: _Response | None = None

    async def write(self) -> None:
        self.pick = pick = await self._ready_model()
        lookups = Lookups(self._planner.room(pick.budget))
        refits = 0
        while True:
            request = await self._request(pick, lookups)
            assert self._uncounted
            try:
                response = await self._stream(pick, request, self._uncounted)
            except ToolsRefused:
                if not request.tools:
                    raise
                pick = self._core.models.without_tools(pick)
            except PromptTooLong as error:
                if (refits := refits + 1) > MAX_REFITS:
                    raise
                pick = self._core.models.refitted(pick, self._uncounted.prompt_tokens, error)
                self._notify(f"Too long for the model: resending in {pick.budget.limit:,} tokens.")
            else:
                if not (response.calls and request.tools and request.may_call_tools):
                    return await self._conclude(pick, response.finish)
                await self._look_up(lookups, response)
                continue
            self.pick, lookups = pick, Lookups(self._planner.room(pick.budget))

    def break_off(self, **fields: Any) -> None:
        """End early. A request that had begun to answer is paid for, so it is counted."""
        if self._reply.message.status != "streaming":
            return
        if self.pick and self._uncounted and self._uncounted.text:
            self._count(self.pick, self._uncounted)
        self._reply.finish(**fields)

    async def _ready_model(self) -> Pick:
        models, name = self._core.models, self._planner.model_name
        async for step in (await models.registry.resolve(name)).prepare():
            self._reply.tell(step if isinstance(step, Progress) else Notice(step.text))
        return await models.pick(self._core.settings, name)

    async def _request(self, pick: Pick, lookups: Lookups) -> Request:
        repo, budget = self._core.repo, pick.budget
        if repo and self._ask.actor.sees_repo and not repo.retriever.status.ready:
            self._reply.tell(Progress("Looking through the repo"))
        prompt = await asyncio.to_thread(self._planner.prompt, pick, lookups.tokens)
        tools = tools_for(repo, self._ask.actor, pick, self._planner.room(budget))
        request = Request(
            model=pick.model.name,
            messages=[*prompt.messages, *lookups.messages],
            reply_tokens=budget.reply_tokens,
            window=budget.limit + budget.reply_tokens,
            tools=tools,
            may_call_tools=not lookups.used_up,
            cache_key=self._session.id,
        )
        size = round(prompt.tokens / budget.ratio) + lookups.tokens + tool_tokens(tools)
        self._uncounted = _Response(size)
        self._show(pick, prompt, lookups)
        self._core.store.keep_prompt(
            self._session.id, self._reply.message.id, as_seen(request.messages, tools)
        )
        return request

    def _show(self, pick: Pick, prompt: Prompt, lookups: Lookups) -> None:
        """Tell the user what goes out, and remember what the next turn should start from."""
        self._seen |= {snippet.path: snippet.digest for snippet in prompt.snippets}
        sources = [snippet.source for snippet in prompt.snippets]
        held_back = list(prompt.held_back)
        for result in lookups.results:
            self._seen |= result.digests
            sources += result.sources
            held_back += result.held_back
        # Look-ups squeeze the window for this turn alone.
        if not lookups.messages:
            self._notify(*prompt.notices)
        if new := [line for line in held_back if line not in self._planner.state.held_back]:
            self._notify_masked(new)

        def remembered(state: State) -> State:
            state = replace(state, held_back=tuple(dict.fromkeys(held_back)))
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

        self._reply.tell(
            lambda reply: Context(reply, prompt),
            model=pick.model.id,
            sources=tuple(dict.fromkeys(sources)),
            recalled=prompt.recalled,
        )
        self._reply.save(remembered)

    async def _stream(self, pick: Pick, request: Request, response: _Response) -> _Response:
        reply, before = self._reply, self._reply.message
        undo = {"content": before.content, "reasoning": before.reasoning}
        async with aclosing(stream_with_retries(pick.model.provider, request)) as deltas:
            async for delta in deltas:
                match delta:
                    case Text(text):
                        if before.content and not response.text:
                            text = f"\n\n{text}"
                        response.text += text
                        reply.tell(Text(text), content=before.content + response.text)
                    case Reasoning(text):
                        reply.tell(delta, reasoning=reply.message.reasoning + text)
                    case Retrying():
                        response.text, response.calls = "", []
                        wait = (delta.reason, delta.seconds, delta.attempt, delta.attempts)
                        reply.tell(Retry(*wait, replace(reply.message, **undo)), **undo)
                    case ToolCall():
                        response.calls.append(delta)
                    case Finish():
                        response.finish = delta
                    case Progress():
                        reply.tell(delta)
        self._count(pick, response)
        return response

    def _count(self, pick: Pick, response: _Response) -> None:
        usage = response.finish.usage
        if usage and usage.prompt_tokens:
            self._core.models.learn_count(pick.model, response.prompt_tokens, usage.prompt_tokens)
        else:
            corrected = pick.budget.corrected
            usage = Usage(corrected(response.prompt_tokens), corrected(count_tokens(response.text)))
        self._reply.usage = usage + (self._reply.usage or Usage())
        self._uncounted = None

    async def _look_up(self, lookups: Lookups, response: _Response) -> None:
        assert self._core.repo
        results = await asyncio.to_thread(
            lookups.step, self._core.repo, response.text.strip(), response.calls
        )
        for result in results:
            titles = (*self._reply.message.lookups, result.title)
            self._reply.tell(Lookup(result.title), lookups=titles)

    async def _conclude(self, pick: Pick, finish: Finish) -> None:
        reply, repo = self._reply, self._core.repo
        if reply.usage:
            reply.usage = await asyncio.to_thread(priced, pick.model, reply.usage)
        reply.finish(**_ENDINGS.get(finish.reason, {"status": "done"}))
        # A failed edit quotes the closest lines of the file, so guests' turns get no proposal.
        if repo and self._ask.actor.is_owner:
            message = reply.message
            proposal = await asyncio.to_thread(
                repo.editor.propose,
                self._session.id,
                message.id,
                message.content,
                self._seen,
                question=self._ask.question.content,
                cut_off=message.status == "cut",
            )
            if proposal:
                reply.tell(Proposed(proposal))

    def _notify_masked(self, held_back: list[str]) -> None:
        way_out = " /unmask sends the question again as it is." if self._ask.actor.is_owner else ""
        self._notify(f"Masked before sending: {'; '.join(dict.fromkeys(held_back))}.{way_out}")

    def _notify(self, *texts: str) -> None:
        for text in texts:
            if text not in self._told:
                self._told.add(text)
                self._reply.tell(Notice(text))
