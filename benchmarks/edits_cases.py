"""Two versions of a file, written up as a model's reply with one kind of slip."""

import difflib
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Block:
    start: int
    search: list[str]
    replace: list[str]


@dataclass(frozen=True)
class Change:
    path: str
    old: list[str]
    new: list[str]
    blocks: list[Block]


def change_of(path: str, old: list[str], new: list[str]) -> Change:
    """Blocks with two lines of context, or as many more as make each SEARCH unique."""
    context = 2
    while True:
        blocks = [
            Block(group[0][1], old[group[0][1] : group[-1][2]], new[group[0][3] : group[-1][4]])
            for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(context)
        ]
        if all(places(old, block.search) == 1 for block in blocks):
            return Change(path, old, new, blocks)
        context *= 2


def places(lines: list[str], run: list[str]) -> int:
    return sum(lines[i : i + len(run)] == run for i, line in enumerate(lines) if line == run[0])


def write(change: Change, head: str = "{path}\n```", tail: str = "```") -> str:
    parts = ["Here is the change.", ""]
    for block in change.blocks:
        parts += [head.format(path=change.path), "<<<<<<< SEARCH", *block.search, "======="]
        parts += [*block.replace, ">>>>>>> REPLACE", tail, ""]
    return "\n".join(parts)


def each_block(change: Change, slip: Callable[[Block], Block]) -> str | None:
    """None where the slip cannot happen in this change."""
    blocks = [slip(block) for block in change.blocks]
    return None if blocks == change.blocks else write(replace(change, blocks=blocks))


def each_line(block: Block, slip: Callable[[str], str]) -> Block:
    return Block(block.start, [*map(slip, block.search)], [*map(slip, block.replace)])


def dedented(block: Block) -> Block:
    margins = [re.match(r"\s*", line)[0] for line in block.search + block.replace if line.strip()]
    return each_line(block, lambda line: line.removeprefix(min(margins, key=len)))


def indented(block: Block) -> Block:
    return each_line(block, lambda line: line and f"    {line}")


def retabbed(change: Change) -> str | None:
    """Spaces for tabs, in each block whose SEARCH shows that the file has tabs."""

    def slip(block: Block) -> Block:
        if not any(line.startswith("\t") for line in block.search):
            return block
        return each_line(block, lambda x: re.sub(r"^\t+", lambda m: "    " * len(m[0]), x))

    return each_block(change, slip)


def numbered(block: Block, both: bool) -> Block:
    def number(lines: list[str]) -> list[str]:
        return [f"{block.start + i + 1:>4}| {line}" for i, line in enumerate(lines)]

    return Block(block.start, number(block.search), (number if both else list)(block.replace))


def blank_dropped(block: Block) -> Block:
    """A blank line between two unchanged lines is forgotten on both sides."""
    matcher = difflib.SequenceMatcher(None, block.search, block.replace)
    for a, b, size in matcher.get_matching_blocks():
        for i in range(1, size - 1):
            if [bool(x.strip()) for x in block.search[a + i - 1 : a + i + 2]] == [
                True,
                False,
                True,
            ]:
                search, lines = list(block.search), list(block.replace)
                del search[a + i], lines[b + i]
                return Block(block.start, search, lines)
    return block


def unified(change: Change, header: Callable[[str], str] = str) -> str:
    lines = ["Here is the change.", "", "```diff", f"--- a/{change.path}", f"+++ b/{change.path}"]
    for block in change.blocks:
        span = f"-{block.start + 1},{len(block.search)} +{block.start + 1},{len(block.replace)}"
        size = len(block.search) + len(block.replace)
        body = difflib.unified_diff(block.search, block.replace, n=size, lineterm="")
        lines += [header(f"@@ {span} @@"), *list(body)[3:]]
    return "\n".join([*lines, "```", ""])


def miscounted(header: str) -> str:
    dice = random.Random(header)
    return re.sub(r"\d+", lambda found: str(max(1, int(found[0]) + dice.randint(-9, 9))), header)


def in_a_list(change: Change) -> str:
    return "1. Change this:\n" + re.sub(r"(?m)^(?=.)", "   ", write(change))


def inner_fences(change: Change) -> str | None:
    lines = (line for block in change.blocks for line in block.search + block.replace)
    return write(change) if any(line.lstrip().startswith("```") for line in lines) else None


def bare_name(change: Change) -> str | None:
    return (
        write(replace(change, path=change.path.rpartition("/")[2])) if "/" in change.path else None
    )


def cut_off(change: Change) -> str:
    return write(change).rpartition(">>>>>>> REPLACE")[0]


def ambiguous(change: Change) -> str | None:
    """SEARCH is one line that the file has twice."""
    for line in change.old:
        if len(line.strip()) > 8 and change.old.count(line) > 1:
            return write(replace(change, blocks=[Block(0, [line], [line, line + " changed"])]))
    return None


_ELISIONS = (
    *(
        "# ... rest unchanged",
        "// ... existing code ...",
        "...",
        "/* ... */",
        "# (rest of the file)",
    ),
    *("// rest of the function stays the same", "<!-- existing content here -->", "[...]"),
)


def elided(change: Change) -> str | None:
    """SEARCH quotes a dozen lines, and REPLACE abbreviates them."""
    search = change.old[:12]
    if len(search) < 12 or places(change.old, search) != 1:
        return None
    gap = random.Random(change.path).choice(_ELISIONS)
    return write(replace(change, blocks=[Block(0, search, [*search[:2], gap, search[-1]])]))


def misquoted(change: Change) -> str:
    """One word of the last SEARCH is not what the file has."""
    *others, last = change.blocks
    search = list(last.search)
    search[search.index(max(search, key=len))] += " stale"
    return write(replace(change, blocks=[*others, replace(last, search=search)]))


def fragment(change: Change) -> str:
    return write(replace(change, blocks=[Block(0, [], change.blocks[0].replace)]))


Slip = Callable[[Change], str | None]

TO_APPLY: dict[str, Slip] = {
    "clean": write,
    "CRLF file": write,
    "no final newline": write,
    "name inside the fence": lambda c: write(c, "```text\n{path}"),
    "name in the fence's label": lambda c: write(c, "```text:{path}"),
    "name as a heading": lambda c: write(c, "### File: `{path}`\n\n```"),
    "bare name": bare_name,
    "no fence": lambda c: write(c, "{path}", ""),
    "inside a list": in_a_list,
    "fences in the content": inner_fences,
    "indentation lost": lambda c: each_block(c, dedented),
    "indentation added": lambda c: each_block(c, indented),
    "spaces for tabs": retabbed,
    "blank line forgotten": lambda c: each_block(c, blank_dropped),
    "line numbers in SEARCH": lambda c: each_block(c, lambda b: numbered(b, both=False)),
    "line numbers in both": lambda c: each_block(c, lambda b: numbered(b, both=True)),
    "diff": unified,
    "diff, wrong numbers": lambda c: unified(c, miscounted),
    "diff, no numbers": lambda c: unified(c, lambda _: "@@ ... @@"),
}
TO_REFUSE: dict[str, Slip] = {
    "ambiguous": ambiguous,
    "cut off": cut_off,
    "elision": elided,
    "misquoted": misquoted,
    "fragment, empty SEARCH": fragment,
}
