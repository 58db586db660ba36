"""Whether a message is about this repo at all, and whether it stays on the last subject."""

import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from chatcore.history.messages import Source
from chatcore.retrieval import stance
from chatcore.retrieval.chunks import Span
from chatcore.retrieval.index import Index
from chatcore.retrieval.query import clipped, headline_of, subject_terms
from chatcore.retrieval.ranking import RankedFile
from chatcore.retrieval.roles import Role, module_name
from chatcore.retrieval.terms import terms
from chatcore.retrieval.wording import is_brief, it_may_be_the_project, refers_back

# Each is the log-odds that a sign adds, fitted on model-written messages about twenty projects.
_FOR_CODE = {
    "strength": 5.6,
    "keywords": 3.4,
    "presuming": 2.5,
    "file name": 2.4,
    "use": 2.4,
    "identifier": 1.9,
    "known words": 0.7,
    "size": -1.1,
    "textbook": -1.8,
    "chat": -2.3,
    "platform": -2.3,
    "general": -2.9,
}
_NEEDED_FOR_CODE = 3.3
"""The odds are even at 3.9, but missing code costs more than needless code."""
_FOR_LEAVING = {
    "margin": 2.6,
    "how": 2.3,
    "file name": 2.2,
    "turn": 1.9,
    "strength": 1.5,
    "words": 0.7,
    "detail": -1.7,
    "best file held": -1.7,
}
_NEEDED_TO_LEAVE = 5.4

_WIDE_MARGIN = 6.0
_UNKNOWN_RARITY = 0.8
_FILES_ASKED = 5
_SHORTEST_ROOT = 5
_MANY_WORDS = 5
_OFTEN = 3
_SMALL_REPO = 50


def cognates(index: Index, text: str) -> Iterator[str]:
    """For a message in another language, the terms of paths that its words begin with."""
    if not is_brief(text) or stance.is_english_prose(text):
        return
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    for word in terms(plain):
        if not index.files_with(word, "defines"):
            roots = (word[:n].replace("k", "c") for n in range(len(word), _SHORTEST_ROOT - 1, -1))
            yield from [
                root for root in roots if any(index.files_with(root, f) for f in ("name", "folder"))
            ][:1]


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


def _best_source(files: Sequence[RankedFile]) -> list[str]:
    return [file.path for file in files[:_FILES_ASKED] if file.entry.role is Role.SOURCE]


def _spells_a_name(words: set[str], files: Sequence[RankedFile]) -> bool:
    return not words.isdisjoint(terms(" ".join(map(module_name, _best_source(files)))))


def _use_of(index: Index, text: str, paths: Sequence[str]) -> float:
    """How often these files have two of its words in a row, or its only word."""
    words = subject_terms(text)
    phrases = {" ".join(pair) for pair in pairwise(terms(text)) if words.issuperset(pair)}
    wanted = dict.fromkeys(phrases if len(words) > 1 else words, 1.0)
    return len(index.chunk_scores({"body": wanted}, paths, _OFTEN)) / _OFTEN


def _evidence(
    index: Index, text: str, strength: float, files: Sequence[RankedFile]
) -> dict[str, float]:
    matter = stance.matter_of(text)
    words = subject_terms(matter)
    return {
        **stance.signs_in(text),
        "strength": strength,
        "known words": min(sum(1 for word in words if index.rarity(word)), _MANY_WORDS),
        "file name": _spells_a_name(words, files),
        "use": _use_of(index, matter, _best_source(files)),
        # A big repo holds any two words somewhere.
        "size": math.log10(max(index.size / _SMALL_REPO, 1)),
    }


def _weighed(signs: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum(weight * signs[name] for name, weight in weights.items())


def calls_for_code(index: Index, text: str, strength: float, files: Sequence[RankedFile]) -> bool:
    if not strength or stance.is_off_topic(text):
        return False
    if stance.is_about_here(text):
        return True
    return _weighed(_evidence(index, text, strength, files), _FOR_CODE) >= _NEEDED_FOR_CODE


def shows(subject: Sequence[Source], path: str, span: Span) -> bool:
    return any(s.path == path and s.start <= span[0] <= s.end for s in subject)


def _is_an_aside(index: Index, text: str, path: str) -> bool:
    """Whether it is a whole question, with a word that the subject's first file lacks."""
    words = subject_terms(stance.matter_of(text))
    is_whole = stance.needs_no_context(text) and not refers_back(text)
    return is_whole and not all(index.coverage({word: 1}, [path]) for word in words)


def stays_on(
    index: Index, subject: Sequence[Source], text: str, strength: float, files: Sequence[RankedFile]
) -> bool:
    """For a message that names nothing. `files` are ranked by its own words alone."""
    if stance.is_off_topic(text):
        return False
    if refers_back(text) and not it_may_be_the_project(text):
        return True
    # The subject's other files came along as runners-up, and match many a new question too.
    path = subject[0].path
    if not calls_for_code(index, text, strength, files):
        return not _is_an_aside(index, text, path)
    margin = files[0].score - next((file.score for file in files if file.path == path), 0)
    words = subject_terms(text)
    signs = {
        **stance.openers_in(text),
        "margin": min(margin / _WIDE_MARGIN, 1),
        "file name": _spells_a_name(words, files),
        "strength": strength,
        "words": min(len(words), _MANY_WORDS),
        "best file held": any(source.path == files[0].path for source in subject),
    }
    return files[0].path == path or _weighed(signs, _FOR_LEAVING) < _NEEDED_TO_LEAVE
