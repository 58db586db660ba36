"""Reading unified diffs, and the `*** Update File:` patches that OpenAI's models write.

Models miscount, so the counts in a hunk's header serve only as a hint.
"""

import codecs
import re
from contextlib import suppress

from msgspec.structs import replace

from chatcore.edits.edit import Block, Edit
from chatcore.edits.file_commands import file_command
from chatcore.edits.names import FENCE

_HUNK = re.compile(r"@@(?= |$)(?: -(\d{1,9})(?:,\d+)? \+\d+(?:,(\d{1,9}))?)?")
_PATCH = re.compile(r"\*\*\* (Update File|Add File|Move to): (.+)")
_GIT_FIELD = re.compile(
    r"(index|(?:old|new|new file|deleted file) mode|(?:dis)?similarity index"
    r"|(?:rename|copy) (?:from|to)|Binary files|GIT binary) (.*)"
)
_NO_FILE = "/dev/null"
_NO_CONTEXT = "The hunk quotes no line of the file, so nothing shows where it goes."
_BLANK_LINES = 4


def read(lines: list[str], at: int) -> tuple[list[Edit], int]:
    """The edits of the diff that starts on this line, if one does, and the index after it."""
    fence = FENCE.match(lines[at])
    if fence and at + 1 < len(lines):
        first = lines[at + 1].removeprefix(fence[1])
        labelled = fence[3].split()[:1] in (["diff"], ["patch"], ["udiff"])
        if labelled or _HUNK.match(first) or _is_header([first, *lines[at + 2 : at + 3]], 0):
            return _fenced(lines, at, fence)
    if not _is_header(lines, at):
        return [], at
    return _files(lines, at, fenced=False)


def _fenced(lines: list[str], at: int, fence: re.Match[str]) -> tuple[list[Edit], int]:
    body: list[str] = []
    end = at + 1
    # A fence inside the diff has a sign or a space before it.
    while end < len(lines) and not lines[end].removeprefix(fence[1]).startswith(fence[2]):
        if lines[end].lstrip().startswith("<<<<<<< SEARCH"):
            return [], at
        body.append(lines[end].removeprefix(fence[1]))
        end += 1
    edits, _ = _files(body, 0, fenced=True)
    if end == len(lines) and edits:
        edits[-1] = replace(edits[-1], problem="The diff is cut off: its fence is never closed.")
    return edits, min(end + 1, len(lines))


def _is_header(lines: list[str], at: int) -> bool:
    line = lines[at]
    if line.startswith("--- "):
        return at + 1 < len(lines) and lines[at + 1].lstrip().startswith("+++ ")
    return line.startswith(
        ("diff --git ", "*** Update File: ", "*** Add File: ", "*** Begin Patch")
    )


def _files(lines: list[str], at: int, *, fenced: bool) -> tuple[list[Edit], int]:
    edits: list[Edit] = []
    while at < len(lines) and (fenced or _is_header(lines, at)):
        start = at
        if command := file_command(lines[at]):
            edits.append(command)
            at += 1
            continue
        old, new, problem, at = _header(lines, at)
        hunks, at = _hunks(lines, at, fenced)
        if not fenced and hunks and _is_cut_off(hunks[-1], lines, at):
            problem = "The diff is cut off."
        edits += [replace(e, from_diff=True) for e in _edits(old, new, problem, hunks)]
        at = max(at, start + 1)
    return edits, at


def _header(lines: list[str], at: int) -> tuple[str, str, str, int]:
    """The old path, the new path, any problem, and the index of the first hunk."""
    old = new = problem = ""
    if lines[at].startswith("diff --git "):
        old, new, problem, at = _git_header(lines, at)
    if at < len(lines) and lines[at].startswith("--- ") and _is_header(lines, at):
        old, new = _path(lines[at][4:]), _path(lines[at + 1].lstrip()[4:])
        if old.startswith(("a/", _NO_FILE)) and new.startswith(("b/", _NO_FILE)):
            old, new = old.removeprefix("a/"), new.removeprefix("b/")
        elif _NO_FILE not in (old, new) and old.startswith(f"{new}."):
            old = new  # a.py.orig
        return old, new, problem, at + 2
    while at < len(lines) and (field := _PATCH.match(lines[at])):
        if new and field[1] != "Move to":
            break
        new = field[2].strip()
        old = {"Update File": new, "Add File": _NO_FILE}.get(field[1], old)
        at += 1
    return old, new, problem, at


def _git_header(lines: list[str], at: int) -> tuple[str, str, str, int]:
    old = new = lines[at].rpartition(" b/")[2].strip()
    problem = ""
    at += 1
    while at < len(lines) and (field := _GIT_FIELD.match(lines[at])):
        if field[1] in ("rename from", "new file mode"):
            old = _path(field[2]) if field[1] == "rename from" else _NO_FILE
        elif field[1] in ("rename to", "deleted file mode"):
            new = _path(field[2]) if field[1] == "rename to" else _NO_FILE
        elif field[1] in ("new mode", "copy to", "Binary files", "GIT binary"):
            problem = f'A diff with "{field[1]}" cannot be applied: only text is edited.'
        at += 1
    return old, new, problem, at


def _path(field: str) -> str:
    name = field.partition("\t")[0].strip()
    if name.startswith('"') and name.endswith('"'):
        # Git writes the bytes of an unusual name as C escapes.
        with suppress(ValueError):
            return codecs.escape_decode(name[1:-1].encode())[0].decode()
    return name


def _hunks(lines: list[str], at: int, fenced: bool) -> tuple[list[list[str]], int]:
    """Each hunk as its `@@` line, which is made up where it is missing, and its other lines."""
    hunks: list[list[str]] = []
    while at < len(lines):
        line = lines[at]
        if _is_header(lines, at) or line.startswith("*** ") or not (fenced or _fits(lines, at)):
            break
        if line.startswith("@@") or not hunks:
            hunks.append([line if line.startswith("@@") else "@@"])
        if not line.startswith("@@"):
            hunks[-1].append(line)
        at += 1
    return hunks, at


def _is_cut_off(hunk: list[str], lines: list[str], end: int) -> bool:
    """With no fence to close it, a diff that ends the reply must be as long as it says."""
    if any(line.strip() for line in lines[end : end + _BLANK_LINES]):
        return False
    numbers = _HUNK.match(hunk[0])
    return not (numbers and numbers[1]) or len(_block(hunk).replace) < int(numbers[2] or 1)


def _fits(lines: list[str], at: int) -> bool:
    """Outside a fence, whether a line still belongs to the diff and not to the prose after it."""
    if lines[at]:
        return lines[at].startswith((" ", "+", "-", "\\", "@@"))
    following = next((line for line in lines[at : at + _BLANK_LINES] if line), "")
    return following.startswith((" ", "+", "-", "@@")) and not re.match(r"- [A-Z*`]", following)


def _edits(old: str, new: str, problem: str, hunks: list[list[str]]) -> list[Edit]:
    path = new if old == _NO_FILE else old
    if problem:
        return [Edit(path, problem=problem)]
    if new == _NO_FILE:
        return [Edit(old, kind="delete")]
    blocks = [_block(hunk) for hunk in hunks]
    if old == _NO_FILE or [(block.line, block.search) for block in blocks] == [(0, ())]:
        content = tuple(line for block in blocks for line in block.replace)
        ending = blocks[-1].final_newline if blocks else None
        return [Edit(new, kind="create", readings=(Block((), content, None, ending),))]
    renames = [Edit(old, kind="rename", new_path=new)] if old != new else []
    return renames + [
        Edit(new, readings=(block,), problem="" if any(block.search) else _NO_CONTEXT)
        for block in blocks
        if block.search != block.replace or block.final_newline is not None
    ]


def _block(hunk: list[str]) -> Block:
    header, *body = hunk
    while body and not body[-1]:
        body.pop()
    search: list[str] = []
    replacement: list[str] = []
    unended = set()
    sign = ""
    for line in body:
        if line.startswith("\\ No newline"):
            unended.add(sign)
            continue
        # Models drop the space before a line of context.
        sign, text = (line[0], line[1:]) if line.startswith((" ", "+", "-")) else (" ", line)
        if sign != "+":
            search.append(text)
        if sign != "-":
            replacement.append(text)
    numbers = _HUNK.match(header)
    start = int(numbers[1]) if numbers and numbers[1] else None
    final_newline = False if "+" in unended else True if "-" in unended else None
    return Block(tuple(search), tuple(replacement), start, final_newline)
