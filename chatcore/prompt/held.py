"""The lines of the repo that a prompt holds, and what has become of them since."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from msgspec.structs import replace

from chatcore.prompt.blocks import Block, HeldLines
from chatcore.prompt.passages import Passage, join
from chatcore.text import fence
from chatcore.tokens import count_tokens
from chatcore.workspace.reading import FileText
from chatcore.workspace.snippets import Snippet, snippet_of

Held = dict[str, list[HeldLines]]
"""By path, the lines of the newest version that the model was shown."""

_CONTEXT_LINES = 12


def held_in(blocks: Iterable[Block]) -> Held:
    held: Held = {}
    for lines in (lines for block in blocks for lines in block.lines):
        known = held.get(lines.path)
        if known and known[0].digest == lines.digest:
            known.append(lines)
        else:
            held[lines.path] = [lines]
    return held


def held_lines(path: str, start: int, digest: str, lines: Sequence[str]) -> HeldLines:
    return HeldLines(path, start, start + len(lines) - 1, digest, _checksums(lines).tobytes())


def lines_of(snippets: Iterable[Snippet]) -> tuple[HeldLines, ...]:
    return tuple(
        held_lines(snippet.path, snippet.start, snippet.digest, snippet.text.split("\n"))
        for snippet in snippets
        if _is_file_text(snippet)
    )


def passage_of(snippets: Iterable[Snippet]) -> Passage:
    """Each file's parts together and in order, and the files in the order that they came."""
    by_path = defaultdict(list)
    for snippet in snippets:
        by_path[snippet.path].append(snippet)
    return join(passage for parts in by_path.values() for passage in _of_one_file(parts))


def _of_one_file(parts: Sequence[Snippet]) -> Iterator[Passage]:
    plain = sorted((s for s in parts if s.form == "lines"), key=lambda s: s.start)
    if len(plain) > 1:
        code = plain[0].shown
        for above, part in pairwise(plain):
            gap = "\n…\n" if part.start > above.end + 1 else "\n"
            code += gap + part.shown
        text = f"{plain[0].path}, in parts\n" + fence(code + "\n")
        text += "".join(dict.fromkeys(f"\n… cut: {s.cut} left out" for s in plain if s.cut))
        yield Passage(text, count_tokens(text), tuple(n for s in plain for n in s.held_back))
        parts = [part for part in parts if part not in plain]
    yield from (Passage(part.rendered, part.tokens, part.held_back) for part in parts)


def unseen(snippets: Iterable[Snippet], blocks: Sequence[Block]) -> list[Snippet]:
    """The snippets, less what those blocks hold already."""
    held, fresh = held_in(blocks), []
    for snippet in snippets:
        if _is_file_text(snippet):
            fresh += _unseen_runs(snippet, held.get(snippet.path, []))
        elif not any(snippet.rendered in block.text for block in blocks):
            fresh.append(snippet)
    return fresh


def _unseen_runs(snippet: Snippet, held: Sequence[HeldLines]) -> list[Snippet]:
    spans = [(lines.start, lines.end) for lines in held if lines.digest == snippet.digest]
    if not any(start <= snippet.end and snippet.start <= end for start, end in spans):
        return [snippet]
    rows = enumerate(snippet.text.split("\n"), snippet.start)
    runs = []
    for is_held, run in groupby(rows, lambda row: any(a <= row[0] <= b for a, b in spans)):
        numbers, lines = zip(*run, strict=True)
        if not is_held and (text := "\n".join(lines)).strip():
            runs.append(replace(snippet, start=numbers[0], end=numbers[-1], text=text, cut=""))
    # Many small gaps can cost more in marks than the lines between them.
    return runs if passage_of(runs).tokens < snippet.tokens else [snippet]


def changes_since(
    blocks: Sequence[Block], read: Callable[[str], FileText | None], room: int
) -> Block | None:
    """Tells of the files that changed since they were shown, and brings new lines within `room`."""
    passages: list[Passage] = []
    now_held: list[HeldLines] = []
    for path, old in held_in(blocks).items():
        file = read(path)
        if old[0].digest == (digest := file.digest if file else ""):
            continue
        passage, lines = _update(file, old) if file else (Passage(), [])
        if not lines or passage.cost > room:
            fate = "has changed" if file else "is gone"
            passage = Passage.plain(f"{path} {fate}: what was shown of it is out of date.")
            lines = [HeldLines(path, 0, 0, digest)]
        room -= passage.cost
        passages.append(passage)
        now_held += lines
    return Block.of("user", "changes", join(passages), lines=tuple(now_held)) if passages else None


def _update(file: FileText, old: Sequence[HeldLines]) -> tuple[Passage, list[HeldLines]]:
    matcher = SequenceMatcher(None, [], _checksums(file.lines).tolist())
    places, changed, moves = set(), set(), {}
    for lines in old:
        matcher.set_seq1(array("I", lines.checksums).tolist())
        runs = matcher.get_matching_blocks()[:-1]
        if not runs and len(file.lines) > lines.end + _CONTEXT_LINES:
            continue
        first = max(runs[0].b - runs[0].a, 0) + 1 if runs and lines.start > 1 else 1
        last = len(file.lines)
        if runs and last > (end := runs[-1].b + lines.end - lines.start + 1 - runs[-1].a):
            last = last if last - end <= _CONTEXT_LINES else end
        places.add((first, last))
        at, old_at = first, 0
        for run in runs:
            if run.b + 1 > at or run.a > old_at:
                changed.add((at, run.b))
            if shift := run.b + 1 - lines.start - run.a:
                moves[lines.start + run.a] = shift
            at, old_at = run.b + run.size + 1, run.a + run.size
        if at <= last or old_at <= lines.end - lines.start:
            changed.add((at, last))
    around = _merged((a - _CONTEXT_LINES, b + _CONTEXT_LINES) for a, b in changed)
    snippets = [snippet_of(file, a, b, reason="changed") for a, b in around]
    news = Passage.plain(_news(file.path, bool(snippets), moves))
    held = [
        held_lines(file.path, a, file.digest, file.lines[a - 1 : b]) for a, b in _merged(places)
    ]
    return join([news, passage_of(snippets)]), held


def _news(path: str, has_lines: bool, moves: dict[int, int]) -> str:
    shifts = [
        f"from old line {next(run)[0]} by {shift:+}"
        for shift, run in groupby(sorted(moves.items()), lambda move: move[1])
    ]
    moved = f" Line numbers moved: {', '.join(shifts)}." if shifts else ""
    if has_lines:
        return f"{path} has changed since it was shown.{moved} The changed parts now read:"
    return f"{path} has changed, but not in the lines that were shown.{moved}"


def _merged(spans: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    ordered = sorted(spans)
    while ordered:
        start, end = ordered.pop(0)
        while ordered and ordered[0][0] <= end + 1:
            end = max(end, ordered.pop(0)[1])
        yield start, end


def _checksums(lines: Iterable[str]) -> "array[int]":
    return array("I", (zlib.crc32(line.encode()) for line in lines))


def _is_file_text(snippet: Snippet) -> bool:
    is_whole = snippet.text.count("\n") == snippet.end - snippet.start
    return snippet.form == "lines" and bool(snippet.digest) and is_whole
