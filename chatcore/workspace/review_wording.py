"""Which changes a question asks about, if any."""

import re
from typing import Literal

from msgspec import Struct

_OPENING = 400
_ASKS = r"""(?:(?:re-?)?review\w*|(?:double-|sanity-)?check|critique|audit|inspect|examine|proofread
    |summari[sz]e|summary|explain|describe|description|assess|evaluate|verify|read|show|list|test
    |look\w*|go|walk|feedback|thoughts|opinion|think|wrong|bugs?|problems?|issues?|mistakes?
    |risks?|missed|missing|notes|changelog|tests|breaks?|fix)"""
_REVIEW = r"\b(?:review|critique|proofread|(?:look|go)\s+(?:over|through))"
_BETWEEN = r"(?:\s+(?:at|over|through|of|on|in|for|about|with|me|all|to))*"
_WHICH = r"""(?:\s+(?:the|this|these|those|that|current|local|latest|recent|new|outstanding|open
    |code|git|feature|today's|all))*"""
_OWN = r"\b(?:my|our|uncommitted|unstaged|staged|pending|unpushed)\s+(?:[\w-]+\s+)?"
_CHANGES = r"(?:changes|diffs?|edits|modifications|changeset|change\s+set|wip)"
_BRANCH = r"(?:branch|pr|mr|pull[\s-]request|merge[\s-]request)"
# In "explain the changes detector" and "check the branch logic", the word only describes another.
_ENDS = r"""(?=\s*(?:$|[^\w\s/-](?![a-z]))|\s*\n|\s+(?:\#?\d|(?:i|we|against|vs|versus|with
    |since|from|to|for
    |before|and|but|or|please|so|on|into|compared|relative|carefully|now|again|here|made|yet
    |in\s+(?:this|the|my|our)\s+(?:repo|branch|pr|work)\w*)\b))"""
_ONE = rf"{_ASKS}{_BETWEEN}{_WHICH}\s+"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.IGNORECASE)


_MENTION = re.compile(r"(?<![\w/@.])@(?:diff|changes|(staged))(?::([!-~]+)|(?![\w/-]|\.\w))", re.A)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_PATTERNS = {
    "last": rf"""\b(?:last|latest|previous|newest|most\s+recent|head)\s+
        (?:(?P<count>\d{{1,3}}|{"|".join(_NUMBERS)})\s+)?commits?\b(?!\s+(?:hash|id|sha|date|time))
        |\bi\s+(?:have\s+)?just\s+committed|\bdid\s+i\s+just\s+commit|\b{_ONE}(?:commit|head){_ENDS}""",
    "commit": rf"""\b(?:commit\s+|{_ONE})
        (?P<ref>(?=[a-f]*\d)[0-9a-f]{{7,40}}\b|head[~^][\d~^]*|[\w/~^.-]*\w\.\.\.?\w[\w/~^.-]*)""",
    "branch": rf"""\b{_ONE}{_BRANCH}{_ENDS}|{_OWN}(?:{_BRANCH}|commits)\b
        |\b(?:review|summari[sz]e|diff|compare){_WHICH}\s+(?:\S+\s+)?{_BRANCH}\b
            (?!\s+(?:logic|statement|condition|of|in|predict\w+|template|handling)\b)
        |(?:{_REVIEW}|\bdiffere\w+\s+between).{{0,40}}\b(?:this|my|current)\s+branch\b
        |\bthis\s+(?:pr|mr|pull[\s-]request|merge[\s-]request)\b
        |\b(?:pr|pull[\s-]request)\s+(?:description|summary|title)
        |\b(?:changed?|changes|new|did|done)\s+(?:on|in)\s+(?:this|the\s+current)\s+branch
        |\bthis\s+branch\s+(?:changes?|ready|(?:ok|good|safe)\s+to\s+merge)|\bready\s+to\s+merge""",
    "local": rf"""\b{_ONE}(?:{_CHANGES}|patch){_ENDS}|{_OWN}{_CHANGES}\b
        |{_REVIEW}(?:\s+(?!how|wh)[\w'’]+){{0,4}}\s+
            (?:{_CHANGES}|change{_ENDS}|changed|edited|modified)\b(?!\s+(?:algorithm|logic|parser))
        |\bthese\s+changes\b|\b(?:uncommitted|unstaged)\b|\bgit\s+(?:diff|status)\b|\bcommit\s+message{_ENDS}
        |\b{_ASKS}{_BETWEEN}\s+(?:(?:my|our)\s+(?:\w+\s+)?(?:work|change|patch)\b
            |what\s+(?:i|we)(?:'ve|\s+have)?\s+(?:just\s+)?(?:did|done|changed|wrote|written|staged)
            |{_WHICH}?\s*(?:the\s+|my\s+)?(?:working\s+(?:tree|copy|directory)|(?:staged|changed|modified)\s+(?:files|code)))
        |\bwhat(?:'s|\s+has|\s+have|\s+did)?\s+(?:i\s+|we\s+)?(?:just\s+)?changed?
            (?=\W*$|\s+(?:since|so\s+far|today|locally))
        |\bchanges\s+(?:that\s+)?(?:i|we)(?:'ve|\s+have)?\s+(?:just\s+)?made
        |\b(?:before\s+i|ready\s+to|about\s+to)\s+commit|\bdiff\s+(?:against|vs|with|since)\b
        |^\W*(?:(?:please|do|a|code)\s+)*review(?:\s+please)?\W*$
        |\b(?:mis|mes|meine|minhas|mie|mijn|moje|мои)\s+
            (?:cambios|modifications|changements|änderungen|alterações|mudanças|modifiche|wijzigingen
            |zmiany|изменения)
        |(?:审查|审核|检查|评审|看看|review).{{0,8}}(?:改动|更改|修改|变更)
        |(?:変更|差分).{{0,6}}(?:レビュー|確認)|변경.{{0,8}}(?:리뷰|검토)""",
}
# No list of phrasings is ever complete. In a short message, these are enough for a guess:
_HINTS = r"""
    # a word for changes, after a word that points at particular ones,
    \b(?:the|this|these|those|my|our|recent|latest|new|local|some)\s+(?:[\w'-]+\s+){0,2}
        (?:changes?|diffs?|edits|modifications?|patch|commits|work|pr|(?:changed|modified)\s+\w+)\b
    # or the writer speaking of what they have done,
  | \b(?:(?:i|we)(?:'ve|\s+have)|(?:have|did)\s+(?:i|we)|(?:i|we)\s+just)\s+(?!a\b|an\b|no\b)\w+
  | \b(?:i|we)(?:'m|\s+am)?\s+(?:\w\w+(?<!e)ed|(?:re)?wrote|made|did|done)\b
    # or of the step that comes after it,
  | \b(?:to|before(?:\s+i)?|be|a|pre)[\s-]+(?:commit|push|merge)(?:d|ed)?\b(?!\s+(?:the|a|two)\b)
  | \b(?:different|differs?|changed|modified|committed)(?:\s+(?:from|since|compared)\b|\W*$)
    # or a review, or the word for changes in another language.
  | \breview(?:er)?\b | \bthis\s+branch\W*$
  | änderungen|cambios|modifications|alterações|modifiche|wijzigingen|zmiany|изменения
  | 改动|変更|변경
"""
_ABOUT_THE_CODE = r"""^\W*(?:(?:explain\s+)?(?:how|where|why|when)|what\s+(?:does|is\s+the))\b
    |\b(?:make|apply)\s+(?:the|this|these|those)\b"""
_SHORT = 120
_BASE = r"""\b(?:against|vs\.?|versus|since|from|into|onto|with|to)\s+
    (?:the\s+)?(?:branch\s+|tag\s+)?[`'"]?([\w][\w/.~^@{}-]*)"""


class Asked(Struct, frozen=True):
    kind: Literal["uncommitted", "staged", "any", "branch", "commit", "ref"]
    """"any" is whatever work there is: uncommitted, or else the branch's."""
    ref: str = ""
    is_mention: bool = False
    is_guess: bool = False
    """The question may well be about something else."""
    bases: tuple[str, ...] = ()
    """Words that stand where a base would, as "main" in "against main". Most are no refs."""


def asked_in(question: str) -> Asked | None:
    if mention := _MENTION.search(question):
        if mention[2]:
            return Asked("ref", mention[2].rstrip(",;:!?)\"'`").removesuffix("."), is_mention=True)
        return Asked("staged" if mention[1] else "uncommitted", is_mention=True)
    text = question.strip().replace("’", "'")
    # In a long message, what follows the opening is mostly pasted.
    text = text if len(text) <= _OPENING else text[:_OPENING].partition("\n\n")[0]
    bases = tuple(word.rstrip(".") for word in _pattern(_BASE).findall(text))
    since_last = re.search(r"(?i)\b(?:since|against|from) (?:the|my) last commit", text)
    if found := _pattern(_PATTERNS["commit"]).search(text):
        return Asked("ref" if ".." in found["ref"] else "commit", found["ref"].rstrip("."))
    if not since_last and (found := _pattern(_PATTERNS["last"]).search(text)):
        count = (found["count"] or "1").lower()
        number = _NUMBERS.index(count) + 1 if count in _NUMBERS else int(count)
        return Asked("ref", f"HEAD~{number}..HEAD") if number > 1 else Asked("commit", "HEAD")
    is_local = re.search(r"(?i)\b(?:uncommitted|unstaged|working (?:tree|copy|directory))", text)
    if not is_local and _pattern(_PATTERNS["branch"]).search(text):
        return Asked("branch", bases=bases)
    if not _pattern(_PATTERNS["local"]).search(text):
        is_open = len(text) <= _SHORT and not _pattern(_ABOUT_THE_CODE).search(text)
        is_hinted = is_open and _pattern(_HINTS).search(text)
        return Asked("any", is_guess=True, bases=bases) if is_hinted else None
    if is_local or since_last:
        return Asked("uncommitted")
    return Asked("staged" if re.search(r"(?i)\bstaged", text) else "any", bases=bases)
