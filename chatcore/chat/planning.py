"""Building a turn's first prompt from the conversation as it stood when the turn began."""

from collections.abc import Sequence
from datetime import date
from functools import cache

from msgspec.structs import replace

from chatcore import edits
from chatcore.chat import small_models
from chatcore.chat.ask import Ask
from chatcore.chat.gathering import Gatherer
from chatcore.chat.models import ModelFit
from chatcore.chat.record import Record
from chatcore.chat.repo import Repo
from chatcore.chat.services import Services
from chatcore.history.messages import Message, Source
from chatcore.history.tree import Branch
from chatcore.prompt import instructions
from chatcore.prompt.assemble import Prompt, assemble
from chatcore.prompt.draft import Draft, Setup, frame_of
from chatcore.prompt.held import held_in
from chatcore.prompt.passages import Passage
from chatcore.prompt.unasked import Code, Gather
from chatcore.providers.protocol import Tool
from chatcore.retrieval import NAMED_REASON
from chatcore.routing import route
from chatcore.text import normalised
from chatcore.tools.registry import Action
from chatcore.tools.running import told_of_commands

_SEARCHED_MESSAGES = 40
"""How far back a prompt to go on from is looked for, past other people's turns."""
_UNMASKED = "unmasked"
_GONE = "The repo's folder has been moved or deleted, so its code cannot be read."


class Planner:
    def __init__(self, services: Services, record: Record, ask: Ask) -> None:
        self._services, self._record, self._ask = services, record, ask
        with record.lock:
            self.state = record.state
            self.branch = record.tree.branch(ask.question.parent if ask.placed else record.leaf)
        self.is_joiner = not (ask.rights.is_owner or record.guest)
        """Whether a guest asks in the owner's conversation."""
        if self.is_joiner:
            # The model would quote them whatever it is sent, so it gets only what they can read.
            self.branch = Branch.of([message.as_shared() for message in self.branch.messages])
            self.state = replace(self.state, summary=None)
        reply = self._latest("assistant")
        self.intent = ask.intent or route(ask.question.content, reply.intent, reply.content)
        self.model_name = ask.model or services.settings.model_for(self.intent)
        self._gone = services.repo if services.repo and services.repo.is_gone else None
        self._repo = repo = None if self._gone else services.repo
        earlier = self._latest("user").content
        self.gatherer = Gatherer(repo, ask, self.state, earlier) if repo else None
        # A failed edit quotes the closest lines of the file, so guests' turns get no edits.
        self.changes = repo.changes_in(record) if repo and ask.rights.is_owner else None

    def check_length(self, model: ModelFit) -> None:
        """Raises MessageTooLong if the question and the instructions alone do not fit."""
        frame_of(Draft(self._ask.question, self.branch, model.budget, [self._bare(model)]))

    def prompt(
        self, model: ModelFit, actions: Sequence[Action], *, gathering: bool = True
    ) -> Prompt:
        """Blocks. Raises MessageTooLong."""
        draft, problems = self._draft(model, actions)
        gather = self._gather(model) if gathering else lambda *rooms: Code()
        recall = self._record.recall_for_joiners if self.is_joiner else self._record.recall
        prompt = assemble(draft, gather, recall)
        # Secrets that were let out for one question are masked again for the next.
        audience = self._ask.rights.audience if self._ask.masked else _UNMASKED
        return replace(
            prompt,
            ledger=replace(prompt.ledger, audience=audience),
            notices=(*problems, *prompt.notices),
            intent=self.intent,
        )

    def asks_for_rewrite(self, model: ModelFit) -> bool:
        """Whether the model is to write its edit as a rewritten definition."""
        return model.info.is_small and self.intent == "edit" and self.changes is not None

    def _gather(self, model: ModelFit) -> Gather:
        def gather(for_found: int, for_asked: int, held: Sequence[Source]) -> Code:
            code = self.gatherer.code(for_found, for_asked, held) if self.gatherer else Code()
            return small_models.focused(code, self.intent) if model.info.is_small else code

        return gather

    def _draft(self, model: ModelFit, actions: Sequence[Action]) -> tuple[Draft, list[str]]:
        ask, archive = self._ask, self._record.prompts
        recent = reversed(self.branch.messages[-_SEARCHED_MESSAGES:])
        replies = (message.id for message in recent if message.role == "assistant")
        earlier = next((id for id in replies if archive.audience(id) == ask.rights.audience), "")
        draft = Draft(
            question=ask.question,
            branch=self.branch,
            budget=model.budget,
            setups=self._setups(model, actions),
            earlier=archive.read(earlier),
            earlier_reply=earlier,
            model=model.id,
            sees_pictures=model.info.vision is not False,
            notes=self._notes(),
            afterword=edits.instructions(small=True) if self.asks_for_rewrite(model) else "",
            summary=self.state.summary,
            masked=ask.masked,
        )
        if self._gone:
            notice = self._gone.gone_notice if ask.actor.is_owner else _GONE
            return replace(draft, notes=[_GONE]), [notice]
        if self.gatherer is None or (repo := self._repo) is None:
            return draft, []
        pinned, problems = self.gatherer.pinned_files()
        dropped = frozenset([*self.state.dropped_files, *self._ignored_since(draft, repo)])
        read = cache(self.gatherer.read)
        draft = replace(draft, pinned_files=pinned, dropped_files=dropped, read=read)
        if ask.rights.sees_repo:
            place = repo.workspace
            situation = instructions.situation(
                place.name, place.branch(), place.start, date.today()
            )
            if ask.rights.is_owner and model.info.tools:
                policy = self._services.policy
                situation += told_of_commands(
                    place.root, policy.allow_run, standing=policy.uses_permissions
                )
            draft = replace(
                draft, situation=normalised(situation), layout=cache(self.gatherer.layout)
            )
        return draft, problems

    def _ignored_since(self, draft: Draft, repo: Repo) -> list[str]:
        """The files in the last prompt that an ignore rule now keeps from the model."""
        held = held_in(draft.earlier.blocks).keys() - self.state.pinned_files
        held -= set(self._ask.rights.lent_files)
        if not (ignored := [path for path in held if not repo.workspace.allows(path)]):
            return []
        sources = (source for message in self.branch.messages for source in message.sources)
        named = {source.path for source in sources if source.reason == NAMED_REASON}
        return [path for path in ignored if path not in named]

    def _setups(self, model: ModelFit, actions: Sequence[Action]) -> list[Setup]:
        bare = self._bare(model)
        if self._repo is None or not self._ask.rights.sees_repo:
            return [bare]
        usable = actions if model.info.tools else ()
        if model.info.is_small:
            return small_models.setups(bare, usable, self.intent)

        def setup(tools: tuple[Tool, ...], *more: str) -> Setup:
            rules = instructions.working_rules(model.budget, has_tools=bool(tools))
            return Setup("\n\n".join([bare.instructions, rules, *more]), tools)

        if not self._ask.rights.is_owner:
            return [setup(()), bare]
        in_text = edits.instructions()
        every = tuple(action.tool for action in usable)
        own = tuple(action.tool for action in usable if not action.server)
        reading = tuple(action.tool for action in usable if action.only_reads)
        with_edits = [every] if every == own else [every, own]
        setups = [setup(tools, edits.instructions(tools=True)) for tools in with_edits if tools]
        setups += [setup(reading, in_text)] if reading else []
        return [*setups, setup((), in_text), bare]

    def _bare(self, model: ModelFit) -> Setup:
        """A conversation that came from a file may open with a system message of its own."""
        own = [
            # Masked first: half a secret is no longer known for one.
            Passage.masked(m.content, "the system prompt").within(model.budget.tokens // 4).text
            for m in self.branch.messages[:1]
            if m.role == "system"
        ]
        return Setup("\n\n".join([self._services.settings.system_prompt, *own]))

    def _notes(self) -> list[str]:
        if self.changes is None:
            return []
        forced = instructions.FORCED_ROUTES[self._ask.intent] if self._ask.intent else ""
        return [note for note in (self.changes.news(), forced) if note]

    def _latest(self, role: str) -> Message:
        recent = (m for m in reversed(self.branch.messages) if m.role == role)
        return next(recent, Message("user", ""))
