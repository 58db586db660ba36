"""Which changes a message asks about, if any."""

import re

from chatcore.routing.classifier import kind_of_changes
from chatcore.workspace.changes import Review

_SURE, _POSSIBLE = 0.7, 0.2
"""How likely it must be that a message is about changes, for all of the diff and for a part."""
_OPENING = 400
_MENTION = re.compile(r"(?<![\w/@.])@(?:diff|changes|(staged))(?::([!-~]+)|(?![\w/-]|\.\w))", re.A)
# A plain number, or the end of a longer name, is no hash unless it is called a commit.
_HASH = r"(?:(?<=commit )|(?<!-)(?=\d*[a-f]))(?=[a-f]*\d)[0-9a-f]{7,40}\b"
_RANGE = r"[\w/~^.-]*\w\.\.\.?\w[\w/~^.-]*"
_REF = re.compile(rf"(?i)\b(?:commit\s+)?({_RANGE}|{_HASH}|head[~^][\d~^]*)")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNT = re.compile(rf"(?i)\b(\d{{1,3}}|{'|'.join(_NUMBERS)})\s+commits\b")
_BASE = re.compile(
    r"""\b(?:against|vs\.?|versus|since|from|into|onto|with|to)\s+
        (?:the\s+)?(?:branch\s+|tag\s+)?[`'"]?(\w[\w/.~^@{}-]*)""",
    re.VERBOSE | re.IGNORECASE,
)


def review_in(question: str) -> Review | None:
    if mention := _MENTION.search(question):
        if mention[2]:
            ref = mention[2].rstrip(",;:!?)\"'`").removesuffix(".")
            return Review(question, "ref", ref, is_mention=True)
        return Review(question, "staged" if mention[1] else "uncommitted", is_mention=True)
    text = question.strip()
    # In a long message, what follows the opening is mostly pasted.
    text = text if len(text) <= _OPENING else text[:_OPENING].partition("\n\n")[0]
    # To the classifier, a ref would look like any other piece of code.
    kind, chance = kind_of_changes(_REF.sub("this commit", text))
    if chance < _POSSIBLE:
        return None
    is_guess = chance < _SURE
    if kind != "commit":
        bases = tuple(word.rstrip(".") for word in _BASE.findall(text))
        return Review(question, kind, is_guess=is_guess, bases=bases)
    ref = _commits_named(text)
    return Review(question, "ref" if ".." in ref else "commit", ref, is_guess=is_guess)


def _commits_named(text: str) -> str:
    if ref := _REF.search(text):
        return ref[1].rstrip(".")
    if count := _COUNT.search(text):
        number = int(count[1]) if count[1].isdigit() else _NUMBERS.index(count[1].lower()) + 1
        return f"HEAD~{number}..HEAD"
    return "HEAD"
