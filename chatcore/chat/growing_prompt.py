"""The prompt of one turn, from its first request to its last."""

import asyncio
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from chatcore.chat.events import Context
from chatcore.chat.models import ModelInUse
from chatcore.chat.reply import Reply
from chatcore.prompt import instructions
from chatcore.prompt.assemble import Prompt, crowding_notice
from chatcore.prompt.blocks import CALL_OVERHEAD, Block, size
from chatcore.prompt.compaction import within_turn
from chatcore.prompt.held import held_in, held_lines
from chatcore.prompt.passages import NO_REPLY, Passage, join
from chatcore.providers.protocol import ToolCall
from chatcore.tools.registry import Result
from chatcore.workspace.reading import FileText

_LARGEST_RESULT = 16_000
_SMALLEST_RESULT = 60
_LOW_SHARE = 0.06
"""With less of the budget than this left, the model is told."""
_RESULTS_SHARE_WHEN_FULL = 0.25
_NOTE_TOKENS = 60


class GrowingPrompt:
    def __init__(
        self,
        build: Callable[[ModelInUse], Prompt],
        read: Callable[[str], FileText | None],
        reply: Reply,
        *,
        may_unmask: bool,
    ) -> None:
        self._build, self._read, self._reply = build, read, reply
        self._way_out = " /unmask sends the question again as it is." if may_unmask else ""
        self.prompt: Prompt
        self._is_grown = False
        self._was_warned = False

    @property
    def seen(self) -> dict[str, str]:
        """The digest of each file that the model was shown."""
        return {path: lines[0].digest for path, lines in held_in(self._blocks).items()}

    async def open(self, model: ModelInUse) -> None:
        self.prompt = prompt = await asyncio.to_thread(self._build, model)
        self._is_grown = self._was_warned = False
        self._notify(*prompt.notices, prompt.trim_notice)
        self._announce_masks(prompt.added, self._way_out)
        self._keep(self._blocks, destination=model.model.destination)
        await self._reply.save_now()

    async def refit(self, model: ModelInUse) -> None:
        """Go on under that model's budget, which has shrunk."""
        if self._is_grown:
            self.prompt = replace(self.prompt, budget=model.budget)
        else:
            await self.open(model)

    def to_send(self, model: ModelInUse) -> Prompt:
        """The prompt for the next request, trimmed if it has outgrown its budget."""
        blocks, budget = self._blocks, self.prompt.budget
        if (tokens := size(blocks)) > budget.tokens:
            blocks, self._was_warned = within_turn(blocks, budget.tokens), False
            self._notify(crowding_notice(budget, tokens, "removing older code and results"))
        self._keep(blocks, unsent=0)
        prompt, reply = self.prompt, self._reply.message
        sources = () if self._is_grown else tuple(snippet.source for snippet in prompt.snippets)
        reply = replace(
            reply, model=model.id, sources=sources or reply.sources, recalled=prompt.recalled
        )
        self._reply.tell(Context(reply, prompt), reply)
        return prompt

    def add_step(self, text: str, calls: Sequence[ToolCall], echo: object) -> None:
        words = Passage.masked(text.strip() or ("" if calls else NO_REPLY), "the reply")
        fields = {"exchange": self._exchange, "calls": tuple(calls), "echo": echo}
        self._append(Block.of("assistant", "step", words, **fields))

    def room_for_each(self, calls: int) -> int:
        """A model that was told of the limit and went on gets room, at the price of a trim."""
        room = self._spare - _NOTE_TOKENS
        if self._was_warned or room < _SMALLEST_RESULT * calls:
            room = max(room, int(self.prompt.budget.tokens * _RESULTS_SHARE_WHEN_FULL))
        return min(max(room // calls - 2 * CALL_OVERHEAD, _SMALLEST_RESULT), _LARGEST_RESULT)

    def add_result(self, call: ToolCall, result: Result) -> None:
        passage = replace(Passage.plain(result.text or "(nothing)"), held_back=result.held_back)
        lines = tuple(
            held_lines(s.path, s.start, file.digest, file.lines[s.start - 1 : s.end])
            for s in result.sources
            if (file := self._read(s.path)) and file.digest == result.digests.get(s.path)
        )
        if self._has_answered(call, passage.text):
            passage, lines = Passage.plain(instructions.REPEATED), ()
        fields = {"exchange": self._exchange, "label": result.title, "lines": lines}
        block = Block.of("tool", "result", passage, answers=call, **fields)
        self._announce_masks([block])
        self._append(block)
        self._reply.add_result(result)

    def end_step(self, *, is_last: bool) -> None:
        """Tell the model of a limit that it has come to."""
        if is_last:
            self.add_note(instructions.OUT_OF_STEPS)
        elif self._spare < self.prompt.budget.tokens * _LOW_SHARE and not self._was_warned:
            self._was_warned = True
            self.add_note(instructions.NEARLY_FULL)

    def add_note(self, text: str) -> None:
        *before, last = self._blocks
        if last.role != "tool":
            self._append(Block.of("user", "note", Passage.plain(text), exchange=self._exchange))
            return
        # Some servers refuse a user's message straight after a result.
        noted = join([Passage(last.text, last.tokens), Passage.plain(text)])
        self._keep([*before, replace(last, text=noted.text, tokens=noted.tokens)])

    @property
    def _blocks(self) -> Sequence[Block]:
        return self.prompt.ledger.blocks

    @property
    def _exchange(self) -> str:
        return self._blocks[-1].exchange

    @property
    def _spare(self) -> int:
        return self.prompt.budget.tokens - size(self._blocks)

    def _has_answered(self, call: ToolCall, text: str) -> bool:
        return any(
            block.answers
            and block.exchange == self._exchange
            and (block.answers.name, block.answers.arguments) == (call.name, call.arguments)
            and block.text.removesuffix(f"\n\n{instructions.NEARLY_FULL}") == text
            for block in self._blocks
        )

    def _append(self, block: Block) -> None:
        self._is_grown = True
        unsent, said = self.prompt.ledger.unsent + 1, len(self._reply.message.content)
        self._keep([*self._blocks, block], unsent=unsent, said=said)

    def _keep(self, blocks: Iterable[Block], **fields: int | str) -> None:
        self._reply.ledger = replace(self.prompt.ledger, blocks=tuple(blocks), **fields)
        self.prompt = replace(self.prompt, ledger=self._reply.ledger)

    def _notify(self, *texts: str) -> None:
        self._reply.notify(*texts, is_about_prompt=True)

    def _announce_masks(self, blocks: Iterable[Block], way_out: str = "") -> None:
        if lines := dict.fromkeys(line for block in blocks for line in block.held_back):
            self._notify(f"Masked before sending: {'; '.join(lines)}.{way_out}")
