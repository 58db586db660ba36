"""Dropping the oldest exchanges of a list of messages."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from chatcore.errors import MessageTooLong
from chatcore.tokens import count_tokens

M = TypeVar("M", bound=Mapping[str, Any])


def trim(
    messages: Sequence[M],
    max_tokens: int,
    count: Callable[[str], int] = count_tokens,
    max_messages: int | None = None,
) -> list[M]:
    """The system messages and the newest whole exchanges that fit, in their order.

    The sum of `count` over the contents is at most `max_tokens`. `max_messages` does not count
    system messages. Raises MessageTooLong if the system messages and a closing question do not
    fit by themselves.
    """
    system = [index for index, message in enumerate(messages) if message["role"] == "system"]
    turns = [index for index, message in enumerate(messages) if message["role"] != "system"]
    question = [turns.pop()] if turns and messages[turns[-1]]["role"] == "user" else []

    def cost(indexes: Iterable[int]) -> int:
        return sum(count(messages[index].get("content") or "") for index in indexes)

    if (needed := cost(system + question)) > max_tokens:
        raise MessageTooLong(
            f"The system message and the question take {needed:,} tokens, "
            f"and the budget is {max_tokens:,}."
        )
    spans = list(exchange_spans(lambda index: messages[turns[index]]["role"], len(turns)))
    kept = _count_fitting(
        ((cost(turns[start:end]), end - start) for start, end in spans),
        max_tokens - needed,
        len(turns) if max_messages is None else max_messages - len(question),
    )
    recent = turns[spans[kept - 1][0] :] if kept else []
    return [messages[index] for index in sorted(system + recent + question)]


def exchange_spans(role_at: Callable[[int], str], end: int) -> Iterator[tuple[int, int]]:
    """Index ranges, newest first, each holding a run of questions and all that answered them."""
    while end > 0:
        start = end
        while start > 0 and role_at(start - 1) != "user":
            start -= 1
        while start > 0 and role_at(start - 1) == "user":
            start -= 1
        yield start, end
        end = start


def _count_fitting(sizes: Iterable[tuple[int, int]], max_tokens: int, max_messages: int) -> int:
    """How many of the leading (tokens, messages) sizes fit both limits together."""
    fitting = 0
    for tokens, messages in sizes:
        max_tokens -= tokens
        max_messages -= messages
        if max_tokens < 0 or max_messages < 0:
            break
        fitting += 1
    return fitting
