"""How much of each prompt repeats the start of the one before, and so can come from a cache.

    python -m benchmarks.memory_cache REPO FILE [--llama-server URL]

The chat asks about the functions of FILE, a Python file of REPO, and a scripted model answers with
their source. With a llama-server's address, a short chat is also sent to it, to check the measure
against the server's own count of cached tokens.
"""

import argparse
import ast
import random
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import httpx

from benchmarks.memory_data import scripted_chats, sliding_window
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens, head

TURNS, BUDGET = 40, 8000
SHORT_TURNS, SHORT_BUDGET = 10, 1500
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


def converse(repo: Path, exchanges: list[tuple[str, str]], budget: int) -> list[Prompt]:
    replies = iter([reply for _, reply in exchanges])
    prompts = []

    def answer(body: dict) -> str:
        if "running summary" in body["messages"][0]["content"][:80]:
            return f"Goals: understand the module, as of turn {len(prompts)}. " * 12
        prompts.append(body["messages"])
        return next(replies)

    with scripted_chats() as (open_chat, server, _):
        server.default = answer
        chat = open_chat(repo, budget)
        for question, _ in exchanges:
            chat.ask(question)
    return prompts


def slide(system: str, exchanges: list[tuple[str, str]]) -> tuple[list[Prompt], int]:
    """A sliding window's prompts, and the first turn at which it is full."""
    history, prompts, whole = [{"role": "system", "content": system}], [], 0
    for question, reply in exchanges:
        history.append({"role": "user", "content": question})
        prompts.append(sliding_window(history, BUDGET))
        whole += len(prompts[-1]) == len(history)
        history.append({"role": "assistant", "content": reply})
    return prompts, whole


def size(prompt: Prompt) -> int:
    return sum(count_tokens(message["content"]) + MESSAGE_OVERHEAD for message in prompt)


def repeated(before: Prompt, after: Prompt) -> int:
    for index, (old, new) in enumerate(zip(before, after, strict=False)):
        if old != new:
            pairs = enumerate(zip(old["content"], new["content"], strict=False))
            same = next((at for at, (a, b) in pairs if a != b), len(old["content"]))
            return size(after[:index]) + count_tokens(new["content"][:same])
    return size(after[: len(before)])


def share(prompts: Sequence[Prompt], first: int = 0) -> float:
    """Of all tokens sent from turn `first` on, counted from 0."""
    pairs = list(pairwise([[], *prompts]))[first:]
    return sum(repeated(*pair) for pair in pairs) / sum(size(after) for _, after in pairs)


def server_share(url: str, prompts: Sequence[Prompt]) -> float:
    cached = sent = 0
    for prompt in prompts:
        body = {"messages": prompt, "max_tokens": 1}
        response = httpx.post(f"{url}/chat/completions", json=body, timeout=600, trust_env=False)
        usage = response.raise_for_status().json()["usage"]
        cached += usage["prompt_tokens_details"]["cached_tokens"]
        sent += usage["prompt_tokens"]
    return cached / sent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--llama-server", metavar="URL", help="a fresh one's address, with /v1")
    arguments = parser.parse_args()
    repo, path = arguments.repo, arguments.repo / arguments.file

    exchanges = script(path, TURNS, 450)
    ours = converse(repo, exchanges, BUDGET)
    system = ours[0][0]["content"]
    plain, full = slide(system.partition("\n\n")[0], exchanges)
    rows = {
        "Chatcore": ours,
        "Sliding window": plain,
        "Sliding window, with the first turn's code pinned": slide(system, exchanges)[0],
    }
    print(f"| Repeated tokens | All {TURNS} turns | From turn {full + 1}, when it is full | Sent |")
    print("|---|---|---|---|")
    for name, prompts in rows.items():
        sent = sum(map(size, prompts))
        print(f"| {name} | {share(prompts):.1%} | {share(prompts, full):.1%} | {sent:,} |")
    if arguments.llama_server:
        short = converse(repo, script(path, SHORT_TURNS, 120), SHORT_BUDGET)
        reported = server_share(arguments.llama_server, short)
        print(f"\n{SHORT_TURNS} turns at {SHORT_BUDGET:,} tokens: this measure gives", end=" ")
        print(f"{share(short):.1%}, and llama-server reports {reported:.1%} cached.")


if __name__ == "__main__":
    main()
