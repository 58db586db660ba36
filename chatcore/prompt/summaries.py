"""Asking for a running summary of the turns that left the window."""

from msgspec import Struct

from chatcore.history.store import State
from chatcore.history.tree import Branch
from chatcore.prompt.budget import Budget, share
from chatcore.prompt.passages import Passage, message_passage
from chatcore.providers.protocol import PromptMessage
from chatcore.tokens import MESSAGE_OVERHEAD

SUMMARY_SHARE = 0.08
"""The most of a prompt that the summary takes."""

_SPENDING_SHARE = 0.08
"""Safely under a tenth, however the provider counts."""
_LEAST_MESSAGE_TOKENS = 45
_LONGEST_SUMMARY = 1000
_LABEL_TOKENS = 4
_BIG_BATCH = 40
"""A backlog past this many messages, as after an import, is folded from its newest end."""

_INSTRUCTIONS = (
    "You keep the running summary of a conversation about code. Rewrite it to take in the new "
    "turns, under three headings: Goals, Decisions, Files. Keep exact names and values, and all "
    "that still holds. Answer with the summary alone, in at most {words} words."
)


class SummaryRequest(Struct, frozen=True):
    messages: list[PromptMessage]
    reply_tokens: int
    through: str


def plan_summary(
    branch: Branch, state: State, trimmed_at: str, budget: Budget, spent: int
) -> SummaryRequest | None:
    """None while nothing has been dropped, or a summary would cost over a tenth of `spent`."""
    folded = branch.position(state.summary.through) if state.summary else None
    # A summary is first sent at the next trim, so it runs ahead to where that will about cut.
    start, end = 0 if folded is None else folded + 1, branch.position(trimmed_at) or 0
    dropped = branch.messages[max(start, end - _BIG_BATCH * 4) : end]
    dropped = [m for m in dropped if m.content and m.status != "failed" and m.role != "system"]
    if not dropped:
        return None

    reply_tokens = max(min(int(budget.tokens * SUMMARY_SHARE * 0.8), _LONGEST_SUMMARY), 32)
    instructions = Passage.plain(_INSTRUCTIONS.format(words=reply_tokens // 2))
    so_far = state.summary.text if state.summary and folded is not None else "(none yet)"
    opening = Passage.masked(f"Summary so far:\n{so_far}\n\nNew turns:", "the summary")
    allowance = int((spent * _SPENDING_SHARE - state.summary_usage.total_tokens) / budget.ratio)
    room = min(allowance - reply_tokens, budget.tokens, budget.quick_tokens or budget.tokens)
    room -= instructions.tokens + opening.tokens + 2 * MESSAGE_OVERHEAD

    affordable = room // _LEAST_MESSAGE_TOKENS
    if affordable < max(min(len(dropped), _BIG_BATCH, budget.tokens // 100), 1):
        return None
    dropped = dropped[-affordable:]
    passages = [message_passage(message) for message in dropped]
    rooms = share(room - _LABEL_TOKENS * len(dropped), [passage.tokens for passage in passages])
    lines = [
        f"{message.role}: {passage.within(tokens).text}"
        for message, passage, tokens in zip(dropped, passages, rooms, strict=True)
    ]
    messages: list[PromptMessage] = [
        {"role": "system", "content": instructions.text},
        {"role": "user", "content": "\n".join([opening.text, *lines])},
    ]
    # The limit covers thinking too, and a summary that runs into it is lost.
    limit = reply_tokens + max(allowance - reply_tokens - sum(rooms), 0)
    return SummaryRequest(messages, min(limit, budget.reply_tokens), branch.messages[end - 1].id)
