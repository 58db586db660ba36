"""Commands that start, store, find and leave conversations."""

import re
from pathlib import Path

from chatcore.chat import transfer
from chatcore.commands.call import Call, Choice, CommandError, Outcome, number_in

_LISTED = 30
_QUICK_BACKLOG = 300
"""So many messages are embedded in a few seconds. More go on in the background."""


def clear(call: Call) -> Outcome:
    session = call.core.new(call.actor.guest)
    return Outcome("Started afresh. The last conversation stays in the list.", session=session)


def leave(call: Call) -> Outcome:
    return Outcome(exit=True)


def save(call: Call) -> Outcome:
    if not call.session.messages:
        raise CommandError("There is nothing to save yet.")
    try:
        path = transfer.save(
            call.session, call.argument, call.core.sessions_folder, overwrite=call.confirmed
        )
    except transfer.WouldOverwrite as error:
        return Outcome(f"{error} Replace it?", confirm=True)
    return Outcome(f"Saved {len(call.session.messages):,} messages to {path}")


def load(call: Call) -> Outcome:
    """`/load FILE #3` and `/load FILE #all` pick from a file of many conversations."""

    core = call.core
    if not call.argument:
        names = transfer.saved_names(core)
        text = "Saved in" if names else "Nothing is saved in"
        choices = tuple(Choice(name, f"/load {name}") for name in names)
        return Outcome(f"{text} {core.sessions_folder}", choices=choices)

    name, which = call.argument, ""
    path = transfer.locate(name, core.sessions_folder, Path.cwd())
    if not path.is_file() and (picked := re.fullmatch(r"""["']?(.+?)["']? #(\d+|all)""", name)):
        name, which = picked.groups()
        path = transfer.locate(name, core.sessions_folder, Path.cwd())
    found = transfer.read_filled(path)
    if which.isdigit():
        found = [found[number_in(which, len(found), "The conversation") - 1]]
    elif len(found) > 1 and not which:
        choices = tuple(
            Choice(each.title, f"/load {name} #{number}", f"{len(each.messages):,} messages")
            for number, each in enumerate(found[:_LISTED], 1)
        )
        everything = Choice("Import all", f"/load {name} #all")
        return Outcome(
            f"{path.name} holds {len(found):,} conversations.", choices=(everything, *choices)
        )
    session = transfer.bring_in(core, found)
    return Outcome(transfer.describe_loaded(found, session), session=session)


def open_one(call: Call) -> Outcome:
    """`/open ID MESSAGE` also goes to a message, on whichever branch it is."""
    if not call.argument:
        headers = call.core.store.headers(call.actor.guest, _LISTED)
        choices = tuple(Choice(h.title, f"/open {h.id}", h.updated[:10]) for h in headers)
        return Outcome("Conversations" if choices else "No conversations yet.", choices=choices)
    id, _, message = " ".join(call.argument.split()).partition(" ")
    session = call.core.open(id, call.actor.guest)
    if session is None:
        raise CommandError("There is no such conversation in this repo. /open lists them.")
    if message:
        session.switch(message)
    return Outcome(f'Opened "{session.title}".', session=session, focus=message or None)


def search(call: Call) -> Outcome:
    index = call.core.search
    hits = index.find(call.argument, guest=call.actor.guest)
    # Word matches never wait for the embedding model's download; an empty answer may.
    if not hits and 0 < index.backlog() <= _QUICK_BACKLOG:
        hits = index.find(call.argument, guest=call.actor.guest, wait=True)
    choices = tuple(
        Choice(hit.excerpt, f"/open {hit.conversation} {hit.message}", hit.title) for hit in hits
    )
    found = "Matching messages" if hits else "No message matches."
    return Outcome(f"{found}\n{index.problem}".strip(), choices=choices)
