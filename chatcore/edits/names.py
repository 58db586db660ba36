"""Finding the file's name in the lines before an edit."""

import re
from collections.abc import Sequence

FENCE = re.compile(r"(\s*)(`{3,}|~{3,})([^`]*)$")

_MAX_LINE = 400
_LINES_READ = 12
_WRAPPED = re.compile(r"(\*\*|[`\"'*])(.+)\1|<(?:file|path)\w*>(.+)</\w+>")
_LEAD = re.compile(
    r"(?:#+|//+|/\*+|<!--|--|[-*>;]|\d+[.)]) +"
    r"|(?:(?:new|create|update|edit|modify|in) +)?(?:file ?(?:name|path)?|path)\W{0,2}[:=]\** *",
    re.IGNORECASE,
)
"""A comment sign, a bullet or a label such as `File:`."""
_TRAIL = re.compile(r"(?: *(?:\*/|-->|:| \([^()]*\)|:\d+(?:[-–]\d+)?|#L\d+(?:-L?\d+)?))$")
"""The end of a comment, a remark in brackets, or line numbers."""
_PATH = re.compile(r"[^\s`\"'*<>|?,;=]+")
_LIKE_A_FILE = re.compile(r".*[/\\][^/\\]+|.*\.\w*[A-Za-z]\w*|\w+file|LICENSE|README")
_PROSE = re.compile(
    r"\b(?:a|add|also|and|change|create|edit|file|finally|first|fix|for|here|in|is|modify|new|next"
    r"|now|of|the|then|to|updated?)\s",
    re.IGNORECASE,
)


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
    """The path, if the line holds one and nothing else but decoration."""
    name = undecorated(line)
    if not like_a_file(name) or not _PATH.fullmatch(name.replace(" ", "")):
        return ""
    return "" if " " in name and _PROSE.search(name.partition("/")[0]) else name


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
    return [word for word in words if like_a_file(word)]
