"""Attaching a file to the next question."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress

from chatcore.chat.actor import Actor
from chatcore.chat.attaching import cautions
from chatcore.chat.session import Session
from chatcore.chat.turn import Turn
from chatcore.commands.call import Call, Outcome, columns
from chatcore.errors import MessageTooLong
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


def ask_with_tray(
    session: Session, actor: Actor, more: Sequence[Attachment], send: Callable[..., Turn]
) -> Turn:
    """Send a question with what waits for it. If it is refused, that waits again."""
    trays = session.core.trays
    taken = trays.of(session.id, actor)
    turn = send(attachments=[*taken, *more])
    for attachment in taken:
        trays.remove(session.id, actor, attachment.name)

    def put_back(stored: Future[None]) -> None:
        if stored.exception():
            with suppress(MessageTooLong):
                trays.add(session.id, actor, taken)

    turn.stored.add_done_callback(put_back)
    return turn
