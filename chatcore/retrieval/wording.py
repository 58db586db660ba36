"""What the wording of a message asks for. Beyond a few phrases, the rules know English only."""

import re
from collections.abc import Iterable
from functools import cached_property

from chatcore.retrieval.query import headline_of, subject_terms
from chatcore.retrieval.roles import Role
from chatcore.retrieval.terms import terms


class Phrases:
    """Whole words, in any letter case. A line break separates alternatives, as does a bar."""

    def __init__(self, alternatives: str, ending: str = "") -> None:
        self._alternatives, self._ending = alternatives, ending

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # Start-up pays for this: IGNORECASE would compile more slowly than the text is lowered.
        joined = "|".join(line.strip() for line in self._alternatives.strip().splitlines())
        return re.compile(rf"(?<![\w-])(?:{joined}){self._ending}(?![\w-])")

    def search(self, text: str) -> re.Match[str] | None:
        return self._pattern.search(text.lower())

    def replaced(self, text: str, by: str = " ") -> str:
        return self._pattern.sub(by, text.lower())


_PLEASANTRY = Phrases(r"""
    thanks?|thx|ty|cheers|appreciated?|hi|hello|hey|(good ?)?bye|good (morning|evening|night|job)
    great|perfect|nice( one)?|cool|awesome|excellent|brilliant|wow|lol|haha|got it|makes sense|i see
    never ?mind|how are you|who are you|see you|well done|sorry(?!\?)|my (bad|mistake)
    all for (now|today)|grazie( mille)?
    (muchas |mil )?gracias|merci( beaucoup| bien)?|danke( schön| sehr| dir)?|vielen dank
    (muito )?obrigad[oa]|dziękuję( bardzo)?|(большое )?спасибо( большое)?|teşekkürler|hola|olá|ciao
    buenos días|guten (morgen|tag)|bonjour|salut|hallo|bedankt|привет
    (谢谢|(非常)?感谢|多谢|你好|ありがとう|こんにちは|감사|고마워|안녕)\w{0,5}
""")
_FILLER = Phrases(r"""
    ok(ay)?|oh|ah|you|so|very|much|many|a lot|a|the|for|your|help(s|ed|ful)?|that|this|it|s|is|was
    all|there|now|i|and|again|really|work(s|ed)|did|fixed|looks|good|today|doing|later|clear
    re|lifesaver|explanation|explaining|useful|exactly|what i needed|solved
""")
_REFERS_BACK = Phrases(r"""
    it|its|them|they|that one|the same|again|instead|too\W*$|above|previous|you just|^what if
    ^(what|how) about (on|in|with|when|if|under|after)|^any( \w+){1,2}\W*$
    ^also(?!,? (how|wh[a-z]+))
    (this|that|these|those)(?=\W*$| (is|was|does|to|in|work|happen|mean)\b)
    (do|does|is|are|was|of|for|about|explain|make|fix|test|could|would|can|will) th(is|at|ese|ose)
    th(is|at|ese|ose) (function|method|class|file|code|change|test|line|part|logic|bug|error|one)s?
""")
_IT_MAY_BE_THE_PROJECT = Phrases(r"(does|can|is) it(?! (work with|mean)\b)")
_QUESTION = Phrases(r"^(how|where|when|what|which|why)")
_ASKS = Phrases(r"^(how|wh[a-z]+|explain|describe|show|tell|find|list|walk)")
_MORE_OF_THE_SAME = frozenset(
    terms(
        """example test tested unit doc documentation docstring comment give summarize summary
        elaborate simplify improve refactor better faster edge case risk alternative step one other
        another anything else mean safe sure right wrong correct line try apply change next rest
        downside drawback tradeoff worst complexity performance implication diagram
        plain english simple simply briefly further deeper"""
    )
)
_CHANGES = Phrases(r"""
    @(diff|changes|staged)|git (diff|status)|commit message
    what('s| has| have| did)? (i |we )?changed?\W*$
    (my|our|uncommitted|(un)?staged|pending) (\w+ )?(changes|diff|edits|modifications)
    (review|check|summari[sz]e|explain|describe) (the|this|these) (current |local )?(changes|diff)
    what (did|have) (i|we) (just )?changed?|review (my work|what i)
    (anything|what('s| is))( \w+){0,2} (uncommitted|unstaged)
""")
_PROJECT = r"(this|the|our|my) (project|repo(sitory)?|code ?base|app(lication)?|library|tool)"
_OVERVIEW = Phrases(rf"""
    what('s| is| does) ({_PROJECT}|this)( do| for| about| all about)?\W*$|what does {_PROJECT} do
    (overview|tour|summary|structure|layout|architecture|purpose) of {_PROJECT}
    (explain|describe|summari[sz]e|about|through|around|new to) {_PROJECT}(?=\W*$| to me|[.,;])
    how('s| is| does) {_PROJECT} (structured|organi[sz]ed|laid out|work)
    (an|high.level|quick) overview\W*$|^overview|(project|repo|folder|directory) (structure|layout)
    where (do|should) i (start|begin)|(the|main) entry ?points?\W*$|the architecture\W*$
    ^\W*(\S+ ){{1,3}}(este proyecto|ce projet|dieses projekt|es[st]e projeto|questo progetto)\W*$
    ^(\w+ ){{1,3}}этот проект\W*$|^(这个项目|このプロジェクト)(是?[做干]什么|は何)\w*
""")
_ROLES = {
    Role.TEST: Phrases(r"""
        (which|what|any|the|a|unit|integration|existing|add|our|find) (tests?|specs?)(?! client)
        write tests
        tests? (for|of|that|covers?|cases?|suite)|tested|test_\w+|^tests
    """),
    Role.DOC: Phrases(r"""
        (the|our|any|which|what) (docs?|documentation|guide|manual|tutorial)|documented|readme
        (docs|documentation) (for|on|about|says?)|how (do i|to) (install|contribute|deploy)
    """),
    Role.EXAMPLE: Phrases(r"(an|any|the|which) (examples?|demos?|benchmarks?)|type stubs?|typings"),
    Role.CONFIG: Phrases(r"""
        ci|workflows?|docker\w*|dependencies|makefile|css|stylesheet|yaml|toml|config file|linter
    """),
    Role.FOREIGN: Phrases(r"changelog|release notes|licen[cs]ed?|vendored|lock ?file"),
}
_BRIEF = 400
_SELF_CONTAINED = 10


def is_brief(text: str) -> bool:
    """Whether this is a line of chat, rather than a report that mentions many things."""
    return len(text) <= _BRIEF


def _asked(text: str) -> str:
    return text.strip() if is_brief(text) else headline_of(text)


def is_small_talk(text: str) -> bool:
    """ "Yes" and "ok" are not: they answer a question, and need its code."""
    if not is_brief(text):
        return False
    if _PLEASANTRY.search(text):
        text = _FILLER.replaced(_PLEASANTRY.replaced(text))
    return not any(map(str.isalnum, text))


def refers_back(text: str) -> bool:
    """Whether the message leans on the one before it to say what it is about."""
    if not is_brief(text):
        return False
    text = re.sub(_PROJECT, "", text.strip(), flags=re.IGNORECASE)
    words = subject_terms(text) - _MORE_OF_THE_SAME
    pronoun = _REFERS_BACK.search(text)
    if not pronoun or len(words) >= _SELF_CONTAINED:
        return not words
    # In "how does the loader find a plugin and start it?", the question has said what "it" is.
    return not (_QUESTION.search(text) and len(subject_terms(text[: pronoun.start()])) > 2)


def it_may_be_the_project(text: str) -> bool:
    """As in "does it support TLS?", if nothing else in the message points back."""
    rest = _IT_MAY_BE_THE_PROJECT.replaced(text)
    return rest != text.lower() and not refers_back(rest)


def refers_back_before(text: str, names: Iterable[str]) -> bool:
    """ "Compare it with b.py" leans on the last message; "read b.py and fix it" does not."""
    first = min((at for name in names if (at := text.lower().find(name.lower())) >= 0), default=0)
    return is_brief(text) and bool(_REFERS_BACK.search(text[:first]))


def is_instruction(text: str) -> bool:
    """Whether it says what to do, rather than asks."""
    return is_brief(text) and "?" not in text and not _ASKS.search(text.strip())


def wants_changes(text: str) -> bool:
    return "@diff" in text.split() or bool(_CHANGES.search(_asked(text)))


def wants_overview(text: str) -> bool:
    return is_brief(text) and bool(_OVERVIEW.search(text.strip()))


def wanted_roles(text: str) -> frozenset[Role]:
    """The kinds of file, besides source, that a brief message asks about."""
    asked = headline_of(text) if is_brief(text) else ""
    return frozenset(role for role, pattern in _ROLES.items() if pattern.search(asked))
