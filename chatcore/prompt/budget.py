"""How large a prompt and a reply may be, and how to share room that is short."""

import math
from collections.abc import Sequence

from msgspec import Struct

from chatcore.providers.protocol import ModelInfo

LARGEST_AUTO = 100_000
UNKNOWN_WINDOW_LIMIT = 8000
USUAL_REPLY = 32_000

CAUTIOUS_REPLY = 4096
"""What any server allows, where nothing is known of it."""
_READING_SECONDS = 15
"""What a slow model may spend on the prompt, so that its answer starts within about 20 s."""
_SMALL_MODEL_READS = 1500
"""Tokens of code that nobody asked for. With more, a small model answers about the wrong part."""


class Limits(Struct, frozen=True):
    """What the user set. None leaves it to the model's window."""

    max_tokens: int | None
    max_messages: int
    max_reply: int | None = None


class Budget(Struct, frozen=True):
    limit: int
    """The largest prompt, in the model's own tokens."""
    max_messages: int
    reply_tokens: int = CAUTIOUS_REPLY
    ratio: float = 1.0
    """The model's tokens for each of ours, learnt from what its server reports."""
    quick_tokens: int | None = None
    """How much a slow model reads in an acceptable wait."""

    @classmethod
    def of(cls, model: ModelInfo, limits: Limits, ratio: float = 1.0) -> "Budget":
        usual = USUAL_REPLY if model.window or model.max_reply else CAUTIOUS_REPLY
        reply = min(limits.max_reply or usual, model.max_reply or limits.max_reply or usual)
        limit = limits.max_tokens or UNKNOWN_WINDOW_LIMIT
        if model.window:
            window = min(model.affordable_window or model.window, model.window)
            if limits.max_tokens:
                # A number that the user set counts for more than our guess at their memory.
                least = limits.max_reply or CAUTIOUS_REPLY
                window = min(max(window, limit + least), model.window)
            else:
                limit, least = LARGEST_AUTO, reply
            share_of_window = math.ceil(window / (2 if limits.max_reply else 4))
            limit = min(limit, window - min(least, reply, share_of_window))
            reply = min(reply, window - limit)
        quick = int(model.prompt_speed * _READING_SECONDS / ratio) if model.prompt_speed else None
        if model.is_small:
            quick = min(quick or _SMALL_MODEL_READS, _SMALL_MODEL_READS)
        return cls(limit, limits.max_messages, reply, ratio, quick)

    @property
    def tokens(self) -> int:
        """The limit in our count."""
        return int(self.limit / self.ratio)

    def corrected(self, tokens: int) -> int:
        return int(tokens * self.ratio)


def share(room: int, needs: Sequence[int]) -> list[int]:
    """Small needs are met in full, and the large ones split what is left evenly."""
    shares = [0] * len(needs)
    room = max(room, 0)
    by_size = sorted(range(len(needs)), key=needs.__getitem__)
    for served, index in enumerate(by_size):
        shares[index] = min(needs[index], room // (len(needs) - served))
        room -= shares[index]
    return shares
