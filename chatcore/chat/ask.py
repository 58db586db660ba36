"""A question on its way to becoming a turn."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from chatcore.chat.actor import Actor
from chatcore.errors import ChatcoreError
from chatcore.history.messages import Attachment, Intent, Message, new_id, now
from chatcore.text import normalised
from chatcore.workspace.attachments import together


class OwnCommand(Struct, frozen=True):
    """A shell command that the owner runs. It is never stored in a form that could run again."""

    line: str
    is_test: bool = False
    asks_first: bool = False
    """The owner has not typed it just now, so it needs their yes."""


class Ask(Struct, frozen=True):
    question: Message
    actor: Actor
    placed: bool = False
    """The question has its parent already. Otherwise it goes after whatever is last by then."""
    model: str | None = None
    intent: Intent | None = None
    masked: bool = True
    command: OwnCommand | None = None
    """Run this, instead of asking a model."""
    notices: tuple[str, ...] = ()
    """About the files that it names."""

    @property
    def interrupts(self) -> bool:
        """Whether a reply that is using tools gives way to it after its current step."""
        return self.actor.is_owner and not self.placed and not self.command

    def repeats(self, other: "Ask") -> bool:
        """Whether the two are one request, as after a second click or a dropped connection."""

        def request(ask: Ask) -> tuple[object, ...]:
            return ask.question.id, ask.actor.guest, ask.model, ask.intent, ask.masked

        return request(self) == request(other)

    @property
    def rights(self) -> Actor:
        """A guest's question keeps a guest's rights, also when the owner asks it again."""
        question = self.question
        if self.actor.is_owner and question.author:
            return Actor(question.author, question.author, question.sees_repo)
        return self.actor


def question_from(
    text: str, actor: Actor, attachments: Iterable[Attachment] = (), id: str | None = None
) -> Message:
    attached = together(
        replace(each, name=normalised(each.name), text=normalised(each.text))
        for each in attachments
    )
    if not (text.strip() or attached):
        raise ChatcoreError("Type a question first.")
    text = text if text.strip() else f"[Attached: {', '.join(each.name for each in attached)}]"
    question = Message("user", normalised(text), now(), id=id or new_id(), attachments=attached)
    if actor.is_owner:
        return question
    return replace(question, author=actor.name or "Guest", sees_repo=actor.sees_repo)
