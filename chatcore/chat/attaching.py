"""What joins a question without being attached, and what to tell whoever sends a picture."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from hashlib import sha256

from msgspec.structs import replace

from chatcore.chat.actor import Actor
from chatcore.chat.ask import Ask
from chatcore.chat.models import ModelFit
from chatcore.chat.services import Services
from chatcore.errors import ChatcoreError, FileError
from chatcore.history.messages import Attachment
from chatcore.tokens import head
from chatcore.workspace.attachments import attachment_at, text_attachment, together
from chatcore.workspace.files import Workspace
from chatcore.workspace.listing import ATTACHABLE, is_attachable
from chatcore.workspace.mentions import RepoPaths
from chatcore.workspace.secrets import mask

LONG_PASTE_TOKENS = 4_000
NOT_MASKED = "Secrets in a picture are not masked."
CANNOT_SEE = "This model cannot see pictures, so it would get only their names."

_OWN_WORDS = 600
"""The most characters, before or after a paste, that are taken for the question itself."""
_MASKED_CHARACTERS = 8_000
_NUMBER = re.compile(r"\d+")
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*(?:```.*)?\n")


async def with_attachments(services: Services, ask: Ask) -> Ask:
    """A new question, with a long paste and the pictures and PDFs that it names attached.

    Raises MessageTooLong if that makes too many.
    """
    question, rights = ask.question, ask.rights
    text, more, notices = question.content, list[Attachment](), list[str]()
    if len(text) > 3 * _OWN_WORDS:
        model = await _model(services, ask.model)
        budget = model.budget.tokens if model else None
        text, more = await asyncio.to_thread(without_long_paste, text, budget)
        notices += (f"The message is long, so it is attached as {each.name}." for each in more)
    if services.repo and rights.sees_repo and may_name_documents(text):
        workspace = services.repo.workspace
        named, faults = await asyncio.to_thread(named_documents, workspace, text, rights.is_owner)
        more += named
        notices += faults
        notices += [NOT_MASKED] if any(each.is_picture for each in named) else []
    if not (more or notices):
        return ask
    question = replace(question, content=text, attachments=together([*question.attachments, *more]))
    return replace(ask, question=question, notices=tuple(notices))


async def cautions(services: Services, attachments: Sequence[Attachment]) -> list[str]:
    """What to know before sending these."""
    return await _about_pictures(services) if any(a.is_picture for a in attachments) else []


async def cautions_before(
    services: Services, actor: Actor, draft: str, attachments: Sequence[Attachment]
) -> list[str]:
    """`cautions`, also for the pictures that a question names while it is being typed."""
    if services.repo and actor.sees_repo and may_name_documents(draft):
        paths = await asyncio.to_thread(services.repo.workspace.paths, fresh=False)
        if any(not _is_pdf(choices[0]) for choices in _named(paths, draft)):
            return await _about_pictures(services)
    return await cautions(services, attachments)


async def _about_pictures(services: Services) -> list[str]:
    model = await _model(services, None)
    return [CANNOT_SEE if model and model.info.vision is False else NOT_MASKED]


async def _model(services: Services, name: str | None) -> ModelFit | None:
    """None if it cannot be used, which the turn itself reports."""
    try:
        return await services.models.pick(services.settings, name or services.settings.model_for())
    except ChatcoreError:
        return None


def without_long_paste(text: str, budget: int | None) -> tuple[str, list[Attachment]]:
    """A long message as its opening and closing words, and the whole of it as an attachment.

    A question is never cut, whereas an attachment is cut to fit and can be read with a tool.
    """
    tokens = min(LONG_PASTE_TOKENS, (budget or 3 * LONG_PASTE_TOKENS) // 3)
    if head(text, tokens) == text:
        return text, []
    name = f"pasted-{sha256(text.encode()).hexdigest()[:4]}.txt"
    whole = text_attachment(name, text)
    # Masked first, since the cut can part a secret from what gives it away.
    opening = mask(whole.text.strip()[:_MASKED_CHARACTERS]).text[:_OWN_WORDS]
    closing = mask(whole.text.strip()[-_MASKED_CHARACTERS:]).text[-_OWN_WORDS:]
    first, last = _PARAGRAPH_BREAK.split(opening), _PARAGRAPH_BREAK.split(closing)
    words = (
        first[0] if first[1:] else opening.partition("\n")[0],
        f"[The whole message is attached as {name}]",
        last[-1] if last[1:] else closing.rpartition("\n")[2],
    )
    # A line that comes again with other numbers is the log's, and no word of the user's.
    shapes = _NUMBER.sub("0", whole.text)
    kept = (
        part
        for part in words
        if not part.startswith("```") and shapes.count(_NUMBER.sub("0", part) + "\n") < 3
    )
    return "\n\n".join(kept), [whole]


def may_name_documents(question: str) -> bool:
    """Spares most questions a listing of the repo."""
    return any(ending in question.lower() for ending in ATTACHABLE)


def named_documents(
    workspace: Workspace, question: str, by_owner: bool
) -> tuple[list[Attachment], list[str]]:
    """The pictures and PDFs of the repo that a question names, and why any cannot be sent."""
    attachments, problems = [], []
    for choices in dict.fromkeys(_named(workspace.paths(), question)):
        try:
            attachments.append(_document(workspace, choices, by_owner))
        except FileError as error:
            problems.append(str(error))
    return attachments, problems


def _is_pdf(path: str) -> bool:
    return path.lower().endswith(".pdf")


def _named(paths: RepoPaths, question: str) -> Iterator[tuple[str, ...]]:
    mentions = paths.named_in(question)
    for named in mentions.named:
        # A picture cannot be masked, so only an @ sends one.
        is_wanted = named.marked or _is_pdf(named.paths[0])
        if is_wanted and is_attachable(named.paths[0]):
            yield named.paths
    # These may be ignored by git, as screenshots often are.
    yield from ((spelled,) for spelled in mentions.unknown if is_attachable(spelled))


def _document(workspace: Workspace, choices: tuple[str, ...], by_owner: bool) -> Attachment:
    if choices[1:]:
        raise FileError(f"Several files have that name: {', '.join(choices[:8])}. Name one.")
    path = workspace.resolve(choices[0], named_by_owner=by_owner)
    if not (workspace.root / path).exists():
        closest = workspace.paths(fresh=False).closest(path)
        hint = f" Did you mean {closest}?" if closest else ""
        raise FileError(f"There is no file {path} in {workspace.name}.{hint}")
    return attachment_at(workspace.root / path, name=path)
