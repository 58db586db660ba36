"""Token counts, and cutting text to a count."""

import binascii
import itertools
import re
import threading
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import DecodeError, msgpack

from chatcore.disk import write_atomically
from chatcore.errors import FileError
from chatcore.folders import user_folder
from chatcore.stand_in import stand_in

if TYPE_CHECKING:
    import tiktoken

MESSAGE_OVERHEAD = 4
"""Tokens that a chat template spends on one message's role and delimiters."""

# The tokenizer's time grows with the square of an unbroken run, so long text goes in pieces.
_PIECE = 8192
# It finds the same words as tiktoken's, twice as fast: without possessive repeats, the whole
# group goes to a regex engine that does not backtrack.
_CL100K_WORDS = (
    r"(?:'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s+$|\s*[\r\n])|\s+(?!\S)|\s"
)
# Only white space can follow a line end inside one of those words. So no token reaches into a
# line that is not blank, and a text's count is exactly the sum of such lines' counts.
_BEFORE_A_LINE = re.compile(r"\n(?=[ \t]*+\S)")
_CACHED_LINES = 1 << 15
_LONGEST_CACHED_LINE = 1000
_VOCABULARY_SIZE = 100_256
_CACHE_NAME = "cl100k_base.msgpack"
_loading = threading.Lock()


@cache
def _encoding() -> "tiktoken.Encoding":
    with _loading:
        return _load()


@cache
def _load() -> "tiktoken.Encoding":
    """cl100k_base. tiktoken's own loader takes twice as long, a third of a script's start."""
    import tiktoken

    return tiktoken.Encoding(
        "cl100k_base", pat_str=_CL100K_WORDS, mergeable_ranks=_ranks(), special_tokens={}
    )


def _ranks() -> dict[bytes, int]:
    with suppress(OSError, FileError, DecodeError):
        cached = (user_folder("cache") / _CACHE_NAME).read_bytes()
        ranks = dict(zip(msgpack.decode(cached, type=list[bytes]), itertools.count()))
        if len(ranks) == _VOCABULARY_SIZE:
            return ranks
    tokens = _shipped_tokens()
    with suppress(OSError, FileError):
        write_atomically(user_folder("cache") / _CACHE_NAME, msgpack.encode(tokens))
    return dict(zip(tokens, itertools.count()))


def _shipped_tokens() -> list[bytes]:
    plug_in = find_spec("tiktoken_ext.offline_encodings")
    assert plug_in and plug_in.origin
    # Each line is a token in Base64 and its rank, which is the line's number.
    fields = (Path(plug_in.origin).parent / "data" / "cl100k_base.tiktoken").read_bytes().split()
    return list(map(binascii.a2b_base64, fields[::2]))


def _encode(text: str) -> list[int]:
    # encode_ordinary treats "<|endoftext|>" as the plain text that it is.
    encode = _encoding().encode_ordinary
    tokens: list[int] = []
    start = 0
    while len(text) - start > _PIECE:
        end = text.rfind("\n", start, start + _PIECE) + 1 or start + _PIECE
        tokens += encode(text[start:end])
        start = end
    return tokens + encode(text[start:])


@lru_cache(_CACHED_LINES)
def _line_tokens(line: str) -> int:
    return len(_encoding().encode_ordinary(line + "\n"))


@stand_in.runs
def count_tokens(text: str) -> int:
    """Code is counted as a chunk, as a snippet and in its prompt. Only the first time is work."""
    *lines, last = _BEFORE_A_LINE.split(text)
    if max(map(len, lines), default=0) > _LONGEST_CACHED_LINE or len(lines) > _CACHED_LINES // 8:
        return len(_encode(text))
    return sum(map(_line_tokens, lines)) + len(_encode(last))


@stand_in.runs
def head(text: str, tokens: int) -> str:
    """The longest start of `text` within `tokens`."""
    # No run of ordinary text averages 32 characters a token, so the rest need not be read.
    kept = _encode(text[: max(tokens, 0) * 32])[: max(tokens, 0)]
    return _encoding().decode(kept, errors="ignore")


@stand_in.runs
def tail(text: str, tokens: int) -> str:
    """The longest end of `text` within `tokens`."""
    if tokens <= 0:
        return ""
    return _encoding().decode(_encode(text[-tokens * 32 :])[-tokens:], errors="ignore")
