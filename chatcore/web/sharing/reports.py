"""What the owner is told about a link."""

from datetime import UTC, datetime

from chatcore.chat.core import Core
from chatcore.chat.sharing import GuestReport, LinkReport
from chatcore.history.links import LinkRecord, LinkStore, Spent
from chatcore.web.sharing.link import Link

_FILES_NAMED = 5


def report(core: Core, record: LinkRecord, link: Link | None, note: str) -> LinkReport:
    """`link` is None if this process does not serve it, and then `note` says why."""
    store, header = LinkStore(core.store), core.store.header(record.conversation)
    guests = store.guests(record.id)
    connected = {tab.actor.guest for tab in list(link.tabs)} if link else set()
    notes = [_what_questions_see(link), note] if link else []
    if link and link.allowance.is_used_up:
        notes.insert(0, "Its tokens are used up. Share again for a new link.")
    return LinkReport(
        id=record.id,
        url=record.url,
        terms=record.terms,
        conversation=record.conversation,
        title=header.title if header else "",
        expires=datetime.fromtimestamp(record.expires, UTC),
        notes=tuple(filter(None, notes)),
        spent=sum((guest.spent for guest in guests), Spent()),
        max_tokens=record.limits.max_tokens,
        guests=tuple(GuestReport(each.label, each.id in connected, each.spent) for each in guests),
        problem="" if link else note,
        downloaders=len(store.guests_with_work(record)) if record.ending else 0,
        downloads_end=datetime.fromtimestamp(record.downloads_end, UTC),
    )


def _what_questions_see(link: Link) -> str:
    if link.record.terms.role == "watch":
        return ""
    if link.record.terms.opens_repo:
        return "The repo is open to their questions, except for ignored and secret files."
    paths = link.redactor.pinned_files()
    named = ", ".join(paths[:_FILES_NAMED]) or "none"
    if len(paths) > _FILES_NAMED:
        named += f" and {len(paths) - _FILES_NAMED} more"
    return f"Their questions see only the files pinned in this conversation (now: {named})."
