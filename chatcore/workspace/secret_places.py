"""Secrets that have no known form: a value that looks like one, near a word that tells of one.

No language is parsed. The less a value looks like a secret, the more telling the word must be
and the closer it must stand. Only what comes before a value, or on its line, decides, so that a
reply is masked while it streams as it will be at its end.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice

from chatcore.workspace.secret_formats import Span, compiled, occurrences
from chatcore.workspace.secret_looks import Look, look_of
from chatcore.workspace.secret_names import (
    NOT_SECRET,
    SERVICES,
    Hint,
    Name,
    telling_names,
    words_of,
)
from chatcore.workspace.secret_positions import in_columns


class _Tie(Enum):
    GIVEN = auto()
    """The name's own value, or its default: password = env("PW") || "…"."""
    ARGUMENT = auto()
    """Next to the name, in a call, a list or a sentence."""
    INSIDE = auto()
    """In the block that the name opens, under a label of its own."""
    NEARBY = auto()
    """On the name's line or the next, under a label of its own."""


_LOOSE = (_Tie.INSIDE, _Tie.NEARBY)
_OF_A_KEY = dict.fromkeys((_Tie.GIVEN, _Tie.ARGUMENT, _Tie.INSIDE), Look.RANDOM)
_OF_A_SECRET = dict.fromkeys(_Tie, Look.RANDOM) | {
    _Tie.GIVEN: Look.CHOSEN,
    _Tie.ARGUMENT: Look.STRONG,
}
_LEAST_LOOK = {
    Hint.PASSWORD: _OF_A_SECRET,
    Hint.TOKEN: _OF_A_SECRET,
    Hint.KEY: _OF_A_KEY,
    Hint.SIGN_IN: {},
}
_REACH = 240
_LINES_REACHED = 5
_ITEMS_REACHED = 24
_LOOK_BACK = 2000

_WORTH_A_LOOK = r"\d(?<=[A-Za-z!@#]\d)|\d[A-Za-z]|[a-z][A-Z]{2}|[a-z]{16}|[A-Z]{16}|\w!"
_OPENING = r"""(?<![A-Za-z0-9])(?:[bruNL]|br|u8)?(?P<quote>\\?["'`])"""
_ITEM = rf"""(?x)
    {_OPENING} (?![,;:)\]]) (?P<quoted>(?:(?!(?P=quote))\S)*+) (?P=quote) (?![A-Za-z0-9])
  | (?P<bare>(?:[^\s"'`<>=:,;()\[\]{{}}|\\&\u2e80-\uffef]|&(?!\w+=|amp;))++(?:=+(?![\w"']))?)
  | \n
"""
_ASSIGNED = rf"""(?x)
    (?:\\?["'\]]){{0,2}}+ (?P<sign>[ \t]*+(?::=|=>|[=:>：])[ \t]*+)
    (?: {_OPENING} (?P<quoted>(?:(?!(?P=quote))\\?.)*+) (?P=quote)
      | (?P<bare>(?:[^\s"'`;<\\&,\u2e80-\uffef]|[&,](?!\w+=|amp;)){{1,512}}+) )
"""
_CODE = (
    r"[\w.:>&*!?-]*[(\[{]|[*&!]*[A-Za-z_$@]\w*(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*)+\W*$"
    r"|[*&!]+[A-Za-z_]+\W*$|[\w.]+[)\]}:,]+$|[=>-]|!!|[A-Za-z_]+\$(?:\d|[A-Za-z]+)$"
)
_VERSION = r"""["']?[ =:<>~^@]{1,4}["']?[\^~v]?\d+\.\d+\b"""
"""A name that has one is a package."""
_VALUE_LABEL = r"\b(?:val|value|default|fallback|string|data|content|return|with)\b"
_NEXT_RECORD = r"[ \t]*(?:\r?\n|[})\]]|(?:- |\{ ?)?[\"']?(?:name|key)[\"']?[:=])"
_OPENS_BLOCK = r"""["']? ?[=:]?[ \t]*[{\[]?\r?\n[ \t]"""
_LINE_GOES_ON = r"(?:[=(\[{:\\>|+?]|>-|\|-)[ \t\r]*$"
_QUOTED = r"""(?:(\w+)["']? ?[=:] ?|(?<!\w)[br]?)(["'])([^\s"']{6,})\2"""


def named_values(text: str) -> Iterator[Span]:
    masked_until, names = 0, list(telling_names(text))
    for name in names:
        if name.start < masked_until or compiled(_VERSION).match(text, name.end):
            continue
        # Most keys and connections in code have nothing near them that could be a secret.
        if name.hint <= Hint.KEY and not compiled(_WORTH_A_LOOK).search(
            text, _line_start(text, name.start), name.end + _REACH
        ):
            continue
        is_password = name.hint is Hint.SIGN_IN or compiled(r"(?i)pass|pw").search(name.text)
        kind = "Password" if is_password else "Secret"
        assigned = _assigned(text, name)
        for start, end in [assigned] if assigned else (*_before(text, name), *_after(text, name)):
            yield Span(start, end, kind)
            masked_until = max(masked_until, end)
    yield from in_columns(text, names)


def _line_start(text: str, at: int) -> int:
    """Or as far back as a name reaches."""
    reach = max(at - _REACH, 0)
    return max(text.rfind("\n", reach, at) + 1, reach)


def _assigned(text: str, name: Name) -> tuple[int, int] | None:
    """The value in `name = value`, the one place where it may hold any character."""
    found = compiled(_ASSIGNED).match(text, name.end)
    if not found or name.hint is Hint.SIGN_IN:
        return None
    value = found["quoted"] or found["bare"] or ""
    look = look_of(value)
    if not look or (found["bare"] and _is_code(value, look, found)):
        return None
    if name.hint is Hint.KEY:
        is_secret = look is Look.RANDOM or (look is Look.STRONG and _is_own_name(name, value))
    elif look is Look.WORDS:
        is_secret = name.hint is Hint.PASSWORD and _is_plain_password(name, value, found)
    else:
        is_secret = look > Look.CHOSEN or not _reads_as_name(value)
    if not is_secret:
        return None
    if found["quoted"]:
        return found.span("quoted")
    rest = compiled(r"[\w+/=-]*").match(text, found.end()) or found
    return found.start("bare"), rest.end() - (len(value) - len(value.rstrip(",")))


def _is_own_name(name: Name, value: str) -> bool:
    """As in STRIPE_KEY or "Key": "…!", as against the key of a table or a cache."""
    return name.text.lower().endswith("key") and bool(compiled(r"(?i)[!@#]|secret").search(value))


def _is_code(value: str, look: Look, found: re.Match[str]) -> bool:
    """Whether a value without quotes is an expression or a variable."""
    if compiled(_CODE).match(value) or compiled(r",.*[=:]").search(value):
        # After KEY=, brackets are just characters.
        is_setting = found["sign"] == "=" and found.string[found.start() - 1].isupper()
        return not (is_setting and look is Look.RANDOM)
    if not value.isidentifier() or look is Look.RANDOM:
        return False
    earlier = found.string[max(found.start() - _LOOK_BACK, 0) : found.start()]
    is_defined = any(
        compiled(r"[,):]| ?=").match(earlier, at + len(value)) for at in occurrences(earlier, value)
    )
    is_statement = " " in found["sign"] and found.string.startswith(";", found.end())
    return is_defined or is_statement


def _reads_as_name(value: str) -> bool:
    """Such as new_password1 or auth.User2, which name a field and are not its value."""
    if compiled(r"[a-z_]+\d?(?:\.[A-Za-z_]\w*)+").fullmatch(value):
        return True
    pattern = r"[a-z_.-]*(?:[_.-](?:pass|secret|key|token)|(?:password|secret|key|token)[_.-])"
    return bool(compiled(rf"(?i)(?:[a-z]+\d(?=[_-]))?{pattern}[a-z_.-]*\d?").fullmatch(value))


def _is_plain_password(name: Name, value: str, found: re.Match[str]) -> bool:
    """Mere words that are a password, as against a label, a type or a variable."""
    if not compiled(r"(?i)(?:pass\w{0,6}|pwd?|secret|key)$").search(name.text):
        return False
    # In NAME=value, as in a shell, nothing is a label or a variable.
    if name.text.isupper() and found["sign"] == "=":
        return not _reads_as_name(value)
    is_label = " " in value or value.istitle() or value.isupper() or not value.isascii()
    if is_label or _reads_as_name(value) or not compiled(r"[\w-]+").fullmatch(value):
        return False
    if words_of(value) in words_of(name.text):
        return False
    return bool(found["quoted"]) or _is_setting(name, value, found)


def _is_setting(name: Name, value: str, found: re.Match[str]) -> bool:
    """Whether a bare word stands where a config file or a flag has a value, and code has none."""
    if compiled(r"(?i:pass|secret|key|token)|\w_\w|[A-Z]\w*(?:Str|Bytes|Field|Type)").search(value):
        return name.text.isupper() and value.islower() and "_" not in value
    text, sign = found.string, found["sign"]
    earlier, _, line = text[max(name.start - _LOOK_BACK, 0) : name.start].rpartition("\n")
    if sign == ">" or (sign == "=" and (name.text.startswith("--") or line.endswith((";", "&")))):
        return True
    starts_line = compiled(r"[ \t+#;-]*").fullmatch(line)
    ends_line = compiled(r"[ \t]*(?:[\r\n]|\Z)|[ \t]+#").match(text, found.end())
    if not (starts_line and ends_line) or earlier.rstrip().endswith((",", "{", "(")):
        return False
    if sign.strip() == ":" or sign == "=":
        return True
    # With spaces around the sign it reads as code, unless a [section] came before.
    return sign.strip() == "=" and bool(compiled(r"(?m)^[ +-]?\[[\w .:-]+\]\r?$").search(earlier))


def _before(text: str, name: Name) -> Iterator[tuple[int, int]]:
    """Values that come before their name, as in value="…" key="ApiKey" or f("…")  # token."""
    if name.hint < Hint.KEY:
        return
    for found in compiled(_QUOTED).finditer(text, _line_start(text, name.start), name.start):
        label, gap = words_of(found[1] or ""), text[found.end() : name.start]
        is_remark = compiled(r"""(?:[^"']*\s(?:#|//|--|\|) ?[\w -]*)""").fullmatch(gap)
        is_given = is_remark or label == "value"
        if not (is_given or (name.hint >= Hint.TOKEN and len(gap) <= 30)):
            continue
        is_close = is_given or not (label or found[3].islower())
        least = Look.STRONG if is_close and name.hint is Hint.PASSWORD else Look.RANDOM
        if not compiled(NOT_SECRET).search(label) and look_of(found[3]) >= least:
            yield found.span(3)


def undecided_from(text: str) -> int:
    """Where unfinished text has a value that a name later on its line could yet give away."""
    # The name that is being written may have begun a little earlier.
    start = max(text.rfind("\n") + 1, len(text) - 2 * _REACH)
    values = compiled(_QUOTED).finditer(text, start)
    return next((each.start(2) for each in values if look_of(each[3]) >= Look.STRONG), len(text))


def _after(text: str, name: Name) -> Iterator[tuple[int, int]]:
    for item, tie in _items_after(text, name):
        group = "bare" if item["bare"] else "quoted"
        start, end = item.span(group)
        if item["bare"]:
            start += text.startswith(":-", start - 1)
            end = start + len(text[start:end].rstrip(".?"))
        value = text[start:end]
        look = look_of(value)
        if look and _is_secret(name, value, look, tie, item):
            yield start, end
            if tie is _Tie.GIVEN:
                return


def _is_secret(name: Name, value: str, look: Look, tie: _Tie, item: re.Match[str]) -> bool:
    gap = item.string[name.end : item.start()]
    if look < Look.RANDOM and _reads_as_name(value):
        return False
    if item["bare"]:
        return _is_bare_secret(name, value, look, tie, item)
    if name.hint <= Hint.TOKEN and _signs_in(name, gap) and tie not in _LOOSE:
        return look >= Look.STRONG or (look is Look.CHOSEN and gap.lower() == " by ")
    if look is Look.WORDS:
        is_default = compiled(r"(?i)(?:\|\||\?[?:]|\bor|default\W*|value\W*)\s*$").search(gap)
        is_word = compiled("[a-z]{8,}").fullmatch(value)
        return name.hint is Hint.PASSWORD and tie is _Tie.GIVEN and bool(is_default and is_word)
    if tie is _Tie.GIVEN and compiled(r"(?: (?!is |to |or )[a-z]+)+ ").fullmatch(gap):
        tie = _Tie.ARGUMENT
    return tie in _LEAST_LOOK[name.hint] and look >= _LEAST_LOOK[name.hint][tie]


def _signs_in(name: Name, gap: str) -> bool:
    """As login(…) and wifi.begin(…) do, but not connection.execute(…)."""
    if gap.startswith("."):
        return name.text.lower() in SERVICES
    return name.hint is Hint.SIGN_IN or bool(compiled(r"(?i)auth|cred|sign").search(name.text))


def _is_bare_secret(name: Name, value: str, look: Look, tie: _Tie, item: re.Match[str]) -> bool:
    """Without quotes, anything but noise is a variable unless it ends a setting or a sentence."""
    text, gap = item.string, item.string[name.end : item.start()]
    if not gap or tie not in _LEAST_LOOK[name.hint] or text.startswith("(", item.end()):
        return False
    if look is Look.RANDOM:
        return not gap.endswith("\\")
    if name.hint < Hint.TOKEN or tie in _LOOSE or _is_camel(value):
        return False
    ends = compiled(r"""[.,;]?(?:\s|\Z)|[}\]<"'\u2e80-\uffef]""").match(text, item.end())
    is_setting = compiled(r"(?is)\s+(?:is\s+)?|.*value\W+|:[-=]").fullmatch(gap)
    is_certain = is_setting and name.hint is Hint.PASSWORD and not text.startswith(";", item.end())
    least = Look.CHOSEN if is_certain else Look.STRONG
    return bool(ends and compiled(r"[^/]*\d[^/]*").fullmatch(value)) and look >= least


def _is_camel(value: str) -> bool:
    """A name such as toUtf8 or Http2Client. People put their digits at the end."""
    return bool(
        compiled(r"(?:[A-Za-z_]+\d{1,2}(?=[A-Z_][A-Za-z_]{2}))*[A-Za-z_]+\d?").fullmatch(value)
    )


def _items_after(text: str, name: Name) -> Iterator[tuple[re.Match[str], _Tie]]:
    """The words and strings that follow a name, each with how it is tied to the name."""
    tie: _Tie | None = _Tie.GIVEN
    at, lines, in_value, in_block = name.end, 0, False, False
    for item in islice(compiled(_ITEM).finditer(text, at), _ITEMS_REACHED):
        if item.start() > name.end + _REACH:
            return
        gap, at = text[at : item.start()], item.end()
        if item[0] == "\n":
            lines += 1
            if lines > _LINES_REACHED or compiled(_NEXT_RECORD).match(text, at):
                return
            if not compiled(_LINE_GOES_ON).search(text, max(at - 6, 0), at - 1):
                tie = _Tie.NEARBY if lines == 1 else None
            in_block = in_block or bool(compiled(_OPENS_BLOCK).match(text, name.end))
            in_value = True
            continue
        in_value = in_value or bool(compiled(r"""[=,;"']""").search(gap))
        is_open = tie is _Tie.GIVEN or (tie is _Tie.NEARBY and not lines)
        if "," in gap and is_open and not _is_pair(text, name, item):
            tie = _Tie.ARGUMENT
        if _is_label(item, gap) and (in_value or compiled(NOT_SECRET).match(words_of(item[0]))):
            tie = _tie_under(item[0], lines, in_block)
        elif gap.endswith(">") and not lines and text.startswith("</", at):
            yield item, _Tie.GIVEN
        elif item[0] == "return":
            tie = _Tie.GIVEN if lines == 1 else tie
        elif tie:
            yield item, tie


def _is_label(item: re.Match[str], gap: str) -> bool:
    """Whether the item names what follows it, as a key or a tag does."""
    sign = compiled(r"[ \t]*(=(?!=)|:(?![:/])|>)").match(item.string, item.end())
    if sign is None or item[0].endswith("?") or gap.rstrip().endswith(("==", "!=")):
        return False
    return bool(item["bare"]) or sign[1] != ">"


def _is_pair(text: str, name: Name, item: re.Match[str]) -> bool:
    """As in get("DB_PASSWORD", "…")."""
    is_next = compiled(r"""["'],\s*""").fullmatch(text, name.end, item.start())
    return bool(is_next) and text.startswith((")", " )"), item.end())


def _tie_under(label: str, lines: int, in_block: bool) -> _Tie | None:
    words = words_of(label)
    if compiled(NOT_SECRET).search(words):
        return None
    if compiled(_VALUE_LABEL).search(words):
        return _Tie.GIVEN
    if in_block:
        return _Tie.INSIDE
    return _Tie.NEARBY if lines <= 1 else None
