"""The picker at 50,000 files, and secret masking beside detect-secrets.

python -m benchmarks.files FOLDER

FOLDER holds real source code. Its paths, copied under several names, make the large repo,
and its text is what masking should leave alone.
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

from chatcore.text import decode
from chatcore.workspace.files import Workspace
from chatcore.workspace.picker import Picker
from chatcore.workspace.secrets import mask
from tests.support.secrets import SECRETS

TARGETS = 20
SCANNED_FILES = 300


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


def scanner_flags(text: str) -> int:
    """How many lines detect-secrets flags, with its default plugins and no network."""
    from detect_secrets.core.scan import scan_file

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sample.py")
        file.write_text(text, encoding="utf-8")
        return len({secret.line_number for secret in scan_file(str(file))})


def measure_masking(root: Path, paths: list[str]) -> None:
    from detect_secrets.settings import default_settings

    sample = random.Random(0).sample(paths, min(SCANNED_FILES, len(paths)))
    texts = [found.text for path in sample if (found := decode((root / path).read_bytes()))]
    print(f"\n{len(texts)} files, {sum(map(len, texts)) / 1e6:.1f} MB")
    print("| Scanner | Made-up secrets found | Flagged in the files | ms |\n|---|---|---|---|")
    scanners = {"detect-secrets": scanner_flags, "Chatcore": lambda t: len(mask(t).held_back)}
    with default_settings() as settings:
        settings.disable_filters(
            "detect_secrets.filters.common.is_ignored_due_to_verification_policies"
        )
        for name, flags in scanners.items():
            found = sum(flags(line.format(secret)) > 0 for line, secret in SECRETS)
            began = time.perf_counter()
            flagged = sum(map(flags, texts))
            spent = (time.perf_counter() - began) * 1000
            print(f"| {name} | {found}/{len(SECRETS)} | {flagged} | {spent:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    source = Workspace(parser.parse_args().folder)
    paths = source.files()
    for size in (5_000, 50_000):
        measure_picker(paths, size)
    measure_masking(source.root, paths)


if __name__ == "__main__":
    main()
