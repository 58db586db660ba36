"""What the wording of a message, taken alone, says about whether it concerns the repo."""

from chatcore.retrieval.query import code_names
from chatcore.retrieval.wording import Phrases, is_brief

# What any programmer may ask about, whether or not the repo happens to have one.
_TEXTBOOK = Phrases(
    r"""
    hash ?(table|map|set|function)|(linked|skip) ?list|(b\+?|binary( search)?|red.black|avl).?tree
    trie|heap|stack|array|priority queue|ring buffer|data structure|algorithm|big.o( notation)?
    (merge|quick|bubble) ?sort|binary search|recursion|pointer|closure|callback|variable
    thread|process|mutex|semaphore|(dead|spin)lock|race condition|coroutine|event loop|socket
    garbage collect(or|ion)|memory leak|buffer overflow|seg(mentation )?fault|sql injection
    virtual (machine|memory)|operating system|compiler|interpreter|cpu|kernel|database|interface
    load balancer|microservice|rest|api|unit test|regex|regular expression|design pattern
    (\w+.oriented|\w+) programming|polymorphism|(big|little).endian\w*|floating point
    unicode|utf.8|ascii|tcp|udp|dns|https?|tls|ssh|oauth|json|xml|sql
""",
    ending="(?:e?s)?",
)
_LANGUAGE = r"(python|javascript|typescript|js|go|rust|java|c|c\+\+|c#|ruby|php|bash|sql)"
_TOOL = r"(git|linux|unix|ubuntu|macos|vim|emacs|vs ?code|excel)"
_WHAT_IS = r"(^|(?<=[:,.] ))wh(at|o)('s|s| is| are| was)"

_HERE = Phrases(r"""
    where|which (files?|functions?|class\w*|modules?|tests?)|our|we|here|repo\w*|code ?base
    (this|the|my) (project|code|app)|implement\w*|defined|handled
    ^(please )?(fix|add|refactor|rename|remove|update|change|find)
""")
# Each textbook term is replaced by one word first: five copies of the list are slow to compile.
_TEXTBOOK_QUESTION = Phrases(rf"""
    ({_WHAT_IS}|^define|complexity of)( an?)? _term_\W*$|what (an? )?_term_ is\W*$
    ^(explain )?how (does )?an? _term_ (works?|handles?|differs?)
    between (an? )?_term_ and (an? )?_term_\W*$
""")
_AWAY = Phrases(rf"""
    {_WHAT_IS} an? (cache|queue|class|function|framework|protocol|server)\W*$
    {_WHAT_IS} \d[\d\W]*((times|plus|minus|divided by|x|of) [\d\W]+)?$
    how (do i|to) .* in {_LANGUAGE}\W*$|(slower|faster|better) than {_LANGUAGE}
    (write|tell|draft|compose)( me)? an? (\w+ )?(poem|haiku|limerick|song|joke|story|essay)
    (write|draft)( me)? an? (e.?mail|letter) to
    ^translate .* (to|into) (english|french|spanish|german|italian|chinese|japanese)
    capital of|meaning of life|time is it
    the weather (like|today|in)|who (invented|discovered|won)
    (who|what|model) are you\W*$|are you (an? )?(ai|bot|human|\w*gpt)|what can you do\W*$
    what('s| is) your name
""")
_GENERAL = Phrases(rf"""
    {_WHAT_IS}( an?|(?! (the|this|that|it|my)\b))(?=( [\w+#-]+){{1,2}}\W*$)
    ^explain what(?=( [\w+#-]+){{1,3}} is\W*$)|^define|(the )?differences? between
    what does(?= [\w-]+ (mean|stand for))|in general|best practices?|pros and cons
    (the )?(benefits|advantages) of|considered (bad|harmful|good)|what makes a good
    like i('m| am) (five|5)|in simple terms
    ^(write|show me|give me)( me)? an?( example of an?)? ({_LANGUAGE}|regex)
    ^\W*(qué es( una?| el| la)?|qu'est-ce qu'une?|was ist eine?|o que é uma?|что такое)
""")
_ENGLISH = Phrases(r"how|wh[a-z]+|is|are|do|does|can|should|the|i|you|me|my|explain|to|of")
_SIGNS = {
    "general": _GENERAL,
    "textbook": _TEXTBOOK,
    "platform": Phrases(rf"{_LANGUAGE}|{_TOOL}"),
    "chat": Phrases(r"""
        good|better|worth|should i|recommend|suggest|tips|ideas|learn|compare|help me
        ^(write|draft|give me) an?|(?<!can )(?<!could )(?<!would )your?
    """),
    # "How are slugs made?" takes for granted that something here makes them.
    "presuming": Phrases(r"""
        ^(how|when) (is|are)|^what (?!(is|was|does) )[a-z]{3,}s|^why (is|are|does|do) (the|my)
        ^why (is|are) .*ed|(does|can) it|^(is|are|does) (the|it)|by default|^can (i|an?|\w+s)
        ^how ((do|can) i [\w ]+|does) the
    """),
}
_OPENERS = {
    "turn": Phrases(r"""
        ^(ok\W+)?(now|next|let'?s|let us|explain|tell me about|switching|what about|and the)
        possible|supports?
    """),
    "how": Phrases(r"how (does|do|is|are)"),
    "detail": Phrases(r"^(is|are|can|why|when|which|who|what (is|happens)|how (many|often|long))"),
}
_WHOLE = Phrases(r"""
    ^(how (do|does|far)|why do|who|when did|explain(?! (in|like|why|how|each)\b))(?!.* the \w)
    ^what('s| is| are) the [\w ]+ (of|between|in)
""")


def is_about_here(text: str) -> bool:
    """Whether it says so ("where do we..."), or is a report rather than a line of chat."""
    text = text.strip()
    return not is_brief(text) or "\n" in text or bool(_HERE.search(text))


def is_off_topic(text: str) -> bool:
    """Whether no code would help, whichever words the repo holds."""
    if is_about_here(text):
        return False
    text = text.strip()
    return bool(_AWAY.search(text) or _TEXTBOOK_QUESTION.search(_TEXTBOOK.replaced(text, "_term_")))


def is_english_prose(text: str) -> bool:
    """Otherwise it is in another language, or a few keywords."""
    return bool(_ENGLISH.search(text))


def signs_in(text: str) -> dict[str, bool]:
    """The weaker hints."""
    found = {name: bool(sign.search(text.strip())) for name, sign in _SIGNS.items()}
    has_name = bool(code_names(text, capitalised=False))
    return found | {"keywords": not is_english_prose(text), "identifier": has_name}


def openers_in(text: str) -> dict[str, bool]:
    """The hints that it opens a new subject, or asks for a detail of the last."""
    return {name: bool(opener.search(text.strip())) for name, opener in _OPENERS.items()}


def matter_of(text: str) -> str:
    """A general question without the words that make it one."""
    return _GENERAL.replaced(text.strip())


def needs_no_context(text: str) -> bool:
    """True of "why do cats purr?", but not of "why not a mutex?" or "is there jitter?"."""
    return bool(_GENERAL.search(text.strip()) or _WHOLE.search(text.strip()))
