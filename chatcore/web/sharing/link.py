"""One link: its secret, its terms, and the guests who came through it."""

import hmac
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from chatcore.chat.core import Core
from chatcore.chat.session import Session
from chatcore.chat.sharing import LinkReport, ShareError, Terms
from chatcore.errors import StoreError
from chatcore.web.gate import same_secret
from chatcore.web.sharing.addresses import Address
from chatcore.web.sharing.allowance import Allowance
from chatcore.web.sharing.guest import Guest
from chatcore.web.sharing.lenses import GuestLens, SharedLens

MAX_GUESTS = 1_000
MAX_HOURS = 24 * 365

_FILES_NAMED = 5


class Link:
    def __init__(self, session: Session, terms: Terms, address: Address) -> None:
        settings = session.core.settings
        self.session = session
        """The conversation that is shared or, for a demo, the one whose pinned files are lent."""
        self.terms = terms
        self.address = address
        self.id = secrets.token_hex(4)
        self.token = secrets.token_urlsafe(24)
        self.expires = time.time() + min(settings.share_hours, MAX_HOURS) * 3600
        self.allowance = Allowance(settings)
        self.lens = GuestLens(session) if self.is_demo else SharedLens(session, terms.opens_repo)
        self.guests: dict[str, Guest] = {}
        # Guests know the token, so it cannot be what signs their cookies.
        self._key = secrets.token_bytes(32)
        self._guest_prefix = f"{int(self.expires)}-{self.id}-"
        self._ended = ""

    @property
    def is_demo(self) -> bool:
        return self.terms.role == "demo"

    @property
    def ending(self) -> str:
        """Why the link no longer works; empty while it does."""
        if self._ended:
            return self._ended
        if time.time() >= self.expires:
            return "This link has expired."
        if self.session.deleted and not self.is_demo:
            return "The owner has deleted this conversation."
        return ""

    def new_cookie(self) -> str:
        """Nothing is kept for it until a page connects, so link previews make no guests."""
        return self._signed(secrets.token_hex(12))

    def issued(self, cookie: str) -> bool:
        return same_secret(cookie, self._signed(cookie.partition(".")[0]))

    def guest(self, cookie: str) -> Guest:
        id = self._guest_prefix + cookie.partition(".")[0]
        if id not in self.guests:
            self.guests[id] = Guest(self, id)
        return self.guests[id]

    def check_room(self, cookie: str) -> None:
        known = self._guest_prefix + cookie.partition(".")[0] in self.guests
        if not known and len(self.guests) >= MAX_GUESTS:
            raise ShareError(f"This link has had its {MAX_GUESTS:,} guests. Ask for a new one.")

    def end(self, reason: str) -> None:
        """Cut the tabs off, stop the guests' turns, and delete their own conversations."""
        self._ended = reason
        for guest in list(self.guests.values()):
            for tab in list(guest.tabs):
                tab.close(reason)
        core = self.session.core
        core.loop.run(self.allowance.close(reason))
        delete_conversations(core, lambda guest: guest.startswith(self._guest_prefix))

    def report(self) -> LinkReport:
        return LinkReport(
            id=self.id,
            url=f"{self.address.url}/{self.id}/?token={self.token}",
            terms=self.terms,
            conversation=self.session.id,
            title=self.session.title,
            expires=datetime.fromtimestamp(self.expires, UTC),
            notes=tuple(filter(None, [self._what_questions_see(), self.address.note])),
            spent=self.allowance.spent,
            max_tokens=self.allowance.max_tokens,
            guests=tuple(guest.report() for guest in list(self.guests.values())),
        )

    def _what_questions_see(self) -> str:
        if self.terms.role == "watch":
            return ""
        if self.terms.opens_repo:
            return "The repo is open to their questions, except for ignored and secret files."
        paths = self.lens.pinned_files()
        named = ", ".join(paths[:_FILES_NAMED]) or "none"
        if len(paths) > _FILES_NAMED:
            named += f" and {len(paths) - _FILES_NAMED} more"
        return f"Their questions see only the files pinned in this conversation (now: {named})."

    def _signed(self, visitor: str) -> str:
        signature = hmac.digest(self._key, visitor.encode(errors="replace"), "sha256")
        return f"{visitor}.{signature.hex()}"


def delete_conversations(core: Core, of: Callable[[str], bool]) -> None:
    """Delete the conversations of the guests whose id passes the test."""
    store = core.store
    query = "SELECT id, guest FROM conversations WHERE repo = ? AND guest != ''"
    # A full disk must not keep a link alive. What is left goes when sharing next starts.
    with suppress(StoreError), store.database.transaction():
        for id, guest in store.database.query(query, store.repo):
            if of(guest):
                store.delete(id)
