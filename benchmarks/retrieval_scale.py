"""What a question waits for in a very large repo, such as Linux, from a cold start.

    python -m benchmarks.retrieval_scale REPO FILE QUESTION

FILE is a source file of REPO. It and 300 others are written, and then put back as they were.
CPU seconds include those of child processes.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.retrieval_data import open_chat
from chatcore import Chat

MANY_FILES = 300


def cpu_seconds() -> float:
    total = sum(os.times()[:4])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(child.cpu_times()[:4])
    return total


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of the asking thread's CPU."""
    clock, cpu = time.perf_counter(), time.thread_time()
    work()
    return time.perf_counter() - clock, time.thread_time() - cpu


def show(label: str, *times: tuple[float, float]) -> None:
    clock, cpu = (statistics.median(each) for each in zip(*times, strict=True))
    print(f"| {label} | {clock:.2f} s | {cpu:.2f} s |", flush=True)


@contextmanager
def edited(files: list[Path]) -> Iterator[None]:
    before = [file.read_bytes() for file in files]
    try:
        for file, content in zip(files, before, strict=True):
            file.write_bytes(content + b"\n")
        yield
    finally:
        for file, content in zip(files, before, strict=True):
            file.write_bytes(content)


def measure_changes(chat: Chat, repo: Path, file: str, question: str) -> None:
    def after(files: list[Path]) -> tuple[float, float]:
        with edited(files):
            return timed(lambda: chat.preview(question))

    show("A question, with nothing changed", *(after([]) for _ in range(5)))
    show("After saving one file", *(after([repo / file]) for _ in range(5)))
    many = sorted(repo.glob(f"*/*{Path(file).suffix}"))[:MANY_FILES]
    show(f"After {len(many)} files changed", after(many))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path)
    parser.add_argument("file")
    parser.add_argument("question")
    repo, file, question = vars(parser.parse_args()).values()
    print("| | Clock | CPU |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("CHATCORE_HOME", home)
        began, cpu = time.perf_counter(), cpu_seconds()
        # Each is the only question of its run, as in a script. The next run resumes the index.
        for text in (f"Explain @{file}", question):
            with open_chat(repo) as chat:
                show(f"First question: {text}", timed(lambda text=text: chat.preview(text)))
        with open_chat(repo) as chat:
            said = chat.ask("/refresh")
            show("The whole index", (time.perf_counter() - began, cpu_seconds() - cpu))
            measure_changes(chat, repo, file, question)
    print(f"\n{said}")


if __name__ == "__main__":
    main()
