"""Sharing the budget between code, recall and history, and laying the prompt out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from chatcore.history.messages import Intent, Source
from chatcore.history.store import Window
from chatcore.prompt.essentials import Draft, Essentials, fit_essentials
from chatcore.prompt.passages import SEPARATOR_TOKENS, Passage, join
from chatcore.prompt.recall import Recall
from chatcore.prompt.summaries import SUMMARY_SHARE
from chatcore.prompt.window import Exchange, Recent
from chatcore.providers.protocol import PromptMessage
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens
from chatcore.workspace.retrieval import Gathered
from chatcore.workspace.snippets import Snippet

Gather = Callable[[int, int], Gathered | None]
"""Finds code, given the tokens for the subject and those for this turn's extras."""

_FULL = 0.95
_SUBJECT_SHARE = 0.4
_LEAST_EXTRA_SHARE = 0.12
"""New code may push history out up to this share of the budget, and no further."""
_RECALL_SHARE = 0.7
_RECALL_SHARE_BESIDE_CODE = 0.3
_JOINING_SHARE = 0.02
"""Kept back from code for the blank lines between snippets."""


@dataclass(frozen=True)
class Parts:
    """A prompt's tokens, by what they are spent on."""

    system: int = 0
    files: int = 0
    summary: int = 0
    history: int = 0
    recall: int = 0


@dataclass(frozen=True)
class Prompt:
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
    notices: tuple[str, ...]
    window: Window
    left_out: int
    """How many of the branch's oldest messages are before the window."""
    subject: tuple[Source, ...]


@dataclass(frozen=True)
class _Choice:
    """What fills the room that the essentials leave."""

    summary: Passage
    code: Gathered | None
    recent: Recent
    recalled: Passage
    recalled_ids: tuple[str, ...]
    notices: Sequence[str]


def assemble(draft: Draft, gather: Gather, recall: Recall) -> Prompt:
    """The prompt for a draft, never above its budget. Raises MessageTooLong."""
    recent = Recent.of(draft.branch, draft.window, draft.budget)
    essentials = fit_essentials(draft, recent.exchanges[0] if recent.exchanges else None)
    return _lay_out(draft, essentials, _choose(draft, essentials, recent, gather, recall))


def _choose(
    draft: Draft, essentials: Essentials, recent: Recent, gather: Gather, recall: Recall
) -> _Choice:
    budget, branch, question = draft.budget, draft.branch, draft.question.content
    summary = _summary(draft, essentials.free)
    free = essentials.free - summary.cost
    automatic = _automatic_tokens(draft, essentials, recent, free)

    # The subject's room ignores history, so that it stays the same while the subject lasts.
    subject_room = min(int(budget.tokens * _SUBJECT_SHARE), automatic)
    if budget.quick_tokens:
        subject_room = min(budget.quick_tokens // 2, subject_room)
    start = recent.exchanges[-1].start if recent.exchanges else 0
    bearing = recall.strength(branch.messages, start, question) if start else 0.0
    for_recall = int(budget.tokens * _RECALL_SHARE_BESIDE_CODE * bearing**2)
    spare = int(free - budget.tokens * (1 - _FULL)) - subject_room - recent.older_tokens
    if not recent.older_tokens:
        spare = free - subject_room
    extra_room = max(spare - for_recall, int(budget.tokens * _LEAST_EXTRA_SHARE))
    extra_room = min(extra_room, automatic - subject_room)
    code = gather(*(int(room * (1 - _JOINING_SHARE)) for room in (subject_room, extra_room)))
    code = code and _within(code, automatic)
    code_tokens = _snippets(code.ranked).cost if code else 0
    free -= code_tokens

    if not code_tokens:
        for_recall = int(free * _RECALL_SHARE * bearing)
    for_recall = min(for_recall, automatic - code_tokens)
    notices = []
    used = budget.tokens - free + recent.older_tokens
    crowded = recent.older_tokens and used + for_recall // 2 > budget.tokens * _FULL
    if crowded or recent.over_message_limit:
        recent = recent.trimmed(branch, free - for_recall, budget)
        notices = _trim_notice(draft, recent, start if crowded else None, used + for_recall // 2)
        start = recent.exchanges[-1].start
    free -= recent.older_tokens

    room = min(for_recall if code_tokens else free, free, automatic - code_tokens)
    if not (start and room > 0 and recall.strength(branch.messages, start, question)):
        return _Choice(summary, code, recent, Passage(), (), notices)
    pinned = {message.id for message in branch.pinned}
    found = recall.select(branch.messages, start, question, room - SEPARATOR_TOKENS, pinned)
    recalled = Passage.masked(found.text, "a recalled message").within(room - SEPARATOR_TOKENS)
    return _Choice(summary, code, recent, recalled, found.ids, notices)


def _summary(draft: Draft, free: int) -> Passage:
    if not draft.summary or draft.branch.position(draft.summary.through) is None:
        return Passage()
    text = f"Summary of the earlier conversation:\n{draft.summary.text}"
    room = min(int(draft.budget.tokens * SUMMARY_SHARE), free - SEPARATOR_TOKENS)
    return Passage.masked(text, "the summary").within(room) if draft.summary.text else Passage()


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


def _trim_notice(draft: Draft, recent: Recent, start_before: int | None, used: int) -> list[str]:
    budget, left_out = draft.budget, recent.exchanges[-1].start
    action = f"leaving out the {left_out:,} oldest messages"
    if start_before is None:
        return [f"Context at its limit of {budget.max_messages:,} messages: {action}"]
    if left_out <= start_before:
        action = "shortening older messages"
    used = min(budget.corrected(used), budget.limit)
    return [f"Context at {used / budget.limit:.0%} ({used:,}/{budget.limit:,}): {action}"]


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
    last = join(
        [extra, choice.recalled, essentials.guidance, essentials.attachments, essentials.question]
    )

    messages: list[PromptMessage] = [{"role": "system", "content": system.text}]
    for exchange in exchanges:
        messages.append({"role": "user", "content": exchange.question.text})
        messages.append({"role": "assistant", "content": exchange.answer.text})
    messages.append({"role": "user", "content": last.text})

    history = sum(exchange.tokens for exchange in exchanges)
    tokens = count_tokens(system.text) + count_tokens(last.text) + 2 * MESSAGE_OVERHEAD + history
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
            recall=corrected(choice.recalled.cost),
        ),
        recalled=choice.recalled_ids,
        held_back=tuple(dict.fromkeys(join([system, *turns, last]).held_back)),
        notices=(*essentials.notices, *(code.notes if code else ()), *choice.notices),
        window=choice.recent.window,
        left_out=exchanges[0].start if exchanges else len(draft.branch.messages),
        subject=tuple(snippet.source for snippet in code.subject) if code else (),
    )


def _holds(turns: Iterable[Passage], text: str) -> bool:
    return bool(text) and any(turn.text == text for turn in turns)
