"""The database's size after many turns with large pins, and after the conversation is erased.

    python -m benchmarks.database [--turns 100]

The pins are modules of Python's own library. The model answers at once.
"""

import argparse
import os
import shutil
import sysconfig
import tempfile
from itertools import cycle
from pathlib import Path
from pydoc_data.topics import topics

from chatcore import Chat
from tests.support.scripted import Reply, ScriptedServer

FITTING = ["argparse.py", "tarfile.py"]
TOO_LARGE = [*FITTING, "inspect.py", "typing.py", "pydoc.py", "doctest.py"]
CASES = {
    "Pins that fit the budget": (FITTING, False),
    "The same, one edited before each turn": (FITTING, True),
    "Pins that are cut to each question": (TOO_LARGE, False),
}


def megabytes(home):
    return sum(path.stat().st_size for path in home.glob("data/chatcore.db*")) / 1e6


def measure(folder, url, names, is_edited, turns):
    root, home = folder / "repo", folder / "home"
    os.environ["CHATCORE_HOME"] = str(home)
    root.mkdir()
    for name in names:
        shutil.copy(Path(sysconfig.get_path("stdlib"), name), root)
    with Chat(root, "openai/test", url) as chat:
        chat.ask("/add *.py")
        for turn, topic in zip(range(turns), cycle(topics)):
            if is_edited:
                with (root / names[0]).open("a") as file:
                    file.write(f"REVISION = {turn}\n")
            chat.ask(f"How do these files use {topic}?")
        said = sum(len(message.content) for message in chat.messages) / 1e6
        chat.ask("/delete")
    full = megabytes(home)
    with Chat(root, "openai/test", url) as chat:
        chat.ask("/trash empty")
    return sum((root / name).stat().st_size for name in names) / 1e6, said, full, megabytes(home)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--turns", type=int, default=100)
    turns = parser.parse_args().turns
    print("| Megabytes | Pins | Messages | Database | After erasing |\n|---|---|---|---|---|")
    for label, (names, is_edited) in CASES.items():
        with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
            os.environ.update(HF_HOME=folder, HF_HUB_OFFLINE="1", OLLAMA_HOST=server.root)
            server.window, server.default = 200_000, Reply(["It is in the second part. " * 40])
            sizes = measure(Path(folder), server.url, names, is_edited, turns)
        print(f"| {label} |", " | ".join(f"{size:.2f}" for size in sizes), "|", flush=True)


if __name__ == "__main__":
    main()
