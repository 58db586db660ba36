"""A reply's parts as the rows of a timeline, and the text that is left as its answer."""

from collections import deque
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from chatcore.history.messages import CallPart, Message, ResultPart, TextPart

LONGEST_REMARK = 300
"""Longer text between calls is taken for a part of the answer, which is never folded away."""
_LONGEST_ARGUMENT = 120


class Row(Struct):
    text: str
    state: Literal["said", "running", "stopped", "done", "failed"]


def answer_start(reply: Message) -> int:
    """How much of the reply's text is remarks that it made before calling a tool."""
    start = remarks = 0
    for part in reply.parts:
        if isinstance(part, TextPart):
            if part.length > LONGEST_REMARK or "```" in reply.content[remarks:][: part.length]:
                break
            remarks += part.length
        elif isinstance(part, CallPart):
            start = remarks
    return start


def rows(reply: Message) -> list[Row]:
    found: list[Row] = []
    unanswered: deque[Row] = deque()
    said, remarks = 0, answer_start(reply)
    for part in reply.parts:
        match part:
            case TextPart(length) if said < remarks:
                if text := reply.content[said : said + length].strip():
                    found.append(Row(text, "said"))
                said += length
            case CallPart():
                found.append(Row(_label(part), "running" if _is_live(reply) else "stopped"))
                unanswered.append(found[-1])
            case ResultPart(title, failed):
                # A reply of format 1 has results without calls.
                if not unanswered:
                    found.append(Row("", "done"))
                row = unanswered.popleft() if unanswered else found[-1]
                row.text, row.state = title, "failed" if failed else "done"
    return found


def seconds_taken(reply: Message) -> float:
    if _is_live(reply):
        return (datetime.now(UTC) - datetime.fromisoformat(reply.timestamp)).total_seconds()
    return reply.seconds


def _is_live(reply: Message) -> bool:
    return reply.status == "streaming"


def _label(call: CallPart) -> str:
    subject = next((value for value in call.arguments.values() if isinstance(value, str)), "")
    return " ".join(
        [call.name.replace("_", " ").capitalize(), *subject[:_LONGEST_ARGUMENT].split()]
    )
