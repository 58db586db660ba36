"""Commands that run a program, and that say what the model may run."""

from chatcore.chat.ask import OwnCommand
from chatcore.chat.pins import repo_of
from chatcore.commands.call import Call, Choice, CommandError, Outcome
from chatcore.tools.permissions import Permissions, plain_words
from chatcore.tools.testing import proposed_test_command


def run(call: Call) -> Outcome:
    repo_of(call.session)
    return Outcome(turn=call.session.run(OwnCommand(call.argument), call.listener))


def test(call: Call) -> Outcome:
    chosen = call.argument or _permissions(call).read().test
    command = chosen or proposed_test_command(repo_of(call.session).workspace)
    if not command:
        raise CommandError("This repo's files name no way to test it. Say: /test COMMAND")
    own = OwnCommand(command, is_test=True, asks_first=not chosen)
    return Outcome(turn=call.session.run(own, call.listener))


def permissions(call: Call) -> Outcome:
    allowed, policy = _permissions(call).read(), call.core.policy
    lines = [f"/test runs: {allowed.test}"] if allowed.test else []
    lines += [f"Until Chatcore stops, by --allow-run: {words}" for words in policy.allow_run]
    if policy.allow_edits:
        lines.append("Until Chatcore stops, by --allow-edits: edits are applied without asking.")
    if allowed.commands:
        lines.append("In this repo, the model may run these unasked. Pick one to withdraw it.")
    else:
        lines.append("This repo has no standing permissions.")
    choices = tuple(Choice(words, f"/withdraw {words}") for words in allowed.commands)
    return Outcome("\n".join(lines), choices=choices)


def allow(call: Call) -> Outcome:
    if not plain_words(call.argument):
        raise CommandError("Give the first words of one command, with no operators or variables.")
    _permissions(call).allow(call.argument)
    return Outcome(f"In this repo, the model may now run commands that begin: {call.argument}")


def withdraw(call: Call) -> Outcome:
    standing = _permissions(call).read().commands
    named = plain_words(call.argument)
    gone = [words for words in standing if not call.argument or plain_words(words) == named]
    if not gone:
        raise CommandError("There is no such permission. /permissions lists them.")
    _permissions(call).withdraw(gone)
    return Outcome(f"Withdrawn: {', '.join(gone)}")


def _permissions(call: Call) -> Permissions:
    return Permissions(repo_of(call.session).workspace.root)
