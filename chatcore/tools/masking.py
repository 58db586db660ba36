"""Masking what a program printed. Unlike the reading tools, a program can open a secret file."""

import re
from collections import defaultdict
from pathlib import Path

from chatcore.text import decode
from chatcore.workspace.paths import INSTALLED_FOLDERS
from chatcore.workspace.secret_files import secret_files_in
from chatcore.workspace.secret_values import look_again
from chatcore.workspace.secrets import Masked, mask

_MASK = "[REDACTED:secret]"
_READ_BYTES = 200_000
_SHORTEST_VALUE = 6
"""Shorter ones are mostly switches and ports. Those with a telling name are masked anyway."""
_NAME = re.compile(r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[=:][ \t]*+["']?""")


def masked_output(root: Path, text: str, name: str) -> Masked:
    """Also hides the settings of the repo's secret files that do not look like secrets.

    Those are hidden only after their names or alone on a line. Hiding the name of a project or
    a host wherever it stands would spoil every traceback.
    """
    # The program may have written a file of secrets.
    look_again()
    general = mask(text, name)
    by_name, alone = _settings_below(root)
    if not alone:
        return general
    lines, notes = general.text.split("\n"), list(general.held_back)
    for index, line in enumerate(lines):
        hidden = _MASK if line.strip().strip("\"'") in alone else _without_values(line, by_name)
        if hidden != line:
            lines[index] = hidden
            notes.append(f"Secret in {name}:{index + 1}")
    return Masked("\n".join(lines), tuple(dict.fromkeys(notes)))


def _without_values(line: str, by_name: dict[str, set[str]]) -> str:
    for found in reversed([*_NAME.finditer(line)]):
        at = found.end()
        if lengths := [len(v) for v in by_name.get(found[1], ()) if line.startswith(v, at)]:
            line = line[:at] + _MASK + line[at + max(lengths) :]
    return line


def _settings_below(root: Path) -> tuple[dict[str, set[str]], set[str]]:
    """The values by their names, and all values with the lines that have no name."""
    by_name: defaultdict[str, set[str]] = defaultdict(set)
    alone = set()
    for path in secret_files_in(f"{root}/", (".git", *INSTALLED_FOLDERS)):
        for line in _text_of(root / path).splitlines():
            found = _NAME.search(line)
            value = line[found.end() :] if found else line
            value = re.split(r"\s+#", value, maxsplit=1)[0].strip().rstrip(",").strip("\"'")
            if len(value) >= _SHORTEST_VALUE and (found or not value.startswith("#")):
                alone.add(value)
                by_name[found[1] if found else ""].add(value)
    return by_name, alone


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            decoded = decode(file.read(_READ_BYTES))
    except OSError:
        return ""
    return decoded.text if decoded else ""
