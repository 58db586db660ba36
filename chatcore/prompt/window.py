"""Which messages of the branch a list of blocks still shows."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from chatcore.history.tree import Branch
from chatcore.prompt.blocks import Block


class Window(Struct, frozen=True):
    exchanges: int
    start: int
    """How many of the branch's oldest messages are left out."""
    newest: int
    """Where the newest exchange starts."""
    recallable: int
    """Where the messages end that are left out or shortened."""
    whole: set[str]
    """The ids of the messages that are shown in full."""

    @classmethod
    def of(cls, blocks: Sequence[Block], branch: Branch) -> "Window":
        places = {block.exchange: branch.position(block.exchange) for block in blocks}
        shortened = {places[block.exchange] for block in blocks if block.is_cut}
        starts = [start for start in places.values() if start is not None]
        spans = list(pairwise([*starts, len(branch.messages)]))
        first = starts[0] if starts else len(branch.messages)
        return cls(
            exchanges=len(starts),
            start=first,
            newest=starts[-1] if starts else first,
            recallable=max((end for start, end in spans if start in shortened), default=first),
            whole={m.id for a, b in spans if a not in shortened for m in branch.messages[a:b]},
        )
