"""A file that is dropped on a terminal arrives as its path, quoted or escaped."""

import os
import re

from chatcore.workspace.listing import is_attachable

_START = r"(?:/|~/|[A-Za-z]:\\)"
_PATH = re.compile(rf"""(?<!\S)@?(?:(['"])({_START}.+?)\1|({_START}(?:\\.|\S)+))""")
_ESCAPE = re.compile(r"\\(\W)")


def dropped_files(line: str) -> tuple[list[str], str]:
    """The pictures and PDFs that a typed line has the paths of, and the line with their names."""
    paths = []

    def named(found: re.Match[str]) -> str:
        path = os.path.expanduser(found[2] or _ESCAPE.sub(r"\1", found[3]))
        if not (is_attachable(path) and os.path.isfile(path)):
            return found[0]
        paths.append(path)
        return os.path.basename(path)

    # Several lines are a paste, whose paths the user did not choose.
    return paths, line if "\n" in line else _PATH.sub(named, line)
