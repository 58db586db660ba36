"""The picker at 5,000 and 50,000 files.

python -m benchmarks.files FOLDER

FOLDER holds real source code. Its paths, copied under several names, make the large repo.
"""

import argparse
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, islice
from pathlib import Path

from rapidfuzz import fuzz, process

from chatcore.workspace.files import Workspace
from chatcore.workspace.picker import Picker

TARGETS = 20


def timed(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return (time.perf_counter() - began) * 1000


def make_repo(root: Path, paths: list[str], size: int) -> None:
    copies = (f"copy{number}/{path}" for number in count() for path in paths)
    for path in islice(copies, size):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    subprocess.run(["git", "add", "."], cwd=root, check=True)


def queries_for(path: str) -> list[str]:
    """As people look for a file: by name, with its folder, abbreviated, and misspelt."""
    *_, folder, name = path.split("/")
    swapped = name[0] + name[2:3] + name[1:2] + name[3:]
    return [name, f"{folder} {name}", folder[:3] + name[:4], swapped]


def typing_row(label: str, find: Callable[[str], object], keys: Iterable[str]) -> str:
    times = sorted(timed(partial(find, key)) for key in keys)
    median, slow = times[len(times) // 2], times[len(times) * 99 // 100]
    return f"| {label} | {len(times)} | {median:.1f} | {slow:.1f} |"


def measure_picker(paths: list[str], size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        make_repo(Path(folder), paths, size)
        workspace = Workspace(Path(folder))
        picker = Picker(workspace)
        first, again = timed(picker.refresh), timed(workspace.files)
        files = workspace.files()
        queries = [q for path in random.Random(0).sample(files, TARGETS) for q in queries_for(path)]
        keys = [query[:length] for query in queries for length in range(1, len(query) + 1)]
        print(f"\n{len(files):,} files: picker ready in {first:.0f} ms, relisted in {again:.0f} ms")
        print("| Finder | Keys | Median ms | 99th percentile ms |\n|---|---|---|---|")
        peer = partial(process.extract, choices=files, scorer=fuzz.WRatio, limit=20)
        print(typing_row("RapidFuzz WRatio", peer, keys[::20]))
        print(typing_row("Chatcore", picker.find, keys))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    source = Workspace(parser.parse_args().folder)
    paths = source.files()
    for size in (5_000, 50_000):
        measure_picker(paths, size)


if __name__ == "__main__":
    main()
