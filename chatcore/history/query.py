"""What was typed into a search box, as FTS5 expressions and as marks in an excerpt."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from msgspec import Struct

from chatcore.search.words import STOP_WORDS, fold, root, skeleton, stems, word_spans, words
from chatcore.text import well_formed

MAX_QUERY_CHARACTERS = 200
"""The rest of a query is ignored."""

_EXCERPT = 200
_LEAD_IN = 50
_PLACES_COMPARED = 50
# Besides \w: accents, and the vowel signs of Indic scripts and Thai.
_GROUP = re.compile(r"[\w\u0300-\u036f\u0900-\u0eff]+")

Marks = tuple[tuple[int, int], ...]
_Group = tuple[str, ...]


class SearchWords(Struct, frozen=True):
    text: str
    groups: tuple[_Group, ...]
    """The words of each unbroken run: several for an identifier or for Chinese."""
    unfinished: bool
    """Whether the last word may still be being typed."""

    @classmethod
    def parse(cls, text: str) -> "SearchWords":
        text = well_formed(text[:MAX_QUERY_CHARACTERS])
        groups = [tuple(found) for run in _GROUP.findall(text) if (found := words(run))]
        return cls(text, tuple(groups), unfinished=bool(_GROUP.match(text[-1:])))

    def expressions(self) -> list[str]:
        """FTS5 expressions, strictest first: the phrase, then its words in any order or form."""
        groups = self._telling_groups()
        anywhere = " AND ".join(_any_form(group, self._star(group)) for group in groups)
        if len(self.groups) < 2:
            return [anywhere] if anywhere else []
        phrase = " ".join(word for group in self.groups for word in group)
        return [f'"{phrase}"{self._star(self.groups[-1])}', anywhere]

    def traces(self) -> list[bytes]:
        """What the `skeleton` of every message that matches must hold."""
        return [skeleton(_shared_start("".join(group))) for group in self._telling_groups()]

    def is_in(self, text: str) -> bool:
        """Whether a short text, such as a title, has every word in some form."""
        found = [fold(text[start:end]) for start, end in word_spans(text)]
        return all(
            list(_occurrences("".join(group), bool(self._star(group)), found))
            for group in self._telling_groups()
        )

    def excerpt(self, content: str) -> str:
        """The stretch of `content` that has most of the words."""
        text = unicodedata.normalize("NFC", content)
        return excerpt_at(text, self._best_place(fold(text)) - _LEAD_IN)

    def marks(self, excerpt: str) -> Marks:
        spans = word_spans(excerpt)
        found = [fold(excerpt[start:end]) for start, end in spans]
        marked = {
            index
            for group in self._telling_groups()
            for index in _occurrences("".join(group), bool(self._star(group)), found)
        }
        marks: list[tuple[int, int]] = []
        for start, end in (spans[index] for index in sorted(marked)):
            joined = marks and excerpt[marks[-1][1] : start] in ("", "_")
            marks.append((marks.pop()[0] if joined else start, end))
        return tuple(marks)

    def _star(self, group: _Group) -> str:
        return "*" if self.unfinished and group == self.groups[-1] else ""

    def _telling_groups(self) -> Sequence[_Group]:
        """Without words such as "the", unless there are no others."""
        telling = [g for g in self.groups if " ".join(g) not in STOP_WORDS or self._star(g)]
        return list(dict.fromkeys(telling or self.groups))

    def _best_place(self, folded: str) -> int:
        typed = [word for group in self._telling_groups() for word in group]
        roots = set(map(root, stems(typed)))
        places = []
        for start in roots:
            place = -1
            for _ in range(_PLACES_COMPARED):
                if (place := folded.find(start, place + 1)) < 0:
                    break
                places.append(place)

        def merit(place: int) -> tuple[int, bool, int]:
            stretch = folded[place : place + _EXCERPT - _LEAD_IN]
            starts_word = not folded[place - 1 : place].isalnum()
            return sum(start in stretch for start in roots), starts_word, -place

        return max(places, key=merit, default=0)


def excerpt_at(text: str, start: int) -> str:
    """One line of `text` from about `start`, with no word cut in two."""
    start = max(min(start, len(text) - _EXCERPT), 0)
    end = start + _EXCERPT
    if start:
        start = text.rfind(" ", max(start - 15, 0), start + 1) + 1 or start
    if end < len(text):
        end = max(text.find(" ", end, end + 15), end)
    line = " ".join(unicodedata.normalize("NFC", text[start:end]).split())
    return ("…" if start else "") + line + ("…" if end < len(text) else "")


def _shared_start(word: str) -> str:
    """How all forms of the word begin."""
    stem = stems([word])[0]
    while not word.startswith(stem):
        stem = stem[:-1]
    # A stem's last letters may be its own: "skies" gives "sky", and "usability" gives "usabl".
    return stem.rstrip("eily")


def _any_form(group: _Group, star: str) -> str:
    # Words hold letters and digits only, so quoting them leaves no FTS5 syntax.
    joined = "".join(group)
    forms = {f'"{" ".join(group)}"{star}', f'"{joined}"{star}'}
    if (stem := stems([joined])[0]) != joined:
        forms.add(f'"{stem}"')
    return f"({' OR '.join(sorted(forms))})"


def _occurrences(wanted: str, as_prefix: bool, found: Sequence[str]) -> Iterator[int]:
    """The indices of the words that are a form of `wanted`, or that spell it together."""
    stem, *found_stems = stems([wanted, *found])
    for first, word in enumerate(found):
        last = first
        while word != wanted and wanted.startswith(word) and last + 1 < len(found):
            last += 1
            word += found[last]
        if word == wanted or (as_prefix and word.startswith(wanted)):
            yield from range(first, last + 1)
        elif found_stems[first] == stem:
            yield first
