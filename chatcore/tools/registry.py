"""The tools of a turn, and answering the calls of one step."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.errors import ChatcoreError
from chatcore.history.messages import Source
from chatcore.providers.protocol import Tool, ToolCall
from chatcore.tokens import count_tokens, head
from chatcore.workspace.secrets import mask

_TITLE_LENGTH = 120


class Result(Struct, frozen=True):
    title: str
    """One line for the user, such as "Read app.py:1-40". Guests and exports show it."""
    text: str
    """For the model. The tool masks it."""
    sources: tuple[Source, ...] = ()
    """The lines of the repo that `text` holds whole."""
    digests: dict[str, str] = field(default_factory=dict)
    """By path, for each file in `sources`."""
    held_back: tuple[str, ...] = ()
    """The secrets that were masked."""
    failed: bool = False


class Action(Struct, frozen=True):
    """A tool, and the function behind it."""

    tool: Tool
    run: Callable[[dict[str, Any], int], Awaitable[Result]]
    """Takes the arguments and the most tokens that its text may have. Stop cancels it.

    The text of a ChatcoreError that it raises is the model's answer.
    """
    only_reads: bool = True
    is_edit: bool = False
    checks_edits: bool = False
    """It is pointless after an edit of the same step has failed, and would cost the user a yes."""
    server: str = ""
    """The MCP server that it comes from, if any."""


class Toolbox:
    def __init__(self, actions: Iterable[Action] = ()) -> None:
        self._actions = {action.tool.name: action for action in actions}
        self.tools = tuple(action.tool for action in self._actions.values())

    async def run(
        self, calls: Sequence[ToolCall], tokens: int, answered: Callable[[ToolCall, Result], None]
    ) -> None:
        """Answer every call, in order, each within `tokens`. Reads in a row run side by side."""
        edit_failed = False
        for only_reads, run in groupby(calls, self.only_reads):
            for batch in [list(run)] if only_reads else [[call] for call in run]:
                answers = (self._answer(call, tokens, edit_failed) for call in batch)
                for call, result in zip(batch, await asyncio.gather(*answers), strict=True):
                    edit_failed |= (
                        result.failed and not only_reads and self._actions[call.name].is_edit
                    )
                    answered(call, result)

    def only_reads(self, call: ToolCall) -> bool:
        return call.name not in self._actions or self._actions[call.name].only_reads

    async def _answer(self, call: ToolCall, tokens: int, edit_failed: bool) -> Result:
        try:
            if call.problem:
                raise ChatcoreError(call.problem)
            if call.name not in self._actions:
                raise ChatcoreError(f"There is no such tool. Use: {', '.join(self._actions)}.")
            if edit_failed and self._actions[call.name].checks_edits:
                raise ChatcoreError("Not run, since an edit before it failed. Mend that first.")
            result = await self._actions[call.name].run(call.arguments, tokens)
        except Exception as error:
            # A fault in one tool must not cost the turn, so the model hears of any.
            logging.getLogger("chatcore").debug("A tool failed", exc_info=error)
            reason = mask(str(error) or type(error).__name__).text
            result = Result(f"{call.name} failed: {reason}", f"Error: {reason}", failed=True)
        title = " ".join(mask(result.title).text.split())[:_TITLE_LENGTH]
        return replace(result, title=title, text=cut_to(result.text, tokens))


def cut_to(text: str, tokens: int) -> str:
    """`text` within `tokens`, ending in a note of the lines left out."""
    if head(text, tokens) == text:
        return text
    lines = text.removesuffix("\n").count("\n") + 1
    for room in range(tokens - 10, 0, -4):
        start = head(text, room)
        start = start[: start.rfind("\n") + 1]
        left_out = lines - start.count("\n")
        if count_tokens(cut := f"{start}… cut: {left_out:,} more lines left out") <= tokens:
            return cut
    return head("… cut", tokens)
