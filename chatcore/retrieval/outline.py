"""The definitions of a source file: from tree-sitter, or else by the shape of their lines."""

import re
from functools import cache, lru_cache
from importlib import import_module
from itertools import accumulate
from os.path import splitext
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from chatcore.retrieval.roles import is_code

if TYPE_CHECKING:
    import tree_sitter

MAX_OPEN_BRACKETS = 1000
"""A file that nests deeper is not parsed: tree-sitter's time grows with the square of it."""

# Suffixes: the grammar's package, its function there, and the files of grammars/ that apply.
_GRAMMARS = {
    ".py .pyi": ("python", "language", "python"),
    ".js .jsx .mjs .cjs": ("javascript", "language", "javascript"),
    ".ts .mts .cts .vue .svelte": ("typescript", "language_typescript", "javascript typescript"),
    ".tsx": ("typescript", "language_tsx", "javascript typescript"),
    ".go": ("go", "language", "go"),
    ".rs": ("rust", "language", "rust"),
    ".java": ("java", "language", "java"),
    ".c": ("c", "language", "c"),
    ".h .cc .cpp .cxx .hh .hpp .hxx .inl .ipp": ("cpp", "language", "c cpp"),
    ".rb .rake": ("ruby", "language", "ruby"),
    ".cs": ("c_sharp", "language", "c_sharp"),
    ".kt .kts": ("kotlin", "language", "kotlin"),
    ".swift": ("swift", "language", "swift"),
    ".php": ("php", "language_php", "php"),
    ".sh .bash .zsh": ("bash", "language", "bash"),
}
_BY_SUFFIX = {suffix: row for suffixes, row in _GRAMMARS.items() for suffix in suffixes.split()}
_KINDS = ("function", "type", "extension", "value")
_TYPE_ARGUMENTS = re.compile(r"<[^()]*>$")
_LAST_NAME = re.compile(r"(\w+)\W*$")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{}])<>;"))
_STEPS = bytes.maketrans(b"([{}])", b"\x01\x01\x01\xff\xff\xff")
# Without the preprocessor, `class API_EXPORT Name {` would parse as a function.
_EXPORT_MACRO = re.compile(rb"\b(class|struct) +[A-Z][A-Z\d_]+ +(?=(?!final\b)\w+( final)?\s*[:{])")
_OUTSIDE_SCRIPTS = re.compile(rb"(?is)(?:\A|</script>).*?(?:<script\b[^>]{0,500}>|\Z)")

_PLAIN = r"""(?x)\n(?P<indent>[ \t]*+)(?=[A-Za-z_(])(?:
    \(?(?:[a-z]++[ ]){0,3}?(?:
        (?:class|struct|interface|trait|enum|object|module|defmodule|record|contract|message|type)
        [ ]++(?:\w++\.)*+(?P<type>\w++)
        (?=[ ]*+(?:[\n{(:<=]|(?:extends|implements|struct|interface|where|do|is)\b))
      | (?:def[np]?|defun|defmacro|fn|fun|func|[Ff]unction|[Ss]ub|proc|procedure|subroutine)
        [ ]++(?:\([^()\n]*+\)[ ])?(?:\w++[.:])*+(?P<function>\w++)
        (?![ ][a-z]++[ ][a-z]++[ ]))
  | (?:[a-z]++[ ]){0,2}(?P<assigned>\w++)[ ]*+
    (?:(?:<-|=)[ ]*+(?:async[ ])?(?:function\b|\([^()\n]*+\)[ ]=>)|::[ ])
  | (?!(?:if|else|for|foreach|while|switch|return|catch|do|with|using|new|await|when
        |func|function)\b)
    (?:[\w<>,.?:\[\]]++[ *&]++){0,6}+(?:\w++::)?(?P<braced>\w++)
    \([^;{}()]{0,400}+(?:\([^;{}()]{0,200}+\)[^;{}()]{0,200}+){0,4}\)[ \w]{0,40}+\s{0,40}+\{
)"""


class Definition(Struct, frozen=True, gc=False):
    name: str
    kind: str
    """One of "function", "type", "value" and "extension", which adds to a type made elsewhere."""
    line: int
    """The line with its name."""
    start: int
    end: int


def definitions_of(path: str, text: str, *, parse: bool = True) -> list[Definition]:
    """In order, the outer first. Without `parse` it is many times faster, and less exact."""
    found = _parsed(path, text) if parse else []
    if not found and (is_code(path.lower()) or text.startswith("#!")):
        found = _plain(text)
    return sorted(found, key=lambda definition: (definition.start, -definition.end))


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
    """None for a language without a grammar. Of a Vue or Svelte file, it holds the scripts."""
    suffix = splitext(path)[1].lower()
    if suffix not in _BY_SUFFIX or _is_too_deep(source := text.encode(errors="replace")):
        return None
    import tree_sitter

    if _BY_SUFFIX[suffix][0] == "cpp":
        source = _EXPORT_MACRO.sub(rb"\1 ", source)
    if suffix in (".vue", ".svelte"):
        source = _OUTSIDE_SCRIPTS.sub(lambda markup: b"\n" * markup[0].count(b"\n"), source)
    return tree_sitter.Parser(_grammar(*_BY_SUFFIX[suffix])[0]).parse(source)


def _parsed(path: str, text: str) -> list[Definition]:
    if (tree := syntax_tree(path, text)) is None:
        return []
    import tree_sitter

    _, query = _grammar(*_BY_SUFFIX[splitext(path)[1].lower()])
    found: dict[tuple[int, str], Definition] = {}
    for _, nodes in tree_sitter.QueryCursor(query).matches(tree.root_node):
        named = nodes["name"][0]
        spelled = (named.text or b"").decode(errors="ignore")
        if name := _LAST_NAME.search(_TYPE_ARGUMENTS.sub("", spelled[-200:])):
            kind = next(kind for kind in _KINDS if kind in nodes)
            (start, _), (end, column) = nodes[kind][0].start_point, nodes[kind][0].end_point
            last = max(start + 1, end + 1 if column else end)
            line = named.start_point[0] + 1
            if kind != "value" or (line, name[1]) not in found:
                found[line, name[1]] = Definition(name[1], kind, line, start + 1, last)
    return list(found.values())


@lru_cache(256)
def _block_end(depth: int) -> re.Pattern[str]:
    """The next line that is no deeper, but for the rest of a signature, a label or a comment."""
    return re.compile(rf"\n[ \t]{{0,{depth}}}+(?![\s{{)#]|\w+:\n|begin\b)(\}}|end\b|End\b)?")


def _plain(text: str) -> list[Definition]:
    text = "\n" + text
    found = []
    line = counted = 0
    for match in re.finditer(_PLAIN, text):
        line += text.count("\n", counted, match.start() + 1)
        counted = match.start() + 1
        after = _block_end(len(match["indent"])).search(text, match.end())
        stop = after.end() if after and after[1] else after.start() if after else len(text)
        end = line + text[counted:stop].rstrip().count("\n")
        kind = "type" if match["type"] else "function"
        found.append(Definition(match[match.lastgroup or 0], kind, line, line, end))
    return found
