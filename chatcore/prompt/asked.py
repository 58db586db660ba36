"""What somebody asked to have in the prompt: attachments, pins and the summary, cut to fit."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from chatcore.history.messages import Attachment, Message
from chatcore.prompt.blocks import Block, size
from chatcore.prompt.budget import share
from chatcore.prompt.draft import Draft
from chatcore.prompt.held import passage_of
from chatcore.prompt.passages import Passage, join, message_passage
from chatcore.prompt.past import attachment_block
from chatcore.prompt.summaries import SUMMARY_SHARE
from chatcore.retrieval import excerpt
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens
from chatcore.workspace.long_text import shortened
from chatcore.workspace.reading import FileText
from chatcore.workspace.snippets import Snippet, snippet_of

_CUT_PINS_SHARE = 0.7
"""Pins that must be cut anyway stop here. The cut then stays put, and history has some room."""

_COUNTED_LINES = 20
"""A pin this short, such as a manifest, is sent just as it is. Its lines are easily counted."""

# The panel asks for the same cut after every change, and a large file takes half a second.
_excerpt = lru_cache(maxsize=16)(excerpt)


class Asked(Struct, frozen=True):
    attached: list[Block]
    """The notes for this turn, and the question's attachments."""
    files: dict[str, list[Snippet]]
    """The parts of each pinned file."""
    messages: list[Block]
    """The pinned messages."""
    summary: Block | None
    free: int
    """Tokens that these and the newest exchange leave."""
    notices: list[str]

    def attached_after(self, blocks: Sequence[Block]) -> list[Block]:
        """`attached`, with a short note in place of each attachment that `blocks` hold already."""
        held = {(block.text, block.images) for block in blocks if block.kind == "attachment"}

        def once(block: Block) -> Block:
            note = Passage.masked(f"Attached again, unchanged: {block.label}.", "its name")
            if (block.text, block.images) not in held or block.tokens <= note.tokens:
                return block
            return Block.of("user", "note", note, exchange=block.exchange)

        return [*map(once, self.attached)]


def fit_asked(draft: Draft, room: int, newest_exchange: int) -> Asked:
    notices: list[str] = []
    told = Passage.masked("\n".join(draft.notes), "the notes").within(room // 4 - MESSAGE_OVERHEAD)
    notes = [Block.of("user", "note", told, exchange=draft.question.id)] if told.text else []
    room -= size(notes)

    quotes = [_quoted(message) for message in draft.branch.pinned]
    whole_files = [*map(_whole, draft.pinned_files)]
    needs = [quote.tokens + MESSAGE_OVERHEAD for quote in quotes]
    needs += [file.tokens + MESSAGE_OVERHEAD for file in whole_files]
    attachments = _attachments(draft, room - min(sum(needs) + newest_exchange, room // 3), notices)
    room -= size(attachments)

    for_pins, _ = share(room, [sum(needs), newest_exchange])
    if for_pins < sum(needs):
        for_pins = min(for_pins, int(draft.budget.tokens * _CUT_PINS_SHARE))
    rooms = [tokens - MESSAGE_OVERHEAD for tokens in share(for_pins, needs)]
    messages = _pinned_messages(draft.branch.pinned, quotes, rooms, notices)
    files = {
        file.path: [whole] if whole.tokens <= tokens else _cut_file(file, draft, tokens, notices)
        for file, whole, tokens in zip(
            draft.pinned_files, whole_files, rooms[len(quotes) :], strict=True
        )
    }
    room -= size(messages)
    room -= sum(passage_of(parts).tokens + MESSAGE_OVERHEAD for parts in files.values() if parts)

    room = max(room - newest_exchange, 0)
    summary = _summary(draft, room)
    free = room - (summary.cost if summary else 0)
    return Asked([*notes, *attachments], files, messages, summary, free, notices)


def _whole(file: FileText) -> Snippet:
    return replace(snippet_of(file, reason="pinned"), is_numbered=len(file.lines) > _COUNTED_LINES)


def _quoted(message: Message) -> Passage:
    return join([Passage.plain(f"Pinned {message.role} message:"), message_passage(message)])


def _pinned_messages(
    pinned: Sequence[Message], quotes: Sequence[Passage], rooms: Sequence[int], notices: list[str]
) -> list[Block]:
    fitted = [quote.within(tokens) for quote, tokens in zip(quotes, rooms, strict=False)]
    if fitted != quotes:
        notices.append("The pinned messages no longer fit and were cut. Unpin some with /pin.")
    return [
        Block.of("user", "pinned message", quote, quotes=(message.id,))
        for message, quote in zip(pinned, fitted, strict=True)
        if quote.text
    ]


def _cut_file(file: FileText, draft: Draft, tokens: int, notices: list[str]) -> list[Snippet]:
    parts = _excerpt(file, draft.question.content, tokens, reason="pinned")
    if parts:
        kept = "its errors, its end" if parts[0].form == "plain" else "its outline"
        notices.append(
            f"{file.path} is too big for the budget: cut to {kept} and the parts asked about."
        )
    else:
        notices.append(f"{file.path} is pinned, but there is no room for it.")
    return parts


def _attachments(draft: Draft, room: int, notices: list[str]) -> list[Block]:
    attachments = draft.question.attachments
    whole = [attachment_block(each, draft, draft.question.id) for each in attachments]
    rooms = share(room, [block.cost for block in whole])
    blocks = []
    for attachment, block, tokens in zip(attachments, whole, rooms, strict=True):
        if attachment.is_picture and not draft.sees_pictures:
            notices.append(f"{attachment.name} was left out: this model cannot see pictures.")
        if block.cost <= tokens:
            blocks.append(block)
        elif kept := _cut_attachment(attachment, block, draft, tokens):
            blocks.append(kept)
            notices.append(
                f"{attachment.name} does not fit: {block.tokens - kept.tokens:,} of its "
                f"{block.tokens:,} tokens were cut. Errors and matching lines were kept first."
            )
        else:
            notices.append(f"{attachment.name} was left out: the budget has no room for it.")
    return blocks


def _cut_attachment(attachment: Attachment, whole: Block, draft: Draft, room: int) -> Block | None:
    if attachment.is_picture:
        return None
    # The block's first two lines are the attachment's name and its fence.
    heading, fence, rest = whole.text.split("\n", 2)
    body = rest.rpartition("\n")[0]
    tokens = room - MESSAGE_OVERHEAD - count_tokens(f"{heading}\n{fence}\n\n{fence}") - 2
    kept = shortened(body, draft.question.content, tokens) if tokens > 0 else ""
    passage = Passage.plain("\n".join([heading, fence, kept, fence]))
    cut = replace(whole, text=passage.text, tokens=passage.tokens)
    return cut if kept and cut.cost <= room else None


def _summary(draft: Draft, room: int) -> Block | None:
    summary = draft.summary
    if not (summary and summary.text and draft.branch.position(summary.through) is not None):
        return None
    text = f"Summary of the earlier conversation:\n{summary.text}"
    tokens = min(int(draft.budget.tokens * SUMMARY_SHARE), room - MESSAGE_OVERHEAD)
    passage = Passage.masked(text, "the summary").within(tokens)
    return Block.of("user", "summary", passage) if passage.text else None
