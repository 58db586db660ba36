"""Commands that decide on the model's edits."""

from chatcore.chat import decisions
from chatcore.chat.own_command import fix_request
from chatcore.commands.call import Call, Choice, CommandError, Outcome, columns
from chatcore.edits import Proposal


def accept(call: Call) -> Outcome:
    changes = decisions.changes_of(call.session)
    if changes and not _waits(changes.undecided(), call.argument) and (decided := _last(call)):
        if decided.having("rejected").files:
            decisions.bring_back(call.session, decided.ids)
        return _written(call, decisions.accept(call.session, decided.ids, again=True))
    return _written(call, decisions.accept(call.session, _chosen(call).ids))


def reject(call: Call) -> Outcome:
    return _states(decisions.reject(call.session, _chosen(call).ids))


def undo(call: Call) -> Outcome:
    return _states(decisions.undo(call.session))


def fix(call: Call) -> Outcome:
    changes = decisions.changes_of(call.session)
    proposal = changes.undecided() if changes else None
    last = call.session.messages[-1:]
    request = (fix_request(last[0]) if last else "") or (proposal and proposal.retry_request)
    if not request:
        raise CommandError("No edit has failed, and no command of yours just now.")
    turn = call.session.send(request, intent="edit", listener=call.listener)
    return Outcome(turn=turn)


def changes(call: Call) -> Outcome:
    history = decisions.history(call.session)
    if not history.files:
        return Outcome("This conversation has made no edits.")
    if call.argument:
        return Outcome(history.named(call.argument).diff_text)
    rows = [(file.label, f"+{file.added} -{file.removed} {file.state}") for file in history.files]
    return Outcome(columns(rows))


def _chosen(call: Call) -> Proposal:
    proposal = decisions.undecided(call.session)
    return proposal.named(call.argument) if call.argument else proposal


def _waits(proposal: Proposal | None, path: str) -> bool:
    return proposal is not None and (not path or bool(proposal.matching(path).files))


def _last(call: Call) -> Proposal | None:
    """What /accept means when nothing waits: a named file that was turned down, or a redo."""
    history = decisions.history(call.session)
    if call.argument and history.files:
        newest = history.named(call.argument).files[-1:]
        if newest[0].state == "accepted":
            raise CommandError(f"{newest[0].path} is already accepted. /undo takes it back.")
        return Proposal(history.message, newest)
    # After a later answer, the yes is meant for that one. Running the tests is no answer.
    answers = [m.id for m in call.session.messages if m.role == "assistant" and not m.own_command]
    if answers[-1:] != [history.message]:
        return None
    card = decisions.proposals_of(call.session, [history.message]).get(history.message)
    undone = card.having("undone") if card else None
    return undone if undone and undone.files else None


def _written(call: Call, proposal: Proposal) -> Outcome:
    tests = decisions.tests_on_offer(call.session)
    choices = (Choice("Run the tests", "/test", tests),) if tests else ()
    return Outcome(_states(proposal).text, choices=choices)


def _states(proposal: Proposal) -> Outcome:
    return Outcome(columns([(file.path, file.state) for file in proposal.files]))
