"""The owner's decisions on a conversation's edits. Each has every open window redrawn."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from chatcore.chat.pins import repo_of
from chatcore.chat.session import Session
from chatcore.edits import ChangeSet, EditError, Proposal
from chatcore.errors import SettingError
from chatcore.tools.permissions import Permissions
from chatcore.tools.testing import proposed_test_command


def changes_of(session: Session) -> ChangeSet | None:
    """The change set of whichever branch is showing. None in a chat without a repo."""
    repo = session.core.repo
    return repo.changes_in(session) if repo else None


def proposals_of(session: Session, messages: Collection[str]) -> dict[str, Proposal]:
    changes = changes_of(session)
    return changes.cards(messages) if changes else {}


def undecided(session: Session) -> Proposal:
    """The change set. Raises EditError if it is empty."""
    changes = _changes(session)
    if proposal := changes.undecided():
        return proposal
    if changes.history().files:
        raise EditError("No edits are waiting. /changes lists those that were decided.")
    raise EditError(
        "No edits have been proposed. If a reply only shows the new code, ask for it as an edit, "
        "or choose a stronger model with /model."
    )


def history(session: Session) -> Proposal:
    return _changes(session).history()


def accept(session: Session, ids: Collection[int] | None = None, again: bool = False) -> Proposal:
    """Write those files, or the whole change set. `again` also writes files that were undone."""
    with _deciding(session) as changes:
        return changes.accept(undecided(session).ids if ids is None else ids, again=again)


def reject(session: Session, ids: Collection[int] | None = None) -> Proposal:
    with _deciding(session) as changes:
        return changes.reject(undecided(session).ids if ids is None else ids)


def undo(session: Session, steps: Collection[int] | None = None) -> Proposal:
    """Take back those accepts, or the conversation's last."""
    with _deciding(session) as changes:
        if steps is None:
            steps = changes.history().steps[-1:]
            if not steps:
                raise EditError("There is no accepted edit to undo in this conversation.")
        return changes.undo(steps)


def bring_back(session: Session, ids: Collection[int]) -> Proposal:
    replies = (message.id for message in reversed(session.messages) if message.role == "assistant")
    with _deciding(session) as changes:
        return changes.bring_back(ids, next(replies, ""))


def tests_on_offer(session: Session) -> str:
    """The command that /test would run or propose. Empty if there is none, or nobody to ask."""
    workspace = repo_of(session).workspace
    # The edits are written by now, and a broken file of permissions must not seem to undo that.
    with suppress(SettingError):
        if session.core.policy.can_ask:
            return Permissions(workspace.root).read().test or proposed_test_command(workspace)
    return ""


def _changes(session: Session) -> ChangeSet:
    return repo_of(session).changes_in(session)


@contextmanager
def _deciding(session: Session) -> Iterator[ChangeSet]:
    session.sync()
    changes = _changes(session)
    before = changes.overview()
    try:
        yield changes
    finally:
        # Also after a refusal, which may have found a conflict.
        redraw(session, {reply for reply, *_ in before ^ changes.overview()})


def redraw(session: Session, replies: Collection[str]) -> None:
    """A reply that is still being written is redrawn by its turn."""
    known = (session.tree.by_id.get(id) for id in replies)
    if ids := [message.id for message in known if message and message.status != "streaming"]:
        session.rewrite(ids)
