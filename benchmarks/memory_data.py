"""Conversations with questions about them, for the memory benchmarks."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Labelled:
    path: Path
    questions: list[tuple[str, list[str]]]
    """Each with the texts that a prompt must hold to answer it."""


def read_labelled(folder: Path) -> list[Labelled]:
    found = []
    for path in sorted(folder.glob("*.chat.json")):
        rows = json.loads(path.with_name(path.name.replace(".chat.", ".questions.")).read_bytes())
        found.append(Labelled(path, [(row["question"], row["evidence"]) for row in rows]))
    if not found:
        raise SystemExit(f"{folder} has no N.chat.json files.")
    return found
