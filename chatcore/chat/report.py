"""The state of the budget, for the context panel, the prompt line and /context."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import astuple, replace

from chatcore.chat.actor import OWNER, Actor
from chatcore.chat.ask import Ask, question_from
from chatcore.chat.planner import Planner
from chatcore.chat.session import Session
from chatcore.errors import ChatcoreError
from chatcore.history.messages import Attachment, Message, Source, Usage
from chatcore.prompt.assemble import Parts, Prompt
from chatcore.prompt.budget import Budget
from chatcore.workspace.snippets import Snippet

_SAMPLE_QUESTION = "Where is the main function defined, and what does run_command return?"


class ContextReport(Struct, frozen=True):
    """What the next question will be sent with, taking code and recall as in the last prompt."""

    limit: int
    max_messages: int
    parts: Parts
    sent: int
    stored: int
    oldest: Message | None
    """The first message of the window."""
    pinned_files: tuple[Snippet, ...]
    """With their token cost, and whether they are cut."""
    gathered: tuple[Source, ...]
    """The code that was chosen for the last answer."""
    summary: str
    held_back: tuple[str, ...]
    notices: tuple[str, ...]
    usage: Usage
    """Of the whole conversation, summaries included."""
    refreshed: str
    """When the files were last indexed, in ISO 8601; empty if never."""

    @property
    def tokens(self) -> int:
        return sum(astuple(self.parts))

    @property
    def cache_hit_rate(self) -> float | None:
        usage = self.usage
        known = usage.cached_tokens is not None and usage.prompt_tokens
        return (usage.cached_tokens or 0) / usage.prompt_tokens if known else None


def preview(
    session: Session, text: str, attachments: tuple[Attachment, ...] = (), actor: Actor = OWNER
) -> Prompt:
    """What would be sent. Calls no chat model and stores nothing."""
    core = session.core
    session.sync()
    planner = Planner(session, Ask(question_from(text, actor, attachments), actor))
    return planner.prompt(core.loop.run(core.models.pick(core.settings, planner.model_name)))


def rehearse(session: Session) -> None:
    """Build a prompt and drop it, so that the first question finds all that it needs loaded.

    That is the libraries, the tokenizer and this conversation's index for recall.
    """
    repo = session.core.repo
    if not session.turns and (repo is None or repo.retriever.status.ready):
        # A real question meets the same fault, and reports it.
        with suppress(ChatcoreError):
            preview(session, _SAMPLE_QUESTION)


def context_report(session: Session, actor: Actor = OWNER) -> ContextReport:
    """Blocks for a few milliseconds, or longer while the model's window is first looked up."""
    core = session.core
    session.sync()
    planner = Planner(session, Ask(Message("user", ""), actor, intent="query"))
    try:
        budget = core.loop.run(core.models.pick(core.settings, core.settings.model_for())).budget
    except ChatcoreError:
        budget = Budget(core.settings.max_tokens or 8000, core.settings.max_messages)
    prompt = planner.standing_prompt(budget)
    state, messages = planner.state, planner.branch.messages

    free = max(budget.limit - sum(astuple(prompt.parts)), 0)
    gathered = _gathered(session)
    code = min(max(state.code_tokens - prompt.parts.files, 0), free) if gathered else 0
    recall = min(state.recall_tokens, free - code)
    on_branch = state.summary and planner.branch.position(state.summary.through) is not None
    return ContextReport(
        limit=budget.limit,
        max_messages=budget.max_messages,
        parts=replace(prompt.parts, files=prompt.parts.files + code, recall=recall),
        sent=len(prompt.messages) - 2,
        stored=len(messages),
        oldest=next(iter(messages[prompt.left_out : prompt.left_out + 1]), None),
        pinned_files=tuple(prompt.snippets),
        gathered=gathered,
        summary=state.summary.text if state.summary and on_branch else "",
        held_back=tuple(dict.fromkeys([*prompt.held_back, *state.held_back])),
        notices=prompt.notices,
        usage=session.usage,
        refreshed=core.repo.retriever.status.refreshed if core.repo else "",
    )


def _gathered(session: Session) -> tuple[Source, ...]:
    state = session.state
    settled = {*state.pinned_files, *state.dropped_files}
    sources = session.messages[-1].sources if session.messages else ()
    return tuple(s for s in sources if s.reason != "pinned" and s.path not in settled)
