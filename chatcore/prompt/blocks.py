"""A prompt as a list of blocks. Between trims, blocks are only ever appended."""

import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, Literal

from msgspec import Struct

from chatcore.prompt.passages import SEPARATOR, Passage
from chatcore.providers.protocol import Image, PromptMessage, ToolCall
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens

Role = Literal["tools", "system", "user", "assistant", "tool"]
Kind = Literal[
    "tools",
    "instructions",
    "situation",
    "summary",
    "pinned file",
    "pinned message",
    "changes",
    "code",
    "recall",
    "attachment",
    "note",
    "question",
    "step",
    "result",
]

STANDING: tuple[Kind, ...] = ("situation", "summary", "pinned file", "pinned message")
"""What every prompt must hold. A trim moves it to the front, where later trims leave it cached."""

CALL_OVERHEAD = 3 * MESSAGE_OVERHEAD
"""What a wire spends on a call's id and frame."""


class HeldLines(Struct, frozen=True, array_like=True):
    """Lines of a repo file that a block shows."""

    path: str
    start: int
    end: int
    digest: str
    """Of the whole file, when they were read."""
    checksums: bytes = b""
    """Four bytes for each line, by which they are found again in a changed file."""


class Block(Struct, frozen=True, omit_defaults=True):
    role: Role
    text: str
    kind: Kind = "note"
    tokens: int = 0
    """Of its text, calls and pictures."""
    exchange: str = ""
    """The id of the question that it belongs to. Empty for what outlasts its question."""
    label: str = ""
    """What it holds, for the note that takes its place. For a pinned file, the path."""
    lines: tuple[HeldLines, ...] = ()
    paths: tuple[str, ...] = ()
    """The files that it shows in any form, such as a diff, which has no `lines`."""
    quotes: tuple[str, ...] = ()
    """The ids of the messages that it quotes."""
    held_back: tuple[str, ...] = ()
    is_cut: bool = False
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    answers: ToolCall | None = None
    echo: Any = None

    @classmethod
    def of(cls, role: Role, kind: Kind, passage: Passage, **fields: Any) -> "Block":
        calls = sum(count_tokens(call_text(c)) + CALL_OVERHEAD for c in fields.get("calls", ()))
        tokens = passage.tokens + calls
        return cls(role, passage.text, kind, tokens, held_back=passage.held_back, **fields)

    @property
    def cost(self) -> int:
        return self.tokens + MESSAGE_OVERHEAD


class Ledger(Struct, frozen=True, omit_defaults=True):
    """All that the model was sent for one reply. The next turn goes on from it."""

    blocks: tuple[Block, ...] = ()
    audience: str = ""
    """Whose rights it was filled under. Only a turn with the same rights goes on from it."""
    model: str = ""
    destination: str = ""
    """Where it was sent: "this machine" or a host's name."""
    limits: tuple[int, int] = (0, 0)
    """The token and message limits that it was built under. Larger ones bring old turns back."""
    trimmed_at: str = ""
    """The id of the newest question that the last trim kept."""
    said: int = 0
    """How many characters of the reply's text are in `blocks`."""
    unsent: int = 0
    """How many of the last blocks no request has carried yet."""


def size(blocks: Iterable[Block]) -> int:
    return sum(block.cost for block in blocks)


def call_text(call: ToolCall) -> str:
    return f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})"


def as_messages(blocks: Iterable[Block]) -> list[PromptMessage]:
    """The blocks as a provider takes them."""
    messages: list[PromptMessage] = []
    for role, run in groupby(blocks, lambda block: block.role):
        if role == "assistant" or role == "tool":
            messages += [_message(role, [block]) for block in run]
        elif role != "tools":
            messages.append(_message(role, list(run)))
    return messages


def _message(
    role: Literal["system", "user", "assistant", "tool"], blocks: Sequence[Block]
) -> PromptMessage:
    message: PromptMessage = {"role": role, "content": SEPARATOR.join(b.text for b in blocks)}
    if images := [image for block in blocks for image in block.images]:
        message["images"] = images
    if blocks[0].calls:
        message["tool_calls"] = blocks[0].calls
    if blocks[0].answers:
        message["answers"] = blocks[0].answers
    if blocks[0].echo is not None:
        message["echo"] = blocks[0].echo
    return message


def as_seen(ledger: Ledger) -> list[dict[str, str]]:
    """The last request as text, for "What the model saw"."""
    blocks = ledger.blocks[: len(ledger.blocks) - ledger.unsent]
    seen = [{"role": "tools", "content": block.text} for block in blocks if block.role == "tools"]
    for message in as_messages(blocks):
        lines = [message["content"], *map(call_text, message.get("tool_calls", ()))]
        seen.append({"role": message["role"], "content": "\n".join(filter(None, lines))})
    return seen
