"""Asking, stopping and asking again. Whatever is typed goes through the command table."""

import asyncio
from functools import partial
from typing import Annotated

from msgspec import Meta

from chatcore.chat.turn import Turn
from chatcore.commands import Outcome, complete_argument, is_command, submit
from chatcore.history.messages import Intent
from chatcore.web.feed import encode
from chatcore.web.tab import Tab
from chatcore.web.views import View

_EXIT_QUESTION = "Close this conversation and stop Chatcore?"
_GOODBYE = "Chatcore has stopped, and everything is saved. You can close this tab."
_GOODBYE_SECONDS = 0.1


QuestionId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{24}\Z")]


async def _until_stored(turn: Turn) -> None:
    """Raises if the question is refused, so that it stays in the composer."""
    await asyncio.wrap_future(turn.stored)


async def send(
    tab: Tab, *, text: str, confirmed: bool = False, id: QuestionId | None = None
) -> View | None:
    """Returns None for a question. For a command it returns what to ask first, if anything.

    A question that is sent again with the same `id` is not asked twice.
    """
    session = tab.session
    if id and session.has_question(id):
        return None

    def enter() -> Outcome:
        return submit(session, text, actor=tab.actor, confirmed=confirmed, question_id=id)

    outcome = await asyncio.to_thread(enter) if is_command(text) else enter()
    if outcome.turn:
        await _until_stored(outcome.turn)
    elif outcome.confirm or (outcome.exit and not confirmed):
        return {"question": outcome.text or _EXIT_QUESTION}
    else:
        _draw(tab, text, outcome)
    return {} if is_command(text) else None


def _draw(tab: Tab, command: str, outcome: Outcome) -> None:
    if outcome.exit:
        for each in tab.tabs:
            each.send(encode("closed", text=_GOODBYE))
        asyncio.get_running_loop().call_later(_GOODBYE_SECONDS, tab.tabs.on_exit)
    elif outcome.session:
        tab.show(outcome.session, outcome.focus)
        tab.send(encode("toast", text=outcome.text))
    elif outcome.connect is not None:
        tab.send(encode("connect", target=outcome.connect))
    else:
        # What follows /connect may be a key.
        command = "/connect" if command.split()[0].lower() == "/connect" else command
        text = tab.viewer.redactor.text(outcome.text)
        tab.send(encode("output", command=command, text=text, choices=outcome.choices))


async def revise(tab: Tab, *, message: str, text: str) -> None:
    """Ask a new version of a question, on a branch of its own."""
    await _until_stored(tab.session.send(text, actor=tab.actor, replacing=message))


async def retry(
    tab: Tab, *, message: str, model: str | None = None, intent: Intent | None = None
) -> None:
    again = partial(tab.session.retry, message, actor=tab.actor, model=model, intent=intent)
    await _until_stored(await asyncio.to_thread(again))


async def stop(tab: Tab) -> None:
    tab.session.stop(tab.actor)


async def switch(tab: Tab, *, message: str) -> None:
    """Show another version of a message."""
    await asyncio.to_thread(tab.session.switch, message)
    tab.show(tab.session, message)


def complete(tab: Tab, *, command: str, typed: str) -> list[str]:
    return complete_argument(tab.session, command, typed, tab.actor)
