"""The rules that a path's spelling alone decides."""

import re

from chatcore.errors import FileError
from chatcore.workspace.secret_files import is_secret_file

MAX_PATH_LENGTH = 1024
INSTALLED_FOLDERS = (
    *("node_modules", "bower_components", "Pods", ".gradle", ".next", ".terraform"),
    *("site-packages", "venv", ".venv", ".tox", "__pycache__"),
)
"""Unless git tracks them, the files in these are not the user's own."""

# Control characters, and the stand-ins for bytes of a name that is not valid Unicode.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
# What macOS or Windows drops from a name: invisible marks, a stream, final dots and spaces.
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT_FOLDER = re.compile(r"\.git|git~\d+")


def check_spelling(path: str) -> None:
    if not path.strip():
        raise FileError("No path was given.")
    if len(path) > MAX_PATH_LENGTH:
        raise FileError(f"That path is longer than {MAX_PATH_LENGTH:,} characters.")
    if _UNPRINTABLE.search(path):
        raise FileError(f"The path {path!a} holds a control character.")


def unquoted(path: str) -> str:
    """A path as it is typed or pasted, without its quotes and with forward slashes."""
    path = path.strip()
    if len(path) > 2 and path[0] + path[-1] in ('""', "''", "``", "“”", "‘’"):
        path = path[1:-1]
    return path.replace("\\", "/")


def refusal(path: str) -> str:
    """Why a clean relative path is off limits, or "" if it is not."""
    names = [
        name.partition(":")[0].rstrip(". ") for name in _INVISIBLE.sub("", path).lower().split("/")
    ]
    if any(map(_GIT_FOLDER.fullmatch, names)):
        return f"{path} is part of git's own folder, which is never read or changed."
    if any(map(is_secret_file, {path.lower(), "/".join(names)})):
        return f"{path} is a file for secrets, so it is never read. Paste the lines that you need."
    if _UNPRINTABLE.search(path):
        return f"The path {path!a} holds a control character."
    return ""


def is_log(path: str) -> bool:
    """Whether the file's end matters more than its start."""
    return bool(re.search(r"(?i)(?:[./_-]|^)log(?:\.[\d-]+|\.txt)?$|\.(?:out|err)$", path))


def is_under(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies in it. "" is the root."""
    return not folder or path == folder or path.startswith(folder + "/")


def installed_folder(path: str) -> str:
    """The outermost folder of `path` that a package manager or a compiler fills, or ""."""
    folders = path.split("/")[:-1]
    ends = (end for end, name in enumerate(folders, 1) if name in INSTALLED_FOLDERS)
    return "/".join(folders[: next(ends, 0)])
