"""Reading the edits in a reply: search-and-replace blocks, file commands and diffs."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from chatcore.edits import unified
from chatcore.edits.edit import Block, Edit
from chatcore.edits.file_commands import file_command
from chatcore.edits.names import FENCE, name_before, stated_path, undecorated
from chatcore.edits.variants import without_numbers
from chatcore.text import normalised

MAX_DIVIDERS = 40
"""A block with more `=======` lines than this is refused."""

_LEAD_IN_CHARACTERS = 400
_OPEN = re.compile(r"(\s*)(?:<{4,9} ?(?i:search)|-{7} SEARCH)>?(?::? +(\S+))?\s*$")
_CLOSE = re.compile(r"\s*(?:>{4,9}|\+{7}) ?REPLACE\s*(?:`{3,}\s*)?$", re.IGNORECASE)
_DIVIDER = re.compile(r"={4,9}")
_BARE_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})\s*$")
_NAME_LINE = re.compile(r"[\w./-]+\.[a-z]{1,5}")
_SIGNS = ("<<<<", "SEARCH", "REPLACE", "***", " FILE: ", "@@", "+++ ", "diff", "```patch")
_CUT_OFF = "The block is cut off: no >>>>>>> REPLACE line ends it."


def parse(reply: str) -> list[Edit]:
    """The edits in the order written. One that is malformed carries its problem."""
    if not any(sign in reply for sign in _SIGNS):
        return []
    lines = normalised(reply).split("\n")
    edits: list[Edit] = []
    at = prose = 0
    while at < len(lines):
        found, end = _read(lines, at)
        if end == at:
            at += 1
            continue
        for edit in found:
            edits.append(edit if edit.path else _named(edit, lines[prose:at], edits))
        at = prose = end
    return edits


def listings(reply: str, *, cut_off: bool = False) -> list[Edit]:
    """The reply's code fences, each with the file that it may be from."""
    lines = normalised(reply).rstrip().split("\n")
    found: list[Edit] = []
    at = prose = 0
    while at < len(lines):
        if fence := FENCE.match(lines[at]):
            closes = (i for i in range(at + 1, len(lines)) if _is_end(lines[i], fence))
            # A model that ends of its own accord may forget to close its fence.
            if (end := next(closes, len(lines))) == len(lines) and cut_off:
                break
            body = _without(fence[1], lines[at + 1 : end])
            edit = _listing(lines[prose : at + 1], body, fence[3])
            # A fence may hold just the name for the next.
            if any(map(str.strip, edit.listing)):
                found.append(replace(edit, listed_before=found[-1].listing if found else ()))
                prose = end + 1
            at = end
        at += 1
    return found


def _is_end(line: str, fence: re.Match[str]) -> bool:
    deeper = len(line) - len(line.lstrip()) > len(fence[1]) + 3
    return bool(_BARE_FENCE.match(line)) and line.strip().startswith(fence[2]) and not deeper


def _listing(before: list[str], body: tuple[str, ...], label: str) -> Edit:
    path, hints = name_before(before)
    if body and (inside := stated_path(body[0])) and _NAME_LINE.fullmatch(inside):
        # A file may be copied as the prompt had it, with a fence of its own after its name.
        path, body = inside, body[2:] if body[1:] and FENCE.match(body[1]) else body[1:]
    language = re.split(r"[^\w+#-]", label.strip().lower())[0]
    lead_in = " ".join(before[:-1])[-_LEAD_IN_CHARACTERS:]
    return Edit(path, hints, listing=without_numbers(body), lead_in=lead_in, language=language)


def _read(lines: list[str], at: int) -> tuple[list[Edit], int]:
    """The edits that start on this line, and the index of the line after them."""
    if opening := _OPEN.match(lines[at]):
        return _block(lines, at, opening)
    if command := file_command(lines[at]):
        return [command], at + 1
    if _CLOSE.match(lines[at]) and not (at and _CLOSE.match(lines[at - 1])):
        return [Edit(problem="The block has no <<<<<<< SEARCH line.")], at + 1
    return unified.read(lines, at)


def _named(edit: Edit, prose: Sequence[str], earlier: Sequence[Edit]) -> Edit:
    path, hints = name_before(prose)
    if path:
        return replace(edit, path=path)
    if not earlier:
        return replace(edit, hints=hints)
    last = earlier[-1]
    if not hints:
        return replace(edit, path=last.new_path or last.path, hints=last.hints)
    inherited = [last.new_path or last.path] if last.path else last.hints[-8:]
    return replace(edit, hints=(*hints, *inherited))


def _block(lines: list[str], at: int, opening: re.Match[str]) -> tuple[list[Edit], int]:
    margin, path = opening[1], undecorated(opening[2] or "")
    for end in range(at + 1, len(lines)):
        if _CLOSE.match(lines[end]):
            body = _without(margin, lines[at + 1 : end])
            return [_divided(path, body[:-1] if _closes_early(lines, at, end) else body)], end + 1
        if _OPEN.match(lines[end]):
            return [Edit(path, problem=_CUT_OFF)], _heading_start(lines, at, end)
    return [Edit(path, problem=_CUT_OFF)], len(lines)


def _closes_early(lines: list[str], at: int, end: int) -> bool:
    """Whether the block's own fence ends just before its last marker, instead of after it."""
    inside = sum(bool(FENCE.match(line)) for line in lines[at:end])
    closed_after = "```" in lines[end] or any(map(_BARE_FENCE.match, lines[end + 1 : end + 2]))
    opened = any(map(FENCE.match, lines[max(at - 2, 0) : at]))
    return (
        opened and inside % 2 == 1 and bool(_BARE_FENCE.match(lines[end - 1])) and not closed_after
    )


def _heading_start(lines: list[str], after: int, opening: int) -> int:
    """Where the lines start that may name the file of the block at `opening`."""
    start = opening - 1
    while start > after and (FENCE.match(lines[start]) or not lines[start].strip()):
        start -= 1
    return max(start, after + 1)


def _without(margin: str, body: list[str]) -> tuple[str, ...]:
    """A block in a Markdown list is indented as a whole."""
    if margin and all(line.startswith(margin) or not line.strip() for line in body):
        return tuple(line.removeprefix(margin) for line in body)
    return tuple(body)


def _divided(path: str, body: tuple[str, ...]) -> Edit:
    dividers = (
        [i for i, line in enumerate(body) if line.rstrip() == "======="]
        or [i for i, line in enumerate(body) if line.strip() == "======="]
        or [i for i, line in enumerate(body) if _DIVIDER.fullmatch(line.strip())]
    )
    if not dividers:
        return Edit(path, problem="The block has no ======= line between SEARCH and REPLACE.")
    if len(dividers) > MAX_DIVIDERS:
        return Edit(path, problem=f"The block has more than {MAX_DIVIDERS} ======= lines.")
    return Edit(path, readings=tuple(Block(body[:i], body[i + 1 :]) for i in dividers))
