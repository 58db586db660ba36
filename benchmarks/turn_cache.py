"""How much of each prompt repeats the start of the one before, and so can come from a cache.

    python -m benchmarks.turn_cache REPO FILE [--max-tokens N]

The chat asks about the functions of FILE, a Python file of REPO, and a scripted model with a window
of 200,000 tokens answers with their source. The bill counts a repeated token as a tenth, and
includes the tools' descriptions and the requests for summaries.
"""

import argparse
import ast
import json
import random
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from benchmarks.memory_data import scripted_chats
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens, head

TURNS = 40
CACHED_PRICE = 0.1
ASKING = (
    "What does {} do?",
    "When is {} called, and by what?",
    "What does {} return if its input is missing?",
    "Is there anything risky in {}?",
    "Walk me through {} step by step.",
    "How does {} relate to {}?",
)
FOLLOWING = ("Why is that?", "Can you give an example?", "And how is it tested?", "ok, go on")
LOOKING_BACK = "What did you say earlier about {}?"

Prompt = Sequence[dict]


def script(path: Path, turns: int, reply_tokens: int) -> list[tuple[str, str]]:
    """Questions and replies. A quarter are follow-ups, and every tenth looks back."""
    source, chance = path.read_text("utf-8"), random.Random(0)
    found = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef)]
    functions = [node for node in found if not node.name.startswith("__")]
    lines, asked, exchanges = source.splitlines(), [], []
    for turn in range(turns):
        function, other = chance.sample(functions, 2)
        if turn % 10 == 9:
            question = LOOKING_BACK.format(asked[len(asked) // 3])
        elif turn % 4 == 2:
            question = chance.choice(FOLLOWING)
        else:
            question = chance.choice(ASKING).format(function.name, other.name)
            asked.append(function.name)
        text = f"About {function.name}: " + " ".join(" ".join(lines[function.lineno :]).split())
        exchanges.append((question, head(text, chance.randint(reply_tokens // 2, reply_tokens))))
    return exchanges


def converse(
    repo: Path, exchanges: list[tuple[str, str]], budget: int | None
) -> tuple[list[Prompt], list[Prompt]]:
    """The prompts of the turns, and those of the summaries."""
    replies = iter([reply for _, reply in exchanges])
    prompts, summaries = [], []

    def answer(body: dict) -> str:
        if "running summary" in body["messages"][0]["content"][:80]:
            summaries.append(body["messages"])
            return f"Goals: understand the module, as of turn {len(prompts)}. " * 12
        tools = {"role": "tools", "content": json.dumps(body.get("tools", ""))}
        prompts.append([tools, *body["messages"]])
        return next(replies)

    with scripted_chats() as (open_chat, server, _):
        server.window, server.default = 200_000, answer
        chat = open_chat(repo, budget)
        for question, _ in exchanges:
            chat.ask(question)
    return prompts, summaries


def size(prompt: Prompt) -> int:
    return sum(count_tokens(message["content"]) + MESSAGE_OVERHEAD for message in prompt)


def repeated(before: Prompt, after: Prompt) -> int:
    for index, (old, new) in enumerate(zip(before, after, strict=False)):
        if old != new:
            pairs = enumerate(zip(old["content"], new["content"], strict=False))
            same = next((at for at, (a, b) in pairs if a != b), len(old["content"]))
            return size(after[:index]) + count_tokens(new["content"][:same])
    return size(after[: len(before)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--max-tokens", type=int)
    arguments = parser.parse_args()
    exchanges = script(arguments.repo / arguments.file, TURNS, 450)
    prompts, summaries = converse(arguments.repo, exchanges, arguments.max_tokens)
    sent = sum(map(size, prompts))
    cached = sum(repeated(*pair) for pair in pairwise(prompts))
    billed = sent - cached + cached * CACHED_PRICE + sum(map(size, summaries))
    print("| File | Prefix reused | Billed a turn | Largest prompt |\n|---|---|---|---|")
    largest = max(map(size, prompts))
    print(f"| {arguments.file} | {cached / sent:.1%} | {billed / TURNS:,.0f} | {largest:,} |")


if __name__ == "__main__":
    main()
