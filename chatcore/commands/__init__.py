"""The one command table, and the one door through which a typed line enters a conversation."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import partial

from chatcore.chat.actor import OWNER, Actor
from chatcore.chat.core import core_of
from chatcore.chat.events import Listener
from chatcore.chat.session import Session
from chatcore.chat.transfer import saved_names
from chatcore.commands import connect, context, conversations, edits, running, sharing, turns
from chatcore.commands.attachments import ask_with_tray, attach
from chatcore.commands.call import Call, Choice, Command, CommandError, Outcome, columns
from chatcore.errors import NotAllowed
from chatcore.history.messages import Attachment
from chatcore.text import normalised

__all__ = [
    "COMMANDS",
    "Choice",
    "Command",
    "CommandError",
    "Outcome",
    "available",
    "complete_argument",
    "is_command",
    "submit",
]

# A second slash or a dot makes it a path, as in "/api/users returns 500".
_COMMAND = re.compile(r"\s*/([A-Za-z][\w-]*)(?:\s(.*))?", re.DOTALL)
_TAKE_SENTENCES = ("search", "folders", "summary")
# "/test fails on CI, why?" must not reach a shell, but "/run echo $?" and "/add a?" are commands.
_QUESTION = re.compile(r"\w\S* \S.* \w+[?？]")


def _help(call: Call) -> Outcome:
    return Outcome(columns([(c.usage, c.help) for c in available(call.session, call.actor)]))


# fmt: off
COMMANDS = {command.name: command for command in (
    Command("help", "List the commands", _help, guests="joined"),
    Command("clear", "Start afresh; this conversation stays in the list",
            conversations.clear, guests="own"),
    Command("save", "Save to a file", conversations.save, "[file]", "saved"),
    Command("load", "Load a saved or exported file", conversations.load, "[file]", "saved"),
    Command("open", "List the conversations, or open one",
            conversations.open_one, "[id]", guests="own"),
    Command("search", "Find messages by words and meaning",
            conversations.search, "words", guests="own"),
    Command("folders", "List or search the conversations of your other folders",
            conversations.folders, "[words]"),
    Command("delete", "Move this conversation, or another, to the trash",
            conversations.delete, "[id]", guests="own"),
    Command("trash", "List the deleted conversations, or erase them",
            conversations.trash, "[empty]", guests="own"),
    Command("restore", "Bring back the last deleted conversation, or another",
            conversations.restore, "[id]", guests="own"),
    Command("history", "List the latest messages", context.history, "[count]", guests="own"),
    Command("context", "Show how the token budget is spent", context.show, guests="own"),
    Command("prompt", "Show what the model saw", context.prompt, "[number]", guests="own"),
    Command("files", "List the pinned and gathered files", context.files, guests="own"),
    Command("add", "Pin a file, a folder or a pattern", context.add, "path", "path", guests="own"),
    Command("attach", "Send a log, picture or PDF with the next question; alone, list those",
            attach, "[file]", "path"),
    Command("drop", "Unpin, stop gathering or detach a file; alone, unpin all",
            context.drop, "[path]", "pinned", guests="own"),
    Command("pin", "Keep a message in every prompt, or let it go",
            context.pin, "[number]", guests="own"),
    Command("summary", "Show or replace the running summary",
            context.summary, "[text]", guests="own"),
    Command("refresh", "Index the repo again", context.refresh),
    Command("model", "List the models, or switch", turns.model, "[name]", "model"),
    Command("connect", "Connect a provider by its key, or any server by its address",
            connect.connect_command, "[provider|address]"),
    Command("disconnect", "Remove a provider's saved key and address",
            connect.disconnect_command, "provider"),
    Command("effort", "Show or set how hard the model thinks", turns.effort,
            "[low|medium|high|auto]"),
    Command("retry", "Answer again, also as query, research or edit, or on a model",
            turns.retry, "[route|model]", "model", guests="own"),
    Command("unmask", "Send the last question again with its secrets unmasked", turns.unmask),
    Command("accept", "Apply the proposed edits, or one file's", edits.accept, "[path]", "path"),
    Command("reject", "Discard the proposed edits, or one file's", edits.reject, "[path]", "path"),
    Command("undo", "Take back the last accepted edits", edits.undo),
    Command("changes", "List this conversation's edits, or show one file's",
            edits.changes, "[path]", "path"),
    Command("fix", "Have the model redo failed edits, or mend your failed command", edits.fix),
    Command("run", "Run a shell command; its output joins the conversation",
            running.run, "command"),
    Command("test", "Run this repo's tests, or set the command that does",
            running.test, "[command]"),
    Command("permissions", "List what the model may run without asking", running.permissions),
    Command("allow", "Let the model run commands that begin so, in this repo",
            running.allow, "words"),
    Command("withdraw", "Withdraw a permission; alone, withdraw all", running.withdraw, "[words]"),
    Command("share", "Make a link for teammates; alone, also list the links and their guests",
            sharing.share, "[reach] [role]"),
    Command("unshare", "Revoke every link, or one", sharing.unshare, "[id]"),
    Command("exit", "Leave; everything is saved", conversations.leave),
    Command("quit", "The same as /exit", conversations.leave),
)}
# fmt: on


def is_command(line: str) -> bool:
    """Whether the line is a command or a slip for one, unlike "/login returns 500, why?"."""
    if (match := _COMMAND.fullmatch(line)) is None:
        return False
    name, words = match[1].lower(), (match[2] or "").split()
    if not words or name in _TAKE_SENTENCES:
        return True
    if name in COMMANDS and COMMANDS[name].argument:
        return not _QUESTION.fullmatch(" ".join(words))
    if words[-1].endswith(("?", "？")):
        return False
    return len(words) == 1 or bool(get_close_matches(name, COMMANDS, cutoff=0.75))


def submit(
    session: Session,
    line: str,
    *,
    actor: Actor = OWNER,
    attachments: Sequence[Attachment] = (),
    confirmed: bool = False,
    question_id: str | None = None,
    listener: Listener | None = None,
) -> Outcome:
    """Run a command, which may block, or start a turn, which does not. Raises ChatcoreError."""
    match = _COMMAND.fullmatch(line)
    if match is None or not is_command(line):
        send = partial(session.send, line, actor=actor, id=question_id, listener=listener)
        return Outcome(turn=ask_with_tray(session, actor, attachments, send))
    if attachments:
        raise CommandError("A command takes no files. Send them with a question.")
    command = COMMANDS.get(match[1].lower())
    if command is None:
        raise CommandError(f"Unknown command: /{match[1]} (type /help for available commands)")
    if command not in available(session, actor):
        raise NotAllowed(f"Only the owner can use /{command.name} here.")
    typed = (match[2] or "").strip()
    # To a shell, quotes around a whole line mean a program with spaces in its name.
    argument = normalised(typed if command.run in (running.run, running.test) else _unquoted(typed))
    if argument and not command.argument:
        raise CommandError(f"/{command.name} takes nothing after it.")
    if not argument and command.argument[:1].isalpha():
        raise CommandError(f"Usage: {command.usage}")
    session.sync()
    return command.run(Call(session, actor, argument, confirmed, listener))


def available(session: Session, actor: Actor) -> list[Command]:
    allowed = ("own", "joined") if actor.guest == session.guest else ("joined",)
    return [c for c in COMMANDS.values() if actor.is_owner or c.guests in allowed]


def complete_argument(session: Session, name: str, typed: str, actor: Actor = OWNER) -> list[str]:
    """What may follow `/name`, given the part that is typed so far. May block."""
    command, core = COMMANDS.get(name.lower()), core_of(session)
    if command is None or command not in available(session, actor):
        return []
    options: Iterable[str] = ()
    match command.completes:
        case "path" if core.repo and actor.sees_repo:
            return core.repo.picker.find(typed)
        case "pinned":
            attached = (each.name for each in core.trays.of(session.id, actor))
            options = [*attached, *session.state.pinned_files]
        case "saved":
            options = saved_names(core)
        case "model" if actor.is_owner:
            options = [model for offer in core.offers() for model in offer.models]
    return [option for option in options if typed.casefold() in option.casefold()][:20]


def _unquoted(text: str) -> str:
    quoted = len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”", "‘’")
    # In `"a" or "b"` the outer quotes are no pair.
    return text[1:-1] if quoted and text[-1] not in text[1:-1] else text
