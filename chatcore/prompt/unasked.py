"""What nobody asked for: the code that a search found, and the turns that are recalled."""

from bisect import bisect
from collections.abc import Callable, Sequence
from itertools import accumulate

from msgspec import Struct

from chatcore.history.messages import Source
from chatcore.prompt.blocks import Block
from chatcore.prompt.draft import Draft
from chatcore.prompt.held import held_in, lines_of, passage_of, unseen
from chatcore.prompt.passages import Passage
from chatcore.prompt.recall import Recall
from chatcore.tokens import MESSAGE_OVERHEAD
from chatcore.workspace.snippets import Snippet

MOST_UNASKED = 7000
"""Tokens of found code and recall in one turn, at any budget."""

_CODE_SHARE_BESIDE_HISTORY = 0.4
_ROOM_FOR_LATER_TURNS = 0.3
_BEST_SHARE = 0.2
"""The top of a ranking, by which a follow-up is told from a new subject."""
_NEW_SUBJECT_BESIDE_TOOLS = 0.5
_FOLLOW_UP_BESIDE_TOOLS = 0.08
_MOST_RECALL_BESIDE_CODE = 3000
_LEAST_RECALL = 200
"""Enough for the few short statements that match best."""
_ASSURED_RECALL_SHARE = 0.6
_ASSURED_RECALL_SHARE_BESIDE_CODE = 0.25


class Code(Struct, frozen=True):
    asked: Sequence[Snippet] = ()
    """Files that the question names, and diffs that it asks for."""
    found: Sequence[Snippet] = ()
    """Best first. The prompt may hold some of it already."""
    notes: Sequence[str] = ()


Gather = Callable[[int, int, Sequence[Source]], Code]
"""Takes the tokens for found code, the further tokens for what is asked for, and the lines held."""


def unasked_room(draft: Draft, free: int) -> int:
    """A slow model gets what it can read in time."""
    return min(free, MOST_UNASKED, draft.budget.quick_tokens or free)


def code_room(draft: Draft, free: int, spoken: int) -> int:
    """Beside `spoken` tokens of history, code leaves room for some turns without a trim."""
    tokens, room = draft.budget.tokens, unasked_room(draft, free)
    if spoken:
        spare = free - spoken - int(tokens * _ROOM_FOR_LATER_TURNS)
        room = min(room, max(int(tokens * _CODE_SHARE_BESIDE_HISTORY), spare))
    return room


def novelty(found: Sequence[Snippet], past: Sequence[Block]) -> float:
    """How much of the best code the prompt lacks, from 0 to 1."""
    best = _best(found)
    return min(cost(unseen(best, past)) / cost(best), 1) if best else 1


def share_beside_tools(found: Sequence[Snippet], past: Sequence[Block]) -> float:
    """How much of a ranking a later question brings, where the model can fetch what it misses.

    Every turn after it pays for that code again, so much is sent only for files that are new.
    """
    best, met = _best(found), held_in(past)
    new = cost([snippet for snippet in best if snippet.path not in met]) / cost(best) if best else 0
    return max(new * _NEW_SUBJECT_BESIDE_TOOLS, _FOLLOW_UP_BESIDE_TOOLS) if met else 1


def _best(found: Sequence[Snippet]) -> Sequence[Snippet]:
    sums = list(accumulate(snippet.tokens for snippet in found))
    return found[: max(bisect(sums, sums[-1] * _BEST_SHARE), 1)] if found else ()


def leading(snippets: Sequence[Snippet], tokens: int) -> list[Snippet]:
    """As many of the first snippets as fit."""
    if cost(snippets) <= tokens:
        return list(snippets)
    counts = range(1, len(snippets))
    return list(snippets[: bisect(counts, tokens, key=lambda count: cost(snippets[:count]))])


def cost(snippets: Sequence[Snippet]) -> int:
    return passage_of(snippets).cost


def code_blocks(draft: Draft, snippets: Sequence[Snippet]) -> list[Block]:
    if not snippets:
        return []
    paths = tuple(dict.fromkeys(snippet.path for snippet in snippets))
    label = "code of " + ", ".join(paths)
    fields = {"exchange": draft.question.id, "label": label, "lines": lines_of(snippets)}
    return [Block.of("user", "code", passage_of(snippets), paths=paths, **fields)]


def recall_rooms(
    draft: Draft, recall: Recall, before: int, shown: str, room: int, *, beside_code: bool
) -> tuple[int, int]:
    """What code and history have to make room for, and what recall takes if it is there."""
    messages, question = draft.branch.messages, draft.question.content
    if not (before and (strength := recall.strength(messages, before, question, shown))):
        return 0, 0
    wanted = int(room * min(strength * (1 if beside_code else 2), 1) ** 2)
    wanted = max(wanted, min(_LEAST_RECALL, room // 4))
    assured = _ASSURED_RECALL_SHARE_BESIDE_CODE if beside_code else _ASSURED_RECALL_SHARE
    return int(wanted * assured), min(wanted, _MOST_RECALL_BESIDE_CODE) if beside_code else wanted


def recall_blocks(
    draft: Draft, recall: Recall, before: int, room: int, skip: set[str]
) -> list[Block]:
    question = draft.question
    room -= MESSAGE_OVERHEAD
    recalled = recall.select(draft.branch.messages, before, question.content, room, skip)
    passage = Passage(recalled.text, recalled.tokens, recalled.held_back)
    fields = {"exchange": question.id, "label": "quotes of earlier turns", "quotes": recalled.ids}
    return [Block.of("user", "recall", passage, **fields)] if recalled.text else []
