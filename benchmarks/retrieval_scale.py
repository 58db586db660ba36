"""Index time, memory and query time as a repo grows to 50,000 files.

    python -m benchmarks.retrieval_scale [FILES ...]

Each size is a generated git repo, measured in a process of its own.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks.retrieval import open_chat, print_table

SYLLABLES = [first + second for first in "bcdfghklmnprstvz" for second in "aeiou"]
WORDS = random.Random(0).sample(
    [a + b + c for a in SYLLABLES for b in SYLLABLES for c in "lnrk"], 20_000
)
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def make_repo(root: Path, count: int) -> None:
    dice = random.Random(count)
    for number in range(count):
        functions = (
            "def {0}_{1}({2}, {3}):\n    # {4} {5} {6}\n    return {2}.{7}({3}, {8}_{9})\n".format(
                *dice.choices(WORDS, cum_weights=ZIPF, k=10)
            )
            for _ in range(12)
        )
        file = root / WORDS[number // 500] / WORDS[number // 10] / f"{WORDS[number % 5000]}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n\n".join(functions))
    subprocess.run(["git", "init", "-q", root], check=True)


def measure(root: Path) -> list[float]:
    """Seconds for the first index, a warm preview, and a preview straight after an edit."""

    def timed(number: int) -> float:
        began = time.perf_counter()
        assert chat.preview(f"where is the {WORDS[number]} {WORDS[number + 90]} handled?").snippets
        return time.perf_counter() - began

    with open_chat(root) as chat:
        first, warm = timed(100), statistics.median(map(timed, range(101, 122)))
        (root / "edited.py").write_text("value = 1\n")
        return [first, warm, timed(100)]


def memory_below(process: psutil.Process) -> int:
    total = 0
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            total += child.memory_info().rss
    return total


def row(count: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CHATCORE_HOME"] = str(Path(folder, "home"))
        make_repo(Path(folder, "repo"), count)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            job, peak = pool.submit(measure, Path(folder, "repo")), 0
            while wait([job], timeout=0.2).not_done:
                peak = max(peak, memory_below(psutil.Process()))
    first, warm, edited = job.result()
    times = [f"{first:.1f} s", f"{warm * 1000:.0f} ms", f"{edited * 1000:,.0f} ms"]
    return [f"{count:,}", *times, f"{peak / 1e6:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=int, nargs="*", default=[5_000, 50_000])
    header = ["Files", "First index", "Warm preview", "After an edit", "Peak memory, all processes"]
    print_table(header, [row(count) for count in parser.parse_args().files])


if __name__ == "__main__":
    main()
