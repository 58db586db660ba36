"""Source code as a tree of named parts, in any language that has a grammar."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from tree_sitter import Node

from chatcore.retrieval.outline import syntax_tree

Kind = Literal["import", "function", "type", "value", "other"]

# Grammars name their nodes and fields much alike.
_IMPORT = re.compile(r"import|include|use_declaration|extern_crate|package_")
_TYPE = re.compile(r"class|impl|module|mod_item|namespace|interface|trait")
_FUNCTION = re.compile(r"function|method|constructor")
_VALUE = re.compile(r"assignment|declarat|_item|_spec|_def|field|^pair$")
_LEAD = re.compile(r"comment|decorator|attribute_item")
_WRAPPER = re.compile(
    r"expression_statement|(?:lexical|variable|type|const|var|template)_declaration"
)
_NAME_FIELDS = ("name", "left", "declarator", "key", "property", "type")
_REQUIRE = re.compile(rb"\brequire(?:_relative)?[ (]['\"]")


class Part(Struct, frozen=True, eq=False):
    kind: Kind
    name: str
    start: int
    """Lines count from 0. It starts at the comments and decorators above it."""
    head: int
    """Its first line after those."""
    end: int
    """The line after its last."""
    prefix: str = ""
    """What stands before it on that line, such as `export `."""
    body: int | None = None
    """The first line inside it, unless it has all on one line."""
    doc: range = range(0)
    """The lines of a docstring."""
    is_method: bool = False
    """Whether the grammar says that it can stand only in a class."""
    parts: tuple["Part", ...] = ()

    def within(self) -> Iterator["Part"]:
        """The definitions at any depth inside it, but for local variables."""
        for part in self.parts:
            if self.kind == "type" or part.kind != "value":
                yield part
            yield from part.within()


def parts_of(path: str, lines: Sequence[str], *, strict: bool = False) -> Part | None:
    """The whole text as one part. None without a grammar, or, if `strict`, after an error."""
    tree = syntax_tree(path, "\n".join([*lines, ""]))
    if tree is None or (strict and tree.root_node.has_error):
        return None
    return Part("type", "", 0, 0, len(lines), parts=_parts(tree.root_node))


def _parts(parent: Node) -> tuple[Part, ...]:
    parts: list[Part] = []
    lead: Node | None = None
    last = -1
    for node in parent.named_children:
        row = node.start_point[0]
        if not _LEAD.search(node.type):
            parts.append(_part(node, lead.start_point[0] if lead and row <= last else row))
            lead = None
        elif parts and row < parts[-1].end:
            continue  # A remark at the end of a line.
        elif lead is None or row > last:
            lead = node
        last = _end(node)
    return tuple(parts)


def _part(outer: Node, start: int) -> Part:
    node = _unwrapped(outer)
    # A name may be given a function: `const f = () => {}`.
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    holder = value if value and _FUNCTION.search(value.type) else node
    kind, name = _kind(holder, outer), _name(node)
    if kind != "import" and not (name and kind != "other"):
        kind, name = "other", ""
    body = holder.child_by_field_name("body")
    if body is None and kind == "value" and value and value.type == "object":
        body = value
    exported = outer.type == "export_statement" and outer.child_by_field_name("declaration")
    return Part(
        kind,
        name,
        start,
        head=node.start_point[0],
        end=_end(outer),
        prefix=_text(outer)[: exported.start_byte - outer.start_byte] if exported else "",
        body=_first_line_inside(holder, body),
        doc=_docstring(body),
        is_method="method_" in node.type and not node.child_by_field_name("receiver"),
        parts=_parts(body) if body and kind != "other" else (),
    )


def _first_line_inside(node: Node, body: Node | None) -> int | None:
    if body is None:
        return None
    # Python's grammar puts the comments that open a block outside it.
    inside = [child for child in node.children if child.type == "comment"] + body.named_children
    rows = (child.start_point[0] for child in inside)
    return next((row for row in rows if row > node.start_point[0]), None)


def _docstring(body: Node | None) -> range:
    first = body.named_children[0] if body and body.named_children else None
    if first and first.type == "expression_statement" and first.children[0].type == "string":
        return range(first.start_point[0], _end(first))
    return range(0)


def _kind(node: Node, outer: Node) -> Kind:
    if _FUNCTION.search(node.type):
        return "function"
    if _TYPE.search(node.type) and node.child_by_field_name("body"):
        return "type"
    if _IMPORT.search(node.type) or _REQUIRE.search((outer.text or b"").partition(b"\n")[0]):
        return "import"
    return "value" if _VALUE.search(node.type) else "other"


def _unwrapped(node: Node) -> Node:
    while True:
        inner = node.child_by_field_name("definition") or node.child_by_field_name("declaration")
        if inner is None and _WRAPPER.fullmatch(node.type) and node.named_children:
            inner = node.named_children[-1 if node.type.startswith("template") else 0]
        if inner is None:
            return node
        node = inner


def _name(node: Node) -> str:
    named = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
    if named is None:
        return ""
    if "declarator" in named.type:
        return _name(named)
    trait = node.child_by_field_name("trait")
    return f"{_text(trait)} for {_text(named)}" if trait else _text(named)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _end(node: Node) -> int:
    row, column = node.end_point
    return row + 1 if column else row
