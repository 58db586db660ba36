"""Whether a message is about this repo at all, and whether it stays on the last subject."""

from collections import Counter
from collections.abc import Collection, Sequence

from chatcore.workspace.retrieval.index import Index
from chatcore.workspace.retrieval.query import clipped, headline_of, subject_terms
from chatcore.workspace.retrieval.ranking import RankedFile
from chatcore.workspace.retrieval.roles import Role
from chatcore.workspace.retrieval.terms import terms
from chatcore.workspace.retrieval.wording import (
    is_about_here,
    is_brief,
    is_off_topic,
    refers_back,
    sounds_general,
)

_NEEDED = 0.45
_NEEDED_WITH_A_TOPIC = 0.15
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


def _topics(files: Sequence[RankedFile]) -> set[str]:
    """The terms that the best source files are named by, or use in several of their names."""
    topics = set()
    for file in files[:_FILES_ASKED]:
        if file.entry.role is Role.SOURCE:
            definitions = file.entry.outline.definitions
            counts = Counter(terms(" ".join(found.name for found in definitions)))
            topics |= {term for term, count in counts.items() if count > 1}
            topics.update(
                terms(file.path), *(terms(d.name) for d in definitions if d.kind == "type")
            )
    return topics


def calls_for_code(text: str, strength: float, files: Sequence[RankedFile]) -> bool:
    """Missing code costs more than needless code, so only clear cases are turned away."""
    words = subject_terms(text)
    if sounds_general(text):
        return bool(words) and not is_off_topic(text) and words <= _topics(files)
    # In another language, the few words that match are all that there is to go by.
    is_foreign = any(letter.isalpha() and not letter.isascii() for letter in text)
    if is_about_here(text) or not is_brief(text) or "\n" in text or is_foreign:
        return strength > 0
    return strength >= _NEEDED or (
        strength >= _NEEDED_WITH_A_TOPIC and bool(words & _topics(files))
    )


def stays_on(
    subject: Collection[str], text: str, strength: float, files: Sequence[RankedFile]
) -> bool:
    """For a message that names nothing. `files` are ranked by its own words alone."""
    if refers_back(text) and not is_off_topic(text):
        return True
    if not calls_for_code(text, strength, files):
        return not sounds_general(text)
    if strength < _NEEDED_TO_LEAVE and is_brief(text):
        return True
    return any(
        f.path in subject and f.score >= files[0].score - _SAME_SUBJECT_MARGIN for f in files
    )
