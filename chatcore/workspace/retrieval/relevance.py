"""Whether a message is about this repo at all, and whether it stays on the last subject."""

from collections import Counter
from collections.abc import Iterator, Sequence

from chatcore.history.messages import Source
from chatcore.workspace.retrieval.chunks import Span
from chatcore.workspace.retrieval.index import Index
from chatcore.workspace.retrieval.query import clipped, headline_of, subject_terms
from chatcore.workspace.retrieval.ranking import RankedFile
from chatcore.workspace.retrieval.roles import Role
from chatcore.workspace.retrieval.terms import terms
from chatcore.workspace.retrieval.wording import (
    asks_for_a_mechanism,
    is_about_here,
    is_brief,
    is_off_topic,
    refers_back,
    sounds_general,
)

_NEEDED = 0.95
_NEEDED_FOR_A_MECHANISM = 0.5
_A_KNOWN_WORD = 0.1
_A_TOPIC = 0.2
_NEEDED_TO_LEAVE = 0.35
_UNKNOWN_RARITY = 0.8
_FILES_ASKED = 5
_SAME_SUBJECT_MARGIN = 1.2


def strength_of(index: Index, text: str, files: Sequence[RankedFile]) -> float:
    """The share of the message's telling words that one of the best files holds."""
    text = clipped(text)
    shares = []
    for part in {text, headline_of(text)}:
        words = sorted(subject_terms(part))[:200]
        weights = {word: index.rarity(word) or _UNKNOWN_RARITY for word in words}
        paths = [file.path for file in files[:_FILES_ASKED]]
        shares.append(index.coverage(weights, paths) / (sum(weights.values()) or 1))
    return min(max(shares), 1.0)


def _topics(files: Sequence[RankedFile]) -> Iterator[set[str]]:
    """For each of the best source files, the terms of its path, its types and several names."""
    for file in files[:_FILES_ASKED]:
        if file.entry.role is Role.SOURCE:
            definitions = file.entry.outline.definitions
            counts = Counter(terms(" ".join(found.name for found in definitions)))
            types = " ".join(found.name for found in definitions if found.kind == "type")
            yield {*terms(f"{file.path} {types}"), *(term for term in counts if counts[term] > 1)}


def _evidence(index: Index, words: set[str], strength: float, files: Sequence[RankedFile]) -> float:
    """A big repo holds any two words somewhere. More words, or words that it names, mean more."""
    known = sum(1 for word in words if index.rarity(word))
    name = max((file.signals["name"] for file in files[:_FILES_ASKED]), default=0)
    is_topic = any(words & topics for topics in _topics(files))
    return strength + name + _A_KNOWN_WORD * known + _A_TOPIC * is_topic


def calls_for_code(index: Index, text: str, strength: float, files: Sequence[RankedFile]) -> bool:
    """Missing code costs more than needless code, so only clear cases are turned away."""
    words = subject_terms(text)
    if sounds_general(text):
        is_topic = any(words <= topics for topics in _topics(files))
        return bool(words) and is_topic and not is_off_topic(text)
    # In another language, the few words that match are all that there is to go by.
    is_foreign = any(letter.isalpha() and not letter.isascii() for letter in text)
    if is_about_here(text) or not is_brief(text) or "\n" in text or is_foreign:
        return strength > 0
    needed = _NEEDED_FOR_A_MECHANISM if asks_for_a_mechanism(text) else _NEEDED
    return _evidence(index, words, strength, files) >= needed


def shows(subject: Sequence[Source], path: str, span: Span) -> bool:
    return any(s.path == path and s.start <= span[0] <= s.end for s in subject)


def stays_on(
    index: Index, subject: Sequence[Source], text: str, strength: float, files: Sequence[RankedFile]
) -> bool:
    """For a message that names nothing. `files` are ranked by its own words alone."""
    if refers_back(text) and not is_off_topic(text):
        return True
    if not calls_for_code(index, text, strength, files):
        return not sounds_general(text)
    if strength < _NEEDED_TO_LEAVE and is_brief(text) and not is_about_here(text):
        return True
    # The subject's other files came along as runners-up, and match many a new question too.
    main = next((file for file in files if file.path == subject[0].path), None)
    if main and main.score >= files[0].score - _SAME_SUBJECT_MARGIN:
        return True
    # "When is match called?" asks about the match that the subject's file spells.
    if main and main.signals["body"] and len(subject_terms(text)) == 1:
        return files[0].signals["name"] == 0
    return any(shows(subject, best.path, span) for best in files[:1] for span, _ in best.chunks[:1])
