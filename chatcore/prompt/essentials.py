"""What every prompt holds before anything is gathered: the question, pins and newest exchange."""

from collections.abc import Sequence

from msgspec import Struct

from chatcore.errors import MessageTooLong
from chatcore.history.messages import Attachment, Intent, Message, Summary
from chatcore.history.store import Window
from chatcore.history.tree import Branch
from chatcore.prompt.budget import Budget, share
from chatcore.prompt.passages import (
    SEPARATOR_TOKENS,
    Passage,
    attachment_passage,
    attachment_text,
    join,
    message_passage,
    spoken_text,
)
from chatcore.prompt.window import Exchange
from chatcore.tokens import MESSAGE_OVERHEAD, head
from chatcore.workspace.files import FileText
from chatcore.workspace.snippets import Snippet, snippet_of

_CUT_PINS_SHARE = 0.7
"""Pins that must be cut anyway stop here. The cut then stays put, and history has some room."""
_LONGEST_TOKEN = 32
"""Text with more characters than this for each token of room is too long without counting."""


class Draft(Struct, frozen=True):
    """All that goes into a prompt, but for the code and turns that are gathered for it."""

    question: Message
    branch: Branch
    """The messages before the question."""
    budget: Budget
    instructions: str
    guidance: str = ""
    """Instructions for this turn alone."""
    intent: Intent = "query"
    files: Sequence[FileText] = ()
    window: Window = Window()
    summary: Summary | None = None
    reserved: int = 0
    """Tokens kept for tool definitions and look-ups."""
    masked: bool = True

    def outgoing(self, text: str, where: str) -> Passage:
        return Passage.masked(text, where) if self.masked else Passage.plain(text)


class Essentials(Struct, frozen=True):
    instructions: Passage
    guidance: Passage
    question: Passage
    attachments: Passage
    files: Sequence[Snippet]
    pins: Sequence[tuple[Message, Passage]]
    newest: Exchange | None
    free: int
    """Tokens left for everything else."""
    notices: Sequence[str]


def room_beside_question(draft: Draft) -> tuple[Passage, Passage, int]:
    """The instructions, the question and the tokens that they leave. Raises MessageTooLong."""
    budget = draft.budget
    instructions = Passage.masked(draft.instructions, "the system prompt")
    room = budget.tokens - instructions.cost - 2 * MESSAGE_OVERHEAD
    if room <= SEPARATOR_TOKENS:
        raise MessageTooLong(
            f"The system prompt alone fills the budget of {budget.limit:,} tokens. "
            "Shorten it (defaults.system_prompt), or raise the limit (--max-tokens)."
        )
    text = spoken_text(draft.question)
    if len(text) > room * _LONGEST_TOKEN:
        size = f"{len(text):,} characters"
    else:
        question = draft.outgoing(text, "your message")
        if question.cost <= room:
            return instructions, question, room - question.cost
        size = f"{budget.corrected(question.tokens):,} tokens"
    raise MessageTooLong(
        f"This message is too long: it has {size}, and the budget of {budget.limit:,} tokens has "
        f"room for {budget.corrected(room - SEPARATOR_TOKENS):,}. Shorten it, attach the "
        "long part as a file, or raise the limit (--max-tokens) if the model's window allows."
    )


def fit_essentials(draft: Draft, newest: Exchange | None) -> Essentials:
    instructions, question, room = room_beside_question(draft)
    room = max(room - draft.reserved, 0)
    notices: list[str] = []

    guidance = Passage.masked(draft.guidance, "the instructions")
    if guidance.cost > room // 2:
        guidance = Passage()
    room -= guidance.cost

    pins = [_quoted(message) for message in draft.branch.pinned]
    files = [snippet_of(file, reason="pinned") for file in draft.files]
    pin_needs = [pin.cost for pin in pins] + [file.tokens + SEPARATOR_TOKENS for file in files]
    newest_need = newest.tokens if newest else 0

    others = min(sum(pin_needs) + newest_need, room // 3)
    attachments = _fit_attachments(draft, room - others, notices)
    room -= attachments.cost

    pin_room, _ = share(room, [sum(pin_needs), newest_need])
    if pin_room < sum(pin_needs):
        pin_room = min(pin_room, int(draft.budget.tokens * _CUT_PINS_SHARE))
    rooms = [tokens - SEPARATOR_TOKENS for tokens in share(pin_room, pin_needs)]
    fitted_pins = [pin.within(tokens) for pin, tokens in zip(pins, rooms, strict=False)]
    if fitted_pins != pins:
        notices.append("The pinned messages no longer fit and were cut. Unpin some with /pin.")
    files = _fit_files(draft.files, files, rooms[len(pins) :], notices)
    room -= sum(pin.cost for pin in fitted_pins) + sum(f.tokens + SEPARATOR_TOKENS for f in files)

    if newest and newest.tokens > room:
        newest = newest.within(room)
        notices.append(f"The last exchange was {'cut' if newest else 'left out'} to fit.")
    return Essentials(
        instructions=instructions,
        guidance=guidance,
        question=question,
        attachments=attachments,
        files=files,
        pins=list(zip(draft.branch.pinned, fitted_pins, strict=True)),
        newest=newest,
        free=room - (newest.tokens if newest else 0),
        notices=notices,
    )


def _quoted(message: Message) -> Passage:
    return join([Passage.plain(f"Pinned {message.role} message:"), message_passage(message)])


def _fit_files(
    files: Sequence[FileText], whole: Sequence[Snippet], rooms: Sequence[int], notices: list[str]
) -> list[Snippet]:
    fitted = []
    for file, snippet, room in zip(files, whole, rooms, strict=True):
        if snippet.tokens <= room:
            fitted.append(snippet)
        elif (cut := snippet_of(file, reason="pinned", max_tokens=room)).tokens <= room:
            fitted.append(cut)
            kept = f"lines {cut.start}-{cut.end} of {snippet.end:,}"
            if file.is_tail:
                # Only its end was read, so the numbers are not the file's own.
                kept = f"its last {cut.end - cut.start + 1:,} lines"
            notices.append(f"{file.path} is too big for the budget: cut to {kept}.")
        else:
            notices.append(f"{file.path} is pinned, but there is no room for it.")
    return fitted


def _fit_attachments(draft: Draft, room: int, notices: list[str]) -> Passage:
    attachments = draft.question.attachments
    whole = [
        attachment_passage(a) if draft.masked else Passage.plain(attachment_text(a))
        for a in attachments
    ]
    fitted = []
    for attachment, passage, tokens in zip(
        attachments, whole, share(room, [passage.cost for passage in whole]), strict=True
    ):
        fitted.append(passage.within(tokens - SEPARATOR_TOKENS))
        if fitted[-1] is not passage:
            notices.append(_what_was_cut(attachment, passage, fitted[-1]))
    return join(fitted)


def _what_was_cut(attachment: Attachment, whole: Passage, kept: Passage) -> str:
    if not kept.text:
        return f"{attachment.name} was left out: the budget has no room for it."
    # The first two lines of the passage are the attachment's name and its fence.
    first = max(head(whole.text, kept.tokens * 2 // 3).count("\n") - 1, 1)
    lines = whole.text.count("\n") - kept.text.count("\n") + 2
    return (
        f"{attachment.name} does not fit: {whole.tokens - kept.tokens:,} of its {whole.tokens:,} "
        f"tokens were cut from the middle (about lines {first:,}-{first + lines:,})."
    )
