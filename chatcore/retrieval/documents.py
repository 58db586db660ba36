"""One file as the terms that the index keeps of it."""

import os
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct, msgpack

from chatcore.retrieval.chunks import Span, cut, is_minified
from chatcore.retrieval.outline import Definition, Outline, outline_of
from chatcore.retrieval.roles import Role, is_generated, module_name, role_of
from chatcore.retrieval.terms import distinct_terms, spaced_terms
from chatcore.text import decode
from chatcore.workspace.paths import is_log
from chatcore.workspace.secrets import mask

MAX_INDEXED_BYTES = 1_000_000
"""A bigger file is found by its name alone, as is a log or a minified file."""

_SETTINGS = ("settings", "local_settings", "config", "conf", "secrets", "credentials")
_ADDED_LINES = 50
_COMMENT_LINE = re.compile(r"\n[ \t]*+(?://|/\*|\*(?=[ /\n])|#(?=[ \n]))")


class FileTerms(Struct, frozen=True):
    path: str
    role: Role
    packed_outline: bytes
    comments: float
    """The share of its lines that are comments, if it is source."""
    fields: dict[str, str]
    """The terms of its chunks count as its body too."""
    chunks: list[tuple[Span, str, str]]
    """Lines, their terms, and the terms of the definitions that they belong to."""


def _searchable_text(root: str, path: str) -> str:
    if is_log(path):
        return ""
    try:
        with open(os.path.join(root, path), "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_INDEXED_BYTES:
                return ""
            decoded = decode(file.read())
    except OSError:
        return ""
    text = decoded.text if decoded else ""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return "" if is_minified(text) else text


def _titles(spans: Iterable[Span], definitions: Iterable[Definition]) -> Iterator[str]:
    """For each span, the names of the definitions that it holds or lies in."""
    waiting = list(definitions)[::-1]
    current: list[Definition] = []
    for start, end in spans:
        current = [definition for definition in current if definition.end >= start]
        while waiting and waiting[-1].start <= end:
            current.append(waiting.pop())
        yield " ".join(definition.name for definition in current)


def _chunks(text: str, outline: Outline) -> list[tuple[Span, str, str]]:
    lines = text.removesuffix("\n").split("\n")
    spans = cut(lines, outline.definitions)
    return [
        ((start, end), spaced_terms("\n".join(lines[start - 1 : end])), spaced_terms(title))
        for (start, end), title in zip(spans, _titles(spans, outline.definitions), strict=True)
    ]


def _comment_share(text: str) -> float:
    """With some lines added, or a licence would make up most of a small file."""
    return len(_COMMENT_LINE.findall(text)) / (text.count("\n") + _ADDED_LINES)


def terms_of_file(root: str, path: str) -> FileTerms:
    text, role = _searchable_text(root, path), role_of(path)
    # Masking every file would slow a first index by a quarter. Passwords mostly lie in settings.
    if role is Role.CONFIG or module_name(path) in _SETTINGS:
        text = mask(text).text
    if role is Role.SOURCE and is_generated(text):
        role = Role.EXAMPLE
    # Parsing is the largest cost, and tests and vendored code are most of many repos.
    # Without an outline a file is cut at its outermost paragraphs, which comes close.
    outline = outline_of(path, text) if role in (Role.SOURCE, Role.EXAMPLE) else Outline()
    chunks = _chunks(text, outline) if text and role is not Role.FOREIGN else []
    names = " ".join(definition.name for definition in outline.definitions)
    fields = {
        "body": "" if chunks else distinct_terms(text),
        "folder": spaced_terms(path.rpartition("/")[0]),
        "name": spaced_terms(module_name(path)),
        "defines": spaced_terms(names),
        "symbols": names,
        "imports": " ".join(re.findall(r"[\w-]+", " ".join(outline.imports))),
    }
    comments = _comment_share(text) if role is Role.SOURCE else 0.0
    return FileTerms(path, role, msgpack.encode(outline), comments, fields, chunks)
