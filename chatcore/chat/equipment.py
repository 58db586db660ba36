"""The tools that a turn may use, and the owner's consent to what they write and run."""

import time
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from chatcore.chat.ask import Ask
from chatcore.chat.events import Asking, Changed, Event
from chatcore.chat.record import Record
from chatcore.chat.repo import Repo
from chatcore.chat.services import Services
from chatcore.edits import EditError, Proposal
from chatcore.history.links import LinkStore
from chatcore.history.messages import Message
from chatcore.tools.approval import MESSAGE_FIRST, Consent, Decision, Request
from chatcore.tools.editing import editing_actions
from chatcore.tools.git import git_actions
from chatcore.tools.permissions import Permissions
from chatcore.tools.reading import reading_actions
from chatcore.tools.registry import Action
from chatcore.tools.running import run_action
from chatcore.tools.shell import Printed


class RunningTurn(Struct, frozen=True):
    """The running turn, as its tools know it. The default serves to count their tokens."""

    reply: str = ""
    tell: Callable[[Event], None] = lambda event: None
    seen: Callable[[], Mapping[str, str]] = dict
    """The digest of each file that the model has been shown so far."""
    is_interrupted: Callable[[], bool] = bool


def actions_for(
    services: Services,
    record: Record,
    ask: Ask,
    earlier: Sequence[Message],
    turn: RunningTurn | None = None,
) -> list[Action]:
    repo, turn = services.repo, turn or RunningTurn()
    # A guest gets none: git's log and diff hold more than the owner opened to them.
    if repo is None or not ask.rights.is_owner:
        return []
    changes = repo.changes_in(record)
    consent, outputs = consent_for(services, repo, record, turn), record.activity.outputs
    attachments = [each for message in (*earlier, ask.question) for each in message.attachments]
    return [
        *reading_actions(repo.workspace, repo.retriever, attachments, changes.files, outputs),
        *git_actions(repo.workspace, changes.files),
        *editing_actions(changes, turn.reply, turn.seen),
        run_action(repo.workspace, consent, outputs, display(record, turn)),
        *repo.servers.actions(consent, outputs),
    ]


def consent_for(services: Services, repo: Repo, record: Record, turn: RunningTurn) -> Consent:
    policy, changes = services.policy, repo.changes_in(record)

    async def approve(request: Request) -> Decision:
        if turn.is_interrupted():
            return MESSAGE_FIRST
        return await record.activity.ask(Asking(request, turn.reply), turn.tell)

    def accept(edits: Proposal) -> None:
        try:
            if undone := changes.accept(edits.ids).having("undone").paths:
                raise EditError(f"Not run: the user has undone your edit to {undone[0]}.")
        finally:
            record.events.emit(Changed())

    return Consent(
        permissions=Permissions(repo.workspace.root),
        approve=approve if policy.can_ask else None,
        allow_run=policy.allow_run,
        allow_edits=policy.allow_edits,
        uses_permissions=policy.uses_permissions,
        guests_can_write=lambda: _guests_can_write(record),
        pending=changes.pending,
        accept=accept,
    )


def display(record: Record, turn: RunningTurn) -> Callable[[Printed], None]:
    def show(printed: Printed) -> None:
        record.activity.show(turn.reply, printed)
        turn.tell(printed)

    return show


def _guests_can_write(record: Record) -> bool:
    """The record of links is asked, since another process may be serving one."""
    return any(
        link.conversation == record.id and link.terms.role == "join"
        for link in LinkStore(record.store).records()
        if not link.ended and link.expires > time.time()
    )
