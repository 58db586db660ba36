"""What a conversation is made of."""

import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

Role = Literal["system", "user", "assistant"]
Intent = Literal["query", "research", "edit"]
Status = Literal["done", "streaming", "stopped", "failed", "cut"]

_TITLE_LENGTH = 60


def new_id() -> str:
    return os.urandom(12).hex()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def title_from(question: str) -> str:
    words = " ".join(question[: _TITLE_LENGTH * 8].split())
    if len(words) <= _TITLE_LENGTH:
        return words
    return words[:_TITLE_LENGTH].rsplit(" ", 1)[0] + "…"


class Usage(Struct, frozen=True, omit_defaults=True):
    """What one or more requests spent."""

    prompt_tokens: int = 0
    """The whole prompt, cached part included."""
    completion_tokens: int = 0
    cached_tokens: int | None = None
    """None where the provider does not say."""
    cache_write_tokens: int | None = None
    cost: float | None = None
    """US dollars; None where no price is known."""

    def __add__(self, other: "Usage") -> "Usage":
        def total(name: str) -> float | None:
            known = [v for v in (getattr(self, name), getattr(other, name)) if v is not None]
            return sum(known) if known else None

        return Usage(**{name: total(name) for name in self.__struct_fields__})  # type: ignore[arg-type]

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Source(Struct, frozen=True, omit_defaults=True):
    """Lines of a repo file that a prompt held. The text itself is never part of a message."""

    path: str
    """Relative to the repo's root, with forward slashes."""
    start: int
    end: int
    """Lines count from 1, and `end` is included."""
    reason: str = ""


class Attachment(Struct, frozen=True, omit_defaults=True, weakref=True):
    """A text or a picture that came with a question."""

    name: str
    text: str
    """Empty for a picture."""
    media_type: Literal["", "image/png", "image/jpeg"] = ""
    data: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9+/]*+={0,2}\Z")] = ""
    """A picture's bytes in Base64."""
    width: Annotated[int, Meta(ge=0)] = 0
    height: Annotated[int, Meta(ge=0)] = 0

    @property
    def is_picture(self) -> bool:
        return bool(self.media_type and self.data)

    def withheld(self) -> "Attachment":
        """What stands in for it with a guest."""
        return Attachment(self.name, "[This attachment is not shared.]")


class TextPart(Struct, frozen=True, tag="text"):
    """The next `length` characters of the reply's `content`."""

    length: int


class ReasoningPart(Struct, frozen=True, tag="reasoning"):
    """The next `length` characters of the reply's `reasoning`."""

    length: int


class CallPart(Struct, frozen=True, omit_defaults=True, tag="call"):
    name: str
    arguments: dict[str, Any] = {}


class ResultPart(Struct, frozen=True, omit_defaults=True, tag="result"):
    """Answers the oldest open call. Its text is kept with the prompt, and never in a message."""

    title: str
    """One line for the user, such as "Read app.py:1-40"."""
    failed: bool = False


Part = TextPart | ReasoningPart | CallPart | ResultPart


class Message(Struct, frozen=True, omit_defaults=True):
    role: Role
    content: str
    timestamp: str = ""
    """ISO 8601 with an offset; empty where an imported file gave no time."""
    token_count: int = 0
    id: str = field(default_factory=new_id)
    """Unique within its conversation."""
    parent: str | None = None
    status: Status = "done"
    """The status "cut" marks a reply that ran into the model's output limit."""
    error: str = ""
    pinned: bool = False
    author: str = ""
    """A guest's name; empty for the owner and the model."""
    attachments: tuple[Attachment, ...] = ()
    model: str = ""
    intent: Intent | None = None
    usage: Usage | None = None
    largest_request: int = 0
    """Its prompt tokens, where `usage` adds up several requests."""
    seconds: Annotated[float, Meta(ge=0, le=1e9)] = 0
    """How long a reply that used tools took."""
    reasoning: str = ""
    sources: tuple[Source, ...] = ()
    recalled: tuple[str, ...] = ()
    """Ids of the earlier messages that were quoted to the model for this reply."""
    parts: tuple[Part, ...] = ()
    """A reply in the order that it was written. Reasoning and text that these leave come last."""
    sees_repo: bool = False
    """Whether the guest who wrote this question may have code gathered for it."""

    @property
    def lookups(self) -> tuple[str, ...]:
        """The title of each tool's result."""
        return tuple(part.title for part in self.parts if isinstance(part, ResultPart))

    @property
    def own_command(self) -> str:
        """The command whose output this reply is, if the owner ran one in place of a question."""
        match self.parts:
            case (CallPart("run", {"command": str(line)}), *_) if not self.model:
                return line
        return ""

    def as_shared(self) -> "Message":
        """Without what stays with the owner: their attachments, and their commands' output."""
        if self.own_command and self.content:
            outcome = self.content.partition("\n")[0]
            return replace(self, content=f"{outcome}\n\n[The output is not shared.]")
        if self.author or not self.attachments:
            return self
        return replace(self, attachments=tuple(each.withheld() for each in self.attachments))

    def in_order(self) -> Iterator[tuple[Part, str]]:
        """Each part, with its text if it has any."""
        left = {TextPart: self.content, ReasoningPart: self.reasoning}
        for part in (*self.parts, ReasoningPart(len(self.reasoning)), TextPart(len(self.content))):
            if isinstance(part, CallPart | ResultPart):
                yield part, ""
            elif text := left[type(part)][: part.length]:
                left[type(part)] = left[type(part)][len(text) :]
                yield type(part)(len(text)), text


class Summary(Struct, frozen=True, omit_defaults=True):
    """A running summary of the turns that left the window."""

    text: str
    through: str
    """The id of the last message folded in. The summary holds only on branches that have it."""
    is_edited: bool = False
    """The user wrote it, so it replaces the one in the prompt without waiting for a trim."""


class Conversation(Struct, kw_only=True):
    """A whole conversation, as it goes into or comes out of a file."""

    id: str = field(default_factory=new_id)
    title: str = ""
    created: str = ""
    updated: str = ""
    tree: list[Message] = []
    """The messages of every branch, each after its parent, siblings oldest first."""
    leaf: str | None = None
    """The last message of the current branch."""
    pinned_files: tuple[str, ...] = ()
    summary: Summary | None = None
    left_out: int = 0
    """Hidden, tool and profile messages that an importer passed over."""

    @property
    def messages(self) -> list[Message]:
        """The current branch, oldest first."""
        return branch_to(self.leaf, {message.id: message for message in self.tree})


def branch_to(leaf: str | None, by_id: Mapping[str, Message]) -> list[Message]:
    branch = []
    while leaf is not None:
        branch.append(by_id[leaf])
        leaf = by_id[leaf].parent
    return branch[::-1]
