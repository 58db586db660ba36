"""One file as what the index keeps of it."""

import os
import re
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b

from msgspec import Struct, msgpack

from chatcore.errors import FileError
from chatcore.retrieval.outline import definitions_of
from chatcore.retrieval.roles import Role, is_generated, module_name, role_of
from chatcore.retrieval.units import Unit, units_of
from chatcore.search.terms import spaced_terms
from chatcore.workspace.notebooks import is_notebook
from chatcore.workspace.paths import is_log
from chatcore.workspace.reading import FileText, size_limit, text_of
from chatcore.workspace.stamps import Stamp

MAX_INDEXED_BYTES = 1_000_000
"""A bigger file is found by its name alone, as is a log or a minified file."""
MINIFIED_LINE_LENGTH = 400
"""A file counts as minified if its lines average more than this."""

_SMALL_FILE = 5_000
_SETTINGS = ("settings", "local_settings", "config", "conf", "secrets", "credentials")
_COMMENT_LINE = re.compile(r"\n[ \t]*+(?://|/\*|\*(?=[ /\n])|#(?=[ \n]))")
_LICENCE_LINES = 50
_UNITS = msgpack.Decoder(list[Unit])


class Entry(Struct, frozen=True, array_like=True, dict=True):
    """A file as it was indexed."""

    path: str
    version: int
    role: Role
    comments: float
    """The share of its lines that are comments, if it is source."""
    packed_units: bytes

    @cached_property
    def units(self) -> list[Unit]:
        return _UNITS.decode(self.packed_units)

    @cached_property
    def defined(self) -> dict[str, list[int]]:
        """For each name, the units that define it."""
        found: dict[str, list[int]] = {}
        for number, unit in enumerate(self.units):
            for name in unit.defines:
                found.setdefault(name, []).append(number)
        return found


class Document(Struct, frozen=True):
    entry: Entry
    fields: dict[str, str]
    units: list[tuple[str, str]]
    """Each unit's terms, and those of its names. The former count as the file's body too."""


def number_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=7).digest())


def version_of(path: str, stamp: Stamp) -> int:
    """A number that stands for this file until it is next written."""
    return number_of(f"{path}{stamp}")


def searchable(root: str, path: str) -> FileText:
    """Empty if the file is found by its name alone."""
    # Most of a notebook's bytes are pictures, which its text leaves out.
    limit = size_limit(path) if is_notebook(path) else MAX_INDEXED_BYTES
    # Masking every file would slow a first index by a quarter. Passwords mostly lie in settings.
    masked = role_of(path) is Role.CONFIG or module_name(path) in _SETTINGS
    with suppress(OSError, FileError), open(os.path.join(root, path), "rb", buffering=0) as raw:
        if not is_log(path) and os.fstat(raw.fileno()).st_size <= limit:
            file = text_of(path, raw.read(), masked=masked)
            if len(file.text) <= max(_SMALL_FILE, MINIFIED_LINE_LENGTH * file.text.count("\n")):
                return file
    return FileText(path, "")


def document_of(file: FileText, version: int, *, parse: bool = True) -> Document:
    path, text, role = file.path, file.text, role_of(file.path)
    if role is Role.SOURCE and is_generated(text):
        role = Role.EXAMPLE
    # Parsing is the largest cost, and tests and vendored code are most of many repos.
    parse = parse and role in (Role.SOURCE, Role.EXAMPLE)
    definitions = [] if role is Role.FOREIGN else definitions_of(path, text, parse=parse)
    units = units_of(file.lines, definitions)
    names = " ".join(name for unit in units for name in unit.defines)
    fields = {
        "folder": spaced_terms(path.rpartition("/")[0]),
        "name": spaced_terms(module_name(path)),
        "defines": spaced_terms(names),
        "symbols": names,
    }
    unit_terms = [
        (
            spaced_terms("\n".join(file.lines[unit.start - 1 : unit.end])),
            spaced_terms(" ".join(dict.fromkeys([*unit.name.split("."), *unit.defines]))),
        )
        for unit in units
    ]
    comments = len(_COMMENT_LINE.findall(text)) if role is Role.SOURCE else 0
    share = comments / (len(file.lines) + _LICENCE_LINES)
    return Document(Entry(path, version, role, share, msgpack.encode(units)), fields, unit_terms)
