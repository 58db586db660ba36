"""A turn's first prompt: the last one, grown by what this question needs, or else trimmed."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, groupby

from msgspec import Struct
from msgspec.structs import replace

from chatcore.history.messages import Intent, Source
from chatcore.prompt import unasked
from chatcore.prompt.asked import fit_asked
from chatcore.prompt.blocks import STANDING, Block, Kind, Ledger, as_messages, size
from chatcore.prompt.budget import Budget
from chatcore.prompt.compaction import as_note, compacted
from chatcore.prompt.draft import Draft, frame_of
from chatcore.prompt.held import changes_since, held_in, lines_of, passage_of, unseen
from chatcore.prompt.passages import Passage, join
from chatcore.prompt.past import most_exchanges, past_of
from chatcore.prompt.recall import Recall
from chatcore.prompt.unasked import Gather
from chatcore.prompt.window import Window
from chatcore.providers.protocol import PromptMessage, Tool
from chatcore.tokens import MESSAGE_OVERHEAD
from chatcore.workspace.snippets import Snippet, snippet_of

_FULL = 0.95
_KEPT_SHARE = 0.4
"""How much of their room a trim leaves earlier turns. Later ones fill the rest."""
_FOLLOW_UP_CODE = 0.25
_FOLLOW_UP_CODE_AFTER_A_TRIM = 0.5
"""The share of a ranking that is sent when the prompt held its best part already."""
_LAYOUT_SHARE = 0.015
_LAYOUT_TOKENS = range(100, 351)
_SPOKEN: tuple[Kind, ...] = ("question", "step", "attachment")
_PART_OF_KIND: dict[Kind, str] = {
    "tools": "tools",
    "instructions": "system",
    "situation": "system",
    "summary": "summary",
    "pinned file": "files",
    "changes": "files",
    "code": "files",
    "attachment": "files",
    "result": "results",
    "recall": "recall",
}


class Parts(Struct, frozen=True):
    """A prompt's tokens, by what they are spent on."""

    system: int = 0
    tools: int = 0
    files: int = 0
    results: int = 0
    summary: int = 0
    history: int = 0
    recall: int = 0

    @classmethod
    def of(cls, blocks: Sequence[Block], budget: Budget) -> "Parts":
        sums: Counter[str] = Counter()
        for block in blocks:
            # Before anything is asked, the question is only a frame.
            part = _PART_OF_KIND.get(block.kind, "history") if block.tokens else "system"
            sums[part] += block.cost
        return cls(**{part: budget.corrected(tokens) for part, tokens in sums.items()})


class Prompt(Struct, frozen=True):
    ledger: Ledger
    budget: Budget
    tools: tuple[Tool, ...]
    snippets: list[Snippet]
    """Pinned files, then the code for this question, best first, whenever it was first sent."""
    recalled: tuple[str, ...]
    notices: tuple[str, ...]
    trim_notice: str
    """Says what this prompt leaves out that the last one had; empty if it only grew."""
    left_out: int
    """How many of the branch's oldest messages are no longer sent."""
    added: tuple[Block, ...]
    """The blocks that the last prompt did not have."""
    intent: Intent = "query"

    @property
    def messages(self) -> list[PromptMessage]:
        """As sent."""
        return as_messages(self.ledger.blocks)

    @property
    def tokens(self) -> int:
        return self.budget.corrected(size(self.ledger.blocks))

    @property
    def parts(self) -> Parts:
        return Parts.of(self.ledger.blocks, self.budget)

    @property
    def held_back(self) -> tuple[str, ...]:
        """The secrets that were masked."""
        return tuple(dict.fromkeys(line for b in self.ledger.blocks for line in b.held_back))


def assemble(draft: Draft, gather: Gather, recall: Recall) -> Prompt:
    """The prompt for a draft, never above its budget. Raises MessageTooLong."""
    assembly = _Assembly(draft, gather, recall)
    return assembly.grown() or assembly.rebuilt()


class _Assembly:
    """Each part takes its room as if history could give way, so its size is the same each turn."""

    def __init__(self, draft: Draft, gather: Gather, recall: Recall) -> None:
        self._draft, self._recall = draft, recall
        self._frame = frame = frame_of(draft)
        self._past = past = past_of(draft, frame)
        self._window = Window.of(past, draft.branch)
        self._ceiling = draft.budget.tokens - frame.for_results
        self._crowded_at = 0
        """The size that the prompt would have had without a trim, if that was too large."""

        situation = Block.of("user", "situation", Passage.masked(draft.situation, "the branch"))
        self._situation = [situation] if situation.text and situation.cost * 8 < frame.room else []
        layout = min(int(draft.budget.tokens * _LAYOUT_SHARE), _LAYOUT_TOKENS[-1], frame.room // 8)
        is_worthwhile = self._situation and layout in _LAYOUT_TOKENS
        self._for_layout = layout if is_worthwhile and not draft.budget.quick_tokens else 0

        spoken = [block for block in past if block.kind in _SPOKEN]
        newest = size(b for b in spoken if b.exchange == past[-1].exchange and not b.calls)
        room = frame.room - size(self._situation) - self._for_layout
        self._asked = fit_asked(draft, room, newest)
        free = max(self._asked.free - MESSAGE_OVERHEAD, 0)
        for_code = unasked.code_room(draft, free, size(spoken))
        held = [
            Source(s.path, s.start, s.end) for of in held_in(past).values() for s in of if s.end
        ]
        self._code = gather(for_code, free - for_code, held)
        self._named = unasked.leading(self._code.asked, free)
        self._for_unasked = unasked.unasked_room(draft, free - unasked.cost(self._named))

    def grown(self) -> Prompt | None:
        """The last prompt with this turn appended, unless something has to go."""
        draft, past, window = self._draft, self._past, self._window
        changes = changes_since(
            past, draft.read, max(self._for_unasked // 2, self._asked.free // 4)
        )
        past = [*past, *filter(None, [changes])]
        assured, wanted = self._recall_rooms(window.recallable)
        if self._frame.setup.tools:
            share = unasked.share_beside_tools(self._code.found, past)
        else:
            share = max(unasked.novelty(self._code.found, self._past), _FOLLOW_UP_CODE)
        snippets = self._snippets(share, assured)
        is_new = not (past and past[0].role in ("tools", "system"))
        blocks = [*self._front(window), *past] if is_new else [*past, *self._standing(past, window)]
        code = unasked.code_blocks(draft, unseen(snippets, blocks))
        # Half of recall's room will do where that saves a trim, and so the provider's cache.
        used = size([*blocks, *code, *self._asking(blocks)]) + assured // 2
        is_roomy = used <= min(self._ceiling, draft.budget.tokens * _FULL)
        if not is_roomy and (window.exchanges > 1 or used > self._ceiling):
            self._crowded_at = used
        if (
            self._crowded_at
            or window.exchanges > most_exchanges(draft.budget.max_messages)
            or not (is_new or past[: len(self._frame.opening)] == self._frame.opening)
            or any(map(self._is_withdrawn, past))
        ):
            return None
        return self._prompt(blocks, window, snippets, wanted, draft.earlier.trimmed_at)

    def rebuilt(self) -> Prompt:
        """A new front, and as much of the earlier turns as leaves room for many more."""
        draft, before = self._draft, self._window
        past = [self._checked(block) for block in self._past if block.exchange]
        most = most_exchanges(draft.budget.max_messages)
        is_cut = self._crowded_at or before.exchanges > most
        assured, wanted = self._recall_rooms(before.newest if is_cut else before.recallable)
        share = _FOLLOW_UP_CODE_AFTER_A_TRIM
        if not (self._frame.setup.tools and held_in(self._past)):
            share = max(unasked.novelty(self._code.found, self._past), share)
        snippets = self._snippets(share, assured)
        front = self._front(Window.of([], draft.branch))
        code = unasked.code_blocks(draft, snippets)
        room = self._ceiling - size([*front, *code, *self._asked.attached, self._frame.question])
        target = int((room - assured) * _KEPT_SHARE) if self._crowded_at else room - assured
        kept = max(int(most * _KEPT_SHARE), 1) if before.exchanges > most else most
        past = compacted(past, target, room, kept)

        window = Window.of(past, draft.branch)
        trimmed_at = draft.earlier.trimmed_at
        if window.recallable > before.recallable or (window.start and not trimmed_at):
            trimmed_at = draft.branch.messages[before.newest].id if before.exchanges else ""
        blocks = [*self._front(window), *past]
        prompt = self._prompt(blocks, window, snippets, wanted, trimmed_at)
        return replace(prompt, trim_notice=self._trim_notice(window, past))

    def _front(self, window: Window) -> list[Block]:
        """The system message, with what changes least coming first."""
        standing = [replace(block, role="system") for block in self._standing([], window)]
        if self._for_layout and (layout := self._layout()).text:
            standing.insert(0, Block.of("system", "instructions", layout))
        order = ("instructions", "pinned file", "situation", "pinned message", "summary")
        return [*self._frame.opening, *sorted(standing, key=lambda block: order.index(block.kind))]

    def _layout(self) -> Passage:
        room = self._for_layout - MESSAGE_OVERHEAD
        return Passage.masked(self._draft.layout(room), "the layout").within(room)

    def _standing(self, past: Sequence[Block], window: Window) -> list[Block]:
        """What every prompt must hold, and `past` lacks."""
        asked, held = self._asked, [block for block in past if block.kind in STANDING]
        told = [block.text for block in held if block.kind == "situation"][-1:]
        blocks = [block for block in self._situation if [block.text] != told]
        of_pins = [block for block in past if block.kind in ("pinned file", "changes")]
        missing = unseen(chain.from_iterable(asked.files.values()), of_pins)
        for path, of_file in groupby(missing, lambda snippet: snippet.path):
            fresh = list(of_file)
            fields = {"label": path, "lines": lines_of(fresh)}
            blocks.append(Block.of("user", "pinned file", passage_of(fresh), **fields))
        shown = window.whole.union(*(block.quotes for block in held))
        blocks += [block for block in asked.messages if block.quotes[0] not in shown]
        # A newer summary than the one that is held can wait for the next trim.
        if asked.summary and all(block.kind != "summary" for block in held):
            blocks.append(asked.summary)
        return blocks

    def _is_withdrawn(self, block: Block) -> bool:
        """Whether the user has since unpinned, dropped or rewritten what it holds."""
        draft, summary = self._draft, self._asked.summary
        match block.kind:
            case "pinned file":
                return block.label not in self._asked.files
            case "pinned message":
                return all(message.id != block.quotes[0] for message in draft.branch.pinned)
            case "summary":
                is_edited = bool(draft.summary and draft.summary.is_edited)
                return is_edited and not (summary and summary.text == block.text)
        shown = (*block.paths, *(lines.path for lines in block.lines))
        return not draft.dropped_files.isdisjoint(shown)

    def _checked(self, block: Block) -> Block:
        if self._is_withdrawn(block):
            return self._what_remains(block, "by the user")
        for lines in block.lines:
            if (file := self._draft.read(lines.path)) is None or file.digest != lines.digest:
                return self._what_remains(block, "as out of date")
        return block

    def _what_remains(self, block: Block, reason: str) -> Block:
        """Found code comes in one block, and the loss of one file must not cost the others."""
        draft = self._draft
        kept = [
            snippet_of(file, lines.start, lines.end, reason="sent earlier")
            for lines in block.lines
            if lines.path not in draft.dropped_files
            and (file := draft.read(lines.path))
            and file.digest == lines.digest
        ]
        # Reading again would unmask more than /unmask was asked to.
        if block.kind != "code" or not (kept and draft.masked):
            return as_note(block, reason)
        [code] = unasked.code_blocks(draft, kept)
        gone = ", ".join(path for path in block.paths if path not in code.paths)
        note = as_note(replace(block, label=f"code of {gone}"), reason)
        both = join([Passage(note.text, note.tokens), Passage(code.text, code.tokens)])
        return replace(code, text=both.text, tokens=both.tokens, exchange=block.exchange)

    def _snippets(self, share: float, for_recall: int) -> list[Snippet]:
        found = self._code.found
        room = max(int(unasked.cost(found) * share), unasked.cost(found[:1]))
        return [*self._named, *unasked.leading(found, min(room, self._for_unasked - for_recall))]

    def _recall_rooms(self, before: int) -> tuple[int, int]:
        branch, code = self._draft.branch, [*self._named, *self._code.found]
        shown = [snippet.rendered for snippet in code] if before else []
        shown += [b.text for b in self._past if (branch.position(b.exchange) or 0) >= before > 0]
        text, room = "\n".join(shown), self._for_unasked
        return unasked.recall_rooms(
            self._draft, self._recall, before, text, room, beside_code=bool(code)
        )

    def _prompt(
        self,
        blocks: list[Block],
        window: Window,
        snippets: list[Snippet],
        for_recall: int,
        trimmed_at: str,
    ) -> Prompt:
        draft, asked = self._draft, self._asked
        code = unasked.code_blocks(draft, unseen(snippets, blocks))
        asking = self._asking(blocks)
        room = min(
            for_recall,
            self._ceiling - size([*blocks, *code, *asking]),
            self._for_unasked - unasked.cost(unseen(snippets[len(self._named) :], blocks)),
        )
        skip = window.whole.union(*(b.quotes for b in blocks if b.kind == "pinned message"))
        recalled = unasked.recall_blocks(draft, self._recall, window.recallable, room, skip)
        limits = (draft.budget.limit, draft.budget.max_messages)
        everything = (*blocks, *code, *recalled, *asking)
        known = {block.text for block in self._past}
        return Prompt(
            ledger=Ledger(everything, model=draft.model, limits=limits, trimmed_at=trimmed_at),
            budget=draft.budget,
            tools=self._frame.setup.tools,
            snippets=[*(part for parts in asked.files.values() for part in parts), *snippets],
            recalled=tuple(id for block in recalled for id in block.quotes),
            notices=(*asked.notices, *self._code.notes),
            trim_notice="",
            left_out=window.start,
            added=(
                *(b for b in (*blocks, *code, *recalled) if b.text not in known and not b.is_cut),
                *asking,
            ),
        )

    def _asking(self, blocks: Sequence[Block]) -> list[Block]:
        return [*self._asked.attached_after(blocks), self._frame.question]

    def _trim_notice(self, window: Window, past: Sequence[Block]) -> str:
        budget, before = self._draft.budget, self._window
        if window.start > before.newest:
            return "The last exchange was left out to fit."
        if window.recallable > before.newest:
            return "The last exchange was cut to fit."
        action = f"leaving out the {window.start:,} oldest messages"
        if before.exchanges > most_exchanges(budget.max_messages) and not self._crowded_at:
            return f"Context at its limit of {budget.max_messages:,} messages: {action}"
        if not self._crowded_at or size(past) >= size(b for b in self._past if b.exchange):
            return ""
        if window.start <= before.start:
            is_shortened = window.recallable > before.recallable
            action = "shortening older messages" if is_shortened else "removing older code"
        return crowding_notice(budget, self._crowded_at + self._frame.for_results, action)


def crowding_notice(budget: Budget, tokens: int, action: str) -> str:
    used = min(budget.corrected(tokens), budget.limit)
    return f"Context at {used / budget.limit:.0%} ({used:,}/{budget.limit:,}): {action}"
