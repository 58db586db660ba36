"""The words that tell of a secret nearby, in a name, a string or a sentence."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from chatcore.workspace.secret_formats import compiled, occurrences
from chatcore.workspace.secret_looks import Look, look_of


class Hint(IntEnum):
    SIGN_IN = 1
    """A call such as login(…), where a password is one argument among others."""
    KEY = 2
    """Code has many keys and tokens that are no secret."""
    TOKEN = 3
    PASSWORD = 4


class Name(NamedTuple):
    start: int
    end: int
    text: str
    hint: Hint


_FOREIGN = ("senha", "contrase", "kennwort", "wachtwoord", "пароль", "密码", "密钥", "パスワード")
SERVICES = ("mysql", "ldap", "smtp", "imap", "ftp", "wifi", "ssid", "keystore")
"""What one signs in to."""
_ACCOUNTS = ("root", "admin")
_STEMS = (
    *("pass", "pw", "secret", "key", "token", "auth", "cred", "salt", "bearer", "cookie", "sig"),
    *("login", "connect", "identified", "securestring", "psk", "hmac", "crypt", "cipher"),
    *("pepper", "_pat"),
    *_FOREIGN,
    *SERVICES,
    *_ACCOUNTS,
)
# These are matched against a name's words, in lower case and with spaces between.
_HINTS = {
    Hint.PASSWORD: r"pass ?(?:wor[dt]|wd|phrase|code)|pwd|(?<!by)(?<!com)(?<!sur)pass|\bpsk|secret"
    r"|(?:\b|\w{3})pw"
    r"|(?:api|secret|access) ?key(?: base)?|masterauth|contrase\w*|" + "|".join(_FOREIGN),
    Hint.TOKEN: r"token|credentials?|\bcreds|(?:password|secret|api ?key)s"
    r"|(?:account|private|auth|sign\w*|encrypt\w*|master|licen[sc]e|app|client|shared|jwt) ?key",
    Hint.KEY: r"keys?|tokens|auth|authorization|\bsalt|bearer|cookie|\bsig"
    r"|hmac|(?:en|de)crypt|cipher|pepper|\bpat$",
    Hint.SIGN_IN: r"login|connect(?:ion)?|identified|authenticate|secure ?string|\bsign|wi fi"
    rf"|\b(?:{'|'.join(SERVICES)})|^(?:{'|'.join(_ACCOUNTS)})$",
}
NOT_SECRET = (
    r"\b(?:sha|md|h(?= 1)|hash(?:e[sd])?|digest|integrity|checksum|fingerprint|commit|rev"
    r"|revision|ref|[ug]?u?id|etag|version|pub(?:lic)?|publishable|cache|csrf\w*)\b"
)
"""Words for values that look random, but that anyone may know."""
_ABOUT_ONE = (
    r"\b(?:file|path|dir|ur[li]|name|field|type|len|length|size|header|label|prefix|pattern|regex"
    r"|error|message|text|form|input|reset|changed?|policy|hasher|validat\w+|env|var|param|arn"
    r"|algorithm|format|count|min|max|time\w*|expir\w+|endpoint|user|host|port|model?|id)s?\b"
)
_LONGEST_NAME = 60


def words_of(name: str) -> str:
    return " ".join(compiled(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+|\d+").findall(name)).lower()


def telling_names(text: str) -> Iterator[Name]:
    # İ alone grows when it is lowered, which would shift every offset.
    lowered = text.replace("İ", "i").lower()
    end = 0
    stems = sorted((at, stem) for stem in _STEMS for at in occurrences(lowered, stem))
    for at, stem in stems:
        if at < end:
            continue
        before = text[max(at - _LONGEST_NAME, end) : at]
        start = at - len(compiled(r"(?a)[\w.-]*").findall(before[::-1])[0])
        rest = compiled(r"(?a)(?:[\wñ]|-(?=[A-Za-z])){0,60}").match(text, at + len(stem))
        end = rest.end() if rest else at
        # Only "API key" and the like are names with a space.
        spaced = compiled(r"(?i)\b(?:api|secret|access) $").search(before)
        name = text[start:end]
        hint = _hint_of((spaced[0] if spaced else "") + name)
        if hint and not text.endswith("[REDACTED:", 0, start) and not _is_amid_noise(text, at):
            yield Name(start, end, name, hint)


def _is_amid_noise(text: str, at: int) -> bool:
    """Base64 spells "pw" or "key" now and then."""
    runs = compiled("[A-Za-z0-9+/]{30,}").finditer(text, max(at - 40, 0), at + 40)
    return any(at in range(*run.span()) and look_of(run[0]) is Look.RANDOM for run in runs)


@lru_cache(4096)
def _hint_of(name: str) -> Hint | None:
    words, own_words = words_of(name), words_of(name.rpartition(".")[2])
    for hint, pattern in _HINTS.items():
        if found := compiled(rf"(?:{pattern})\b").search(words):
            if compiled(rf"{NOT_SECRET}|foreign key").search(own_words):
                return None
            is_about_one = compiled(_ABOUT_ONE).search(words, found.end())
            return min(hint, Hint.KEY) if is_about_one else hint
    return None
