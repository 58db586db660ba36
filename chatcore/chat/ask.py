"""A question on its way to becoming a turn."""

from collections.abc import Iterable

from msgspec import Struct

from chatcore.chat.actor import Actor
from chatcore.errors import ChatcoreError, MessageTooLong
from chatcore.history.messages import Attachment, Intent, Message, now

MAX_ATTACHED_CHARACTERS = 5_000_000
MAX_ATTACHMENTS = 20


class Ask(Struct, frozen=True):
    question: Message
    actor: Actor
    placed: bool = False
    """The question has its parent already. Otherwise it goes after whatever is last by then."""
    model: str | None = None
    intent: Intent | None = None
    masked: bool = True


def question_from(text: str, actor: Actor, attachments: Iterable[Attachment] = ()) -> Message:
    attached = tuple(Attachment(storable(a.name), storable(a.text)) for a in attachments)
    if not text.strip():
        raise ChatcoreError("Type a question first.")
    if len(attached) > MAX_ATTACHMENTS:
        raise MessageTooLong(f"A message can have at most {MAX_ATTACHMENTS} attachments.")
    if sum(len(attachment.text) for attachment in attached) > MAX_ATTACHED_CHARACTERS:
        raise MessageTooLong(
            f"A message's attachments can have at most {MAX_ATTACHED_CHARACTERS:,} characters."
        )
    return Message("user", storable(text), now(), author=actor.name, attachments=attached)


def storable(text: str) -> str:
    # Browsers and command lines can hand over lone surrogates, which UTF-8 cannot hold.
    return text.encode(errors="replace").decode().replace("\r\n", "\n")
