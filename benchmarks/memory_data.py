"""What the memory benchmarks share: their data, their baseline and a scripted model."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from chatcore import Chat, trim
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens
from tests.support.scripted import ScriptedServer


@dataclass(frozen=True)
class Labelled:
    path: Path
    questions: list[tuple[str, list[str]]]
    """Each with the texts that a prompt must hold to answer it."""
    repo: Path | None = None
    unrelated: Sequence[str] = ()
    """Messages that need nothing of the conversation."""


def read_labelled(folder: Path) -> list[Labelled]:
    found = []
    for path in sorted(folder.glob("*.chat.json")):
        rows = json.loads(path.with_name(path.name.replace(".chat.", ".questions.")).read_bytes())
        found.append(Labelled(path, [(row["question"], row["evidence"]) for row in rows]))
    if not found:
        raise SystemExit(f"{folder} has no N.chat.json files.")
    return found


@cache
def _message_tokens(content: str) -> int:
    return count_tokens(content) + MESSAGE_OVERHEAD


def sliding_window(messages: Sequence[dict], budget: int, most: int | None = 50) -> list[dict]:
    return trim(messages, budget, _message_tokens, most)


@contextmanager
def scripted_chats() -> Iterator[tuple[Callable[[Path | None, int], Chat], ScriptedServer, Path]]:
    """A way to open chats with a repo and a budget, their model's server, and a scratch folder."""
    with tempfile.TemporaryDirectory() as home, ScriptedServer() as server, ExitStack() as chats:
        os.environ.update(CHATCORE_HOME=home, OLLAMA_HOST=server.root)

        def open_chat(repo: Path | None, budget: int) -> Chat:
            return chats.enter_context(Chat(repo, "openai/test", server.url, budget))

        yield open_chat, server, Path(home)
