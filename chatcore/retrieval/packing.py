"""Choosing lines within a budget."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec.structs import replace

from chatcore.retrieval.outline import definitions_of
from chatcore.retrieval.units import Span, Unit, units_of
from chatcore.search.query import query_of
from chatcore.search.terms import terms
from chatcore.tokens import count_tokens
from chatcore.workspace.long_text import reads_as_log, shortened
from chatcore.workspace.paths import is_log
from chatcore.workspace.reading import FileText
from chatcore.workspace.snippets import Snippet, numbered, snippet_of

_FRAME_TOKENS = 14
"""For a file's heading and fence, beside its path."""
_GAP_TOKENS = 2
_CUT_NOTE_TOKENS = 16
_LONGEST_TOKEN = 32
_ASKED_SHARE = 0.6
"""Of an excerpt, how much goes to the parts asked about before the outline gets its turn."""


class Packer:
    """Counts as a prompt lays code out: a file's parts together, with a mark for each gap."""

    def __init__(self, tokens: int) -> None:
        self.room = tokens
        self._files: dict[str, FileText] = {}
        self._lines: dict[str, dict[int, tuple[int, str]]] = {}
        """For each chosen line, when it was chosen and why."""
        self._chosen = 0

    def add(self, file: FileText, spans: Iterable[Span], reason: str) -> bool:
        """All of these lines, or none if they do not fit."""
        held = self._lines.get(file.path, {})
        wanted = [range(start, min(end, len(file.lines)) + 1) for start, end in spans]
        new = {
            line: place for place, span in enumerate(wanted) for line in span if line not in held
        }
        texts = {line: file.lines[line - 1] for line in new}
        if sum(map(len, texts.values())) > _LONGEST_TOKEN * self.room:
            return False
        cost = count_tokens("".join(numbered(text, line) + "\n" for line, text in texts.items()))
        cost += _GAP_TOKENS * sum(line - 1 not in new for line in new)
        cost += 0 if held else _FRAME_TOKENS + count_tokens(file.path)
        if cost > self.room or not new:
            return not new
        self.room -= cost
        self._files[file.path] = file
        chosen = {line: (self._chosen + place, reason) for line, place in new.items()}
        self._lines[file.path] = held | chosen
        self._chosen += len(wanted)
        return True

    def add_unit(self, file: FileText, unit: Unit, reason: str, *, fold: bool = True) -> bool:
        """With the lines that name the definitions around it."""
        spans = unit.folded if fold else [(unit.start, unit.end)]
        return self.add(file, [*spans, *((line, line) for line in unit.headers)], reason)

    def add_around(self, file: FileText, units: Sequence[Unit], lines: Span, reason: str) -> None:
        """These lines and, if they fit, the units that they lie in."""
        if self.add(file, [lines], reason):
            for unit in units:
                if unit.start <= lines[1] and lines[0] <= unit.end:
                    self.add_unit(file, unit, reason, fold=False)

    def snippets(self) -> list[Snippet]:
        """A snippet for each run of lines, in the order in which they were chosen."""
        found = []
        for path, chosen in self._lines.items():
            file = self._files[path]
            for run in _runs(file, sorted(chosen)):
                place, reason = min(chosen[line] for line in run)
                found.append((place, snippet_of(file, run[0], run[-1], reason=reason)))
        return [snippet for _, snippet in sorted(found, key=lambda each: each[0])]


def _runs(file: FileText, lines: Sequence[int]) -> list[list[int]]:
    """A few blank lines do not part a run."""
    runs: list[list[int]] = []
    for _, group in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]):
        run = [line for _, line in group]
        if runs and run[0] - runs[-1][-1] <= 3 and not any(file.lines[runs[-1][-1] : run[0] - 1]):
            runs[-1] += run
        else:
            runs.append(run)
    return runs


def excerpt(
    file: FileText, question: str, tokens: int, *, reason: str = "", lines: Sequence[Span] = ()
) -> list[Snippet]:
    """The file if it fits, or else `lines`, the parts asked about and its outline, in order."""
    whole = snippet_of(file, reason=reason, max_tokens=tokens)
    if not whole.is_cut:
        return [whole] if whole.tokens <= tokens else []
    definitions = definitions_of(file.path, file.text)
    if not lines and (is_log(file.path) or (not definitions and reads_as_log(file.text))):
        text = shortened(file.text, question, tokens - _FRAME_TOKENS - count_tokens(file.path))
        log = Snippet(file.path, 1, len(file.lines), text, reason, "", file.held_back, form="plain")
        return [log] if text else []
    units = units_of(file.lines, definitions)
    packer = Packer(tokens - _CUT_NOTE_TOKENS)
    for span in lines:
        packer.add_around(file, units, span, reason)
    asked = _matching(file, units, question)
    kept_for_outline = min(int(tokens * (1 - _ASKED_SHARE)), packer.room) if definitions else 0
    packer.room -= kept_for_outline
    for unit in asked[:50]:
        packer.add_unit(file, unit, reason)
    packer.room += kept_for_outline
    starts = [unit.start for unit in units]
    # The outer levels come first, so that the outline reaches as far as it can.
    for line in sorted(
        (each.line for each in definitions if each.kind != "value"),
        key=lambda line: len(units[bisect_right(starts, line) - 1].headers) if units else 0,
    ):
        if not packer.add(file, [(line, line)], reason):
            break
    for unit in (*asked, *units):
        if not packer.add_unit(file, unit, reason) and packer.room < tokens / 20:
            break
    if not (parts := sorted(packer.snippets(), key=lambda snippet: snippet.start)):
        # One line can be too long for the room, as in a minified file.
        return [whole] if whole.text and whole.tokens <= tokens else []
    return [replace(part, cut=f"the rest of its {len(file.lines):,} lines") for part in parts]


def _matching(file: FileText, units: Sequence[Unit], question: str) -> list[Unit]:
    """The units with the question's words, best first. A word in a name counts double."""
    query = query_of(question)
    own_name = set(terms(file.path))
    asked = query.topic - own_name
    said = [asked.intersection(terms("\n".join(file.lines[u.start - 1 : u.end]))) for u in units]
    holders = Counter(term for each in said for term in each)

    def worth(number: int) -> float:
        title = asked.intersection(terms(units[number].name))
        return sum(math.log((len(units) + 1) / (holders[t] or 1)) for t in (*said[number], *title))

    worths = {number: worth(number) for number in range(len(units))}
    return [units[n] for n in sorted(worths, key=lambda n: -worths[n]) if worths[n]]
