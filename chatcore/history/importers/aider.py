"""aider's `.aider.chat.history.md`, with one conversation for each session.

What the user typed follows "#### ", what aider printed follows "> ", and the rest is the model's.
aider ends its own entries with two spaces, which tells them from a model's headings and quotes.
"""

import re
from collections.abc import Iterator
from itertools import groupby, repeat
from operator import itemgetter

from chatcore.history.importers.times import as_time
from chatcore.history.importers.tree import PREVIOUS, assemble, digest
from chatcore.history.messages import Conversation, Message, Role

NAME = "aider"

_END = "  "
_SESSION = re.compile(r"(?<![^\r\n])# aider chat started at ([^\r\n]*)")
_ENDED_ENTRY = re.compile(r"^(?:>|####) .*  $", re.MULTILINE)
_MODEL = re.compile(r"^> (?:Main model|Models?): (\S+)", re.MULTILINE)
_NOT_A_QUESTION = re.compile(r"/[a-z-]+(\s|$)|!|<blank>$|.*\? \(Y\)es/\(N\)o.*\]: \w*$")
_QUESTION_COMMAND = re.compile(r"/(?:ask|code|architect|context|help)\s+(\S.*)", re.DOTALL)
_THINKING = re.compile(r"<(thinking-content-\w+)>(.*?)(?:</\1>\s*|\Z)", re.DOTALL)


def matches(text: str) -> bool:
    return _SESSION.search(text) is not None


def read(text: str) -> Iterator[Conversation]:
    before, *sessions = _SESSION.split(re.sub("\r\n?", "\n", text))
    # A history that was cut short starts in the middle of a session.
    if "\n#### " in f"\n{before}":
        yield assemble(_messages(before, ""))
    for started, body in zip(sessions[::2], sessions[1::2], strict=True):
        messages = _messages(body, as_time(started))
        yield assemble(messages, id=digest(NAME, started.strip()), created=started)


def _messages(body: str, started: str) -> Iterator[Message]:
    """Only the session is dated, so every message carries its start."""
    model = ""
    blocks = list(_blocks(body))
    for (role, text), (next_role, _) in zip(blocks, [*blocks[1:], ("", "")], strict=False):
        reasoning = ""
        if role == "system":
            model = (_MODEL.findall(text) or [model])[-1]
        elif role == "assistant":
            reasoning = "\n\n".join(found[2].strip() for found in _THINKING.finditer(text))
            text = _THINKING.sub("", text)
        elif _NOT_A_QUESTION.match(text):
            # aider logs "/ask X" and then "X". Older versions log only the command.
            question = _QUESTION_COMMAND.match(text) if next_role == "assistant" else None
            text = question[1] if question else ""
        by = model if role == "assistant" else ""
        yield Message(role, text, started, id="", parent=PREVIOUS, model=by, reasoning=reasoning)


def _blocks(body: str) -> Iterator[tuple[Role, str]]:
    lines = body.split("\n")
    # Where an editor trimmed the line ends, only the prefixes are left to go by.
    roles = _roles(lines) if _ENDED_ENTRY.search(body) else map(_by_prefix, lines)
    for role, group in groupby(zip(roles, lines, strict=True), itemgetter(0)):
        texts = [line[5:].removesuffix(_END) if role == "user" else line for _, line in group]
        if text := "\n".join(texts).strip():
            yield role, text


def _roles(lines: list[str]) -> Iterator[Role]:
    # Output of several lines has "> " only before the first, and the two spaces after the last.
    in_output = False
    for _, group in groupby(lines, bool):
        paragraph = list(group)
        if not (in_output or _is_logged(paragraph)):
            yield from repeat("assistant", len(paragraph))
            continue
        for line in paragraph:
            role = _by_prefix(line)
            if in_output and not (role == "user" and line.endswith(_END)):
                role = "system"
            in_output = role == "system" and not line.endswith(_END)
            yield role


def _is_logged(paragraph: list[str]) -> bool:
    """Whether aider wrote this paragraph, and not the model."""
    opening = paragraph[0]
    if _by_prefix(opening) == "user":
        # A model's heading may end in two spaces too, but then its text follows at once.
        is_heading = any(_by_prefix(line) == "assistant" for line in paragraph[1:2])
        return opening.endswith(_END) and not is_heading
    is_output = _by_prefix(opening) == "system"
    return is_output and (paragraph[-1].endswith(_END) or opening.startswith("> Tokens: "))


def _by_prefix(line: str) -> Role:
    if line.startswith("#### ") or line == "####":
        return "user"
    return "system" if line.startswith("> ") or line == ">" else "assistant"
