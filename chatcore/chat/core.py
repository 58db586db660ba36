"""What all the conversations of one process share."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec.structs import replace

from chatcore.chat.activity import Policy
from chatcore.chat.events import call_back
from chatcore.chat.loop import Loop
from chatcore.chat.models import Models
from chatcore.chat.repo import Repo
from chatcore.chat.session import Session
from chatcore.chat.sharing import LinkReport, ShareError, Sharing
from chatcore.chat.trays import Trays
from chatcore.errors import StoreError
from chatcore.folders import user_folder
from chatcore.history.folders import key_of
from chatcore.history.links import LinkStore
from chatcore.history.messages import new_id, now
from chatcore.history.recovery import open_record
from chatcore.history.search import Search
from chatcore.history.store import Store
from chatcore.optional_parts import losses_to_announce
from chatcore.providers.protocol import Provider
from chatcore.providers.registry import Model, Offer
from chatcore.settings import Settings, save_setting, with_setting
from chatcore.workspace.files import Workspace

_POLL_SECONDS = 0.5


class Core:
    """Its methods block, and may be called from any thread but the loop's."""

    def __init__(
        self,
        settings: Settings,
        repo: Path | None,
        sessions: Path | None = None,
        providers: Mapping[str, Provider] | None = None,
        load_sharing: Callable[["Core"], Sharing] | None = None,
    ) -> None:
        self.settings = settings
        self.policy = Policy()
        self._providers = providers or {}
        self.models = Models(settings, self._providers)
        self.sessions_folder = (sessions or user_folder("data") / "sessions").absolute()
        workspace = Workspace(repo) if repo is not None else None
        database, notice = open_record(user_folder("data") / "chatcore.db")
        self.notices = [*filter(None, [notice]), *losses_to_announce()]
        """What happened at start-up, for the front end to show."""
        self.store = Store(database, key_of(database, workspace.root) if workspace else "")
        by_meaning = settings.search_by == "meaning"
        self.repo = Repo(workspace, self.store, by_meaning=by_meaning) if workspace else None
        self.search = Search(self.store)
        self.trays = Trays()
        self.loop = Loop()
        self._open: WeakValueDictionary[str, Session] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._watchers: list[Callable[[], None]] = []
        self._load_sharing = load_sharing
        self._sharing: Sharing | None = None
        self._loading = threading.Lock()

    @property
    def sharing(self) -> Sharing:
        if self._load_sharing is None:
            raise ShareError("This chat was started without sharing.")
        with self._loading:
            self._sharing = self._sharing or self._load_sharing(self)
        return self._sharing

    @property
    def folder(self) -> Path | None:
        """The repo's root."""
        return self.repo.workspace.root if self.repo else None

    @property
    def has_links(self) -> bool:
        """Whether any link is on record. Asking does not load the guests' page."""
        return self._load_sharing is not None and bool(LinkStore(self.store).records())

    def links(self) -> list[LinkReport]:
        """The live links."""
        return self.sharing.links() if self.has_links else []

    def twin(self) -> "Core":
        """A new core for the same repo, with the settings and permissions that this one has now."""
        workspace = self.repo.workspace if self.repo else None
        start = workspace.root / workspace.start if workspace else None
        core = Core(self.settings, start, self.sessions_folder, self._providers, self._load_sharing)
        core.policy = self.policy
        return core

    def start_background(self) -> None:
        """Index, and follow what other processes write. For front ends that stay open."""
        if self.repo:
            self.repo.retriever.start()
            self.loop.submit(asyncio.to_thread(self.repo.picker.refresh))
            self.loop.submit(self._start_servers(self.repo))
        self.search.start()
        self.loop.submit(self._follow_store())

    def new(self, guest: str = "") -> Session:
        """An empty conversation. It enters the store with its first message or pin."""
        session = Session(self, new_id(), guest)
        with self._lock:
            self._open[session.id] = session
        return session

    def open(self, conversation: str, guest: str = "") -> Session | None:
        """The one Session of that conversation in this process, if it exists and is theirs."""
        with self._lock:
            session = self._open.get(conversation)
            if session is None and (header := self.store.header(conversation)):
                session = self._open[conversation] = Session(self, conversation, header.guest)
        if session is None or session.guest != guest:
            return None
        session.sync()
        return None if session.deleted else session

    def last(self) -> Session:
        """The owner's most recent conversation in this repo, or a new one."""
        headers = self.store.headers(limit=1)
        return (headers and self.open(headers[0].id)) or self.new()

    def delete(self, session: Session) -> None:
        session.stop_all()
        self.store.delete(session.id)
        session.sync()
        self.announce()

    def restore(self, conversation: str, guest: str = "") -> Session | None:
        """Take a conversation out of the trash."""
        self.store.restore(conversation, guest)
        self.announce()
        return self.open(conversation, guest)

    def watch(self, callback: Callable[[], None]) -> Callable[[], None]:
        """Call back, without blocking, when settings or the list of conversations may have changed.

        Returns the function that ends this.
        """
        self._watchers.append(callback)
        return lambda: self._watchers.remove(callback)

    def announce(self) -> None:
        for callback in list(self._watchers):
            call_back(callback)

    def model(self, name: str | None = None) -> Model:
        """That model, or the chat's. Raises a ChatcoreError that says why, if it cannot be used."""
        return self.loop.run(self.models.registry.resolve(name or self.settings.model_for()))

    def offers(self) -> list[Offer]:
        return self.loop.run(self.models.registry.offers())

    def choose_model(self, name: str, *, remember: bool = False) -> Model:
        model = self.model(name)
        # Without this run's --base-url, the same name would send code to the provider itself.
        if remember and not self.settings.base_url:
            self.configure("defaults.model", model.id)
        self.settings = replace(self.settings, chosen_model=model.id)
        self.models.chosen_at = now()
        self.announce()
        return model

    def configure(self, name: str, value: object) -> None:
        """Change a setting now, and in the config file."""
        save_setting(name, value)
        self.settings = with_setting(self.settings, name, value)
        self.announce()

    def close(self) -> None:
        if self.loop.closed:
            return
        # First, since a link that closes would drop its guests' waiting questions.
        for session in self._sessions():
            session.stop_all()
        if self._sharing:
            self._sharing.close()
        for session in self._sessions():
            session.save_unsaved()
        self.loop.close(self._disconnect)
        if self.repo:
            self.repo.retriever.close()
        self.search.close()
        with suppress(StoreError):
            self.store.purge()
        self.store.database.close()

    async def _disconnect(self) -> None:
        if self.repo:
            await self.repo.servers.aclose()
        await self.models.registry.aclose()

    def _sessions(self) -> list[Session]:
        with self._lock:
            return list(self._open.values())

    async def _start_servers(self, repo: Repo) -> None:
        """So that the budget shows their tools before the first question."""
        if await repo.servers.start():
            self.announce()

    async def _follow_store(self) -> None:
        seen = None
        while True:
            # A full disk must not end the polling; whoever writes next reports it.
            with suppress(StoreError):
                seen = await asyncio.to_thread(self._poll, seen)
            await asyncio.sleep(_POLL_SECONDS)

    def _poll(self, seen: object) -> object:
        for session in self._sessions():
            session.sync()
            session.save_unsaved()
        version = self.store.database.query("PRAGMA data_version")
        if seen not in (None, version):
            self.announce()
        self.store.purge()
        return version


def core_of(session: Session) -> Core:
    """The core that opened it, for commands and front ends. A session knows only its services."""
    assert isinstance(session.core, Core)
    return session.core
