"""A link that this process serves: its cookies, its limits and the tabs that are open on it."""

import hmac
import secrets
import time
from contextlib import suppress

from msgspec.structs import replace

from chatcore.chat.core import Core
from chatcore.errors import StoreError
from chatcore.history.links import LinkRecord, LinkStore, Spent
from chatcore.web.gate import same_secret
from chatcore.web.sharing.allowance import Allowance
from chatcore.web.sharing.redactors import GuestRedactor, SharedRedactor
from chatcore.web.viewer import OpenTab

EXPIRED = "This link has expired."
DELETED = "The owner has deleted this conversation."


class Link:
    def __init__(self, core: Core, record: LinkRecord) -> None:
        self.core = core
        self.record = record
        self.store = LinkStore(core.store)
        self.session = core.open(record.conversation) or core.new()
        spent = sum((guest.spent for guest in self.store.guests(record.id)), Spent())
        self.allowance = Allowance(record.limits, spent, record.needed_tokens, self._keep_charge)
        self.redactor = (
            GuestRedactor(self.session)
            if self.is_demo
            else SharedRedactor(self.session, record.terms.opens_repo)
        )
        self.tabs: set[OpenTab] = set()
        self.closed_for = ""
        """The reason that `close` was given."""

    @property
    def is_demo(self) -> bool:
        return self.record.terms.role == "demo"

    @property
    def ending(self) -> str:
        """Why the link does not work; empty while it does."""
        if reason := self.record.ending or self.closed_for:
            return reason
        if time.time() >= self.record.expires:
            return EXPIRED
        is_gone = self.session.deleted or self.session.id != self.record.conversation
        return DELETED if is_gone and not self.is_demo else ""

    def new_cookie(self) -> str:
        """Nothing is kept for it until a page connects, so link previews make no guests."""
        return self._signed(secrets.token_hex(12))

    def guest_id(self, cookie: str) -> str:
        """Empty unless this link issued the cookie."""
        visitor = cookie.partition(".")[0]
        return f"{self.record.id}-{visitor}" if same_secret(cookie, self._signed(visitor)) else ""

    def update(self, **fields: object) -> None:
        self.record = replace(self.record, **fields)
        # On a full disk the limits still hold, for as long as this process runs.
        with suppress(StoreError):
            self.store.update(self.record)

    def close(self, reason: str) -> None:
        """Cut the tabs off, and stop the guests' turns."""
        self.closed_for = reason
        for tab in list(self.tabs):
            tab.close(reason)
        self.core.loop.run(self.allowance.close(reason))

    def _keep_charge(self, guest: str, spent: Spent) -> None:
        self.update(needed_tokens=self.allowance.needed_tokens)
        with suppress(StoreError):
            self.store.charge(guest, spent)

    def _signed(self, visitor: str) -> str:
        signature = hmac.digest(self.record.key, visitor.encode(errors="replace"), "sha256")
        return f"{visitor}.{signature.hex()}"
