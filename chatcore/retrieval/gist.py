"""A unit of code as the short English-like text that is embedded."""

from collections.abc import Sequence

from chatcore.retrieval.units import Unit
from chatcore.search.words import STOP_WORDS, words

_MOST_WORDS = 56
_DOC_WORDS = 24
_PATH_PARTS = 3


def gist(path: str, unit: Unit, lines: Sequence[str]) -> str:
    """Its place and name, the start of its docstring, then the other words of its code."""
    place = words(" ".join(path.rpartition(".")[0].split("/")[-_PATH_PARTS:]))
    name = words(unit.name)
    first, last = unit.doc or (unit.start, unit.start - 1)
    doc = words(" ".join(lines[first - 1 : last])[:400])[:_DOC_WORDS]
    code = words(" ".join([*lines[unit.start - 1 : first - 1], *lines[last : unit.end]])[:4000])
    said = {*name, *doc, "self", "def", "return"} | STOP_WORDS
    rest = [w for w in dict.fromkeys(code) if w not in said and 1 < len(w) < 20 and w.isalpha()]
    room = max(_MOST_WORDS - len(place) - len(name) - len(doc), 0)
    return ". ".join(" ".join(part) for part in (place, name, doc, rest[:room]) if part)
