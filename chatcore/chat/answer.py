"""The loop of a turn."""

from collections.abc import Awaitable, Callable

from chatcore.chat.growing_prompt import GrowingPrompt
from chatcore.chat.reply import Ending, Reply
from chatcore.chat.steps import Steps
from chatcore.prompt.instructions import CONTINUE, MAX_STEPS, THOUGHT_TOO_LONG
from chatcore.tools.registry import Toolbox

MAX_CONTINUATIONS = 2

_ENDINGS = {
    "length": Ending("cut"),
    "filtered": Ending("cut", "[cut off by the provider's content filter]"),
}


async def answer(
    prompt: GrowingPrompt,
    steps: Steps,
    tools: Toolbox,
    reply: Reply,
    *,
    is_interrupted: Callable[[], bool],
    take_edits: Callable[[], Awaitable[None]],
    most_steps: int = MAX_STEPS,
    objection: Callable[[], Awaitable[str]] | None = None,
) -> Ending:
    """Ask the model, and answer its calls, until it has said what it has to say.

    An `objection` to what it said gets it one more try.
    """
    taken, was_cut, continuations = 0, False, MAX_CONTINUATIONS
    while True:
        step = await steps.take(prompt, may_call=taken < most_steps, mid_sentence=was_cut)
        was_cut = step.finish.reason == "length" and not step.calls
        if step.calls:
            taken += 1
            prompt.add_step(step.text, step.calls, step.finish.echo)
            reply.add_calls(step.calls)
            await take_edits()
            await tools.run(step.calls, prompt.room_for_each(len(step.calls)), prompt.add_result)
            if is_interrupted():
                return Ending("done", "[paused to read your next message]")
            prompt.end_step(is_last=taken == most_steps)
        elif was_cut and continuations:
            continuations -= 1
            prompt.add_step(step.text, (), echo=None)
            prompt.add_note(CONTINUE if step.text.strip() else THOUGHT_TOO_LONG)
        elif taken == most_steps:
            return Ending("cut", f'[paused after {most_steps} steps; say "continue" to go on]')
        elif objection and step.finish.reason == "stop" and (note := await objection()):
            objection = None
            prompt.add_step(step.text, (), echo=None)
            prompt.add_note(note)
        else:
            return _ENDINGS.get(step.finish.reason, Ending("done"))
