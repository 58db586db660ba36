"""What people bring along with a question: text, a PDF, a notebook or a picture."""

import os
import re
import stat
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from chatcore.errors import FileError, MessageTooLong
from chatcore.history.messages import Attachment
from chatcore.workspace.paths import check_spelling, refusal, unquoted
from chatcore.workspace.pictures import is_picture, picture_from
from chatcore.workspace.reading import MAX_DOCUMENT_BYTES, plain_text

MAX_ATTACHMENT_BYTES = MAX_DOCUMENT_BYTES
MAX_ATTACHED_CHARACTERS = 5_000_000
MAX_ATTACHMENTS = 20

_LONGEST_NAME = 200
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def attachment_from(name: str, data: bytes) -> Attachment:
    """Raises FileError for a secret file, and for what is neither text nor a picture."""
    name = name[-_LONGEST_NAME:]
    check_spelling(name)
    _check_size(name, len(data))
    if reason := refusal(name):
        raise FileError(reason)
    if is_picture(data):
        return picture_from(name, data)
    if not (text := plain_text(name, data)).strip():
        raise FileError(f"{name} is empty.")
    return text_attachment(name, text)


def text_attachment(name: str, text: str) -> Attachment:
    # A log's colour codes cost tokens, and part a secret from the word that gives it away.
    return Attachment(name, _TERMINAL_CODE.sub("", text))


def attachment_at(
    path: str | os.PathLike[str], folder: Path | None = None, name: str = ""
) -> Attachment:
    """A file that the owner names, wherever it is. If it is not there, `folder` is tried too."""
    given = os.fspath(path)
    check_spelling(given)
    # A terminal quotes or escapes the path of a file that is dropped on it.
    spellings = (given, os.path.expanduser(unquoted(given)), re.sub(r"\\(\W)", r"\1", given))
    places = [os.path.join(base, each) for base in ("", folder or "") for each in spellings]
    location = next(filter(os.path.lexists, places), given)
    name = name or os.path.basename(location)
    for spelling in (os.path.abspath(location), os.path.realpath(location)):
        if reason := refusal(spelling.replace(os.sep, "/")):
            raise FileError(reason)
    try:
        status = os.stat(location)
        if not stat.S_ISREG(status.st_mode):
            raise FileError(f"{given} is a folder, pipe or device. Only files can be attached.")
        _check_size(name, status.st_size)
        with open(location, "rb") as file:
            return attachment_from(name, file.read())
    except OSError as error:
        raise FileError(f"Cannot attach {given}: {error.strerror}.") from error


def together(
    attachments: Iterable[Attachment], most_bytes: int | None = None
) -> tuple[Attachment, ...]:
    """As one question carries them: each once, under a name of its own. Raises MessageTooLong."""
    by_name: dict[str, Attachment] = {}
    for attachment in attachments:
        stem, ending = os.path.splitext(attachment.name)
        for number in count(1):
            named = replace(attachment, name=f"{stem}-{number}{ending}")
            named = named if number > 1 else attachment
            if by_name.setdefault(named.name, named) == named:
                break
        if len(by_name) > MAX_ATTACHMENTS:
            raise MessageTooLong(f"A message can have at most {MAX_ATTACHMENTS} attachments.")
    kept = tuple(by_name.values())
    if sum(len(each.text) for each in kept) > MAX_ATTACHED_CHARACTERS:
        raise MessageTooLong(
            f"A message's attachments can have at most {MAX_ATTACHED_CHARACTERS:,} characters. "
            "Attach the part that matters."
        )
    if most_bytes is not None and bytes_in(kept) > most_bytes:
        raise MessageTooLong(f"Here, a message's attachments can have {most_bytes // 2**20} MB.")
    return kept


def bytes_in(attachments: Iterable[Attachment]) -> int:
    return sum(len(each.text.encode()) + len(each.data) * 3 // 4 for each in attachments)


def _check_size(name: str, size: int) -> None:
    if size > MAX_ATTACHMENT_BYTES:
        raise FileError(
            f"{name} is too big to attach: {size:,} bytes, and the limit is "
            f"{MAX_ATTACHMENT_BYTES:,}."
        )
