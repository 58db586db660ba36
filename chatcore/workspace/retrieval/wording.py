"""What the wording of a message asks for. These rules know English only."""

import re

from chatcore.workspace.retrieval.query import headline_of
from chatcore.workspace.retrieval.roles import Role


def _pattern(alternatives: str) -> re.Pattern[str]:
    """Whole words. A line break separates alternatives, as does a bar."""
    joined = "|".join(line.strip() for line in alternatives.strip().splitlines())
    return re.compile(rf"(?<![\w-])(?:{joined})(?![\w-])", re.IGNORECASE)


_PLEASANTRY = _pattern(r"""
    thanks?|thx|ty|cheers|appreciated?|hi|hello|hey|(good ?)?bye|good (morning|evening|night|job)
    great|perfect|nice|cool|awesome|excellent|brilliant|wow|lol|haha|got it|makes sense|i see
    never ?mind|how are you|who are you|see you|well done|gracias|merci|danke|谢谢|ありがとう
""")
_FILLER = _pattern(r"""
    ok(ay)?|oh|ah|you|so|very|much|many|a lot|a|the|for|your|help(s|ed|ful)?|that|this|it|s|is|was
    all|there|now|i|and|again|really|work(s|ed)|did|fixed|looks|good|today|doing|later|clear
""")
_REFERS_BACK = _pattern(r"""
    it|its|them|they|those|these|that one|same|again|instead|too|above|previous|you just
    (this|that)(?! (project|repo\w*|code ?base|app|library|package))(?=\W*$| (is|was|does|to|in)\b)
    (does|is|was|of|for|about|explain|make|do|fix|test) (this|that)(?! (project|repo|code ?base))
    (this|that) (function|method|class|file|code|change|test|line|part|logic|bug|error|one)
    ^(and|also|but|then|what about|what if)
""")
_ABOUT_HERE = _pattern(r"""
    where|which (files?|functions?|class\w*|modules?|tests?)|our|we|here|repo\w*|code ?base
    (this|the|my) (project|code|app)|implement\w*|defined|handled
    ^(please )?(fix|add|refactor|rename|remove|update|change|find)
""")
_GENERAL = _pattern(r"""
    ^\W*(what|who)('s| is| are| was) an?|^\W*(what|who)('s| is| are| was)(?= [\w-]+\W*$)
    differences? between|in general|generally|best practices?|pros and cons|explain what an?
    (in|with|using) (python|javascript|typescript|js|go|golang|rust|java|c|c\+\+|ruby|bash|sql|git)
    poem|haiku|joke|story|recipe|weather|capital of|meaning of life
""")
_CHANGES = _pattern(r"""
    @(diff|changes|staged)|git (diff|status)|commit message|what('s| has| have| did)? (i |we )?changed?\W*$
    (my|our|uncommitted|(un)?staged|pending) (\w+ )?(changes|diff|edits|modifications)
    (review|check|summari[sz]e|explain|describe) (the|this|these) (current |local )?(changes|diff)
    what (did|have) (i|we) (just )?changed?|review (my work|what i)
""")
_PROJECT = r"(this|the|our|my) (project|repo(sitory)?|code ?base|app(lication)?|library|package)"
_OVERVIEW = _pattern(rf"""
    what('s| is| does) ({_PROJECT}|this)( do| for| about| all about)?\W*$|what does {_PROJECT} do
    (overview|tour|summary|structure|layout|architecture|purpose) of {_PROJECT}
    (explain|describe|summari[sz]e|about|through|around|new to) {_PROJECT}(?=\W*$| to me|[.,;])
    how('s| is| does) {_PROJECT} (structured|organi[sz]ed|laid out|work)
    (an|high.level|quick) overview\W*$|^overview|(project|repo|folder|directory) (structure|layout)
    where (do|should) i (start|begin)|(the|main) entry ?points?\W*$|the architecture\W*$
""")
_ROLES = {
    Role.TEST: _pattern(r"""
        (which|what|any|the|a|unit|integration|existing|add|write|our|find) (tests?|specs?)(?! client)
        tests? (for|of|that|covers?|cases?|suite)|tested|test_\w+|^tests
    """),
    Role.DOC: _pattern(r"""
        (the|our|any|which|what) (docs?|documentation|guide|manual|tutorial)|documented|readme
        (docs|documentation) (for|on|about|says?)|how (do i|to) (install|contribute|deploy)
    """),
    Role.EXAMPLE: _pattern(
        r"(an|any|the|which) (examples?|demos?|benchmarks?)|type stubs?|typings"
    ),
    Role.CONFIG: _pattern(r"""
        ci|workflows?|docker\w*|dependencies|makefile|css|stylesheet|yaml|toml|config file|linter
    """),
    Role.FOREIGN: _pattern(r"changelog|release notes|licen[cs]ed?|vendored|lock ?file"),
}
_BRIEF = 400


def is_brief(text: str) -> bool:
    """Whether this is a line of chat, rather than a report that mentions many things."""
    return len(text) <= _BRIEF


def _asked(text: str) -> str:
    return text.strip() if is_brief(text) else headline_of(text)


def is_small_talk(text: str) -> bool:
    """ "Yes" and "ok" are not: they answer a question, and need its code."""
    if not is_brief(text):
        return False
    rest, pleasantries = _PLEASANTRY.subn(" ", text)
    has_words = any(map(str.isalnum, _FILLER.sub(" ", rest) if pleasantries else text))
    return not has_words


def refers_back(text: str) -> bool:
    return is_brief(text) and bool(_REFERS_BACK.search(text.strip()))


def is_about_here(text: str) -> bool:
    return bool(_ABOUT_HERE.search(_asked(text)))


def sounds_general(text: str) -> bool:
    return is_brief(text) and bool(_GENERAL.search(text.strip())) and not is_about_here(text)


def wants_changes(text: str) -> bool:
    return "@diff" in text.split() or bool(_CHANGES.search(_asked(text)))


def wants_overview(text: str) -> bool:
    return is_brief(text) and bool(_OVERVIEW.search(text.strip()))


def wanted_roles(text: str) -> frozenset[Role]:
    """The kinds of file, besides source, that a brief message asks about."""
    asked = text.strip() if is_brief(text) else ""
    return frozenset(role for role, pattern in _ROLES.items() if pattern.search(asked))
