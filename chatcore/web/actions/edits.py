"""The conversation's edits: listing them, and deciding on those that the page names."""

from chatcore.chat import decisions
from chatcore.web.proposals import file_outline, file_view, proposal_view
from chatcore.web.tab import Tab
from chatcore.web.views import View


def changes(tab: Tab, *, replies: list[str]) -> View:
    """For the panel, all that the conversation changed; and the cards of those replies."""
    if not tab.core.repo:
        return {"files": [], "cards": {}}
    cards = decisions.proposals_of(tab.session, replies)
    return {
        "files": [*map(file_outline, decisions.history(tab.session).files)],
        "cards": {id: proposal_view(cards[id]) if id in cards else None for id in replies},
    }


def diffs(tab: Tab, *, ids: list[int]) -> list[View]:
    return [file_view(file) for file in decisions.history(tab.session).files if file.id in ids]


def accept(tab: Tab, *, ids: list[int], again: bool = False) -> View:
    decisions.accept(tab.session, ids, again)
    return {"tests": decisions.tests_on_offer(tab.session)}


def reject(tab: Tab, *, ids: list[int]) -> None:
    decisions.reject(tab.session, ids)


def undo(tab: Tab, *, steps: list[int]) -> None:
    decisions.undo(tab.session, steps)


def bring_back(tab: Tab, *, ids: list[int]) -> None:
    decisions.bring_back(tab.session, ids)
