"""Secrets that only their place gives away: after a name, in a URL or in a header.

Scanners flag `password = form.password` too, which suits a person who reviews the findings.
A model must get such code intact, so here a value has to look like a literal secret.
"""

import re
from collections.abc import Iterator

from chatcore.workspace.secret_formats import Span, compiled, occurrences

_NAME_WORDS = ("key", "secret", "token", "pass", "pwd", "credential", "auth")
_STRONG_NAME = r"(?i)(?:(?:api|secret|access)[_.-]?key(?:_base)?|secret|pass(?:word|wd|phrase))$"
_WEAK_NAME = (
    r"(?i)(?:(?:account|private|auth|signing|encryption|master|license|app|client)[_.-]?key"
    r"|token|(?:^|[_.-])(?:pass|pwd|auth)|credentials?)$"
)
_ASSIGNMENT = r"""(?x)
    (?P<name>\w{1,24}+) (?P<closer>\\?["'\]]{0,2}+) (?::\ ?&?(?:str|string|String))?
    (?P<sign>[ \t]{0,40}+(?::=|=>|[=:>,])[ \t]{0,40}+ | [ \t]{1,40}+)
    (?: [bru]? (?P<quote>\\?["'`]) (?P<quoted>(?:(?!(?P=quote)).){6,}+) (?P=quote)
      | (?P<bare>[^\s"'`,;<\\]{6,}+) )
"""
_CODE = r"[\w.:>&*!-]*[(\[{]|[A-Za-z_$@]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+\W*$|\w+[)\]}:]+$"
_STAND_IN = (
    r"(?i)example|your[_ -]|change[_-]?(?:me|this)|placeholder|dummy|x{5}|\*{3}|\.{3}|…|\\[x0]"
    r"|\$[{(]|\{\{|%[(s]|\{\w*\}|^[$%<{\[(@#:/~.]\D*$|^\$[A-Z_]\w*$"
    r"|^(?:pass(?:word|wd)?|pwd?|secret|test|key|token|api|new|old|user|none|null|true|false"
    r"|string|number|boolean|unknown|undefined|required|optional|[_ -])++\d?$"
)
_IDENTIFIER = r"(?i:pass|secret|key|token)|^\w+_\w+$|^[A-Z]\w*(?:Str|String|Bytes|Field|Type)$"
_INI_SECTION = r"(?m)^[ +-]?\[[\w .:-]+\]\r?$"
_LONG_VALUE = 256
_LOOK_BACK = 2000


def _looks_random(value: str) -> bool:
    """Whether letters, capitals and digits alternate as they do not in words and names."""
    sample = value[:_LONG_VALUE]
    if len(compiled(r"\d[A-Za-z]|[A-Za-z]\d").findall(sample)) >= 4:
        return True
    pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(sample)
    return len(pieces) >= 6 and sum(map(len, pieces)) < 3 * len(pieces) and not sample.islower()


def _is_stand_in(value: str) -> bool:
    # A long random string holds "%s" or "$(" now and then, by chance.
    by_chance = len(value) >= 32 and _looks_random(value) and "${" not in value
    return "REDACTED" in value or (not by_chance and bool(compiled(_STAND_IN).search(value)))


def url_passwords(text: str) -> Iterator[Span]:
    for at in occurrences(text, "://"):
        url = compiled(r"""://[^\s:/"'`]{0,128}+:([^\s/"'`,]{1,256})@[\w\[$]""").match(text, at)
        if url and not _is_stand_in(url[1]):
            yield Span(*url.span(1), "Password")


def header_tokens(text: str) -> Iterator[Span]:
    for scheme in ("Bearer ", "bearer ", "Basic ", ": Token ", ": token "):
        for at in occurrences(text, scheme):
            token = compiled(r"[\w.~+/-]{12,}=*").match(text, at + len(scheme))
            if token and _looks_random(token[0]):
                yield Span(*token.span(), "Token")


def assignments(text: str) -> Iterator[Span]:
    """Literal values that are given to names such as API_KEY or password."""
    # Unlike str.lower, this keeps every offset.
    lowered = text.encode("ascii", "replace").lower().decode()
    for word in _NAME_WORDS:
        done = 0
        for at in occurrences(lowered, word):
            if at < done or not (found := compiled(_ASSIGNMENT).match(text, at)):
                continue
            before = compiled(r"[^\w.-]").split(text[max(at - 40, 0) : at])[-1]
            in_mask = text.endswith("[REDACTED:", 0, at - len(before))
            if not in_mask and _is_secret(before + found["name"], found):
                kind = "Password" if word in ("pass", "pwd") else "Secret"
                yield Span(*found.span("quoted" if found["quoted"] else "bare"), kind)
            # Short values are searched again for names inside them; long ones would be quadratic.
            if found["bare"] and len(found["bare"]) > _LONG_VALUE:
                done = found.end()


def _is_secret(name: str, found: re.Match[str]) -> bool:
    value, sign = found["quoted"] or found["bare"], found["sign"].strip()
    is_strong = bool(compiled(_STRONG_NAME).search(name))
    if not is_strong and not compiled(_WEAK_NAME).search(name):
        is_key = name.isupper() and name.endswith("_KEY") and len(value) >= 20
        return is_key and _is_literal(found) and " " not in value and _looks_random(value)
    if not _is_literal(found) or (sign == "," and not (found["closer"] and found["quoted"])):
        return False
    # NAME=value, as in a shell or an env file, where no value is a variable.
    if name.isupper() and found["sign"] == "=" and (found["quoted"] or _ends_word(found)):
        return is_strong or " " not in value
    if " " in value:
        return False
    if _looks_random(value):
        return True
    if not sign or sign == ",":
        return bool(sign) and name.isupper() and is_strong and not value.isupper()
    return _is_plain_password(name, value, found) if is_strong else _has_digits(value, found)


def _is_literal(found: re.Match[str]) -> bool:
    value = found["quoted"] or found["bare"]
    is_code = found["bare"] and compiled(_CODE).match(value)
    return not (is_code or "://" in value or _is_stand_in(value))


def _ends_word(found: re.Match[str]) -> bool:
    return not found.string[found.end() : found.end() + 1].strip("\"' \t\r\n")


def _has_digits(value: str, found: re.Match[str]) -> bool:
    """Whether it mixes letters and digits, and is not the name of a variable."""
    mixed = compiled(r"\d").search(value) and not value.isdigit()
    is_alone = found["sign"] == ">" or (_ends_word(found) and "_" not in value)
    return bool(mixed and (found["quoted"] or is_alone))


def _is_plain_password(name: str, value: str, found: re.Match[str]) -> bool:
    """A password that a person chose, as against a label, a field's name or a variable."""
    if _has_digits(value, found):
        return True
    is_label = (value.istitle() and value.isalpha()) or value.isupper() or not value.isascii()
    is_name = compiled(r"(?i)[_.-](?:pass|secret|key)|(?:password|secret|key)[_.-]").search(value)
    if is_label or is_name:
        return False
    is_yaml = name.isupper() and found["sign"].strip() == ":" and _ends_word(found)
    return bool(found["quoted"]) or is_yaml or _is_setting(value, found)


def _is_setting(value: str, found: re.Match[str]) -> bool:
    """Whether a bare word stands where a config file or a flag has a value, and code has none.

    Only earlier lines count, so that a streaming reply is masked as the finished one is.
    """
    if compiled(_IDENTIFIER).search(value):
        return False
    text, sign = found.string, found["sign"]
    earlier, _, line = text[max(found.start() - _LOOK_BACK, 0) : found.start()].rpartition("\n")
    if sign == "=" and compiled(r"\s--[\w-]*$").search(line[-40:]):
        return True
    starts_line = compiled(r"[ \t+#;-]*[\w.-]*").fullmatch(line[-80:])
    ends_line = compiled(r"[ \t]*(?:[\r\n]|\Z)|[ \t]+#").match(text, found.end())
    if not (starts_line and ends_line) or earlier.rstrip().endswith((",", "{", "(")):
        return False
    if sign.strip() == ":" or sign == "=":
        return True
    # With spaces around the sign it reads as code, unless a [section] came before.
    return sign.strip() == "=" and bool(compiled(_INI_SECTION).search(earlier))
