"""The state of the budget, for the context panel, the prompt line and /context."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import astuple

from chatcore.chat.actor import OWNER, Actor
from chatcore.chat.ask import Ask, question_from
from chatcore.chat.attaching import with_attachments
from chatcore.chat.equipment import actions_for
from chatcore.chat.held_back import masks_in, secret_files_in
from chatcore.chat.models import ModelFit, limits_of
from chatcore.chat.planning import Planner
from chatcore.chat.session import Session
from chatcore.errors import ChatcoreError, MessageTooLong
from chatcore.history.messages import Attachment, Message, Source, Usage
from chatcore.prompt.assemble import Parts, Prompt
from chatcore.prompt.blocks import Ledger
from chatcore.prompt.budget import Budget
from chatcore.prompt.held import held_in, passage_of
from chatcore.providers.protocol import ModelInfo
from chatcore.workspace.snippets import Snippet

_SAMPLE_QUESTION = "Where is the main function defined, and what does run_command return?"


class PinnedFile(Struct, frozen=True):
    path: str
    tokens: int
    """Zero if the file is gone, or if the budget has no room for it."""
    is_cut: bool


class ContextReport(Struct, frozen=True):
    """The next request, less the question and whatever is gathered for it."""

    limit: int
    max_messages: int
    parts: Parts
    sent: int
    stored: int
    oldest: Message | None
    """The first message of the window."""
    pinned_files: tuple[PinnedFile, ...]
    dropped_files: tuple[str, ...]
    gathered: tuple[Source, ...]
    """The code of the last answer, then that of other files which the prompt still holds."""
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
    session: Session, text: str, attachments: Iterable[Attachment] = (), actor: Actor = OWNER
) -> Prompt:
    """What would be sent. Calls no chat model and stores nothing."""
    core = session.core
    question = question_from(text, actor, [*core.trays.of(session.id, actor), *attachments])
    ask = core.loop.run(with_attachments(core, Ask(question, actor)))
    session.sync()
    planner = Planner(core, session, ask)
    model = core.loop.run(core.models.pick(core.settings, planner.model_name))
    if core.repo and actor.is_owner:
        core.loop.run(core.repo.servers.start())
    return planner.prompt(model, actions_for(core, session, ask, planner.branch.messages))


def warm_up(session: Session) -> None:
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
    ask = Ask(Message("user", "", attachments=core.trays.of(session.id, actor)), actor)
    session.sync()
    planner = Planner(core, session, ask)
    state, messages = planner.state, planner.branch.messages
    model: ModelFit
    try:
        model = core.loop.run(core.models.pick(core.settings, core.settings.model_for()))
    except ChatcoreError:
        model = ModelFit("", ModelInfo(), Budget.of(ModelInfo(), limits_of(core.settings)))
    try:
        prompt = planner.prompt(model, actions_for(core, session, ask, messages), gathering=False)
    except MessageTooLong as error:
        # The panel must still open, for the limit is raised there.
        prompt = Prompt(Ledger(), model.budget, (), [], (), (str(error),), "", len(messages), ())
    on_branch = state.summary and planner.branch.position(state.summary.through) is not None
    return ContextReport(
        limit=model.budget.limit,
        max_messages=model.budget.max_messages,
        parts=prompt.parts,
        sent=len(messages) - prompt.left_out,
        stored=len(messages),
        oldest=next(iter(messages[prompt.left_out : prompt.left_out + 1]), None),
        pinned_files=_pinned((*actor.lent_files, *state.pinned_files), prompt.snippets),
        dropped_files=state.dropped_files,
        gathered=_gathered(session, prompt),
        summary=state.summary.text if state.summary and on_branch else "",
        held_back=_held_back(session, actor, planner, prompt),
        notices=prompt.notices,
        usage=session.usage,
        refreshed=core.repo.retriever.status.refreshed if core.repo else "",
    )


def _held_back(session: Session, actor: Actor, planner: Planner, prompt: Prompt) -> tuple[str, ...]:
    repo, gatherer = session.core.repo, planner.gatherer
    if not (repo and gatherer and actor.is_owner):
        return prompt.held_back
    files = secret_files_in(planner.branch.messages[-2:], repo.workspace)
    return tuple(dict.fromkeys([*files, *masks_in(prompt.ledger.blocks, gatherer.read)]))


def _pinned(paths: Iterable[str], sent: Iterable[Snippet]) -> tuple[PinnedFile, ...]:
    parts: dict[str, list[Snippet]] = {path: [] for path in paths}
    for snippet in sent:
        parts.setdefault(snippet.path, []).append(snippet)
    return tuple(
        PinnedFile(path, passage_of(of).tokens, any(s.is_cut for s in of))
        for path, of in parts.items()
    )


def _gathered(session: Session, prompt: Prompt) -> tuple[Source, ...]:
    state = session.state
    latest = session.messages[-1].sources if session.messages else ()
    listed = {source.path for source in latest}
    earlier = [
        Source(lines.path, lines.start, lines.end, "sent earlier")
        for path, held in held_in(prompt.ledger.blocks).items()
        for lines in held
        if path not in listed
    ]
    settled = {*state.pinned_files, *state.dropped_files}
    return tuple(s for s in (*latest, *earlier) if s.reason != "pinned" and s.path not in settled)
