"""What people bring along with a question: text, a PDF, a notebook or a picture."""

import os
import stat

from chatcore.errors import FileError
from chatcore.history.messages import Attachment
from chatcore.workspace.paths import check_spelling, refusal, unquoted
from chatcore.workspace.pictures import is_picture, picture_from, picture_tokens
from chatcore.workspace.reading import MAX_DOCUMENT_BYTES, plain_text

__all__ = ["MAX_ATTACHMENT_BYTES", "attachment_at", "attachment_from", "picture_tokens"]

MAX_ATTACHMENT_BYTES = MAX_DOCUMENT_BYTES


def attachment_from(name: str, data: bytes) -> Attachment:
    """Raises FileError for a secret file, and for what is neither text nor a picture."""
    _check_size(name, len(data))
    if reason := refusal(name):
        raise FileError(reason)
    if is_picture(data):
        return picture_from(name, data)
    return Attachment(name, plain_text(name, data))


def attachment_at(path: str | os.PathLike[str]) -> Attachment:
    """A file that the owner names. It may lie outside the repo."""
    given = os.fspath(path)
    check_spelling(given)
    location = given if os.path.lexists(given) else os.path.expanduser(unquoted(given))
    for spelling in (os.path.abspath(location), os.path.realpath(location)):
        if reason := refusal(spelling.replace(os.sep, "/")):
            raise FileError(reason)
    try:
        status = os.stat(location)
        if not stat.S_ISREG(status.st_mode):
            raise FileError(f"{given} is a folder, pipe or device. Only files can be attached.")
        _check_size(given, status.st_size)
        with open(location, "rb") as file:
            return attachment_from(os.path.basename(location), file.read())
    except OSError as error:
        raise FileError(f"Cannot attach {given}: {error.strerror}.") from error


def _check_size(name: str, size: int) -> None:
    if size > MAX_ATTACHMENT_BYTES:
        raise FileError(
            f"{name} is too big to attach: {size:,} bytes, and the limit is "
            f"{MAX_ATTACHMENT_BYTES:,}."
        )
