"""The owner's decisions on proposed edits."""

from typing import Literal

from chatcore.chat.pins import repo_of
from chatcore.chat.session import Session
from chatcore.edits import EditError, Proposal

_SEARCHED_MESSAGES = 50
_NO_PROPOSAL = (
    "No edits have been proposed. If a reply only shows the new code, ask for it as an edit, "
    "or choose a stronger model with /model."
)


def proposals_of(session: Session, messages: list[str]) -> dict[str, Proposal]:
    repo = session.core.repo
    return repo.editor.proposals(session.id, messages) if repo else {}


def last_accepted(session: Session) -> str | None:
    """The reply whose edits an undo would take back."""
    return repo_of(session).editor.last_accepted(session.id)


def newest_proposal(session: Session) -> Proposal | None:
    recent = [message.id for message in session.messages[-_SEARCHED_MESSAGES:]]
    proposals = proposals_of(session, recent)
    return next((proposals[id] for id in reversed(recent) if id in proposals), None)


def decide(
    session: Session,
    verdict: Literal["accept", "reject"],
    message: str | None = None,
    path: str | None = None,
) -> Proposal:
    """Decide on a reply's proposal, or on one file of it.

    With no reply named it is the branch's newest proposal, even a decided one: a second /accept
    must not apply older edits that the user passed over.
    """
    editor = repo_of(session).editor
    if message is None:
        if (newest := newest_proposal(session)) is None:
            raise EditError(_NO_PROPOSAL)
        message = newest.message
    # Accepting a second attempt also settles the first.
    affected = {message, *editor.pending(session.id), last_accepted(session)}
    act = editor.accept if verdict == "accept" else editor.reject
    try:
        return act(session.id, message, path)
    finally:
        # A refusal may have found a conflict, which every open window should show.
        session.rewrite(filter(None, affected))


def undo_edits(session: Session) -> Proposal:
    proposal = repo_of(session).editor.undo(session.id)
    session.rewrite(filter(None, [proposal.message, last_accepted(session)]))
    return proposal
