"""Attaching a file to the next question."""

from chatcore.chat.attaching import cautions
from chatcore.commands.call import Call, Outcome, columns
from chatcore.history.messages import Attachment
from chatcore.prompt.passages import attachment_tokens
from chatcore.workspace.attachments import attachment_at


def attach(call: Call) -> Outcome:
    core, session = call.core, call.session
    if call.argument:
        core.trays.add(session.id, call.actor, [attachment_at(call.argument, core.folder)])
        core.announce()
    if not (tray := core.trays.of(session.id, call.actor)):
        return Outcome("Nothing is attached. /attach FILE adds a file to your next question.")
    warnings = core.loop.run(cautions(core, tray))
    return Outcome("\n".join([columns(attached_rows(tray)), *warnings]))


def attached_rows(tray: tuple[Attachment, ...]) -> list[tuple[str, str]]:
    return [
        (each.name, f"goes with your next question, {attachment_tokens(each):,} tokens")
        for each in tray
    ]
