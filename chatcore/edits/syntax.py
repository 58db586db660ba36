"""Finding a syntax error that an edit brought in."""

import ast
import builtins
import json
import re
import symtable
import tomllib
import warnings
from collections.abc import Callable
from contextlib import suppress
from os.path import splitext

from chatcore.edits.document import Document
from chatcore.edits.match import quote
from chatcore.retrieval.outline import syntax_tree
from chatcore.workspace.secrets import mask

Fault = tuple[int, str]
"""A line number, from 1, and what is wrong there."""

_LINES_AROUND = 2


def new_error(document: Document, on_disk: Document) -> str:
    """A sentence and the lines around the error, or nothing.

    No parser knows every dialect, so errors count only beyond those that the file had before.
    """
    faults = _faults(document)
    if not faults or len(faults) <= len(_faults(on_disk)):
        return ""
    old = set(on_disk.stripped)
    line, reason = min(
        faults, key=lambda fault: old.issuperset(_around(document.stripped, fault[0]))
    )
    lines = quote(_around(document.masked(), line))
    return f"Syntax error at line {line}: {mask(reason).text.rstrip('.')}.\n{lines}"


def newly_undefined(path: str, before: bytes, after: bytes) -> list[str]:
    """The names that a Python file now uses and does not define."""
    if path.endswith(".py") and b"import *" not in after:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            return sorted(_undefined(after) - _undefined(before))
    return []


def _undefined(source: bytes) -> set[str]:
    with warnings.catch_warnings(action="ignore"):
        tables = [top := symtable.symtable(source.decode("utf-8-sig"), "file", "exec")]
    used, known = set[str](), set(dir(builtins))
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                is_bound = symbol.is_assigned() or symbol.is_imported()
                (known if is_bound else used).add(symbol.get_name())
    return {name for name in used - known if not name.startswith("__")}


def _around(lines: list[str], number: int) -> list[str]:
    return lines[max(number - 1 - _LINES_AROUND, 0) : number + _LINES_AROUND]


def _faults(document: Document) -> list[Fault]:
    if not any(document.stripped):
        return []
    text = "\n".join([*document.real, ""])
    check = _CHECKS.get(splitext(document.path)[1].lower())
    try:
        return check(text) if check else _by_grammar(document.path, text)
    except (RecursionError, MemoryError, ValueError):
        return []  # Nested too deeply, or a number too long, to tell.


def _by_grammar(path: str, text: str) -> list[Fault]:
    tree = syntax_tree(path, text)
    faults, nodes = [], [tree.root_node] if tree else []
    while nodes:
        node = nodes.pop()
        if node.is_missing or node.is_error:
            reason = f'"{node.type}" is missing' if node.is_missing else "it cannot be parsed"
            faults.append((node.start_point[0] + 1, reason))
        else:
            nodes += (child for child in node.children if child.has_error)
    return sorted(faults)


def _python(text: str) -> list[Fault]:
    """Unlike the grammar, Python's own parser notices wrong indentation."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        return [(error.lineno or 1, error.msg)]
    return []


def _json(text: str) -> list[Fault]:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return [(error.lineno, error.msg)]
    return []


def _toml(text: str) -> list[Fault]:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        return [(int(line[1]) if line else text.count("\n"), reason)]
    return []


def _yaml(text: str) -> list[Fault]:
    import yaml

    try:
        # Events alone: no tag is resolved, so nothing is built and any tag is allowed.
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        return [(error.problem_mark.line + 1 if error.problem_mark else 1, error.problem or "")]
    except yaml.YAMLError:
        return [(1, "it holds a character that YAML forbids")]
    return []


_CHECKS: dict[str, Callable[[str], list[Fault]]] = {
    ".py": _python,
    ".pyi": _python,
    ".json": _json,
    ".toml": _toml,
    ".yaml": _yaml,
    ".yml": _yaml,
}
