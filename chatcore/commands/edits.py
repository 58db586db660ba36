"""Commands that decide on the model's proposed edits."""

from chatcore.chat.decisions import decide, newest_proposal, undo_edits
from chatcore.commands.call import Call, CommandError, Outcome, columns
from chatcore.edits import Proposal


def accept(call: Call) -> Outcome:
    return _states(decide(call.session, "accept", path=call.argument or None))


def reject(call: Call) -> Outcome:
    return _states(decide(call.session, "reject", path=call.argument or None))


def undo(call: Call) -> Outcome:
    return _states(undo_edits(call.session))


def fix(call: Call) -> Outcome:
    proposal = newest_proposal(call.session)
    if not (proposal and proposal.retry_request):
        raise CommandError("No edit has failed.")
    turn = call.session.send(proposal.retry_request, intent="edit", listener=call.listener)
    return Outcome(turn=turn)


def _states(proposal: Proposal) -> Outcome:
    return Outcome(columns([(file.path, file.state) for file in proposal.files]))
