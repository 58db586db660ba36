"""Masking finds a secret only once it is whole, so the start of one is held back from guests."""

import re

from chatcore.workspace.secret_formats import KEY_PREFIX
from chatcore.workspace.secret_places import undecided_from
from chatcore.workspace.secrets import mask

# Chinese, Japanese and Korean text has no spaces, and is no part of a key.
_WORD_BACKWARDS = re.compile(r"[^\s\u2e80-\ud7af\uff00-\uffef]*")
_OPEN_QUOTE = re.compile(r"""=[bru]?\\?(?:"[^"]*|'[^']*|`[^`]*)$""")
_KEY_START = re.compile(rf"(?<![A-Za-z0-9])(?:{KEY_PREFIX})")
_REST_OF_A_SECRET = "a1B2c3D4e5F6g7H8" * 2
_SECRET_ENDS = ("", '"', "'", "`", '\\"', "@host")


def safe_so_far(text: str) -> str:
    """Unfinished text, without the end that could still turn out to be a secret."""
    word = _WORD_BACKWARDS.match(text[::-1])
    text = text[: len(text) - (word.end() if word else 0)]
    # Only a quoted value can hold spaces.
    quote = _OPEN_QUOTE.search(text, text.rfind("\n") + 1)
    return text[: quote.start() if quote else undecided_from(text)]


def safe_when_cut(text: str) -> str:
    """Text that ended early, without its end only if that was on its way to being a secret."""
    safe = safe_so_far(text)
    sequels = (_REST_OF_A_SECRET + end for end in _SECRET_ENDS)
    if _KEY_START.search(text[len(safe) :]) or any(
        not mask(text + sequel).text.endswith(sequel) for sequel in sequels
    ):
        return safe
    return text
