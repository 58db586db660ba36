"""A Jupyter notebook as the text of its cells, and that text, once edited, as a notebook again.

The text is in the "percent" style that editors and models know:

    # %%
    frame.head(1)
    #> the cell's output
    # %% [markdown]
    Some prose.
"""

import json
import re
from difflib import SequenceMatcher
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from chatcore.errors import FileError
from chatcore.text import Decoded, decode, well_formed

_OUTPUT_LINES = 12
_OUTPUT_WIDTH = 200
_HEADER = re.compile(r"# %%(?: \[(markdown|raw|code)\])? *")
_OUTPUT = "#>"
# A cell's own line that reads as a header or an output gets one more backslash.
_TO_ESCAPE = re.compile(rf"(?m)^(?=\\*(?:{_HEADER.pattern}$|{_OUTPUT}))")
_ESCAPE = re.compile(rf"(?m)^\\(?=\\*(?:{_HEADER.pattern}$|{_OUTPUT}))")
_EMBEDDED = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_EMPTY = b'{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'

_Lines = str | list[str]


class _Output(msgspec.Struct):
    text: _Lines = ""
    data: dict[str, Any] = {}
    traceback: list[str] = []
    ename: str = ""
    evalue: str = ""


class _Cell(msgspec.Struct):
    cell_type: str
    source: _Lines = ""
    outputs: list[_Output] = []


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


class _Source(NamedTuple):
    kind: str
    text: str


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def cells_of(data: bytes) -> str:
    """Every cell's source, with the start and end of its text outputs."""
    lines = []
    for cell in _cells(_decoded(data).text):
        kind, text = _source(cell)
        lines += ["# %%" if kind == "code" else f"# %% [{kind}]", _TO_ESCAPE.sub(r"\\", text)]
        lines += (f"{_OUTPUT} {line}".rstrip() for line in _output_lines(cell))
    return "".join(line + "\n" for line in lines)


def with_cells(data: bytes, text: str) -> bytes:
    """The notebook whose cells are `text`. Outputs, metadata and the JSON's layout stay."""
    file = _decoded(data)
    cells = _cells(file.text)
    old, new = [_source(cell) for cell in cells], _sources_in(text)
    if old == new and data:
        return data
    embedded = {
        _embedded_note(found): found[0]
        for cell in cells
        for found in _EMBEDDED.finditer(_joined(cell.source))
    }
    notebook = json.loads(file.text)
    origins = _origins(old, new)
    written = []
    for index, source in enumerate(new):
        origin = origins.get(index)
        if origin is None:
            cell = _new_cell(source.kind, notebook, f"{index} {text}")
        else:
            cell = notebook["cells"][origin]
        if origin is None or old[origin] != source:
            whole = source.text
            for note, content in embedded.items():
                whole = whole.replace(note, content)
            is_string = isinstance(cell.get("source"), str)
            cell["source"] = whole if is_string else re.findall(r".*\n|.+", whole)
        written.append(cell)
    return file.encode(_in_layout_of(file.text, notebook | {"cells": written}))


def _decoded(data: bytes) -> Decoded:
    return decode(data if data.strip() else _EMPTY) or Decoded("")


def _cells(text: str) -> list[_Cell]:
    try:
        # Unlike msgspec's, this parser takes the NaN that Python kernels write.
        return msgspec.convert(json.loads(text), _Notebook).cells
    except (ValueError, RecursionError) as error:
        raise FileError(f"It is not a notebook of format 4: {error}.") from None


def _joined(lines: object) -> str:
    text = "".join(map(str, lines)) if isinstance(lines, list) else str(lines)
    return well_formed(text).replace("\r\n", "\n").replace("\r", "\n")


def _embedded_note(found: re.Match[str]) -> str:
    return f"[data {sha256(found[0].encode()).hexdigest()[:8]}]"


def _source(cell: _Cell) -> _Source:
    kind = cell.cell_type if cell.cell_type in ("code", "markdown") else "raw"
    return _Source(kind, _EMBEDDED.sub(_embedded_note, _joined(cell.source)).rstrip("\n"))


def _output_lines(cell: _Cell) -> list[str]:
    lines = []
    for output in cell.outputs:
        error = "\n".join(output.traceback) or f"{output.ename}: {output.evalue}".strip(": ")
        text = _joined(output.text or output.data.get("text/plain") or error)
        lines += _COLOUR.sub("", _EMBEDDED.sub("…", text)).splitlines()
        lines += (f"[{kind}]" for kind in output.data if kind.startswith("image/") or not text)
    if (extra := len(lines) - _OUTPUT_LINES) > 1:
        lines[_OUTPUT_LINES // 2 : -_OUTPUT_LINES // 2] = [f"[… {extra} lines left out]"]
    return [_narrowed(line) for line in lines]


def _narrowed(line: str) -> str:
    # Cut between words: half a key would no longer be recognised and masked.
    return line if len(line) <= _OUTPUT_WIDTH else line[:_OUTPUT_WIDTH].rpartition(" ")[0] + " …"


def _sources_in(text: str) -> list[_Source]:
    cells: list[tuple[str, list[str]]] = []
    for line in text.replace("\r\n", "\n").split("\n"):
        if header := _HEADER.fullmatch(line):
            cells.append((header[1] or "code", []))
        elif cells and not line.startswith(_OUTPUT):
            cells[-1][1].append(_ESCAPE.sub("", line))
        elif not cells and line.strip():
            cells.append(("code", [line]))
    return [_Source(kind, "\n".join(lines).rstrip("\n")) for kind, lines in cells]


def _origins(old: list[_Source], new: list[_Source]) -> dict[int, int]:
    """For each new cell that was there before, unchanged, moved or edited, its old place."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    origins = {b + step: a + step for a, b, size in blocks for step in range(size)}
    gone = set(range(len(old))) - set(origins.values())
    pairs = [
        (SequenceMatcher(None, _words(old[a]), _words(new[b])).ratio(), -abs(a - b), a, b)
        for a in gone
        for b in range(len(new))
        if b not in origins and old[a].kind == new[b].kind
    ]
    for likeness, distance, a, b in sorted(pairs, reverse=True):
        if a in gone and b not in origins and (likeness >= 0.4 or distance == 0):
            origins[b] = a
            gone.remove(a)
    return origins


def _words(source: _Source) -> list[str]:
    return re.findall(r"\w+", source.text)


def _new_cell(kind: str, notebook: dict[str, Any], seed: str) -> dict[str, Any]:
    cell: dict[str, Any] = {"cell_type": kind, "metadata": {}, "source": []}
    if kind == "code":
        cell |= {"execution_count": None, "outputs": []}
    # Format 4.5 requires an id, and the earlier ones forbid it.
    if notebook.get("nbformat_minor") not in (None, *range(5)):
        cell["id"] = sha256(seed.encode(errors="replace")).hexdigest()[:8]
    return dict(sorted(cell.items()))


def _in_layout_of(original: str, notebook: dict[str, Any]) -> str:
    indent = re.match(r"\s*\{\r?\n([ \t]*)", original)
    is_escaped = original.isascii() and bool(re.search(r"(?<!\\)\\u(?!00[0-7])", original))
    text = json.dumps(notebook, indent=indent[1] if indent else None, ensure_ascii=is_escaped)
    if "\r\n" in original:
        text = text.replace("\n", "\r\n")
    return text.encode(errors="backslashreplace").decode() + original[len(original.rstrip()) :]
