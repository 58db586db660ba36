"""Where Chatcore keeps its own files."""

import os
from pathlib import Path
from typing import Literal

import platformdirs

from chatcore.errors import FileError


def user_folder(kind: Literal["config", "cache", "data"]) -> Path:
    """The folder of that kind, created on demand and readable by its owner alone."""
    if home := os.environ.get("CHATCORE_HOME"):
        folder = Path(home).expanduser().absolute() / kind
    else:
        folder = getattr(platformdirs, f"user_{kind}_path")("chatcore", appauthor=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot create {folder}: {error.strerror}. Set CHATCORE_HOME to a writable folder."
        ) from error
    return folder
