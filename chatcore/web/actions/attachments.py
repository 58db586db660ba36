"""Files that are dropped, pasted or chosen, before and after they go with a question."""

from typing import Annotated
from weakref import WeakKeyDictionary

from msgspec import Meta

from chatcore.chat.attaching import cautions_before
from chatcore.errors import FileError
from chatcore.history.messages import Attachment
from chatcore.prompt.passages import attachment_tokens
from chatcore.web.server import MAX_FRAME_BYTES
from chatcore.web.tab import Tab
from chatcore.web.viewer import Viewer
from chatcore.web.views import View
from chatcore.workspace.attachments import attachment_from
from chatcore.workspace.pictures import thumbnail_of

ConversationId = Annotated[str, Meta(max_length=200)]

_thumbnails: WeakKeyDictionary[Attachment, str] = WeakKeyDictionary()


def largest_file(viewer: Viewer) -> int:
    """A file travels in one frame, in Base64."""
    return min(MAX_FRAME_BYTES * 5 // 8, viewer.max_upload_bytes)


def attach(tab: Tab, *, conversation: ConversationId, name: str, data: bytes) -> None:
    """The tab may show another conversation by the time that a large file has arrived."""
    if len(data) > (limit := largest_file(tab.viewer)):
        raise FileError(f"{name[:200]} is too large to attach: the limit is {limit // 2**20} MB.")
    attachment = attachment_from(name, data)
    tab.core.trays.add(conversation, tab.actor, [attachment], tab.viewer.max_upload_bytes)
    _tell_tabs(tab)


def detach(tab: Tab, *, name: str) -> None:
    tab.core.trays.remove(tab.session.id, tab.actor, name)
    _tell_tabs(tab)


def tray(tab: Tab, *, draft: str = "", earlier: ConversationId = "") -> View:
    """What waits for the next question, and what to know before sending it with `draft`.

    A conversation that is not stored yet has another id after a reload. `earlier` was its last.
    """
    core, session = tab.core, tab.session
    if earlier and session.header is None and core.store.header(earlier) is None:
        core.trays.add(session.id, tab.actor, core.trays.take(earlier, tab.actor))
    waiting = core.trays.of(session.id, tab.actor)
    files = [
        {"name": each.name, "tokens": attachment_tokens(each), "thumbnail": _thumbnail(each)}
        for each in waiting
    ]
    cautions = core.loop.run(cautions_before(core, tab.actor, draft, waiting))
    return {"files": files, "cautions": cautions}


def attachment(tab: Tab, *, message: str | None, name: str) -> Attachment:
    """One of a message's attachments, or with no message one that waits."""
    among = _sent(tab, message) if message else tab.core.trays.of(tab.session.id, tab.actor)
    if (found := next((each for each in among if each.name == name), None)) is None:
        raise FileError("That attachment is no longer here.")
    return found


def thumbnails(tab: Tab, *, message: str) -> list[str]:
    return [_thumbnail(each) for each in _sent(tab, message)]


def _sent(tab: Tab, message: str) -> tuple[Attachment, ...]:
    return tab.viewer.redactor.message(tab.session.message(message)).attachments


def _thumbnail(attachment: Attachment) -> str:
    if attachment.is_picture and attachment not in _thumbnails:
        _thumbnails[attachment] = thumbnail_of(attachment)
    return _thumbnails.get(attachment, "")


def _tell_tabs(tab: Tab) -> None:
    for each in tab.tabs:
        if each.actor.guest == tab.actor.guest:
            each.push("stale")
