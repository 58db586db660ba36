"""The definitions and imports of a source file, from tree-sitter."""

import re
from functools import cache
from importlib import import_module
from itertools import accumulate
from os.path import splitext
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    import tree_sitter

MAX_OPEN_BRACKETS = 1000
"""A file that nests deeper gets no outline: tree-sitter's time grows with the square of it."""

# Suffixes: the grammar's package, its function there, and the files of grammars/ that apply.
_GRAMMARS = {
    ".py .pyi": ("python", "language", "python"),
    ".js .jsx .mjs .cjs": ("javascript", "language", "javascript"),
    ".ts .mts .cts": ("typescript", "language_typescript", "javascript typescript"),
    ".tsx": ("typescript", "language_tsx", "javascript typescript"),
    ".go": ("go", "language", "go"),
    ".rs": ("rust", "language", "rust"),
    ".java": ("java", "language", "java"),
    ".c": ("c", "language", "c"),
    ".h .cc .cpp .cxx .hh .hpp .hxx .inl .ipp": ("cpp", "language", "c cpp"),
    ".rb .rake": ("ruby", "language", "ruby"),
}
_BY_SUFFIX = {suffix: row for suffixes, row in _GRAMMARS.items() for suffix in suffixes.split()}
_KINDS = ("function", "type", "value")
_TYPE_ARGUMENTS = re.compile(r"<[^()]*>$")
_LAST_NAME = re.compile(r"(\w+)\W*$")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{}])<>;"))
_STEPS = bytes.maketrans(b"([{}])", b"\x01\x01\x01\xff\xff\xff")
# Without the preprocessor, `class API_EXPORT Name {` would parse as a function.
_EXPORT_MACRO = re.compile(rb"\b(class|struct) +[A-Z][A-Z\d_]+ +(?=(?!final\b)\w+( final)?\s*[:{])")


class Definition(Struct, frozen=True, array_like=True, gc=False):
    name: str
    kind: str
    """One of "function", "type" and "value"."""
    start: int
    end: int


class Outline(Struct, frozen=True, array_like=True):
    definitions: tuple[Definition, ...] = ()
    """In order of their first lines."""
    imports: tuple[str, ...] = ()
    """As the source spells them."""


@cache
def _grammar(
    package: str, function: str, patterns: str
) -> tuple["tree_sitter.Language", "tree_sitter.Query"]:
    import tree_sitter

    language = tree_sitter.Language(getattr(import_module(f"tree_sitter_{package}"), function)())
    folder = Path(__file__).with_name("grammars")
    source = "".join((folder / f"{name}.scm").read_text("utf-8") for name in patterns.split())
    return language, tree_sitter.Query(language, source)


def _is_too_deep(source: bytes) -> bool:
    brackets = source.translate(None, _NOT_BRACKETS)
    depths = [0, *accumulate(memoryview(brackets.translate(_STEPS, b"<>;")).cast("b"))]
    # "<" is a bracket only in a run that nothing else interrupts.
    in_generics = b"<" * (MAX_OPEN_BRACKETS + 1) in brackets
    return in_generics or max(depths) - min(depths) > MAX_OPEN_BRACKETS


def syntax_tree(path: str, text: str) -> "tree_sitter.Tree | None":
    """None for a language without a grammar."""
    row = _BY_SUFFIX.get(splitext(path)[1].lower())
    if row is None or _is_too_deep(source := text.encode(errors="replace")):
        return None
    import tree_sitter

    if row[0] == "cpp":
        source = _EXPORT_MACRO.sub(rb"\1 ", source)
    return tree_sitter.Parser(_grammar(*row)[0]).parse(source)


def outline_of(path: str, text: str) -> Outline:
    """Empty for a language without a grammar."""
    if (tree := syntax_tree(path, text)) is None:
        return Outline()
    import tree_sitter

    _, query = _grammar(*_BY_SUFFIX[splitext(path)[1].lower()])

    def spelled(node: "tree_sitter.Node") -> str:
        return (node.text or b"").decode(errors="ignore")

    definitions: dict[tuple[int, str], Definition] = {}
    imports: dict[str, None] = {}
    # Rust keeps tests in the file that they test. Their helpers are not its definitions.
    tests_end = 0
    for _, found in tree_sitter.QueryCursor(query).matches(tree.root_node):
        if "import" in found:
            parts = [spelled(node) for node in found["import"] + found.get("member", [])]
            imports[" ".join(parts).strip('"<>')] = None
        elif "tests" in found:
            tests_end = found["tests"][0].end_byte
        elif found["name"][0].start_byte < tests_end:
            continue
        elif name := _LAST_NAME.search(_TYPE_ARGUMENTS.sub("", spelled(found["name"][0])[-200:])):
            kind = next(kind for kind in _KINDS if kind in found)
            (start, _), (end, column) = found[kind][0].start_point, found[kind][0].end_point
            definition = Definition(name[1], kind, start + 1, max(start + 1, end + bool(column)))
            definitions.setdefault((start, name[1]), definition)
    return Outline(tuple(definitions[key] for key in sorted(definitions)), tuple(imports))
