"""The links of one repo. They are kept in the database, and outlast the process.

Whichever process holds a link's port serves it. Any process can list and revoke it.
"""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from chatcore.chat.core import Core
from chatcore.chat.session import Session
from chatcore.chat.sharing import LinkReport, ShareError
from chatcore.errors import ChatcoreError, StoreError
from chatcore.history.links import Limits, LinkRecord, LinkStore, Place, Reach, Terms
from chatcore.settings import Settings
from chatcore.web.sharing.addresses import open_address, reopen_address
from chatcore.web.sharing.guest_server import GuestServer
from chatcore.web.sharing.html_export import masked_html
from chatcore.web.sharing.link import DELETED, EXPIRED, Link
from chatcore.web.sharing.redactors import secrets_warning
from chatcore.web.sharing.reports import report

MAX_LINKS = 50
MAX_HOURS = 24 * 365

_CHECK_SECONDS = 0.5
_PORT_RETRY_SECONDS = 2
_TUNNEL_RETRY_SECONDS = 60
_WIND_DOWN_SECONDS = 60
"""The process that serves an ended link has this long to store its guests' last turns."""
_REVOKED = "The owner has revoked this link."
_STOPPED = "The owner has stopped Chatcore. This link works again once it runs."
_NO_TUNNEL = "The tunnel has closed. This link works again once it is back."


class Links:
    """The core's `Sharing`. Its methods block, and may be called from any thread but a loop's."""

    def __init__(self, core: Core) -> None:
        self.opens_repo = False
        self.servers: dict[int, GuestServer] = {}
        """By their ports."""
        self.served: dict[str, Link] = {}
        self._core = core
        self._store = LinkStore(core.store)
        self._is_resumed = False
        self._problems: dict[int, tuple[str, float]] = {}
        """Why a port is not served, and when to try it again."""
        self._changing_servers = threading.Lock()
        self._changing_links = threading.RLock()
        self._closed = threading.Event()
        # A tunnel can take half a minute to start, and the end of a link must not wait for that.
        self._threads = [self._repeat(self._end_overdue), self._repeat(self._tend_servers)]

    def resume(self) -> None:
        self._core.store.erase_former_guests()
        self._end_overdue()
        with self._changing_servers:
            for record in self._waiting():
                if not record.place.tunnel:
                    self._reopen(record)
        self._is_resumed = True

    def share(self, session: Session, terms: Terms) -> LinkReport:
        if terms.role == "watch" or self._core.repo is None:
            terms = replace(terms, opens_repo=False)
        if session.header is None:
            # Until it is stored, a reload would put the owner in another conversation.
            session.change()
        limits = _limits(self._core.settings)
        with self._changing_servers:
            link = self._usable(session, terms, limits) or self._create(session, terms, limits)
        self._core.announce()
        return self._report(link.record)

    def warning(self, session: Session) -> str:
        return secrets_warning(session)

    def as_html(self, session: Session) -> str:
        return masked_html(session)

    def links(self) -> list[LinkReport]:
        return [self._report(each) for each in self._store.records() if not self._ending(each)]

    def ended(self) -> list[LinkReport]:
        reports = [self._report(each) for each in self._store.records() if each.ending]
        return [each for each in reports if each.downloaders]

    def revoke(self, id: str) -> None:
        for record in self._store.records():
            if record.id == id:
                self._end(record, _REVOKED)
        self._close_unused()

    def erase(self, id: str) -> None:
        self.revoke(id)
        self._forget(id)
        self._close_unused()

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join()
        with suppress(StoreError):
            self._end_overdue()
        for port in list(self.servers):
            self._close_server(port, _STOPPED)

    def _usable(self, session: Session, terms: Terms, limits: Limits) -> Link | None:
        for record in self._store.records():
            same = (record.conversation, record.terms, record.limits) == (session.id, terms, limits)
            if same and not self._ending(record):
                self._reopen(record)
                if (link := self.served.get(record.id)) and not link.allowance.is_used_up:
                    return link
        return None

    def _create(self, session: Session, terms: Terms, limits: Limits) -> Link:
        if sum(not self._ending(each) for each in self._store.records()) >= MAX_LINKS:
            raise ShareError(f"There are {MAX_LINKS} live links already. /unshare some first.")
        server = self._server_for(terms.reach)
        record = LinkRecord(
            id=secrets.token_hex(4),
            conversation=session.id,
            terms=terms,
            limits=limits,
            place=server.address.place,
            token=secrets.token_urlsafe(24),
            key=secrets.token_bytes(32),
            expires=time.time() + limits.hours * 3600,
        )
        self._store.add(record)
        self._serve_links(server)
        return self.served[record.id]

    def _server_for(self, reach: Reach) -> GuestServer:
        for server in self.servers.values():
            if server.reach == reach and server.address.suits(self._core.settings):
                return server
        address = open_address(reach, self._core.settings, self._store.ports())
        server = self.servers[address.place.port] = GuestServer(self._core, reach, address)
        return server

    def _reopen(self, record: LinkRecord) -> None:
        """Serve a stored link where it was, or note why that cannot be done yet."""
        reach, place = record.terms.reach, record.place
        if place.port not in self.servers:
            try:
                address = reopen_address(reach, place)
            except ChatcoreError as error:
                pause = _TUNNEL_RETRY_SECONDS if place.tunnel else _PORT_RETRY_SECONDS
                self._problems[place.port] = (str(error), time.monotonic() + pause)
                return
            self.servers[place.port] = GuestServer(self._core, reach, address)
        self._serve_links(self.servers[place.port])

    def _serve_links(self, server: GuestServer) -> None:
        place = server.address.place
        with self._changing_links:
            for record in self._store.records():
                if record.id not in self.served and _belongs(record, server.reach, place):
                    link = Link(self._core, record)
                    if record.place != place:
                        link.update(place=place)
                    self.served[record.id] = link
                    server.admission.add(link)

    def _waiting(self) -> list[LinkRecord]:
        """The links that should be served, and are not."""
        return [
            record
            for record in self._store.records()
            if record.id not in self.served
            and (not self._ending(record) or self._store.guests_with_work(record))
        ]

    def _ending(self, record: LinkRecord) -> str:
        if record.ending:
            return record.ending
        if link := self.served.get(record.id):
            return link.ending
        if time.time() >= record.expires:
            return EXPIRED
        is_gone = self._core.store.header(record.conversation) is None
        return DELETED if is_gone and record.terms.role != "demo" else ""

    def _end(self, record: LinkRecord, reason: str) -> None:
        with self._changing_links:
            link = self.served.get(record.id)
            if link and not link.closed_for:
                ended = record.ended or min(time.time(), record.expires)
                link.record = replace(link.record, ended=ended, ending=reason)
                link.close(reason)
            # Last, so that a full disk cannot keep it alive. The next check tries again.
            self._store.end(record, reason)
            if link and not self._store.guests_with_work(record):
                self._forget(record.id)
        self._core.announce()

    def _forget(self, id: str) -> None:
        with self._changing_links:
            self._store.forget(id)
            self._retire(id)

    def _retire(self, id: str) -> None:
        if link := self.served.pop(id, None):
            if not link.closed_for:
                link.close(link.ending or _REVOKED)
            self.servers[link.record.place.port].admission.remove(link)

    def _end_overdue(self) -> None:
        """End the links whose time is up, and follow what other processes did."""
        with self._changing_links:
            records = self._store.records()
            for id in self.served.keys() - {record.id for record in records}:
                self._retire(id)
            for record in records:
                link, reason = self.served.get(record.id), self._ending(record)
                if reason and (not record.ending or (link and not link.closed_for)):
                    self._end(record, reason)
                elif reason and self._is_spent(record):
                    self._forget(record.id)

    def _is_spent(self, record: LinkRecord) -> bool:
        """Whether an ended link has nothing left to offer."""
        if time.time() >= record.downloads_end:
            return True
        is_settled = time.time() >= record.ended + _WIND_DOWN_SECONDS
        return is_settled and not self._store.guests_with_work(record)

    def _tend_servers(self) -> None:
        with self._changing_servers:
            for port, server in list(self.servers.items()):
                if not server.address.is_open:
                    self._close_server(port, _NO_TUNNEL)
                    self._problems[port] = (_NO_TUNNEL, time.monotonic() + _PORT_RETRY_SECONDS)
            for record in self._waiting():
                _, retry_at = self._problems.get(record.place.port, ("", 0))
                is_wanted = self._is_resumed or record.place.port in self._problems
                if is_wanted and time.monotonic() >= retry_at:
                    self._reopen(record)
        self._close_unused()

    def _close_unused(self) -> None:
        """Leave no port open to others without a link. The loopback one stays, to say why."""
        # While a tunnel starts, this is left to the next check.
        if not self._changing_servers.acquire(blocking=False):
            return
        try:
            for port, server in list(self.servers.items()):
                if server.address.is_exposed and not server.admission.links:
                    self._close_server(port, _REVOKED)
        finally:
            self._changing_servers.release()

    def _close_server(self, port: int, reason: str) -> None:
        """Its links are only interrupted: the record has them as it did."""
        with self._changing_links:
            for id, link in list(self.servers[port].admission.links.items()):
                del self.served[id]
                link.close(link.ending or reason)
            server = self.servers.pop(port)
        server.close()

    def _report(self, record: LinkRecord) -> LinkReport:
        link, server = self.served.get(record.id), self.servers.get(record.place.port)
        if link and server:
            return report(self._core, record, link, server.address.note)
        waiting = "Its tunnel is starting." if self._is_resumed else "This run does not serve it."
        problem, _ = self._problems.get(record.place.port, (waiting, 0))
        return report(self._core, record, None, problem)

    def _repeat(self, job: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            # A timer would not count the hours for which a laptop sleeps.
            while not self._closed.wait(_CHECK_SECONDS):
                with suppress(StoreError):
                    job()

        thread = threading.Thread(target=run, name="chatcore-links", daemon=True)
        thread.start()
        return thread


def _limits(settings: Settings) -> Limits:
    return Limits(
        min(settings.share_hours, MAX_HOURS),
        settings.share_max_tokens,
        settings.share_turns_per_minute,
        settings.share_upload_mb,
    )


def _belongs(record: LinkRecord, reach: Reach, place: Place) -> bool:
    """A link opens only at the reach that it was made for."""
    made_for = (record.terms.reach, record.place.port, record.place.tunnel)
    return made_for == (reach, place.port, place.tunnel)
