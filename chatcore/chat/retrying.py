"""Which model answers a question again."""

from chatcore.chat.record import Record
from chatcore.chat.services import Services
from chatcore.errors import ChatcoreError
from chatcore.history.messages import Intent, Message


def model_for_retry(
    services: Services, record: Record, reply: Message, intent: Intent | None
) -> str | None:
    """The one that gave `reply`, since the default may be a host that the user had avoided.

    None stands for the chat's own model. Blocks.
    """
    settings, models = services.settings, services.models
    is_rerouted = intent and settings.model_for(intent) != settings.model_for()
    if not reply.model or is_rerouted or models.chosen_at > reply.timestamp:
        return None
    went_to = record.prompts.destination(reply.id)
    if not went_to:
        # It came from a file, which chooses no model, or it failed before anything was sent.
        if reply.status != "failed" or reply.model == settings.model_for(reply.intent):
            return None
        raise _which_model(f"That reply was asked of {reply.model}, which is not the chat's model.")
    # Without the --base-url of an earlier run, the same name means the provider itself.
    now_at = services.loop.run(models.registry.resolve(reply.model)).destination
    if now_at != went_to:
        raise _which_model(f"{reply.model} was on {went_to} then, and is on {now_at} now.")
    return reply.model


def _which_model(cause: str) -> ChatcoreError:
    return ChatcoreError(f"{cause} Say which model should answer, with /retry MODEL or /model.")
