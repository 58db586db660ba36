"""What a guest can still download once their link has ended."""

from collections.abc import Iterator
from datetime import UTC, datetime
from html import escape

from msgspec.structs import replace
from starlette.responses import HTMLResponse, Response, StreamingResponse

from chatcore.history.exports import export
from chatcore.history.links import GuestRecord, guest_number
from chatcore.history.messages import Conversation, Message, title_from
from chatcore.web.sharing.link import Link

FILE_NAME = "my-conversations.json"


def download(link: Link, guest: GuestRecord) -> Response:
    """A JSON list of conversation files, which /load and Upload open."""

    def pieces() -> Iterator[bytes]:
        yield b"["
        for number, conversation in enumerate(_conversations(link, guest)):
            yield (b"," if number else b"") + export(conversation)
        yield b"]\n"

    headers = {"content-disposition": f'attachment; filename="{FILE_NAME}"'}
    return StreamingResponse(pieces(), headers=headers, media_type="application/json")


def farewell(link: Link) -> Response:
    until = datetime.fromtimestamp(link.record.downloads_end, UTC)
    return HTMLResponse(
        '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
        '<meta name="color-scheme" content="light dark"><title>Chatcore</title>'
        f'<h1>{escape(link.ending)}</h1><p><a href="{FILE_NAME}">Download your conversations</a>'
        f" by {until:%d %B %Y}.</p></html>",
        403,
    )


def _conversations(link: Link, guest: GuestRecord) -> Iterator[Conversation]:
    store = link.core.store
    if link.is_demo:
        for header in store.headers(guest.id):
            yield link.redactor.conversation(store.conversation(header))
    elif exchanges := _exchanges(link, guest):
        title = title_from(exchanges[0].content)
        yield Conversation(id=guest.id, title=title, tree=exchanges, leaf=exchanges[-1].id)


def _exchanges(link: Link, guest: GuestRecord) -> list[Message]:
    """A joiner's questions, each with the answer that they were shown, as one thread."""
    ended = datetime.fromtimestamp(link.record.ended, UTC) if link.record.ended else None
    questions: set[str | None] = set()
    thread: list[Message] = []
    for message in link.session.conversation().tree:
        if ended and message.timestamp > ended.isoformat(timespec="milliseconds"):
            continue
        if message.role == "user" and guest_number(message.author) == guest.number:
            questions.add(message.id)
        elif message.parent in questions and link.session.tree.position(message.id) is not None:
            message = link.redactor.message(message)
        else:
            continue
        thread.append(replace(message, parent=thread[-1].id if thread else None, recalled=()))
    return thread
