"""The earlier turns of a prompt: as they were last sent, or else rebuilt from the record."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from chatcore.history.messages import Attachment, Message
from chatcore.prompt.blocks import Block, Ledger, call_text
from chatcore.prompt.draft import Draft, Frame
from chatcore.prompt.passages import (
    NO_REPLY,
    Passage,
    attachment_passage,
    attachment_text,
    join,
    spoken_text,
)
from chatcore.prompt.trim import exchange_spans
from chatcore.providers.protocol import Image, ToolCall
from chatcore.tokens import count_tokens
from chatcore.workspace.pictures import picture_tokens
from chatcore.workspace.secrets import mask_known

_ENDING_MARKS = {
    "stopped": "[stopped by the user]",
    "streaming": "[stopped by the user]",
    "failed": "[this reply broke off with an error]",
}
_OUTPUT_SEEN = "I have read the output of your command."
"""Keeps the roles paired. A small model would copy a bare marker into its next answers."""
_NO_RESULT = "No result: the turn was stopped. A command may have run in part."


def past_of(draft: Draft, frame: Frame) -> list[Block]:
    """Every block before the question. It has a system message only if that was sent before."""
    messages, ledger = draft.branch.messages, draft.earlier
    position = draft.branch.position(draft.earlier_reply)
    if position is None or not _can_go_on(draft, frame):
        return _from_record(messages, draft)
    later = _from_record(messages[position + 1 :], draft)
    blocks = [*ledger.blocks, *_closing(ledger, messages[position]), *later]
    if (masked := [*map(_masked_again, blocks)]) != blocks:
        blocks = without_echoes(masked)
    loses_pictures = not draft.sees_pictures and any(block.images for block in blocks)
    if ledger.model != draft.model or loses_pictures:
        return [_as_model_sees(block, draft) for block in without_echoes(blocks)]
    return blocks


def _masked_again(block: Block) -> Block:
    """A value may have become known as a secret since it was sent, as when it moved to .env."""
    text, calls = mask_known(block.text), tuple(map(_masked_call, block.calls))
    answers = block.answers and _masked_call(block.answers)
    if block.role == "tools" or (text, calls, answers) == (block.text, block.calls, block.answers):
        return block
    more = count_tokens("".join([text, *map(call_text, calls)]))
    more -= count_tokens("".join([block.text, *map(call_text, block.calls)]))
    label, tokens = mask_known(block.label), block.tokens + more
    return replace(block, text=text, label=label, calls=calls, answers=answers, tokens=tokens)


def _masked_call(call: ToolCall) -> ToolCall:
    texts = {name: mask_known(v) for name, v in call.arguments.items() if isinstance(v, str)}
    return replace(call, arguments=call.arguments | texts)


def _as_model_sees(block: Block, draft: Draft) -> Block:
    """A picture, or only its name, whichever the last request had."""
    position = draft.branch.position(block.exchange) if block.kind == "attachment" else None
    if position is None or block.is_cut or bool(block.images) == draft.sees_pictures:
        return block
    pictures = (each for each in draft.branch.messages[position].attachments if each.is_picture)
    whole = (attachment_block(each, draft, block.exchange) for each in pictures)
    return next((each for each in whole if each.label == block.label), block)


def _can_go_on(draft: Draft, frame: Frame) -> bool:
    ledger, budget = draft.earlier, draft.budget
    if not frame.setup.tools and any(block.calls for block in ledger.blocks):
        return False
    has_more_room = budget.limit > ledger.limits[0] or budget.max_messages > ledger.limits[1]
    return not (has_more_room and ledger.trimmed_at)


def without_echoes(blocks: Sequence[Block]) -> list[Block]:
    """Signed thinking is bound to its model, and to all that came before it."""
    return [block if block.echo is None else replace(block, echo=None) for block in blocks]


def _closing(ledger: Ledger, reply: Message) -> Iterator[Block]:
    """What ends the last turn: an answer for each open call, and the reply's last words."""
    exchange = ledger.blocks[-1].exchange
    at = max((at for at, block in enumerate(ledger.blocks) if block.calls), default=0)
    answered = sum(block.role == "tool" for block in ledger.blocks[at:])
    for call in ledger.blocks[at].calls[answered:]:
        yield Block.of("tool", "result", Passage.plain(_NO_RESULT), exchange=exchange, answers=call)
    words = _words(replace(reply, content=reply.content[ledger.said :].lstrip("\n")))
    yield Block.of("assistant", "step", words, exchange=exchange)


def _from_record(messages: Sequence[Message], draft: Draft) -> list[Block]:
    """The newest exchanges. One past the limit shows that it is passed, however long the branch."""
    spans = exchange_spans(lambda index: messages[index].role, len(messages))
    exchanges = filter(None, (_exchange(messages[start:end], draft) for start, end in spans))
    newest = list(islice(exchanges, most_exchanges(draft.budget.max_messages) + 1))
    return [block for exchange in reversed(newest) for block in exchange]


def most_exchanges(max_messages: int) -> int:
    """The question counts as a message, but the newest exchange is never dropped for it."""
    return max((max_messages - 1) // 2, 1)


def _exchange(span: Sequence[Message], draft: Draft) -> list[Block]:
    """Turns of one role in a row are joined, so that the roles stay paired."""
    id, blocks = span[0].id, []
    for message in span:
        if message.role != "user":
            continue
        blocks += [attachment_block(attached, draft, id) for attached in message.attachments]
        if message.content.strip():
            passage = Passage.masked(spoken_text(message), "an earlier message")
            blocks.append(Block.of("user", "question", passage, exchange=id))
    # What a command printed is data, and must not pass for the model's own words.
    for message in span:
        if message.own_command:
            output = Attachment("the output of my command", message.content or "It did not finish.")
            blocks.append(attachment_block(output, draft, id))
    replies = join(_words(m) for m in span if m.role == "assistant" and not m.own_command)
    filler = _OUTPUT_SEEN if any(message.own_command for message in span) else NO_REPLY
    words = replies if replies.text else Passage.plain(filler)
    return [*blocks, Block.of("assistant", "step", words, exchange=id)] if blocks else []


def attachment_block(attachment: Attachment, draft: Draft, exchange: str) -> Block:
    fields = {"exchange": exchange, "label": f"the attachment {attachment.name}"}
    if not attachment.is_picture:
        is_masked = draft.masked or exchange != draft.question.id
        passage = attachment_passage(attachment)
        passage = passage if is_masked else Passage.plain(attachment_text(attachment))
        return Block.of("user", "attachment", passage, **fields)
    unseen = "" if draft.sees_pictures else ", which you cannot see"
    caption = Passage.masked(f"Attached, the picture {attachment.name}{unseen}.", "its name")
    block = Block.of("user", "attachment", caption, **fields)
    if unseen:
        return block
    image = Image(attachment.media_type, attachment.data)
    return replace(block, images=(image,), tokens=block.tokens + picture_tokens(attachment))


def _words(reply: Message) -> Passage:
    said = reply.content if reply.content.strip() else ""
    text = "\n".join(filter(None, [said, _ENDING_MARKS.get(reply.status)]))
    return Passage.masked(text or NO_REPLY, "an earlier message")
