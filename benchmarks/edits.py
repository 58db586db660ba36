"""Edits: how many of a model's replies are applied exactly, and are any applied wrongly?

    python -m benchmarks.edits [--aider PYTHON] [PAIR ...]

Each file that differs between two releases of a real project becomes a reply, once for each
kind of slip that can happen in it. A PAIR is pip:NAME:OLD:NEW or npm:NAME:OLD:NEW. PYTHON is an
interpreter that has aider-chat. Packages are unpacked, never run.
"""

import argparse
import hashlib
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.edits_cases import TO_APPLY, TO_REFUSE, Change, change_of
from chatcore.edits import EditError, Editor
from chatcore.history.database import Database
from chatcore.history.store import Store
from chatcore.workspace.files import Workspace

PAIRS = (
    "pip:rich:12.6.0:13.9.4",
    "pip:docutils:0.20.1:0.21.2",
    "npm:express:4.17.1:5.0.1",
    "npm:svelte:4.0.0:4.2.19",
    "npm:fastify:4.20.0:4.28.1",
)
MAX_BYTES = 100_000
MAX_BLOCKS = 12
OUTCOMES = ("exact", "refused", "partial", "wrong")


@dataclass(frozen=True)
class Case:
    slip: str
    path: str
    before: bytes
    after: bytes
    reply: str


def release(registry: str, name: str, version: str, cache: Path) -> Path:
    folder = cache / f"{registry}-{name.replace('/', '-')}-{version}"
    if not folder.exists():
        wheel = ["-m", "pip", "download", "--no-deps", "--only-binary=:all:", f"{name}=={version}"]
        tarball = [shutil.which("npm") or "npm", "pack", "--ignore-scripts", f"{name}@{version}"]
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, *wheel] if registry == "pip" else tarball
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
            [archive] = Path(scratch).iterdir()
            options = {"format": "zip"} if registry == "pip" else {"filter": "data"}
            shutil.unpack_archive(archive, folder, **options)
    return folder / "package" if registry == "npm" else folder


def changes(old: Path, new: Path) -> Iterator[Change]:
    """The UTF-8 files with LF line ends that changed by an amount that one reply could hold."""
    for file in sorted(old.rglob("*")):
        path = file.relative_to(old).as_posix()
        if not (file.is_file() and (new / path).is_file()):
            continue
        sides = [file.read_bytes(), (new / path).read_bytes()]
        usable = all(s.endswith(b"\n") and b"\r" not in s and len(s) < MAX_BYTES for s in sides)
        if usable and sides[0] != sides[1] and sides[0].strip():
            try:
                change = change_of(path, *(side.decode().split("\n")[:-1] for side in sides))
            except UnicodeDecodeError:
                continue
            if len(change.blocks) <= MAX_BLOCKS:
                yield change


def cases(change: Change) -> Iterator[Case]:
    for slip, write in (TO_APPLY | TO_REFUSE).items():
        end = "\r\n" if slip == "CRLF file" else "\n"
        if slip == "no final newline" and not (change.old[-1] and change.new[-1]):
            continue
        last = "" if slip == "no final newline" else end
        before, after = ((end.join(side) + last).encode() for side in (change.old, change.new))
        if reply := write(change):
            yield Case(slip, change.path, before, after if slip in TO_APPLY else before, reply)


class Ours:
    def __init__(self, root: Path) -> None:
        self.store = Store(Database(root.with_name("chatcore.db")), str(root))
        self.editor = Editor(Workspace(root), self.store)

    def apply(self, case: Case) -> tuple[bool, float]:
        seen = {case.path: hashlib.sha256(case.before).hexdigest()}
        # Undecided edits carry on within a conversation.
        conversation = self.store.create()
        started = time.perf_counter()
        try:
            self.editor.propose(conversation, "reply", case.reply, seen)
            self.editor.accept(conversation, "reply")
        except EditError:
            return True, time.perf_counter() - started
        return False, time.perf_counter() - started


class Aider:
    def __init__(self, root: Path, python: str) -> None:
        self.root = root
        command = [python, "-P", str(Path(__file__).with_name("edits_aider.py"))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def apply(self, case: Case) -> tuple[bool, float]:
        request = json.dumps([str(self.root), case.path, case.reply])
        print(request, file=self.process.stdin, flush=True)
        return tuple(json.loads(self.process.stdout.readline()))


def judge(tool: Ours | Aider, case: Case, root: Path) -> tuple[str, float]:
    """Partial: it wrote something and reported a failure. Wrong: it reported none."""
    for item in root.iterdir():
        shutil.rmtree(item) if item.is_dir() else item.unlink()
    (root / case.path).parent.mkdir(parents=True, exist_ok=True)
    (root / case.path).write_bytes(case.before)
    failed, seconds = tool.apply(case)
    files = {f.relative_to(root).as_posix(): f.read_bytes() for f in root.rglob("*") if f.is_file()}
    if files == {case.path: case.before}:
        return "refused", seconds
    if files == {case.path: case.after}:
        return "exact", seconds
    return "partial" if failed else "wrong", seconds


def report(title: str, slips: list[str], counts: dict[str, dict[str, Counter]]) -> None:
    print(
        f"\n| {title} | Cases | "
        + " | ".join(f"{t}: {' / '.join(OUTCOMES)}" for t in counts)
        + " |"
    )
    print("|---" * (len(counts) + 2) + "|")
    for label, group in [*((slip, [slip]) for slip in slips), ("All", slips)]:
        rows = [sum((by_slip[slip] for slip in group), Counter()) for by_slip in counts.values()]
        cells = [" / ".join(str(row[outcome]) for outcome in OUTCOMES) for row in rows]
        print(f"| {label} | {rows[0].total()} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", nargs="*", default=PAIRS, metavar="PAIR")
    parser.add_argument("--aider", metavar="PYTHON")
    parser.add_argument("--files", type=int, default=60, help="changed files to draw from a pair")
    parser.add_argument("--cache", type=Path, help="keep the releases in this folder")
    parser.add_argument("--misses", action="store_true", help="name each case that Chatcore misses")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "repo").resolve()
        root.mkdir()
        tools: dict[str, Ours | Aider] = {"Chatcore": Ours(root)}
        if options.aider:
            tools["aider"] = Aider(root, options.aider)
        counts = {name: defaultdict(Counter) for name in tools}
        times = defaultdict(list)
        for pair in options.pairs:
            registry, package, *versions = pair.split(":")
            folders = (
                release(registry, package, v, options.cache or Path(scratch)) for v in versions
            )
            found = list(changes(*folders))
            drawn = random.Random(0).sample(found, min(options.files, len(found)))
            print(f"{pair}: {len(drawn)} of {len(found)} changed files", flush=True)
            for case in (case for change in drawn for case in cases(change)):
                for name, tool in tools.items():
                    outcome, seconds = judge(tool, case, root)
                    counts[name][case.slip][outcome] += 1
                    times[name].append(seconds * 1000)
                    right = "exact" if case.slip in TO_APPLY else "refused"
                    if options.misses and name == "Chatcore" and outcome != right:
                        print(f"  {outcome}: {case.path}, {case.slip}")
    report("To apply", list(TO_APPLY), counts)
    report("To refuse", list(TO_REFUSE), counts)
    print("\n| ms a reply | Median | Mean | 99th percentile |\n|---|---|---|---|")
    for name, spent in times.items():
        figures = (
            statistics.median(spent),
            statistics.mean(spent),
            statistics.quantiles(spent, n=100)[98],
        )
        print(f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |")


if __name__ == "__main__":
    main()
