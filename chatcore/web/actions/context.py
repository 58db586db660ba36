"""What goes into the prompt."""

from chatcore.chat.report import context_report, warm_up
from chatcore.tokens import count_tokens
from chatcore.web.tab import Tab
from chatcore.web.views import View

_CHARTED_MESSAGES = 80


def context(tab: Tab) -> View:
    session = tab.session
    report = context_report(session, tab.actor)
    replies = [m for m in session.messages[-_CHARTED_MESSAGES:] if m.role == "assistant"]
    plain = (
        *("limit", "tokens", "parts", "sent", "stored", "gathered", "summary", "held_back"),
        *("notices", "usage", "refreshed", "cache_hit_rate", "pinned_files", "dropped_files"),
    )
    oldest = report.oldest
    return {name: getattr(report, name) for name in plain} | {
        "oldest": oldest and {"id": oldest.id, "timestamp": oldest.timestamp},
        "left_out": oldest and session.tree.position(oldest.id),
        "turns": [{"usage": m.usage, "largest": m.largest_request} for m in replies if m.usage],
        "last_reply": replies[-1].id if replies else None,
    }


def get_ready(tab: Tab) -> None:
    """Called once a conversation is drawn, while its reader thinks of a question."""
    warm_up(tab.session)


def prompt(tab: Tab, *, message: str) -> list[View]:
    parts = tab.session.prompt_of(message, tab.actor)
    return [{**part, "tokens": count_tokens(part["content"])} for part in parts]


def pin_message(tab: Tab, *, message: str, pinned: bool) -> None:
    tab.session.pin_message(message, pinned)


def set_summary(tab: Tab, *, text: str) -> None:
    tab.session.set_summary(text)
