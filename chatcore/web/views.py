"""Messages as the page's script draws them. Every `html` here is escaped already."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from chatcore.chat.decisions import proposals_of
from chatcore.chat.events import ending_note
from chatcore.chat.own_command import fix_request
from chatcore.chat.session import Session
from chatcore.history.messages import Message, title_from
from chatcore.history.queued import QueuedQuestion
from chatcore.web import markup, timeline
from chatcore.web.proposals import proposal_view as proposal_view
from chatcore.web.viewer import Redactor

View = dict[str, Any]

PAGE_MESSAGES = 20
PAGE_CHARACTERS = 12_000
"""A page of the transcript ends at whichever comes first. Scrolling loads the next."""

_QUEUED_CHARACTERS = 400
_PLAIN_FIELDS = (
    *("id", "parent", "role", "content", "timestamp", "status", "pinned", "author"),
    *("model", "intent", "usage", "sources", "own_command"),
)

_rendered = lru_cache(maxsize=128)(markup.render)


def page_length(messages: Iterable[Message]) -> int:
    """How many of these, taken in order, make one page."""
    count = characters = 0
    for message in messages:
        if count == PAGE_MESSAGES or (characters > PAGE_CHARACTERS and count % 2 == 0):
            break
        count += 1
        characters += len(message.content)
    return count


def outline(session: Session, redactor: Redactor, message: Message) -> View:
    """A message without its rendered text and its proposal."""
    message = redactor.message(message)
    view = {name: value for name in _PLAIN_FIELDS if (value := getattr(message, name))}
    known = session.tree.by_id
    recalled = [redactor.message(known[id]) for id in message.recalled if id in known]
    versions = session.tree.siblings(message)
    return view | {
        "content": "" if message.status == "streaming" else message.content,
        "note": ending_note(message),
        "fix_request": fix_request(message),
        "steps": [] if message.own_command else timeline.rows(message),
        "seconds": timeline.seconds_taken(message),
        "attachments": [attachment.name for attachment in message.attachments],
        "has_pictures": any(attachment.is_picture for attachment in message.attachments),
        "recalled": [
            {"id": m.id, "excerpt": title_from(m.content), "timestamp": m.timestamp}
            for m in recalled
        ],
        "versions": versions if len(versions) > 1 else None,
    }


def message_views(session: Session, redactor: Redactor, messages: Sequence[Message]) -> list[View]:
    replies = [message.id for message in messages if message.role == "assistant"]
    proposals = proposals_of(session, replies) if replies and redactor.shows_proposals else {}
    views = []
    for message in messages:
        view = outline(session, redactor, message) | _rendered_text(redactor, message)
        if message.id in proposals:
            view["proposal"] = proposal_view(proposals[message.id])
        views.append(view)
    return views


def queue_view(session: Session, redactor: Redactor) -> list[View]:
    return [
        {
            "id": (question := queued.question).id,
            "kind": _kind_of(queued, session),
            "text": redactor.text(question.content)[:_QUEUED_CHARACTERS],
            "author": question.author,
            "sender": sender_mark(queued.guest),
            "attachments": len(question.attachments),
            "problem": redactor.text(queued.problem),
        }
        for queued in session.waiting()
    ]


def sender_mark(guest: str) -> str:
    """Lets a tab tell its own questions, without showing any guest's id. Empty for the owner."""
    return guest and hashlib.sha256(guest.encode()).hexdigest()[:16]


def _kind_of(queued: QueuedQuestion, session: Session) -> str:
    if queued.question.id in session.tree.by_id:
        return "again"
    return "edited" if queued.placed else "new"


def _rendered_text(redactor: Redactor, message: Message) -> View:
    seen = redactor.message(message)
    start = timeline.answer_start(seen)
    if message.status == "streaming":
        text, reasoning = (
            redactor.streaming_text(message.content[start:]),
            redactor.streaming_text(message.reasoning),
        )
        return {"text_html": markup.render(text), "reasoning_html": markup.render(reasoning)}
    render = markup.render_typed if message.role == "user" else _rendered
    return {"text_html": render(seen.content[start:]), "reasoning_html": _rendered(seen.reasoning)}
