"""Who pays for a turn's requests."""

from chatcore.errors import ChatcoreError
from chatcore.history.messages import Usage


class CannotPay(ChatcoreError):
    """Too few tokens are left for a request."""


class Account:
    """One turn's, or one summary's. This is the owner's, which has no limit."""

    is_limited = False

    async def reserve(self, prompt_tokens: int, reply_tokens: int) -> int:
        """Set the next request's tokens aside, and return the limit that its reply can have.

        It may wait for other turns, or raise CannotPay.
        """
        return reply_tokens

    def count_question(self) -> None:
        """The question has been stored."""

    def charge(self, usage: Usage) -> None:
        """A request has ended."""

    def release(self) -> None:
        """Give back what is still set aside."""
