"""Sharing the budget between code, recall and history, and laying the prompt out."""

import math
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from chatcore.history.messages import Intent, Source, Summary
from chatcore.history.store import Window
from chatcore.prompt.essentials import Draft, Essentials, fit_essentials
from chatcore.prompt.passages import SEPARATOR_TOKENS, Passage, join
from chatcore.prompt.recall import Recall, Recalled
from chatcore.prompt.recall_quotes import FRAME, frame_tokens
from chatcore.prompt.summaries import SUMMARY_SHARE
from chatcore.prompt.window import Exchange, Recent
from chatcore.providers.protocol import PromptMessage
from chatcore.retrieval import Gathered
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens
from chatcore.workspace.snippets import Snippet

Gather = Callable[[int, int, int], Gathered | None]
"""Finds code, given the tokens for the subject, for this turn's extras, and for named files."""

_FULL = 0.95
_SUBJECT_SHARE = 0.4
_LEAST_EXTRA_SHARE = 0.12
"""New code may push history out up to this share of the budget, and no further."""
_ASSURED_RECALL_SHARE = 0.6
"""Recall may push history out up to this share of the room, if the question needs no code."""
_ASSURED_RECALL_SHARE_BESIDE_CODE = 0.25
_LEAST_RECALL = 200
"""Enough for the few short statements that match best."""
_JOINING_SHARE = 0.02
"""Kept back from code for the blank lines between snippets."""


class Parts(Struct, frozen=True):
    """A prompt's tokens, by what they are spent on."""

    system: int = 0
    files: int = 0
    summary: int = 0
    history: int = 0
    recall: int = 0


class Prompt(Struct, frozen=True):
    messages: list[PromptMessage]
    """As sent."""
    tokens: int
    snippets: list[Snippet]
    """Pinned files, then gathered code, best first."""
    intent: Intent
    parts: Parts
    recalled: tuple[str, ...]
    held_back: tuple[str, ...]
    """The secrets that were masked."""
    held_back_asked: tuple[str, ...]
    """Those of them that are in the question or its attachments."""
    notices: tuple[str, ...]
    trim_notice: str
    """Says that this prompt moves the window; empty if it does not."""
    window: Window
    left_out: int
    """How many of the branch's oldest messages are before the window."""
    subject: tuple[Source, ...]


class _Choice(Struct, frozen=True):
    """What fills the room that the essentials leave."""

    summary: Passage
    code: Gathered | None
    recent: Recent
    recalled: Recalled
    trim_notice: str


def assemble(draft: Draft, gather: Gather, recall: Recall) -> Prompt:
    """The prompt for a draft, never above its budget. Raises MessageTooLong."""
    recent = Recent.of(draft.branch, draft.window, draft.budget)
    essentials = fit_essentials(draft, recent.exchanges[0] if recent.exchanges else None)
    return _lay_out(draft, essentials, _choose(draft, essentials, recent, gather, recall))


def _choose(
    draft: Draft, essentials: Essentials, recent: Recent, gather: Gather, recall: Recall
) -> _Choice:
    """Code takes its room first, then history, then recall. History gives way only in batches."""
    question = draft.question.content
    summary = _on_branch(draft, recent.window.summary) or _on_branch(draft, draft.summary)
    sent = _summary(draft, summary, essentials.free)
    free = essentials.free - sent.cost
    automatic = _automatic_tokens(draft, essentials, recent, free)
    beside_history = 0 if recall.looks_back(recent.start, question) else free - recent.older_tokens
    code = _code(draft, gather, free, automatic, beside_history)
    code_tokens = _snippets(code.ranked).cost if code else 0
    free, automatic = free - code_tokens, max(automatic - code_tokens, 0)

    # History that cannot fit is about to leave the window, so recall needs room for it already.
    before = recent.exchanges[0].start if recent.older_tokens > free else recent.recallable
    bearing = _bearing(draft, recall, recent, code, before)
    assured, _ = _recall_rooms(bearing, free, code_tokens)
    recent, trim_notice = _make_room(draft, recent, free, min(assured, automatic))
    free -= recent.older_tokens
    if trim_notice:
        # The trim has broken the provider's cache anyway, so a newer summary costs nothing now.
        summary, free = _on_branch(draft, draft.summary), free + sent.cost
        sent = _summary(draft, summary, free)
        free -= sent.cost
    recent = replace(recent, window=replace(recent.window, summary=summary))

    if bearing < 1 and recent.recallable != before:
        bearing = _bearing(draft, recall, recent, code, recent.recallable)
    _, wanted = _recall_rooms(bearing, free + recent.older_tokens, code_tokens)
    room = min(wanted, free, automatic) - SEPARATOR_TOKENS
    skip = recent.shown_whole(draft.branch)
    recalled = recall.select(draft.branch.messages, recent.recallable, question, room, skip)
    return _Choice(sent, code, recent, recalled, trim_notice)


def _code(
    draft: Draft, gather: Gather, free: int, automatic: int, beside_history: int
) -> Gathered | None:
    budget = draft.budget
    if draft.branch.messages[2:3]:
        beside_history -= math.ceil(budget.tokens * (1 - _FULL))
    # The subject's room ignores history, so that it stays the same while the subject lasts.
    usual = int(budget.tokens * _SUBJECT_SHARE)
    subject = min(usual, automatic)
    if budget.quick_tokens:
        subject = min(budget.quick_tokens // 2, subject)
    least_extra = int(budget.tokens * _LEAST_EXTRA_SHARE)
    extra = min(max(beside_history - subject, least_extra), automatic - subject)
    # A slow model's pace limits what is added unasked, and never a file that the user names.
    named = min(max(beside_history, usual + least_extra), free) - subject - extra
    rooms = (subject, extra, max(named, 0) if budget.quick_tokens else 0)
    code = gather(*(int(tokens * (1 - _JOINING_SHARE)) for tokens in rooms))
    return code and _within(code, free)


def _bearing(
    draft: Draft, recall: Recall, recent: Recent, code: Gathered | None, before: int
) -> float:
    if not before:
        return 0.0
    shown = [snippet.rendered for snippet in code.ranked] if code else []
    for exchange in recent.exchanges:
        if exchange.start >= before:
            shown += exchange.question.text, exchange.answer.text
    return recall.strength(draft.branch.messages, before, draft.question.content, "\n".join(shown))


def _recall_rooms(bearing: float, free: int, code_tokens: int) -> tuple[int, int]:
    """What history has to make room for, and what recall takes if it is there."""
    wanted = int(free * min(bearing * (1 if code_tokens else 2), 1) ** 2)
    if bearing:
        wanted = max(wanted, min(_LEAST_RECALL, free // 4))
    assured = _ASSURED_RECALL_SHARE_BESIDE_CODE if code_tokens else _ASSURED_RECALL_SHARE
    return int(wanted * assured), wanted


def _make_room(draft: Draft, recent: Recent, free: int, recall: int) -> tuple[Recent, str]:
    budget = draft.budget
    # Half of recall's room will do where that saves a trim, and so the provider's cache.
    used = budget.tokens - free + recent.older_tokens + recall // 2
    crowded = recent.older_tokens > 0 and used > budget.tokens * _FULL
    if not (crowded or recent.over_message_limit):
        return recent, ""
    trimmed = recent.trimmed(draft.branch, free - recall, budget)
    action = f"leaving out the {trimmed.start:,} oldest messages"
    if not crowded:
        return trimmed, f"Context at its limit of {budget.max_messages:,} messages: {action}"
    if trimmed.start <= recent.start:
        action = "shortening older messages"
    used = min(budget.corrected(used), budget.limit)
    return trimmed, f"Context at {used / budget.limit:.0%} ({used:,}/{budget.limit:,}): {action}"


def _on_branch(draft: Draft, summary: Summary | None) -> Summary | None:
    return summary if summary and draft.branch.position(summary.through) is not None else None


def _summary(draft: Draft, summary: Summary | None, free: int) -> Passage:
    if not (summary and summary.text):
        return Passage()
    text = f"Summary of the earlier conversation:\n{summary.text}"
    room = min(int(draft.budget.tokens * SUMMARY_SHARE), free - SEPARATOR_TOKENS)
    return Passage.masked(text, "the summary").within(room)


def _automatic_tokens(draft: Draft, essentials: Essentials, recent: Recent, free: int) -> int:
    """Room for what the user did not ask for. A slow model gets what it can read in time."""
    quick = draft.budget.quick_tokens
    if quick is None:
        return free
    asked_for = draft.budget.tokens - essentials.free + recent.older_tokens
    return min(free, max(quick - asked_for, quick // 2))


def _within(code: Gathered, room: int) -> Gathered:
    ranked = list(code.ranked)
    while ranked and _snippets(ranked).cost > room:
        ranked.pop()
    return replace(
        code,
        ranked=tuple(ranked),
        subject=tuple(snippet for snippet in code.subject if snippet in ranked),
        extra=tuple(snippet for snippet in code.extra if snippet in ranked),
    )


def _snippets(snippets: Iterable[Snippet]) -> Passage:
    return join(Passage(s.rendered, s.tokens, s.held_back) for s in snippets)


def _lay_out(draft: Draft, essentials: Essentials, choice: _Choice) -> Prompt:
    """Stable parts first, so that the provider's cache holds from one turn to the next."""
    code = choice.code
    exchanges: list[Exchange] = [*reversed(choice.recent.exchanges[1:])]
    exchanges += [essentials.newest] if essentials.newest else []
    turns = [passage for exchange in exchanges for passage in (exchange.question, exchange.answer)]
    pins = join(pin for message, pin in essentials.pins if not _holds(turns, message.content))
    files = _snippets([*essentials.files, *(code.subject if code else ())])
    extra = _snippets(code.extra if code else ())
    system = join([essentials.instructions, pins, files, choice.summary])
    recalled = Passage(choice.recalled.text, choice.recalled.tokens, choice.recalled.held_back)
    asking = join([essentials.guidance, essentials.attachments, essentials.question])
    last = join([extra, recalled, asking])

    messages: list[PromptMessage] = [{"role": "system", "content": system.text}]
    for exchange in exchanges:
        messages.append({"role": "user", "content": exchange.question.text})
        messages.append({"role": "assistant", "content": exchange.answer.text})
    messages.append({"role": "user", "content": last.text})

    history = sum(exchange.tokens for exchange in exchanges)
    tokens = count_tokens(system.text) + _joined_tokens(extra, recalled, asking)
    tokens += history + 2 * MESSAGE_OVERHEAD
    corrected = draft.budget.corrected
    return Prompt(
        messages=messages,
        tokens=corrected(tokens),
        snippets=[*essentials.files, *(code.ranked if code else ())],
        intent=draft.intent,
        parts=Parts(
            system=corrected(join([essentials.instructions, essentials.guidance]).cost),
            files=corrected(join([files, extra, essentials.attachments]).cost),
            summary=corrected(choice.summary.cost),
            history=corrected(history + pins.cost + essentials.question.cost),
            recall=corrected(recalled.cost),
        ),
        recalled=choice.recalled.ids,
        held_back=tuple(dict.fromkeys(join([system, *turns, last]).held_back)),
        held_back_asked=essentials.attachments.held_back + essentials.question.held_back,
        notices=(*essentials.notices, *(code.notes if code else ())),
        trim_notice=choice.trim_notice,
        window=choice.recent.window,
        left_out=exchanges[0].start if exchanges else len(draft.branch.messages),
        subject=tuple(snippet.source for snippet in code.subject) if code else (),
    )


def _joined_tokens(extra: Passage, recalled: Passage, asking: Passage) -> int:
    """The exact size of the last message, without counting the long block of quotes again."""
    frame = Passage(FRAME, frame_tokens()) if recalled.text else Passage()
    return count_tokens(join([extra, frame, asking]).text) + recalled.tokens - frame.tokens


def _holds(turns: Iterable[Passage], text: str) -> bool:
    return bool(text) and any(turn.text == text for turn in turns)
