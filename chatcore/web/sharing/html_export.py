"""A conversation as one HTML file, which runs no script and fetches nothing."""

from html import escape
from pathlib import Path

from chatcore.chat.events import ending_note
from chatcore.chat.session import Session
from chatcore.history.messages import Conversation, Message
from chatcore.web import markup
from chatcore.web.sharing.redactors import SharedRedactor

_STYLE = Path(__file__).parent / "static" / "export.css"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


def masked_html(session: Session) -> str:
    """What a guest would see of the owner's conversation, with the names of its sources."""
    return as_html(SharedRedactor(session, opens_repo=True).conversation(session.conversation()))


def as_html(conversation: Conversation) -> str:
    title = escape(conversation.title or "Conversation")
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="content-security-policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{title}</title><style>{_STYLE.read_text('utf-8')}</style></head>",
            f'<body><main><h1 dir="auto">{title}</h1>',
            *map(_article, conversation.messages),
            "</main></body></html>\n",
        ]
    )


def _article(message: Message) -> str:
    speaker = message.author or message.model or message.role.capitalize()
    day = message.timestamp.partition("T")[0]
    render = markup.render_typed if message.role == "user" else markup.render
    notes = [*(f"Attached: {each.name}" for each in message.attachments), ending_note(message)]
    sources = [f"{source.path}:{source.start}-{source.end}" for source in message.sources]
    return "".join(
        [
            f'<article class="{message.role}">',
            f"<header><b>{escape(speaker)}</b> {escape(day)}</header>",
            _folded("Reasoning", markup.render(message.reasoning)),
            render(message.content),
            *(f'<p class="note">{escape(note)}</p>' for note in notes if note),
            _folded("Sources", "<br>".join(map(escape, sources))),
            "</article>",
        ]
    )


def _folded(label: str, html: str) -> str:
    return f"<details><summary>{label}</summary>{html}</details>" if html else ""
