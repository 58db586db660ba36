"""Text on its way into a prompt: masked, counted and, where it must be, visibly cut."""

from collections.abc import Iterable
from functools import lru_cache
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from chatcore.history.messages import Attachment, Message
from chatcore.text import fence
from chatcore.tokens import count_tokens, head, tail
from chatcore.workspace.pictures import picture_tokens
from chatcore.workspace.secret_values import known_values
from chatcore.workspace.secrets import mask

NO_REPLY = "[no reply]"
SEPARATOR = "\n\n"
SEPARATOR_TOKENS = 2
"""One for the blank line, and one because joined texts may split into tokens differently."""

_CACHED_LENGTH = 40_000


class Passage(Struct, frozen=True, weakref=True):
    text: str = ""
    tokens: int = 0
    held_back: tuple[str, ...] = ()

    @classmethod
    def plain(cls, text: str) -> "Passage":
        return cls(text, count_tokens(text))

    @classmethod
    def masked(cls, text: str, where: str) -> "Passage":
        masked = _masked if len(text) < _CACHED_LENGTH else _masked.__wrapped__
        return masked(text, where, tuple(known_values()))

    @property
    def cost(self) -> int:
        """Its tokens as one of several passages in a message."""
        return self.tokens + SEPARATOR_TOKENS if self.text else 0

    def within(self, tokens: int) -> "Passage":
        """Its start and end, with a mark for what lay between; empty if not even that fits."""
        if self.tokens <= tokens:
            return self
        for kept in range(tokens - 14, 0, -6):
            start, end = head(self.text, kept - kept // 3), tail(self.text, kept // 3)
            text = f"{start}\n[… {self.tokens - kept:,} tokens cut …]\n{end}"
            if (size := count_tokens(text)) <= tokens:
                return replace(self, text=text, tokens=size)
        return Passage()


# Each turn sends most of the last turn's messages again.
@lru_cache(maxsize=512)
def _masked(text: str, where: str, secrets: tuple[str, ...]) -> Passage:
    """`secrets` only keys the cache: with a new one, a text has to be masked again."""
    masked = mask(text, where)
    return Passage(masked.text, count_tokens(masked.text), masked.held_back)


def join(passages: Iterable[Passage]) -> Passage:
    present = [passage for passage in passages if passage.text]
    return Passage(
        SEPARATOR.join(passage.text for passage in present),
        max(sum(passage.cost for passage in present) - SEPARATOR_TOKENS, 0),
        tuple(line for passage in present for line in passage.held_back),
    )


def attachment_text(attachment: Attachment) -> str:
    return f"Attached, {attachment.name}:\n{fence(attachment.text)}"


_attached: WeakKeyDictionary[Attachment, tuple[tuple[str, ...], Passage]] = WeakKeyDictionary()


def attachment_passage(attachment: Attachment) -> Passage:
    """Masked and counted once while its message is in memory: megabytes take a second."""
    secrets = tuple(known_values())
    masked_for, passage = _attached.get(attachment, (None, Passage()))
    if masked_for != secrets:
        name = mask(attachment.name).text
        masked = mask(attachment.text, name)
        text = attachment_text(Attachment(name, masked.text))
        passage = Passage(text, count_tokens(text), masked.held_back)
        _attached[attachment] = secrets, passage
    return passage


def attachment_tokens(attachment: Attachment) -> int:
    return picture_tokens(attachment) or attachment_passage(attachment).tokens


def spoken_text(message: Message) -> str:
    return f"{message.author}: {message.content}" if message.author else message.content


def message_passage(message: Message) -> Passage:
    text = spoken_text(message)
    spoken = Passage.masked(text, "an earlier message") if text.strip() else Passage()
    return join([*map(attachment_passage, message.attachments), spoken])
