"""Making room in a prompt: old code and results go first, then steps, then whole exchanges."""

from collections.abc import Callable, Sequence
from itertools import groupby

from msgspec.structs import replace

from chatcore.errors import MessageTooLong
from chatcore.prompt.blocks import Block, call_text, size
from chatcore.prompt.budget import share
from chatcore.prompt.passages import Passage, join
from chatcore.prompt.past import without_echoes
from chatcore.prompt.trim import trim
from chatcore.providers.protocol import ToolCall
from chatcore.tokens import MESSAGE_OVERHEAD, count_tokens

_OLD_MESSAGE_TOKENS = 350
_LABEL_TOKENS = 60
_FULL_AFTER_A_TRIM = 0.7
_NEWEST_EXCHANGE_SHARE = 0.125
_FETCHED = ("code", "recall", "result")


def compacted(past: Sequence[Block], target: int, room: int, exchanges: int) -> list[Block]:
    """Earlier turns, brought down to `target` tokens and that many exchanges.

    The newest exchange may pass `target`, up to `room`.
    """
    target = min(target, room)
    groups = _by_exchange(_until(past, target, as_note))
    for lighter in (_without_steps, _shortened):
        excess = sum(map(size, groups)) - target
        for at, group in enumerate(groups[:-1]):
            if excess > 0:
                groups[at] = lighter(group)
                excess -= size(group) - size(groups[at])
    if not groups:
        return []
    *older, newest = groups
    if size(newest) > room:
        newest = _squeezed(_without_steps(newest), room)
    kept = _newest_that_fit(older, target - size(newest), exchanges - 1) if newest else []
    return without_echoes([*kept, *newest])


def within_turn(blocks: Sequence[Block], tokens: int) -> list[Block]:
    """A prompt that outgrew `tokens` during its turn, with room for more steps.

    Raises MessageTooLong if the last step alone cannot be made to fit.
    """
    current = blocks[-1].exchange
    # What told of a changed file may outlast the lines that it spoke of.
    lasting = [replace(b, lines=()) if b.kind == "changes" else b for b in blocks if not b.exchange]
    past = [block for block in blocks if block.exchange not in ("", current)]
    own = [block for block in blocks if block.exchange == current]
    room, target = tokens - size(lasting), int(tokens * _FULL_AFTER_A_TRIM) - size(lasting)

    for_past = max(room - size(own), min(int(tokens * _NEWEST_EXCHANGE_SHARE), room // 4))
    past = compacted(past, target - size(own), for_past, len(past))
    room, target = room - size(past), target - size(past)
    if size(own) > room:
        last_step = _last_step(own)
        newest = own[last_step:]
        own = [*_until(own[:last_step], target - size(newest), as_note), *newest]
    if size(own) > room:
        own = _without_steps(own)
    if size(own) > room:
        # Without a closing note the request would end on the model's words, which servers refuse.
        closing = [block for block in own[-1:] if (block.role, block.kind) == ("user", "note")]
        if not (own := _squeezed(own, room - size(closing), whole="question")):
            raise MessageTooLong(
                "The model's last step does not fit the budget. Raise the limit (--max-tokens)."
            )
        own += closing
    front = [block for block in lasting if block.role != "user"]
    return without_echoes([*front, *past, *lasting[len(front) :], *own])


def as_note(block: Block, reason: str = "to make room") -> Block:
    """One line in the place of code, quotes or a result, which can all be fetched again."""
    if block.kind not in _FETCHED:
        return block
    label = Passage.plain(block.label).within(_LABEL_TOKENS).text
    note = Passage.plain(f"[Removed {reason}: {label}]")
    if note.tokens >= block.tokens and not (block.lines or block.paths):
        return block
    kept = {"exchange": block.exchange, "label": block.label, "answers": block.answers}
    return Block.of(block.role, "note", note, **kept)


def _until(blocks: Sequence[Block], target: int, lighter: Callable[[Block], Block]) -> list[Block]:
    excess, changed = size(blocks) - target, []
    for block in blocks:
        changed.append(lighter(block) if excess > 0 else block)
        excess -= block.cost - changed[-1].cost
    return changed


def _by_exchange(blocks: Sequence[Block]) -> list[list[Block]]:
    return [list(group) for _, group in groupby(blocks, lambda block: block.exchange)]


def _last_step(exchange: Sequence[Block]) -> int:
    steps = (at for at, block in enumerate(exchange) if block.kind == "step")
    return max(steps, default=len(exchange))


def _without_steps(exchange: Sequence[Block]) -> list[Block]:
    """The question and the last step, which takes over the words of the steps before it."""
    steps = [at for at, block in enumerate(exchange) if block.kind == "step"]
    if len(steps) < 2:
        return list(exchange)
    first, last, id = steps[0], steps[-1], exchange[0].exchange
    asking, between = list(exchange[:first]), exchange[first:last]
    if done := "; ".join(block.label for block in between if block.role == "tool"):
        labels = Passage.plain(done).within(2 * _LABEL_TOKENS).text
        note = Passage.plain(f"[Removed to make room, from your reply to this: {labels}]")
        asking.insert(-1, Block.of("user", "note", note, exchange=id))
    words = join(Passage.plain(exchange[at].text) for at in steps)
    step = Block.of("assistant", "step", words, exchange=id, calls=exchange[last].calls)
    return [*asking, step, *exchange[last + 1 :]]


def _shortened(exchange: Sequence[Block]) -> list[Block]:
    """Old notes tell of nothing that the model could still use."""
    spoken = [block for block in exchange if block.kind != "note" or block.role != "user"]
    return [_cut(block, _OLD_MESSAGE_TOKENS) for block in spoken]


def _squeezed(exchange: Sequence[Block], room: int, whole: str = "") -> list[Block]:
    """Each block cut to its share of `room`, but for those of one kind. Empty if that fails."""
    blocks = [block for block in exchange if block.kind != "note" or block.role != "user"]
    fixed = size(block for block in blocks if block.kind == whole)
    rooms = iter(share(room - fixed, [block.cost for block in blocks if block.kind != whole]))
    cut = [b if b.kind == whole else _cut(b, next(rooms) - MESSAGE_OVERHEAD) for b in blocks]
    cut = [block for block in cut if block.text or block.role != "user"]
    is_sound = all(block.text or block.calls for block in cut) and cut[:1] and cut[0].role == "user"
    return cut if is_sound and size(cut) <= room else []


def _cut(block: Block, tokens: int) -> Block:
    if block.tokens <= tokens:
        return block
    text = Passage(block.text, count_tokens(block.text), block.held_back)
    frames = Block.of("assistant", "step", Passage(), calls=_bare(block.calls)).tokens
    rooms = share(
        tokens - frames, [text.tokens, *(count_tokens(call_text(c)) for c in block.calls)]
    )
    calls = tuple(map(_cut_call, block.calls, rooms[1:]))
    kept = {"exchange": block.exchange, "label": block.label, "answers": block.answers}
    return Block.of(block.role, block.kind, text.within(rooms[0]), calls=calls, is_cut=True, **kept)


def _bare(calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
    return tuple(replace(call, name=call.name[:64], arguments={}) for call in calls)


def _cut_call(call: ToolCall, tokens: int) -> ToolCall:
    long = {name: value for name, value in call.arguments.items() if len(str(value)) > 200}
    brief = replace(call, arguments=call.arguments | dict.fromkeys(long, "[cut to make room]"))
    fitting = (each for each in (call, brief) if count_tokens(call_text(each)) <= tokens)
    return next(fitting, _bare([call])[0])


def _newest_that_fit(older: Sequence[Sequence[Block]], tokens: int, most: int) -> list[Block]:
    # A pair of messages stands for each exchange, since `trim` knows nothing of calls or pictures.
    sizes = {str(at): size(exchange) for at, exchange in enumerate(older)} | {"": 0}
    pairs = [
        {"role": role, "content": content}
        for at in range(len(older))
        for role, content in (("user", str(at)), ("assistant", ""))
    ]
    kept = trim(pairs, max(tokens, 0), sizes.__getitem__, 2 * most)
    return [block for exchange in older[len(older) - len(kept) // 2 :] for block in exchange]
