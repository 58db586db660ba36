"""Cutting a log or other long text down to the parts that matter."""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, zip_longest

from chatcore.tokens import count_tokens

_FAULT = re.compile(
    r"(?:error|exception|traceback|fatal|panic|fail(?:ed|ure)?|critical|severe|caused by"
    r"|segmentation fault|killed|denied|refused|timed out|not ok|err!)(?![a-z_./])"
)
_WARNING = re.compile(r"warn(?:ing)?(?![a-z_./])")
_NUMBER = re.compile(r"\d\w*")
# Scripts without spaces are matched two characters at a time.
_WORD = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W\u3040-\u9fff]{3,}|\d\d)")
_TIME = re.compile(r"\d\d:\d\d:\d\d")
_SAMPLE = 20_000
_MOST_WORDS = 40
_STEM_LETTERS = 6
_PIECE_CHARACTERS = 400
"""A longer line is kept or left out in pieces."""
_SHORTEST_FOLD = 4
_MOST_ANCHORS = 200
_LINES_AROUND, _FIRST_LINES, _LAST_LINES = 1, 3, 8
_GAP_TOKENS = 16


def reads_as_log(text: str) -> bool:
    """Whether many of its lines tell a time, or are alike but for their numbers."""
    lines = [line for line in text[:_SAMPLE].split("\n") if _NUMBER.search(line)]
    alike = len(lines) - len({_NUMBER.sub("0", line) for line in lines})
    timed = sum(bool(_TIME.search(line)) for line in lines)
    return max(alike, timed) > text.count("\n", 0, _SAMPLE) / 3


def shortened(text: str, question: str, tokens: int) -> str:
    """`text` within `tokens`: whole if it fits, else its faults, its end and what is asked about.

    Each gap is marked with the numbers of its lines. Mask `text` first, since a cut can part a
    secret from what gives it away.
    """
    # No text averages 32 characters a token, so a huge one need not be counted.
    if len(text) <= 32 * tokens and count_tokens(text) <= tokens:
        return text
    pieces = _Pieces(text)
    kept = _affordable(pieces, _by_importance(pieces, question), tokens)
    while (excess := count_tokens(result := _with_gaps(pieces, kept)) - tokens) > 0:
        if not kept:
            return ""
        del kept[-1 - excess // _GAP_TOKENS :]
    return result


class _Pieces:
    """A text's lines, the long ones divided."""

    def __init__(self, text: str) -> None:
        numbered = [
            (number, line[at : at + _PIECE_CHARACTERS])
            for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)
            for at in range(0, len(line) or 1, _PIECE_CHARACTERS)
        ]
        self.line_numbers = [number for number, _ in numbered]
        self.texts = [piece for _, piece in numbered]
        self.lowered = "\n".join(self.texts).lower()
        self._ends = list(accumulate(len(piece) + 1 for piece in self.lowered.split("\n")))
        self.shapes = _NUMBER.sub("0", self.lowered).split("\n")
        """Equal for lines that differ only in their numbers."""
        self.repeats = _repeats(self.shapes)

    def matching(self, pattern: re.Pattern[str]) -> Iterator[int]:
        at = 0
        while found := pattern.search(self.lowered, at):
            index = bisect_right(self._ends, found.start())
            yield index
            at = self._ends[index]

    def continues(self, index: int) -> bool:
        """Whether this piece and the one before it are parts of one line."""
        numbers = self.line_numbers
        return 0 < index < len(numbers) and numbers[index] == numbers[index - 1]


def _repeats(shapes: list[str]) -> list[bool]:
    """Which pieces lie in a run of pieces whose like came before."""
    seen: Counter[str] = Counter()
    repeats = [False] * len(shapes)
    run = 0
    for index, shape in enumerate(shapes):
        seen[shape] += 1
        run = run + 1 if seen[shape] > 2 else 0
        if run >= _SHORTEST_FOLD:
            repeats[index + 1 - _SHORTEST_FOLD : index + 1] = [True] * _SHORTEST_FOLD
    return repeats


def _from_both_ends(pieces: _Pieces, indexes: Iterable[int]) -> list[int]:
    """The last and the first of each shape, from the outside in: the outcome, then the cause."""
    ordered = list(indexes)
    last = sorted({pieces.shapes[index]: index for index in ordered}.values(), reverse=True)
    first = sorted({pieces.shapes[index]: index for index in reversed(ordered)}.values())
    return list(dict.fromkeys(index for pair in zip(last, first, strict=True) for index in pair))


def _asked_about(pieces: _Pieces, question: str) -> list[int]:
    """The pieces that hold the question's words, those with the rarest first."""
    words = dict.fromkeys(pair or word for pair, word in _WORD.findall(question.lower()))
    scores: defaultdict[int, float] = defaultdict(float)
    for word in list(words)[:_MOST_WORDS]:
        stem = word[:_STEM_LETTERS] if word.isalpha() else word
        whole_number = rf"(?<!\d{stem})(?!\d)" if word.isdigit() else ""
        found = list(pieces.matching(re.compile(stem + whole_number)))
        for index in found:
            scores[index] += math.log(len(pieces.texts) / len(found)) * min(len(word), 8)
    alike: defaultdict[float, list[int]] = defaultdict(list)
    for index in sorted(scores):
        alike[scores[index]].append(index)
    best_first = (alike[score] for score in sorted(alike, reverse=True) if score)
    # A few lines that hold the same words are a story, such as one request's. Many are noise.
    return [
        index
        for group in best_first
        for index in (group if len(group) <= 20 else _from_both_ends(pieces, group))
    ]


def _by_importance(pieces: _Pieces, question: str) -> list[int]:
    """The pieces worth keeping: anchors such as errors, then what lies nearest to the best."""
    last = len(pieces.texts) - 1
    faults = _from_both_ends(pieces, pieces.matching(_FAULT))
    in_turn = zip_longest(_asked_about(pieces, question), faults, [last], [None, None, 0])
    anchors = [index for group in in_turn for index in group if index is not None]
    anchors += _from_both_ends(pieces, pieces.matching(_WARNING))
    distances = [math.inf] * (last + 1)
    wanted = {*range(_FIRST_LINES), *range(last + 1 - _LAST_LINES, last + 1)}
    for rank, index in enumerate(anchors[:_MOST_ANCHORS]):
        distances[index] = min(distances[index], rank)
        wanted.update(range(index - _LINES_AROUND, index + _LINES_AROUND + 1))
    # The frames of a traceback are indented in every language, and belong with its message.
    steps = [0.1 if text[:1].isspace() else 3 for text in pieces.texts]
    for index in range(1, last + 1):
        distances[index] = min(distances[index], distances[index - 1] + steps[index])
    for index in reversed(range(last)):
        distances[index] = min(distances[index], distances[index + 1] + steps[index])
    kept = (index for index, repeats in enumerate(pieces.repeats) if not repeats or index in wanted)
    return sorted(kept, key=distances.__getitem__)


def _affordable(pieces: _Pieces, indexes: list[int], tokens: int) -> list[int]:
    kept: dict[int, None] = {}
    room = tokens - _GAP_TOKENS
    for index in indexes:
        new_gaps = 1 - (index - 1 in kept) - (index + 1 in kept)
        cost = count_tokens(pieces.texts[index] + "\n") + new_gaps * _GAP_TOKENS
        if cost <= room:
            kept[index] = None
            room -= cost
        elif room < tokens / 10:
            break
    return list(kept)


def _with_gaps(pieces: _Pieces, kept: list[int]) -> str:
    parts: list[str] = []
    next_index = 0
    for index in [*sorted(kept), len(pieces.texts)]:
        if index > next_index:
            parts += "\n", _gap(pieces, next_index, index)
        if index < len(pieces.texts):
            is_joined = index == next_index and pieces.continues(index)
            parts += "" if is_joined else "\n", pieces.texts[index]
        next_index = index + 1
    return "".join(parts[1:])


def _gap(pieces: _Pieces, start: int, stop: int) -> str:
    first, last = pieces.line_numbers[start], pieces.line_numbers[stop - 1]
    lines = f"line {first}" if first == last else f"lines {first}-{last}"
    if pieces.continues(start) or pieces.continues(stop):
        return f"[… part of {lines} left out]"
    if all(pieces.repeats[start:stop]):
        return f"[… {lines} left out: like earlier lines]"
    return f"[… {lines} left out]"
