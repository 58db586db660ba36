"""Masking: how many secrets it hides, and how much of real projects, beside detect-secrets.

python -m benchmarks.secrets PROJECT... [--show]

Each PROJECT is a folder of source code. --show prints every miss and every mask, so whoever
tunes the rules afterwards needs new placements to report on.
"""

import argparse
import random
import string
import tempfile
import time
import tomllib
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from chatcore.errors import FileError
from chatcore.workspace.listing import list_files
from chatcore.workspace.reading import MAX_FILE_BYTES, plain_text
from chatcore.workspace.secrets import mask, secret_spans

PLACEMENTS = Path(__file__).parent / "data" / "placements.toml"
WORDS = ("maple", "falcon", "harbor", "tiger", "orange", "monday", "rocket", "velvet", "pizza")
TIMED_FILES = 100


def keys(chance: random.Random) -> list[str]:
    def noise(letters: str, length: int) -> str:
        return "".join(chance.choices(letters, k=length))

    letters = string.ascii_letters + string.digits
    return [
        noise(letters, chance.randint(20, 48)),
        noise("0123456789abcdef", chance.choice((32, 40, 64))),
        noise(letters + "+/", 43) + "=",
        noise(letters + "-_", 40),
        str(uuid.UUID(int=chance.getrandbits(128), version=4)),
    ]


def passwords(chance: random.Random) -> list[str]:
    first, second = chance.sample(WORDS, 2)
    return [
        f"{first.title()}{chance.randint(1970, 2030)}{chance.choice('!#@')}",
        f"{first.title()}{second.title()}{chance.randint(10, 99)}",
        f"{second}{chance.randint(10, 9999)}",
        (first.title() + "_" + second).translate(str.maketrans("aeio", "4310")),
        "".join(chance.choices(string.ascii_letters + string.digits + "!#*", k=14)),
    ]


def placed_secrets() -> Iterator[tuple[str, str, str]]:
    """The language, the text, and the secret in it."""
    chance = random.Random(0)
    for language, placements in tomllib.loads(PLACEMENTS.read_text("utf-8")).items():
        for placement in placements:
            slot, make = ("§KEY", keys) if "§KEY" in placement else ("§PASSWORD", passwords)
            for secret in make(chance):
                yield language, placement.replace(slot, secret) + "\n", secret


def is_hidden(text: str, secret: str) -> bool:
    shown = mask(text).text
    return not any(
        secret[at : at + 6] in shown
        for at in range(len(secret) - 5)
        if secret[at : at + 6] not in text.replace(secret, "")
    )


def scanner_flags(text: str) -> int:
    """How many lines detect-secrets flags, with its default plugins and no network."""
    from detect_secrets.core.scan import scan_file

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sample.py")
        file.write_text(text, encoding="utf-8")
        return len({secret.line_number for secret in scan_file(str(file))})


def measure_placements(show: bool) -> None:
    tried, hidden, flagged = Counter[str](), Counter[str](), 0
    for language, text, secret in placed_secrets():
        tried[language] += 1
        hidden[language] += is_hidden(text, secret)
        flagged += scanner_flags(text) > 0
        if show and not is_hidden(text, secret):
            print("missed:", repr(mask(text).text))
    print(", ".join(f"{name} {hidden[name]}/{count}" for name, count in tried.items()))
    total = tried.total()
    print(f"Chatcore masks {hidden.total()} of {total} ({hidden.total() / total:.1%})")
    print(f"detect-secrets flags {flagged} ({flagged / total:.1%})")


def texts_in(project: Path) -> Iterator[tuple[str, str]]:
    for path, (size, *_) in list_files(project, in_git=False).stamps.items():
        with suppress(FileError):
            if size <= MAX_FILE_BYTES:
                yield path, plain_text(path, (project / path).read_bytes())


def measure_projects(projects: list[Path], show: bool) -> None:
    print("| Project | Lines | Masks |\n|---|---|---|")
    every_text = []
    for project in projects:
        lines = masks = 0
        for path, text in texts_in(project):
            every_text.append(text)
            lines += text.count("\n")
            for start, end, _ in secret_spans(text):
                masks += 1
                if show:
                    print(f"{path}: {text[max(start - 60, 0) : start]!r} {text[start:end][:50]!r}")
        print(f"| {project.name} | {lines:,} | {masks} |")
    sample = random.Random(0).sample(every_text, min(TIMED_FILES, len(every_text)))
    for name, scan in {"Chatcore": mask, "detect-secrets": scanner_flags}.items():
        began = time.process_time()
        for text in sample:
            scan(text)
        speed = sum(map(len, sample)) / 1e6 / (time.process_time() - began)
        print(f"{name}: {speed:.2f} MB a second of CPU time")


def main() -> None:
    from detect_secrets.settings import default_settings

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", type=Path, nargs="*")
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    with default_settings() as settings:
        settings.disable_filters(
            "detect_secrets.filters.common.is_ignored_due_to_verification_policies"
        )
        measure_placements(arguments.show)
        if arguments.projects:
            measure_projects(arguments.projects, arguments.show)


if __name__ == "__main__":
    main()
