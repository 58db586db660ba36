"""What was typed into a search box, as FTS5 expressions and as marks in an excerpt."""

import os
import re
import unicodedata
from dataclasses import dataclass

from chatcore.history.words import fold, identifiers, stems, word_spans, words

MAX_QUERY_WORDS = 32
"""Words of a query past this many are ignored."""

_EXCERPT = 200
_LEAD_IN = 50
_PLACES_COMPARED = 50

Marks = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Query:
    groups: tuple[tuple[str, ...], ...]
    """The words of each blank-separated part: several for an identifier or for Chinese."""
    unfinished: bool
    """Whether the last word may still be being typed."""

    @classmethod
    def parse(cls, text: str) -> "Query":
        groups, room = [], MAX_QUERY_WORDS
        for part in re.split(r"[^\w\u0300-\u036f\u0900-\u0eff]+", text, maxsplit=room + 1):
            if found := words(part)[:room]:
                groups.append(tuple(found))
                room -= len(found)
        return cls(tuple(groups), unfinished=not text[-1:].isspace())

    @property
    def words(self) -> list[str]:
        return [word for group in self.groups for word in group]

    def expressions(self) -> list[str]:
        """FTS5 expressions, strictest first: the words as a phrase, then in any order or form."""
        star = "*" if self.unfinished else ""
        each = [_any_form(group, "") for group in self.groups[:-1]]
        anywhere = " AND ".join([*each, _any_form(self.groups[-1], star)])
        phrase = f'"{" ".join(self.words)}"{star}'
        return [phrase, anywhere] if len(self.groups) > 1 else [anywhere]

    def excerpt(self, content: str) -> tuple[str, Marks]:
        """The stretch of `content` that has most of the words, and where they stand in it."""
        text = unicodedata.normalize("NFC", content)
        shown = excerpt_at(text, max(self._best_place(fold(text)) - _LEAD_IN, 0))
        return shown, self._marks(shown)

    def _best_place(self, folded: str) -> int:
        typed = self.words
        roots = {os.path.commonprefix(pair) for pair in zip(typed, stems(typed), strict=True)}
        places = []
        for root in roots:
            place = -1
            for _ in range(_PLACES_COMPARED):
                if (place := folded.find(root, place + 1)) < 0:
                    break
                places.append(place)

        def merit(place: int) -> tuple[int, bool, int]:
            stretch = folded[place : place + _EXCERPT - _LEAD_IN]
            starts_word = not folded[place - 1 : place].isalnum()
            return sum(root in stretch for root in roots), starts_word, -place

        return max(places, key=merit, default=0)

    def _marks(self, text: str) -> Marks:
        typed = self.words
        wanted = set(stems([*typed, *map("".join, self.groups)]))
        spans = word_spans(text)
        found = [fold(text[start:end]) for start, end in spans]
        marks: list[tuple[int, int]] = []
        for (start, end), word, stem in zip(spans, found, stems(found), strict=True):
            if stem in wanted or (self.unfinished and word.startswith(typed[-1])):
                joined = marks and marks[-1][1] == start
                marks.append((marks.pop()[0] if joined else start, end))
        return tuple(marks)


def indexed_text(content: str) -> tuple[str, str]:
    """The `words` and `forms` columns for a message."""
    found = words(content)
    distinct = set(found)
    forms = {*stems(distinct), *identifiers(content)} - distinct
    return " ".join(found), " ".join(forms)


def excerpt_at(text: str, start: int) -> str:
    """One line of `text` from about `start`, with no word cut in two."""
    start = max(min(start, len(text) - _EXCERPT), 0)
    end = start + _EXCERPT
    if start:
        start = text.rfind(" ", max(start - 15, 0), start + 1) + 1 or start
    if end < len(text):
        end = max(text.find(" ", end, end + 15), end)
    line = " ".join(text[start:end].split())
    return ("…" if start else "") + line + ("…" if end < len(text) else "")


def _any_form(group: tuple[str, ...], star: str) -> str:
    # Words hold letters and digits only, so quoting them leaves no FTS5 syntax.
    joined = "".join(group)
    forms = {f'"{" ".join(group)}"{star}', f'"{joined}"{star}', f'"{stems([joined])[0]}"'}
    return f"({' OR '.join(sorted(forms))})"
