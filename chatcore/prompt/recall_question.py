"""What a question says about the earlier turns that it needs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from msgspec import Struct

from chatcore.prompt.recall_quotes import MONTHS
from chatcore.search.words import STOP_WORDS, character_pairs, fold, identifiers, stems, words

MAX_QUESTION_CHARACTERS = 2000
"""Of a longer question, the start and the end guide recall."""


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


_LOOKS_BACK = _any_of(
    r"""\b(?: earlier | previously | originally | remember | remind | recap | so\ far | yesterday
      | last\ (?:time|week|month) | ago | (?:this|our)\ (?:chat|conversation|discussion|decision)
      | (?:did|had)(?:n.t)?\ (?:we|i|you) | have\ we | what\ was | what\ were
      | (?:we|i|you)(?:\ had|\ have|.ve|.d)?\ (?:said|told|asked|mentioned|decided|agreed|chose
          |picked|settled|discussed|talked|suggested|proposed|recommended|gave|showed|wanted)
      | as\ (?:agreed|discussed|decided|planned)
    )\b | 之前 | 以前 | 先前 | 记得 | 说过 | 决定 | 讨论过"""
)
_ABOUT_TALKING = frozenset(
    stems(
        words(
            """earlier previously originally remember remind recap ago say said tell told ask
            mention decide agree choose chose pick settle discuss talk suggest propose recommend
            want way"""
        )
    )
)
"""In a question that looks back, these words are not its subject."""
_SMALL_TALK = frozenset(
    stems(
        words(
            """yes yeah yep no nope ok okay sure fine good great nice perfect cool right correct
            thanks thank thx please go ahead continue proceed keep going try retry sounds looks
            works makes sense got lot much now let done agreed exactly hi hello really else next
            explain elaborate detail example shorter longer simpler one first second last tell give
            show make wow awesome amazing interesting helpful help hmm oh ah see mean both
            gracias merci danke si oui ja
            好的 是的 对 可以 行 谢谢 继续 请 吧 了"""
        )
    )
)
_POINTS_AT_LAST_TURN = frozenset({"it", "that", "this", "them", "those", "these"})
_PERSONAL = frozenset({"we", "our", "us", "my"})
_AGREES = frozenset({"yes", "yeah", "yep", "no", "ok", "okay", "sure", "great", "good", "thanks"})
_FOLLOW_UP_WORDS = 8

_OPENING = _any_of(r"\b(?: first\ (?:question|message|thing) | at\ the\ (?:very\ )?(?:start|beg))")
_SAID = r"(?:say|said|tell|told|ask|mention|suggest|propos|recommend|want|g[ia]ve|show|wr[io]te)"
_ROLES = {
    "user": _any_of(rf"\bi\ {_SAID}"),
    "assistant": _any_of(rf"(?<!can\ )(?<!ould\ )\byou\ {_SAID}"),
}

KINDS = (
    (
        _any_of(r"\b(?: when | how\ long | (?:which|what)\ (?:year|month|day|date) )\b"),
        "yesterday today tonight tomorrow last next ago recently week weekend month year "
        "monday tuesday wednesday thursday friday saturday sunday",
    ),
    (
        _any_of(r"\b(?: deci[ds] | agree | cho+se | settle | pick )"),
        "decide decision agree choose chose settle pick let instead rather stick prefer go must",
    ),
)
"""Questions that ask for a kind of statement, and the words that mark that kind."""

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?\b"
_NAMED_DATE = _any_of(
    rf"\b(?:{_DAY}\ (?:of\ )?)? ({_MONTH})\b\.? (?:\ {_DAY})? (?:,?\ ?(\d{{4}})\b)?"
)
_NUMERIC_DATE = re.compile(r"(?<!\d)(?:(\d{4})[-/年]|(?=\d\d?月))(\d\d?)(?:[-/月](\d\d?)?)?(?!\d)")
_YEAR = _any_of(r"\b(?:in|of|during|since|summer|winter|spring|autumn|fall)\ (\d{4})\b")
_AGO = _any_of(r"\b(\d{1,3})\ (day|week|month)s?\ ago\b")
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30}
_DAYS_BACK = {"today": (0, 0), "yesterday": (1, 1), "last week": (13, 3), "last month": (60, 10)}

Period = tuple[int, int]
"""The first and the last day, as ordinals."""


def terms(text: str) -> list[str]:
    kept = [word for word in words(text) if word not in STOP_WORDS]
    return stems(kept + identifiers(text)) + character_pairs(text)


class Question(Struct, frozen=True):
    text: str
    terms: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Question":
        if len(text) > MAX_QUESTION_CHARACTERS:
            half = MAX_QUESTION_CHARACTERS // 2
            text = f"{text[:half]}\n{text[-half:]}"
        asked = list(dict.fromkeys(terms(text)))
        if _LOOKS_BACK.search(text):
            asked = [term for term in asked if term not in _ABOUT_TALKING] or asked
        return cls(text, tuple(asked))

    @property
    def looks_back(self) -> bool:
        """Whether it speaks of the conversation itself."""
        return bool(_LOOKS_BACK.search(self.text)) or self.asks_for_opening

    @property
    def is_personal(self) -> bool:
        """Whether it speaks of "our" or "my" things, which only the user can have told of."""
        return not _PERSONAL.isdisjoint(words(self.text))

    @property
    def is_follow_up(self) -> bool:
        """Whether the last turn alone gives it its meaning, as with "yes, do it"."""
        if self.looks_back or identifiers(self.text):
            return False
        said = words(self.text)
        subjects = set(stems(word for word in said if word not in STOP_WORDS)) - _SMALL_TALK
        if not subjects or len(said) > _FOLLOW_UP_WORDS:
            return not subjects
        points = not _POINTS_AT_LAST_TURN.isdisjoint(said)
        if "?" in self.text:
            return points and len(subjects) == 1
        return (points or said[0] in _AGREES) and len(subjects) <= 2

    @property
    def asks_for_opening(self) -> bool:
        return bool(_OPENING.search(self.text))

    @property
    def roles(self) -> list[str]:
        """Whose words it asks for, as in "what did you suggest"."""
        return [role for role, pattern in _ROLES.items() if pattern.search(self.text)]

    def periods(self, years: range, today: date) -> list[Period]:
        """The days that it names. A date without a year stands for that date in each of `years`."""
        periods = list(_relative_periods(self.text.lower(), today.toordinal()))
        for year, month, day in _dates(self.text):
            for candidate in [int(year)] if year else years:
                with suppress(ValueError):
                    first = date(candidate, month, int(day or 1)).toordinal()
                    periods.append((first, first if day else first + 30))
        if not periods:
            starts = [date(max(int(year), 1), 1, 1) for year in _YEAR.findall(self.text)]
            periods = [(start.toordinal(), start.toordinal() + 364) for start in starts]
        return periods


def _dates(text: str) -> Iterator[tuple[str, int, str]]:
    for before, name, after, year in _NAMED_DATE.findall(text):
        number = [month[:3].lower() for month in MONTHS].index(fold(name[:3])) + 1
        # "May" and "dec" are months only beside a number or after "in".
        plain = len(name) > 3 or re.search(rf"\b(?:in|of|since|during) {name}\b", text)
        if before or after or year or plain:
            yield year, number, before or after
    for year, month, day in _NUMERIC_DATE.findall(text):
        yield year, int(month), day


def _relative_periods(text: str, today: int) -> Iterator[Period]:
    for phrase, (first, last) in _DAYS_BACK.items():
        if phrase in text:
            yield today - first, today - last
    for count, unit in _AGO.findall(text):
        days = _UNIT_DAYS[fold(unit)]
        yield today - int(count) * days - days // 2, today - int(count) * days + days // 2
