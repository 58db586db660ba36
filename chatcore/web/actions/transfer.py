"""Conversations to and from files. A guest's upload comes over the socket, a piece at a time."""

import asyncio
import shutil
import time
import weakref
from pathlib import Path
from tempfile import mkdtemp

from chatcore.chat.transfer import bring_in, describe_loaded, read_filled
from chatcore.errors import FileError
from chatcore.history.exports import Format, export, file_name
from chatcore.history.messages import Conversation
from chatcore.web.tab import Tab
from chatcore.web.views import View

_PROGRESS_SECONDS = 0.1
_START_OVER = "The upload was interrupted. Choose the file again."


def download(tab: Tab, *, format: Format = "chatcore") -> View:
    conversation = tab.viewer.redactor.conversation(tab.session.conversation())
    if not conversation.tree:
        raise FileError("There is nothing to download yet. Ask a question first.")
    name = file_name(conversation.title, format)
    return {"name": name, "text": export(conversation, format).decode()}


class _Upload:
    """Its folder is removed once nothing refers to it."""

    def __init__(self, name: str, size: int) -> None:
        folder = mkdtemp(prefix="chatcore-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder) / file_name(name).removesuffix(".json")
        self.path.touch()
        self.room = size


def _upload(tab: Tab) -> _Upload:
    if not isinstance(upload := tab.kept.get("upload"), _Upload):
        raise FileError(_START_OVER)
    return upload


def begin_upload(tab: Tab, *, name: str, size: int) -> None:
    tab.kept.pop("upload", None)
    if size > (limit := tab.viewer.max_upload_bytes):
        sizes = f"{size / 2**20:,.1f} MB; the limit is {limit / 2**20:.4g} MB"
        raise FileError(f"{name} is too large ({sizes}). Export fewer conversations.")
    tab.kept["upload"] = _Upload(name, size)


async def continue_upload(tab: Tab, *, data: bytes) -> None:
    upload = _upload(tab)
    upload.room -= len(data)
    if upload.room < 0:
        raise FileError(_START_OVER)
    try:
        with upload.path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise FileError(f"Cannot keep the upload in {upload.path.parent}: {error}") from error


def finish_upload(tab: Tab) -> list[View]:
    upload = _upload(tab)
    del tab.kept["upload"]
    return read_upload(tab, upload.path)


def read_upload(tab: Tab, path: Path) -> list[View]:
    """The conversations that the file holds. None is stored before `import_uploaded`."""
    found = tab.kept["upload"] = read_filled(path, tab.viewer.max_upload_bytes)
    return [{"title": c.title, "messages": len(c.messages), "updated": c.updated} for c in found]


async def import_uploaded(tab: Tab, *, indexes: frozenset[int]) -> View:
    found: list[Conversation] = tab.kept.pop("upload", [])
    if not (isinstance(found, list) and indexes and indexes <= set(range(len(found)))):
        raise FileError(_START_OVER)
    chosen, told = [found[index] for index in sorted(indexes)], 0.0

    def progress(done: int, total: int) -> None:
        nonlocal told
        if time.monotonic() - told > _PROGRESS_SECONDS:
            told = time.monotonic()
            tab.push("importing", done=done, total=total)

    session = await asyncio.to_thread(bring_in, tab.core, chosen, tab.actor, progress)
    tab.show(session)
    return {"text": describe_loaded(chosen, session)}
