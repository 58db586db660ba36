"""Commands that start, store, find and leave conversations."""

import re
from pathlib import Path

from chatcore.chat import other_folders, transfer
from chatcore.commands.call import Call, Choice, CommandError, Outcome, number_in
from chatcore.history.store import TRASH_DAYS

_NO_SUCH = "There is no such conversation. /open lists them."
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
        text = "Conversations" if choices else "No conversations yet."
        if call.actor.is_owner and other_folders.stores(call.core):
            text = f"{text.rstrip('.')} in this folder. /folders lists those of the others."
        return Outcome(text, choices=choices)
    id, _, message = " ".join(call.argument.split()).partition(" ")
    if session := call.core.open(id, call.actor.guest):
        text = f'Opened "{session.title}".'
    elif call.actor.is_owner and (copied := other_folders.copy_here(call.core, id)):
        session, folder = copied
        text = f'Opened a copy of "{session.title}". The original stays with {folder}.'
    else:
        raise CommandError(_NO_SUCH)
    if message:
        session.switch(message)
    return Outcome(text, session=session, focus=message or None)


def folders(call: Call) -> Outcome:
    choices = tuple(
        Choice(each.title, each.command, f"{each.folder}  {each.updated[:10]}")
        for each in other_folders.find(call.core, call.argument, _LISTED)
    )
    text = "Conversations of other folders" if choices else "None was found in another folder."
    return Outcome(text, choices=choices)


def delete(call: Call) -> Outcome:
    core, guest = call.core, call.actor.guest
    session = core.open(call.argument, guest) if call.argument else call.session
    if session is None:
        raise CommandError(_NO_SUCH)
    if session.header is None:
        raise CommandError("There is nothing to delete yet.")
    core.delete(session)
    return Outcome(
        f'Moved "{session.title}" to the trash. /restore brings it back within {TRASH_DAYS} days.',
        session=core.new(guest) if session is call.session else None,
    )


def trash(call: Call) -> Outcome:
    if call.argument.lower() not in ("", "empty"):
        raise CommandError("Usage: /trash [empty]")
    deleted = call.core.store.trash(call.actor.guest)
    if not deleted:
        return Outcome("The trash is empty.")
    if not call.argument:
        choices = tuple(
            Choice(each.title, f"/restore {each.id}", f"deleted {each.deleted.astimezone():%d %b}")
            for each in deleted
        )
        text = f"Each is erased {TRASH_DAYS} days after it was deleted, or now with /trash empty."
        return Outcome(text, choices=choices)
    call.core.store.empty_trash(call.actor.guest)
    call.core.announce()
    return Outcome("The trash is empty now.")


def restore(call: Call) -> Outcome:
    deleted = [each.id for each in call.core.store.trash(call.actor.guest)]
    id = call.argument or next(iter(deleted), "")
    if (session := call.core.restore(id, call.actor.guest)) is None:
        raise CommandError("There is no such conversation in the trash. /trash lists them.")
    return Outcome(f'Restored "{session.title}".', session=session)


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
