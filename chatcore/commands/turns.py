"""Commands that choose the model, or ask it again."""

from typing import cast, get_args

from chatcore.commands.call import Call, Choice, Outcome
from chatcore.errors import ChatcoreError
from chatcore.history.messages import Intent
from chatcore.settings import with_setting


def model(call: Call) -> Outcome:
    core = call.core
    if call.argument:
        chosen = core.loop.run(core.models.registry.checked(core.choose_model(call.argument).id))
        return Outcome(f"Now using {chosen.id}, on {chosen.destination}. {chosen.note}".strip())
    try:
        current = core.model()
        lines = [f"Using {current.id}, on {current.destination}."]
    except ChatcoreError as error:
        lines = [str(error)]
    offers = core.offers()
    lines += [f"{offer.provider}: {offer.problem}" for offer in offers if offer.problem]
    choices = tuple(
        Choice(
            name,
            f"/model {name}",
            f"{offer.destination} · {offer.details.get(name, '')}".rstrip(" ·"),
        )
        for offer in offers
        for name in offer.models
    )
    return Outcome("\n".join(lines), choices=choices)


def effort(call: Call) -> Outcome:
    core = call.core
    if call.argument:
        core.settings = with_setting(core.settings, "defaults.effort", call.argument.lower())
        core.announce()
    return Outcome(f"Effort: {core.settings.effort or 'auto, so the model decides'}.")


def retry(call: Call) -> Outcome:
    word = call.argument.lower()
    intent = cast(Intent, word) if word in get_args(Intent) else None
    name = None if intent else call.argument or None
    if name and call.actor.is_owner:
        # A slip of the pen must not put a failure in the place of a good answer.
        call.core.model(name)
    return Outcome(
        turn=call.session.retry(actor=call.actor, model=name, intent=intent, listener=call.listener)
    )


def unmask(call: Call) -> Outcome:
    return Outcome(turn=call.session.retry(masked=False, listener=call.listener))
