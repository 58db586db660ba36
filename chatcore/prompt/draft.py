"""What a turn's prompt is made from, and the part of it that can never be cut."""

import json
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from chatcore.errors import MessageTooLong
from chatcore.history.messages import Message, Summary
from chatcore.history.tree import Branch
from chatcore.prompt.blocks import Block, Ledger, size
from chatcore.prompt.budget import Budget
from chatcore.prompt.passages import Passage, spoken_text
from chatcore.providers.protocol import Tool
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens
from chatcore.workspace.reading import FileText

_SETUP_SHARE = 0.45
_RESULTS_SHARE = 0.15
_MOST_FOR_RESULTS = 8000
_TOOL_OVERHEAD = 10
"""What a wire spends on the frame around each tool."""
_LONGEST_TOKEN = 32
"""Text with more characters than this for each token of room is too long without counting."""


class Setup(Struct, frozen=True):
    instructions: str
    tools: tuple[Tool, ...] = ()

    @property
    def blocks(self) -> list[Block]:
        described = "\n".join(json.dumps(asdict(tool)) for tool in self.tools)
        tokens = count_tokens(described) + _TOOL_OVERHEAD * len(self.tools)
        tools = [Block.of("tools", "tools", Passage(described, tokens))] if self.tools else []
        instructions = Passage.masked(self.instructions, "the system prompt")
        return [*tools, Block.of("system", "instructions", instructions)]


class Draft(Struct, frozen=True):
    """All that goes into a prompt, but for the code and turns that are gathered for it."""

    question: Message
    branch: Branch
    """The messages before the question."""
    budget: Budget
    setups: Sequence[Setup]
    """Fullest first. A small budget gets the first that leaves it room to work."""
    earlier: Ledger = Ledger()
    earlier_reply: str = ""
    """The newest reply on the branch whose prompt this turn may go on from, and that prompt."""
    model: str = ""
    sees_pictures: bool = True
    situation: str = ""
    """The repo, the branch and the date."""
    layout: Callable[[int], str] = lambda tokens: ""
    notes: Sequence[str] = ()
    """For the model, with this question alone."""
    afterword: str = ""
    """Goes straight after the question."""
    pinned_files: Sequence[FileText] = ()
    dropped_files: frozenset[str] = frozenset()
    read: Callable[[str], FileText | None] = lambda path: None
    """A file as it is now, if it can still be read."""
    summary: Summary | None = None
    masked: bool = True


class Frame(Struct, frozen=True):
    setup: Setup
    opening: list[Block]
    """The tools and the instructions."""
    question: Block
    for_results: int
    """Tokens set aside for the results of tools."""
    room: int
    """Tokens left for everything else."""


def frame_of(draft: Draft) -> Frame:
    """Raises MessageTooLong if not even the barest instructions leave room for the question."""
    tokens, question = draft.budget.tokens, _question(draft)
    for setup in draft.setups:
        opening, is_last = setup.blocks, setup is draft.setups[-1]
        room = tokens - size(opening)
        for_results = min(int(tokens * _RESULTS_SHARE), _MOST_FOR_RESULTS) if setup.tools else 0
        is_modest = is_last or size(opening) <= tokens * _SETUP_SHARE
        if is_modest and question and (left := room - question.cost - for_results) >= 0:
            return Frame(setup, opening, question, for_results, left)
    raise _too_long(draft, question, room - MESSAGE_OVERHEAD)


def _question(draft: Draft) -> Block | None:
    text = "\n\n".join(filter(None, [spoken_text(draft.question), draft.afterword]))
    if len(text) > draft.budget.tokens * _LONGEST_TOKEN:
        return None
    passage = Passage.masked(text, "your message") if draft.masked else Passage.plain(text)
    return Block.of("user", "question", passage, exchange=draft.question.id)


def _too_long(draft: Draft, question: Block | None, room: int) -> MessageTooLong:
    budget = draft.budget
    if room <= 0:
        return MessageTooLong(
            f"The system prompt alone fills the budget of {budget.limit:,} tokens. "
            "Shorten it (defaults.system_prompt), or raise the limit (--max-tokens)."
        )
    length = f"{len(draft.question.content):,} characters"
    if question:
        length = f"{budget.corrected(question.tokens):,} tokens"
    return MessageTooLong(
        f"This message is too long: it has {length}, and the budget of {budget.limit:,} tokens "
        f"has room for {budget.corrected(room):,}. Shorten it, attach the long part as a file, "
        "or raise the limit (--max-tokens) if the model's window allows."
    )
