"""Finding the file's name in the lines before an edit."""

import re
from collections.abc import Sequence

FENCE = re.compile(r"(\s*)(`{3,}|~{3,})([^`]*)$")

_MAX_LINE = 400
_LINES_READ = 12
_WRAPPED = re.compile(r"(\*\*|[`\"'*])(.+)\1|<(?:file|path)\w*>(.+)</\w+>")
_LEAD = re.compile(
    r"(?:#+|//+|/\*+|<!--|--|[-*>;]|\d+[.)]) +|[^\w\x00-\x7f]+|[^/\\:：`.=]{2,}[:：=]\**(?=.*\w)"
)
"""A comment sign, a bullet, an emoji or a label such as `File:`."""
_TRAIL = re.compile(r"(?: *(?:\*/|-->|[:：]| \([^()]*\)|:\d+(?:[-–]\d+)?|#L\d+(?:-L?\d+)?))$")
"""The end of a comment, a remark in brackets, or line numbers."""
_PATH = re.compile(r"[^\s`\"'*<>|?,;=，。、：；（）「」“”«»]+")
_LIKE_A_FILE = re.compile(r".*[/\\][^/\\]+|.*\.\w*[A-Za-z]\w*|\w+file|LICENSE|README")
_PROSE_FILE = re.compile(r"\.(?:md|mdx|markdown|rst|txt|adoc)$|(?:^|/)[A-Z]+$")
_RUNS_ON = re.compile(r"^[^/]* |\.\w+ | [^.]*$")
"""A space before the first slash, after an extension, or with no extension after it."""
# Chinese and Japanese put no spaces around a name, and Korean none after it.
_AMID_WIDE_TEXT = re.compile(r"[\u2e80-\ud7af]*([!-~]*\w\.[A-Za-z\d]+)[\u2e80-\ud7af]*", re.ASCII)


def name_before(lines: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The path that the last of `lines` state outright; failing that, the names that they drop."""
    for line in reversed(lines[-_LINES_READ:]):
        if fence := FENCE.match(line):
            if names := _mentioned(fence[3][:_MAX_LINE].replace(":", " ")):
                return names[0], ()
        elif line.strip():
            line = line[-_MAX_LINE:]
            if path := stated_path(line):
                return path, ()
            return "", (undecorated(line), *_mentioned(line))
    return "", ()


def stated_path(line: str) -> str:
    """The path, if the line holds one and nothing else but decoration.

    Words before the first slash are prose, unless quotes hold them and the name together.
    """
    name = undecorated(line)
    if not like_a_file(name) or not _PATH.fullmatch(name.replace(" ", "")):
        return ""
    if any(f"{mark}{name}{mark}" in line for mark in "`\"'"):
        return name
    return "" if _RUNS_ON.search(name) or _bare(name) != name else name


def is_prose(path: str) -> bool:
    return bool(_PROSE_FILE.search(path))


def _bare(word: str) -> str:
    amid = _AMID_WIDE_TEXT.fullmatch(word)
    return amid[1] if amid else word


def like_a_file(name: str) -> bool:
    return len(name) <= _MAX_LINE and bool(_LIKE_A_FILE.fullmatch(name))


def undecorated(line: str) -> str:
    """`src/a.py` from `### **File: src/a.py:10-20**` and the like."""
    name, previous = line.strip()[:_MAX_LINE], None
    while name != previous:
        previous = name
        if wrapped := _WRAPPED.fullmatch(name):
            name = wrapped[2] or wrapped[3]
        elif lead := _LEAD.match(name):
            name = name[lead.end() :]
        else:
            name = _TRAIL.sub("", name)
        name = name.strip()
    return (
        name.replace("\\_", "_") if "/" in name or name.count("\\") == name.count("\\_") else name
    )


def _mentioned(line: str) -> list[str]:
    words = (undecorated(word.rstrip(".:)").lstrip("(")) for word in _PATH.findall(line))
    return [_bare(word) for word in words if like_a_file(word)]
