"""The first half of a turn: route the question, gather code and turns, and fit the budget."""

from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from chatcore.chat.actor import Actor
from chatcore.chat.ask import Ask
from chatcore.chat.lookups import tool_tokens, tools_for
from chatcore.chat.models import Pick
from chatcore.edits import instructions
from chatcore.errors import FileError, MessageTooLong
from chatcore.history.messages import Intent, Message
from chatcore.prompt.assemble import Prompt, assemble
from chatcore.prompt.budget import Budget
from chatcore.prompt.essentials import Draft, room_beside_question
from chatcore.prompt.passages import Passage
from chatcore.retrieval import Gathered, Need
from chatcore.routing import route
from chatcore.workspace.files import FileText, Workspace
from chatcore.workspace.snippets import Snippet, snippet_of

if TYPE_CHECKING:
    from chatcore.chat.session import Session

_GUIDANCE: dict[Intent, str] = {
    "query": "Answer the question below directly; change no files.",
    "research": (
        "Investigate the question below across the files shown: trace how the parts connect, "
        "cite path:line for each finding, and name what you could not check."
    ),
    "edit": instructions(),
}
"""The model is told what became of the edits that it proposed in this many recent messages."""


class Planner:
    """Builds the prompts of one turn from the conversation as it stood when the turn began."""

    def __init__(self, session: "Session", ask: Ask) -> None:
        self._session = session
        self._ask = ask
        self._repo = session.core.repo
        with session.lock:
            self.state = session.state
            self.branch = session.tree.branch(ask.question.parent if ask.placed else session.leaf)
        reply = self._latest("assistant")
        self.intent = ask.intent or route(ask.question.content, reply.intent, reply.content)

    @property
    def model_name(self) -> str | None:
        return self._ask.model or self._session.core.settings.model_for(self.intent)

    @property
    def owns_subject(self) -> bool:
        """Code gathered for the owner never carries into a guest's turn, nor the other way."""
        return self._ask.actor.guest == self._session.guest

    def room(self, budget: Budget) -> int:
        """The tokens left beside the question. Raises MessageTooLong."""
        return room_beside_question(self._draft(budget))[2]

    def prompt(self, pick: Pick, looked_up: int = 0) -> Prompt:
        reserved = tool_tokens(tools_for(self._repo, self._ask.actor, pick, self.room(pick.budget)))
        return self._assemble(pick.budget, reserved + looked_up, gathering=True)

    def standing_prompt(self, budget: Budget) -> Prompt:
        """What any next question would be sent with, before code is gathered for it."""
        try:
            return self._assemble(budget, 0, gathering=False)
        except MessageTooLong as error:
            # The panel must still open, for the limit is raised there.
            bare = replace(self._draft(budget), instructions="")
            prompt = assemble(bare, lambda *rooms: None, self._session.recall)
            return replace(prompt, notices=(str(error),))

    def _assemble(self, budget: Budget, reserved: int, *, gathering: bool) -> Prompt:
        files, problems = _read_pins(self._session, self._ask.actor, masked=self._ask.masked)
        guidance = self._guidance(bool(files)) if gathering else ""
        draft = replace(self._draft(budget), files=files, guidance=guidance, reserved=reserved)
        skip = frozenset([*(file.path for file in files), *self.state.dropped_files])
        prompt = assemble(
            draft,
            lambda *rooms: self._gather(skip, *rooms) if gathering else None,
            self._session.recall,
        )
        return replace(prompt, notices=(*problems, *prompt.notices))

    def _draft(self, budget: Budget) -> Draft:
        return Draft(
            question=self._ask.question,
            branch=self.branch,
            budget=budget,
            instructions=self._instructions(budget),
            intent=self.intent,
            window=self.state.window,
            summary=self.state.summary,
            masked=self._ask.masked,
        )

    def _instructions(self, budget: Budget) -> str:
        """A conversation that came from a file may open with a system message of its own."""
        own = [
            # Masked first: half a secret is no longer known for one.
            Passage.masked(m.content, "the system prompt").within(budget.tokens // 4).text
            for m in self.branch.messages[:1]
            if m.role == "system"
        ]
        return "\n\n".join([self._session.core.settings.system_prompt, *own])

    def _guidance(self, has_files: bool) -> str:
        actor = self._ask.actor
        if self._repo is None or not (actor.sees_repo or has_files):
            return ""
        if not actor.is_owner:
            return _GUIDANCE["query" if self.intent == "edit" else self.intent]
        news = self._repo.editor.changes(self._session.id, self._session.tree.shows).news()
        return "\n".join(filter(None, [news, _GUIDANCE[self.intent]]))

    def _gather(
        self, skip: frozenset[str], subject: int, extra: int, named: int
    ) -> Gathered | None:
        question, actor = self._ask.question, self._ask.actor
        if self._repo is None or not actor.sees_repo:
            return None
        need = Need(
            text=question.content,
            pasted="\n".join(attachment.text for attachment in question.attachments),
            subject_tokens=subject,
            extra_tokens=extra,
            named_tokens=named,
            subject=self.state.subject if self.owns_subject else (),
            earlier=self._latest("user").content if self.owns_subject else "",
            skip=skip,
            by_owner=actor.is_owner and not question.author,
        )
        code = self._repo.retriever.gather(need)
        return code if self._ask.masked else _unmasked(code, self._repo.workspace)

    def _latest(self, role: str) -> Message:
        recent = (m for m in reversed(self.branch.messages) if m.role == role)
        return next(recent, Message("user", ""))


def _unmasked(code: Gathered, workspace: Workspace) -> Gathered:
    def reread(snippet: Snippet) -> Snippet:
        # What is no file of the repo, such as a diff, stays masked.
        with suppress(FileError):
            if snippet.held_back and snippet.digest:
                file = workspace.read(snippet.path, named_by_owner=True, masked=False)
                return snippet_of(file, snippet.start, snippet.end, reason=snippet.reason)
        return snippet

    parts = (code.subject, code.extra, code.ranked)
    subject, extra, ranked = (tuple(map(reread, part)) for part in parts)
    return replace(code, subject=subject, extra=extra, ranked=ranked)


def _read_pins(
    session: "Session", actor: Actor, *, masked: bool = True
) -> tuple[list[FileText], list[str]]:
    """The pinned files as they are on disk now, and why any could not be read."""
    repo = session.core.repo
    files: list[FileText] = []
    problems = []
    for path in dict.fromkeys([*actor.lent_files, *session.state.pinned_files]):
        try:
            if repo:
                files.append(
                    repo.workspace.read(path, named_by_owner=actor.is_owner, masked=masked)
                )
        except FileError as error:
            problems.append(f"A pinned file was left out. {error}")
    return files, problems
