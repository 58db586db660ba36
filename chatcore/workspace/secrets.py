"""Keeping secrets out of everything that is sent, and putting them back into edits."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from msgspec import Struct

from chatcore.errors import FileError
from chatcore.workspace.secret_files import is_secret_file
from chatcore.workspace.secret_formats import Span, known_keys, occurrences, private_keys
from chatcore.workspace.secret_looks import Look, look_of
from chatcore.workspace.secret_places import named_values
from chatcore.workspace.secret_positions import sign_ins
from chatcore.workspace.secret_values import known_values

__all__ = [
    "MASK_PATTERN",
    "Masked",
    "is_secret_file",
    "mask",
    "mask_known",
    "restore",
    "secret_spans",
]

MASK_PATTERN = re.compile(r"\[REDACTED:[a-z-]+\]")
"""Finds the masks that `mask` writes."""

# Where two find the same secret, the first names it.
_FINDERS = (private_keys, known_keys, sign_ins, named_values)
_MOST_REPEATED = 100


class Masked(Struct, frozen=True):
    text: str
    held_back: tuple[str, ...] = ()
    """One line for each secret, such as "AWS key in config.py:12"."""


def mask(text: str, where: str = "") -> Masked:
    """`text` with each secret replaced, and every line where it was."""
    parts: list[str] = []
    held_back: dict[str, None] = {}
    done, line, last = 0, 1, ("", 0)
    for start, end, kind in secret_spans(text):
        line += text.count("\n", done, start)
        parts += text[done:start], _mask_for(kind)
        # The lines of one key block are one secret.
        if kind != "Private key" or last != (kind, line - 1):
            held_back[f"{kind} in {where}:{line}" if where else f"{kind} on line {line}"] = None
        done, last = end, (kind, line)
    return Masked("".join(parts) + text[done:], tuple(held_back))


def mask_known(text: str) -> str:
    """Masks only the values known to be secret: a quick pass over text that was masked earlier."""
    for start, end, kind in reversed(_apart(_known(text))):
        text = text[:start] + _mask_for(kind) + text[end:]
    return text


def secret_spans(text: str) -> list[Span]:
    """In order, and none overlapping."""
    found = [span for find in _FINDERS for span in find(text)]
    return _apart([*found, *_said_again(text, found), *_known(text)])


def _apart(found: Iterable[Span]) -> list[Span]:
    spans: list[Span] = []
    for span in sorted(found, key=lambda span: span.start):
        if spans and span.start < spans[-1].end:
            spans[-1] = spans[-1]._replace(end=max(spans[-1].end, span.end))
        else:
            spans.append(span)
    return spans


def restore(edited: str, original: str, replaced: range | None = None) -> str:
    """`edited` with the secret that each of its masks stands for.

    It takes the place of the lines `replaced` of `original`, from 0, or of all of them. Raises
    FileError for a mask that stands for none of their secrets or could stand for several, and
    for a secret that would no longer be masked.
    """
    real, shown = original.split("\n"), mask(original).text.split("\n")
    secrets: list[list[tuple[str, str]]] = [[] for _ in shown]
    for start, end, kind in secret_spans(original):
        secrets[original.count("\n", 0, start)].append((_mask_for(kind), original[start:end]))
    replaced = range(len(real)) if replaced is None else replaced
    old = [(shown[index], secrets[index]) for index in replaced if secrets[index]]
    # A file may itself speak of masks.
    own_lines = set(real)
    lines = [line if line in own_lines else _restored(line, old) for line in edited.split("\n")]
    whole = "\n".join([*real[: replaced.start], *lines, *real[replaced.stop :]])
    after = mask(whole).text.split("\n")[replaced.start :]
    for written, line, seen in zip(edited.split("\n"), lines, after, strict=False):
        if written != line and len(MASK_PATTERN.findall(seen)) < len(MASK_PATTERN.findall(written)):
            raise FileError(
                "A secret would stand where nothing marks it as one. Keep a word such as "
                f'"password" or "key" in its name: {written.strip()}'
            )
    return "\n".join(lines)


def _restored(line: str, originals: list[tuple[str, list[tuple[str, str]]]]) -> str:
    """A mask is told from its like by the text that leads up to it, and then by its whole line."""

    def secret_for(found: re.Match[str]) -> str:
        likeness: dict[str, tuple[float, float]] = {}
        for shown, secrets in originals:
            places = MASK_PATTERN.finditer(shown)
            for place, (its_mask, secret) in zip(places, secrets, strict=False):
                if its_mask == found[0]:
                    score = _likeness(_lead(place), _lead(found)), _likeness(shown, line)
                    likeness[secret] = max(score, likeness.get(secret, score))
        scores = sorted(likeness.values(), reverse=True)
        if not scores:
            raise FileError(f"{found[0]} would be written in place of a secret.")
        if scores[1:] and (scores[0] == scores[1] or scores[0][0] < 0.8):
            raise FileError(f"{found[0]} could stand for several secrets. Change one at a time.")
        return max(likeness, key=likeness.__getitem__)

    return MASK_PATTERN.sub(secret_for, line)


def _lead(found: re.Match[str]) -> str:
    return MASK_PATTERN.split(found.string[: found.start()])[-1]


def _likeness(first: str, second: str) -> float:
    """The share of the shorter text's words that the other has too."""
    a, b = re.findall(r"\w+", first.lower()), re.findall(r"\w+", second.lower())
    shared = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return shared / (min(len(a), len(b)) or 1)


def _mask_for(kind: str) -> str:
    return f"[REDACTED:{kind.lower().replace(' ', '-')}]"


def _said_again(text: str, spans: list[Span]) -> Iterator[Span]:
    """Later places of a secret, where no telling word need stand."""
    first = {text[span.start : span.end]: span for span in reversed(spans[:_MOST_REPEATED])}
    for value, span in first.items():
        if look_of(value) >= Look.STRONG:
            yield from (each for each in _places(text, value, span.kind) if each.start > span.start)


def _known(text: str) -> Iterator[Span]:
    for value, kind in known_values().items():
        yield from _places(text, value, kind)


def _places(text: str, value: str, kind: str) -> Iterator[Span]:
    for start in occurrences(text, value):
        end = start + len(value)
        # A password of mere words may be a part of a longer name by chance.
        touches_a_word = re.search(r"\w", text[start - 1 : start] + text[end : end + 1], re.ASCII)
        if not touches_a_word or look_of(value) >= Look.STRONG:
            yield Span(start, end, kind)
