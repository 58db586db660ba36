"""All the links of one process. They live in memory alone, so none outlasts it."""

import threading
import time

from msgspec.structs import replace

from chatcore.chat.core import Core
from chatcore.chat.session import Session
from chatcore.chat.sharing import LinkReport, Reach, ShareError, Terms
from chatcore.web.sharing.entrance import Entrance
from chatcore.web.sharing.lenses import secrets_warning
from chatcore.web.sharing.link import Link, delete_conversations

MAX_LINKS = 50

_CHECK_SECONDS = 0.5
_REVOKED = "The owner has revoked this link."
_STOPPED = "The owner has stopped Chatcore, so this link has ended."
_NO_TUNNEL = "The tunnel has closed, so this link has ended."


class Links:
    """The core's `Sharing`. Its methods block, and may be called from any thread but a loop's."""

    def __init__(self, core: Core) -> None:
        self.opens_repo = False
        self.entrances: dict[Reach, Entrance] = {}
        self._core = core
        self._live: dict[str, Link] = {}
        self._changing_entrances = threading.Lock()
        self._closed = threading.Event()
        # A guest's id starts with their link's expiry, which tells what a killed process left.
        delete_conversations(core, lambda guest: guest < str(int(time.time())))
        self._keeper = threading.Thread(target=self._keep, name="chatcore-links", daemon=True)
        self._keeper.start()

    def share(self, session: Session, terms: Terms) -> LinkReport:
        if terms.role == "watch" or self._core.repo is None:
            terms = replace(terms, opens_repo=False)
        with self._changing_entrances:
            for link in list(self._live.values()):
                if (link.session, link.terms) == (session, terms) and not link.ending:
                    return link.report()
            if len(self._live) >= MAX_LINKS:
                raise ShareError(f"There are {MAX_LINKS} live links already. /unshare some first.")
            if terms.reach not in self.entrances:
                self.entrances[terms.reach] = Entrance(self._core, terms.reach)
            entrance = self.entrances[terms.reach]
            link = Link(session, terms, entrance.address)
            entrance.door.links[link.id] = self._live[link.id] = link
        self._core.announce()
        return link.report()

    def warning(self, session: Session) -> str:
        return secrets_warning(session)

    def links(self) -> list[LinkReport]:
        return [link.report() for link in list(self._live.values()) if not link.ending]

    def revoke(self, id: str) -> None:
        self._end(id, _REVOKED)
        self._close_unused()

    def close(self) -> None:
        self._closed.set()
        self._keeper.join()
        for id in list(self._live):
            self._end(id, _STOPPED)
        for entrance in list(self.entrances.values()):
            entrance.close()

    def _end(self, id: str, reason: str) -> None:
        if link := self._live.pop(id, None):
            self.entrances[link.terms.reach].door.retire(link, reason)
            link.end(reason)
            self._core.announce()

    def _keep(self) -> None:
        # A timer would not count the hours for which a laptop sleeps.
        while not self._closed.wait(_CHECK_SECONDS):
            self._end_overdue()
            self._close_unused()

    def _end_overdue(self) -> None:
        for link in list(self._live.values()):
            if reason := link.ending or ("" if link.address.is_open else _NO_TUNNEL):
                self._end(link.id, reason)

    def _close_unused(self) -> None:
        """Leave no port open to others without a link. The loopback one stays, to say why."""
        # While a tunnel starts, this is left to the next check.
        if not self._changing_entrances.acquire(blocking=False):
            return
        try:
            for reach, entrance in list(self.entrances.items()):
                if entrance.address.is_exposed and not entrance.door.links:
                    self.entrances.pop(reach).close()
        finally:
            self._changing_entrances.release()
