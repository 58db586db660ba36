"""How large a prompt may be, and how to share room that is short."""

import math
from collections.abc import Sequence

from msgspec import Struct

from chatcore.providers.protocol import ModelInfo

_USUAL_REPLY_ROOM = 4096
_LONGEST_REPLY = 16_384
_READING_SECONDS = 15
"""What a slow model may spend on the prompt, so that its answer starts within about 20 s."""


class Budget(Struct, frozen=True):
    limit: int
    """The largest prompt, in the model's own tokens."""
    max_messages: int
    reply_tokens: int = _USUAL_REPLY_ROOM
    ratio: float = 1.0
    """The model's tokens for each of ours, learnt from what its server reports."""
    quick_tokens: int | None = None
    """How much a slow model reads in an acceptable wait."""

    @classmethod
    def of(cls, model: ModelInfo, max_tokens: int, max_messages: int, ratio: float) -> "Budget":
        limit, reply = max_tokens, _USUAL_REPLY_ROOM
        if model.window:
            limit = min(limit, model.window - min(_USUAL_REPLY_ROOM, math.ceil(model.window / 4)))
            # A long reply is asked for only where the model is known to allow one.
            reply = min(model.window - limit, model.max_reply or reply, _LONGEST_REPLY)
        quick = int(model.prompt_speed * _READING_SECONDS / ratio) if model.prompt_speed else None
        return cls(limit, max_messages, min(reply, model.max_reply or reply), ratio, quick)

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
