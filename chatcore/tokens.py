"""Token counts, and cutting text to a count."""

from functools import cache, cached_property
from typing import TYPE_CHECKING

from chatcore.token_table import TokenTable, vocabulary

if TYPE_CHECKING:
    import tiktoken

MESSAGE_OVERHEAD = 4
"""Tokens that a chat template spends on one message's role and delimiters."""

# The tokenizer's time grows with the square of an unbroken run, so long text goes in pieces.
_PIECE = 8192
_CL100K_WORDS = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_TABLE_CHARACTERS = 300_000
"""By then the table has cost about as much time as loading tiktoken does."""


class _Tokenizer:
    """cl100k_base: from the table at first, and from tiktoken once that is worth its loading."""

    def __init__(self) -> None:
        self._table = TokenTable()
        self._allowance = _TABLE_CHARACTERS

    def encode(self, text: str) -> list[int]:
        tokens: list[int] = []
        start = 0
        self._allowance -= len(text)
        while len(text) - start > _PIECE:
            end = text.rfind("\n", start, start + _PIECE) + 1 or start + _PIECE
            tokens += self._encode_piece(text[start:end])
            start = end
        return tokens + self._encode_piece(text[start:])

    def decode(self, tokens: list[int]) -> str:
        return self._table.decode(tokens).decode(errors="ignore")

    def _encode_piece(self, text: str) -> list[int]:
        if self._allowance >= 0 and (tokens := self._table.encode(text)) is not None:
            return tokens
        self._allowance = -1
        # encode_ordinary treats "<|endoftext|>" as the plain text that it is.
        return self._tiktoken.encode_ordinary(text)

    @cached_property
    def _tiktoken(self) -> "tiktoken.Encoding":
        import tiktoken

        # get_encoding would also hash the vocabulary, and copy it to a shared temporary folder.
        ranks = {token: rank for rank, token in enumerate(vocabulary())}
        return tiktoken.Encoding(
            "cl100k_base", pat_str=_CL100K_WORDS, mergeable_ranks=ranks, special_tokens={}
        )


_tokenizer = cache(_Tokenizer)


def count_tokens(text: str) -> int:
    return len(_tokenizer().encode(text))


def head(text: str, tokens: int) -> str:
    """The longest start of `text` within `tokens`."""
    # No run of ordinary text averages 32 characters a token, so the rest need not be read.
    kept = _tokenizer().encode(text[: max(tokens, 0) * 32])[: max(tokens, 0)]
    return _tokenizer().decode(kept)


def tail(text: str, tokens: int) -> str:
    """The longest end of `text` within `tokens`."""
    if tokens <= 0:
        return ""
    return _tokenizer().decode(_tokenizer().encode(text[-tokens * 32 :])[-tokens:])
