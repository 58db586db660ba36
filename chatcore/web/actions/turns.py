"""Asking, stopping and asking again. Whatever is typed goes through the command table."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from chatcore.chat.events import Event, Listener, Started
from chatcore.chat.turn import Turn
from chatcore.commands import Outcome, complete_argument, is_command, submit
from chatcore.errors import FileError
from chatcore.history.messages import Attachment, Intent
from chatcore.text import decode
from chatcore.tokens import count_tokens
from chatcore.web.feed import encode
from chatcore.web.tab import Tab
from chatcore.web.views import View
from chatcore.workspace.secrets import is_secret_file

MAX_ATTACHMENT_BYTES = 2_000_000

_EXIT_QUESTION = "Close this conversation and stop Chatcore?"
_GOODBYE = "Chatcore has stopped, and everything is saved. You can close this tab."
_GOODBYE_SECONDS = 0.1


class _Start:
    """Waits for a turn's question to be stored, so that a refused one stays in the composer."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._settled = asyncio.Event()

    def listener(self, event: Event) -> None:
        if isinstance(event, Started):
            self._settle()

    def _settle(self) -> None:
        with suppress(RuntimeError):  # The page has stopped.
            self._loop.call_soon_threadsafe(self._settled.set)

    async def of(self, tab: Tab, turn: Turn) -> None:
        tab.viewer.turn_queued(turn)
        turn.future.add_done_callback(lambda future: self._settle())
        await self._settled.wait()
        if turn.future.done():
            turn.future.result()


async def _begin(tab: Tab, make: Callable[[Listener], Turn]) -> None:
    start = _Start()
    await start.of(tab, make(start.listener))


async def send(
    tab: Tab, *, text: str, attachments: tuple[Attachment, ...] = (), confirmed: bool = False
) -> View | None:
    """Returns None for a question. For a command it returns what to ask first, if anything."""
    start, session = _Start(), tab.session

    def enter() -> Outcome:
        return submit(
            session,
            text,
            actor=tab.actor,
            attachments=attachments,
            confirmed=confirmed,
            listener=start.listener,
        )

    outcome = await asyncio.to_thread(enter) if is_command(text) else enter()
    if outcome.turn:
        await start.of(tab, outcome.turn)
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
    else:
        text = tab.viewer.lens.notice(outcome.text)
        tab.send(encode("output", command=command, text=text, choices=outcome.choices))


async def revise(tab: Tab, *, message: str, text: str) -> None:
    """Ask a new version of a question, on a branch of its own."""
    send = tab.session.send
    await _begin(tab, lambda hear: send(text, actor=tab.actor, replacing=message, listener=hear))


async def retry(
    tab: Tab, *, message: str, model: str | None = None, intent: Intent | None = None
) -> None:
    again, actor = tab.session.retry, tab.actor
    await _begin(
        tab, lambda hear: again(message, actor=actor, model=model, intent=intent, listener=hear)
    )


async def stop(tab: Tab) -> None:
    tab.session.stop(tab.actor)


async def switch(tab: Tab, *, message: str) -> None:
    """Show another version of a message."""
    await asyncio.to_thread(tab.session.switch, message)
    tab.show(tab.session, message)


def complete(tab: Tab, *, command: str, typed: str) -> list[str]:
    return complete_argument(tab.session, command, typed, tab.actor)


def read_attachment(tab: Tab, *, name: str, data: bytes) -> View:
    """A dropped file as text, however it was saved. The script sends it with the question."""
    if len(data) > (limit := min(MAX_ATTACHMENT_BYTES, tab.viewer.max_upload_bytes)):
        raise FileError(f"{name} is too large to attach: the limit is {limit:,} bytes.")
    if is_secret_file(name):
        raise FileError(f"{name} is the kind of file that holds secrets, so it is never sent.")
    if (decoded := decode(data)) is None:
        raise FileError(f"{name} is a binary file. Only text can be attached.")
    if not decoded.text.strip():
        raise FileError(f"{name} is empty.")
    return {"name": name, "text": decoded.text, "tokens": count_tokens(decoded.text)}
