"""Values that are known to be secret: the user's own keys, and those in a repo's secret files.

They are kept for the whole process. So whatever is masked, be it a log, a diff or a question,
is searched for them, and no caller can forget to pass them along.
"""

import re
import threading
import time
from collections.abc import Iterable, Mapping
from weakref import WeakSet

from chatcore.keys import user_keys
from chatcore.text import decode
from chatcore.tokens import count_tokens
from chatcore.workspace.secret_files import secret_files_in
from chatcore.workspace.secret_formats import known_keys, private_keys
from chatcore.workspace.secret_looks import Look, look_of
from chatcore.workspace.secret_names import NOT_SECRET, Hint, telling_names, words_of
from chatcore.workspace.secret_places import named_values
from chatcore.workspace.secret_positions import sign_ins
from chatcore.workspace.stamps import cached_by_stamp

MOST_VALUES = 500

_READ_BYTES = 200_000
_FRESH_SECONDS = 5
_SETTING = re.compile(
    r"""(?mx) ^[ \t]* (?:export[ ])? (?: ["']?(?P<name>[\w./:@-]+?)["']? [ \t]*[=:][ \t]*+ )?
    (?: "(?P<double>[^"\n]*)" | '(?P<single>[^'\n]*)' | (?P<bare>\S+) ) ,? (?:[ \t]+\#.*)? \s*$"""
)


class RepoSecrets:
    """While one is alive, the values in the secret files below its folder are masked."""

    def __init__(self, base: str, skipped: tuple[str, ...]) -> None:
        self._base, self._skipped = base, skipped
        _known.add(self)

    def files(self) -> list[str]:
        return secret_files_in(self._base, self._skipped)

    def values(self) -> list[str]:
        found = (value for path in self.files() for value in _values_in(self._base + path) or ())
        return list(dict.fromkeys(found))[:MOST_VALUES]


class _Known:
    def __init__(self) -> None:
        self._repos: WeakSet[RepoSecrets] = WeakSet()
        self._values: dict[str, str] = {}
        self._stale_at = 0.0
        self._lock = threading.RLock()

    def add(self, repo: RepoSecrets) -> None:
        with self._lock:
            self._repos.add(repo)
            self.expire()

    def expire(self) -> None:
        self._stale_at = 0.0

    def values(self) -> Mapping[str, str]:
        with self._lock:
            if time.monotonic() >= self._stale_at:
                in_files = (value for repo in self._repos for value in repo.values())
                values = dict.fromkeys(in_files, "Secret")
                values |= dict.fromkeys(user_keys().values, "API key")
                if values != self._values:
                    self._values = values
                self._stale_at = time.monotonic() + _FRESH_SECONDS
            return self._values


_known = _Known()


def known_values() -> Mapping[str, str]:
    """Each with its kind. It is the same object for as long as they stay the same."""
    return _known.values()


def look_again() -> None:
    """Call this when a secret may be new: as a turn begins, and after a command."""
    _known.expire()


@cached_by_stamp
def _values_in(location: str) -> list[str]:
    """Such a file also holds hosts, ports and names. Masking those would spoil the code."""
    with open(location, "rb") as file:
        decoded = decode(file.read(_READ_BYTES))
    text = decoded.text if decoded else ""
    finders = (private_keys, known_keys, sign_ins, named_values)
    values = [text[span.start : span.end] for find in finders for span in find(text)]
    if "-----BEGIN " not in text or "=" in text.partition("\n")[0]:
        values += _secret_settings(text)
    return [value for value in dict.fromkeys(values) if not _is_everyday(value, text)]


def _secret_settings(text: str) -> Iterable[str]:
    for setting in _SETTING.finditer(text):
        name = setting["name"] or ""
        value = setting["double"] or setting["single"] or setting["bare"] or ""
        look = look_of(value)
        is_named = any(found.hint >= Hint.KEY for found in telling_names(name))
        is_key = look is Look.RANDOM and not re.search(NOT_SECRET, words_of(name))
        if is_key or (is_named and look >= Look.STRONG):
            yield value


def _is_everyday(value: str, text: str) -> bool:
    """As in DB_PASSWORD=postgres, or a password that is also the name of the user or project."""
    if look_of(value) > Look.WORDS:
        return False
    settings = (line for line in text.lower().splitlines() if value.lower() in line)
    is_a_name_too = any(not any(telling_names(line)) and "://" not in line for line in settings)
    return len(value) < 8 or count_tokens(f" {value}") == 1 or is_a_name_too
