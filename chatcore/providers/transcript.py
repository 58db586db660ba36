"""A conversation's tool calls, put so that a model that did not make them accepts them."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from chatcore.providers.protocol import PromptMessage, ToolCall


def with_valid_ids(messages: Sequence[PromptMessage], valid: str) -> list[PromptMessage]:
    """Each call with an id of its own that matches `valid`. Later messages change none of them."""
    taken: set[str] = set()
    unanswered: list[tuple[str, ToolCall]] = []
    sent = []
    for message in messages:
        if calls := message.get("tool_calls"):
            # With an echo, the ids are the model's own, and its signed thoughts may name them.
            pattern = ".+" if message.get("echo") else valid
            renamed = [replace(call, id=_free_id(call.id, pattern, taken)) for call in calls]
            unanswered = [(old.id, new) for old, new in zip(calls, renamed, strict=True)]
            message = {**message, "tool_calls": renamed}
        answered = message.get("answers")
        if answered and (pair := next((p for p in unanswered if p[0] == answered.id), None)):
            unanswered.remove(pair)
            message = {**message, "answers": pair[1]}
        sent.append(message)
    return sent


def _free_id(wanted: str, valid: str, taken: set[str]) -> str:
    while wanted in taken or not re.fullmatch(valid, wanted):
        # Nine letters and digits suit every provider, and Mistral takes nothing else.
        wanted = hashlib.sha256(f"{len(taken)} {wanted!a}".encode()).hexdigest()[:9]
    taken.add(wanted)
    return wanted


def without_echoes(messages: Sequence[PromptMessage]) -> list[PromptMessage]:
    return [{**message, "echo": None} for message in messages]


def in_words(messages: Sequence[PromptMessage]) -> list[PromptMessage]:
    """Calls and results as plain text, for a request that offers no tools."""
    return list(_in_words(messages))


def _in_words(messages: Sequence[PromptMessage]) -> Iterator[PromptMessage]:
    results: list[str] = []
    for message in messages:
        if call := message.get("answers"):
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            results.append(f"Result of {call.name} {arguments}:\n{message['content']}")
            continue
        # Many chat templates insist that the roles take turns.
        if results and message["role"] == "user":
            message = {**message, "content": "\n\n".join([*results, message["content"]])}
        elif results:
            yield {"role": "user", "content": "\n\n".join(results)}
        results = []
        if message.get("tool_calls"):
            message = {"role": "assistant", "content": message["content"] or "I will look."}
        yield message
    if results:
        yield {"role": "user", "content": "\n\n".join(results)}
