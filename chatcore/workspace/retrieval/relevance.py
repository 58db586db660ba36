"""Whether a message is about this repo at all, and whether it stays on the last subject."""

from collections.abc import Collection, Sequence

from chatcore.workspace.retrieval.index import Index
from chatcore.workspace.retrieval.query import clipped, headline_of, subject_terms
from chatcore.workspace.retrieval.ranking import RankedFile
from chatcore.workspace.retrieval.wording import (
    is_about_here,
    is_brief,
    refers_back,
    sounds_general,
)

_NEEDED = 0.25
_NEEDED_IF_GENERAL = 0.95
_UNKNOWN_RARITY = 0.8
_FILES_ASKED = 5
_SAME_SUBJECT_MARGIN = 1.5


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


def calls_for_code(text: str, strength: float) -> bool:
    """Missing code costs more than needless code, so only clear cases are turned away."""
    if sounds_general(text):
        return strength >= _NEEDED_IF_GENERAL
    if is_about_here(text) or not is_brief(text):
        return strength > 0
    return strength >= _NEEDED


def stays_on(
    subject: Collection[str], text: str, strength: float, files: Sequence[RankedFile]
) -> bool:
    """For a message that names nothing. `files` are ranked by its own words alone."""
    if refers_back(text) or not subject_terms(text):
        return True
    if not calls_for_code(text, strength):
        return not sounds_general(text)
    best = files[0].score if files else 0
    return any(file.path in subject and file.score >= best - _SAME_SUBJECT_MARGIN for file in files)
