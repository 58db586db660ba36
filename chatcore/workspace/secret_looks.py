"""How much a value, taken alone, looks like a key or a password."""

import re
from enum import IntEnum
from functools import lru_cache

from chatcore.tokens import count_tokens
from chatcore.workspace.secret_formats import compiled


class Look(IntEnum):
    NONE = 0
    """A placeholder, template, version, path or technical term."""
    WORDS = 1
    """swordfish"""
    CHOSEN = 2
    """hunter2"""
    STRONG = 3
    """Winter2024! or winter2024"""
    RANDOM = 4


_SAMPLE = 128
_SHORTEST = 6
_REFERENCE = (
    r"REDACTED|\$\{|\{\{|://|^//|\\[xu0]|\\r\\n|^0x[\da-fA-F]{1,16}[uUlL]*$"
    r"|^(?i:sha\d+[-:$]|md5\$|pbkdf2|argon2|[bs]?crypt(?:\$|_|$))"
    r"|(?:^|[:=@-])v?\d{1,4}\.\d{1,3}\.\d{1,4}\b|^(?:github|npm|workspace):"
    r"|0-9\]|\[[Aa]-[Zz]|^\d+:\d+:|^[\w.-]+/[\w./-]+@[\da-f]{40}$"
)
_NO_SECRET = r"""(?xi)
    example | your[_ -]?[a-z] | change[_-]?(?:me|this) | placeholder | dummy | x{5} | \*{3} | \.{3}
  | … | \$\( | %[(sd] | \{(?!noop)\w*\} | </?\w+> | \\[nrtwds] | ^\$[a-z_]\w*$
  | ^[$%<{\[(@\#:/~.-]\D*$
  | ^[~^<>=!v\ ]*\d+(?:\.[\dx*]+)+ | ^[\d.]+(?:px|r?em|ms|[smhd]|[kmg]i?b)$ | ^\#[\da-f]{3,8}$
  | ^\d{4}-\d\d-\d\d | ^[.~]{0,2}/\w | ^[\w./-]+\.[a-z]{1,5}(?::\d+)?$
  | ^[\w.+-]+@[a-z\d.-]+\.[a-z]{2,}$
  | ^(?:-.*|.*\*.*|\D*)\*$ | &\#\w+$ | ^[a-z_]+=\d+$ | ^[a-z_]+\d?\$\d?$
  | (?<![a-z])(?:sha|md|utf|base|u?int|float|aes|rsa|[her]s|oauth|ipv|tlsv|x|cp|iso|ed)[_-]?
    (?:[125]|8|16|32|64|128|224|256|384|509|512|8601|25519)(?!\d)
"""
# What tests and manuals put where a secret goes, and what code calls one.
_STAND_IN = r"""(?xi)
    (?: pass(?:word|wd|phrase)? | pwd? | secret | key | token | api | auth | test(?:ing)? | fake
      | new | old | my | some | other | user | admin | client | foo | bar | wrong | bad
      | invalid | valid | correct | none | null | true | false | str(?:ing)? | bytes | number
      | boolean | unknown | undefined | required | optional | hidden | id | [_\ .-] )++ \d?
  | (?-i:[a-z]*password[a-z]*)
"""


@lru_cache(4096)
def look_of(value: str) -> Look:
    sample = value[:_SAMPLE]
    if len(sample) < _SHORTEST or compiled(_REFERENCE).search(sample):
        return Look.NONE
    if _is_random(sample):
        return Look.RANDOM
    if compiled(_NO_SECRET).search(sample) or compiled(_STAND_IN).fullmatch(sample):
        return Look.NONE
    has_digit, has_symbol = (bool(compiled(each).search(sample)) for each in (r"\d", "[!@#$%^&*]"))
    if " " in sample or not (has_digit or has_symbol) or not compiled("[A-Za-z]").search(sample):
        return Look.WORDS
    has_both_cases = sample not in (sample.lower(), sample.upper())
    is_mixed = has_digit + has_symbol + has_both_cases >= 2
    is_numbered_word = compiled(r"[a-z]{4,}\d{2,}").fullmatch(sample)
    return Look.STRONG if len(sample) >= 8 and (is_mixed or is_numbered_word) else Look.CHOSEN


def _is_random(value: str) -> bool:
    if not value.isascii() or compiled(r"\s|\.[a-z]{2,4}$|^[.~]?/[a-z]+/|^[A-Z/]+/[A-Z]+$").search(
        value
    ):
        return False
    runs: list[str] = re.findall("[A-Za-z0-9]+", value)
    longest = max(runs, key=len, default="")
    if len(longest) >= 16 and _is_noise([longest]):
        return True
    length = sum(map(len, runs))
    return length >= 12 and (len(longest) >= 8 or length >= 30) and _is_noise(runs)


def _is_noise(runs: list[str]) -> bool:
    """A tokenizer has learnt the words of every language and program. Noise it must spell out."""
    joined = " ".join(runs)
    length = sum(map(len, runs))
    switches = len(re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)", joined))
    pieces = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])", joined)
    words = (p for p in pieces if len(p) > 3 and count_tokens(f" {p.lower()}") == 1)
    humps = len(re.findall("[a-z](?=[A-Z])", joined))
    if (switches < 2 and humps < 2 and length < 16) or sum(map(len, words)) > 0.35 * length:
        return False
    # Hexadecimal is cheap in tokens, but switches between letters and digits as no name does.
    return length < (3.1 if switches >= 4 else 2.0) * sum(map(count_tokens, runs))
