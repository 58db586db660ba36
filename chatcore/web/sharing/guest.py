"""One browser that came through a link, and all that its page can ask for."""

import inspect
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial, wraps
from typing import Any

from chatcore.chat.actor import Actor
from chatcore.chat.core import Core
from chatcore.chat.session import Session
from chatcore.chat.sharing import ShareError
from chatcore.errors import ChatcoreError, StoreError
from chatcore.history.links import GuestRecord, Role, guest_number
from chatcore.providers.protocol import ProviderError
from chatcore.web.actions import BROWSE_REPO, KEEP_CONVERSATIONS, TAKE_PART, WATCH
from chatcore.web.sharing.allowance import GuestAccount, Rate
from chatcore.web.sharing.link import Link
from chatcore.web.sharing.redactors import public_model
from chatcore.web.tab import Tab
from chatcore.web.viewer import Action, Actions, OpenTab, Viewer, table
from chatcore.web.views import View

MAX_TABS = 500
"""For each link, like MAX_UPLOADS."""
MAX_UPLOADS = 200
MAX_CALLS_A_MINUTE = 1_200
MAX_NAME_LENGTH = 40

_RESERVED_NAMES = ("owner", "host", "you", "user", "assistant", "system", "chatcore", "guest")


class Guest(Viewer):
    def __init__(self, link: Link, id: str) -> None:
        terms, allowance = link.record.terms, link.allowance
        actions = actions_for(terms.role, terms.opens_repo)
        account = partial(GuestAccount, allowance, id)
        actor = Actor(id, sees_repo=terms.opens_repo, permit=allowance.permit, open_account=account)
        super().__init__(actor, actions, link.redactor, allowance.max_upload_bytes)
        self.link = link
        self.record = link.store.guest(id) or _enrol(link, id)
        self._tabs: set[OpenTab] = set()
        self._calls = Rate(MAX_CALLS_A_MINUTE)

    def first_session(self, core: Core) -> Session:
        return super().first_session(core) if self.link.is_demo else self.link.session

    def find_session(self, core: Core, conversation: str) -> Session | None:
        if self.link.is_demo:
            return super().find_session(core, conversation)
        return self.link.session if conversation == self.link.session.id else None

    def joined(self, tab: OpenTab) -> None:
        if len(self.link.tabs) >= MAX_TABS:
            raise ShareError(f"This link has {MAX_TABS} tabs open already. Waiting for a place…")
        # In this order, a revocation on another thread either finds the tab or is seen here.
        self.link.tabs.add(tab)
        if reason := self.link.ending:
            self.link.tabs.discard(tab)
            raise ShareError(reason)
        self._tabs.add(tab)

    def left(self, tab: OpenTab) -> None:
        self.link.tabs.discard(tab)
        self._tabs.discard(tab)

    def before_action(self, name: str, values: Mapping[str, Any]) -> None:
        if reason := self.link.ending:
            raise ShareError(reason)
        if seconds := self._calls.take(time.monotonic()):
            raise ShareError(f"That is too many requests. Try again in {seconds} s.")
        if name == "begin_upload":
            if self.link.record.uploads >= MAX_UPLOADS:
                raise ShareError(f"This link has had its {MAX_UPLOADS} uploads. Ask for a new one.")
            self.link.update(uploads=self.link.record.uploads + 1)
        self._update_actor()

    def _update_actor(self) -> None:
        """Follow the guest's name, and the files that the owner has pinned by now."""
        if self.link.is_demo:
            self.actor = replace(self.actor, lent_files=self.link.redactor.pinned_files())
        else:
            self.actor = replace(self.actor, name=self.record.label)
        for tab in self._tabs:
            tab.actor = self.actor


def _enrol(link: Link, id: str) -> GuestRecord:
    """The conversation may have guests of links that are long gone, or of another machine."""
    with link.session.lock:
        authors = {message.author for message in link.session.tree.by_id.values()}
    return link.store.add_guest(link.record, id, above=max(map(guest_number, authors), default=0))


def _guest(tab: Tab) -> Guest:
    assert isinstance(tab.viewer, Guest)
    return tab.viewer


async def visit(tab: Tab) -> View:
    """What the guest's page says about them and their link."""
    guest = _guest(tab)
    return {
        "role": guest.link.record.terms.role,
        "opens_repo": guest.link.record.terms.opens_repo,
        "expires": datetime.fromtimestamp(guest.link.record.expires, UTC),
        "name": guest.record.name,
        "label": guest.record.label,
    }


async def set_name(tab: Tab, *, name: str) -> View:
    guest = _guest(tab)
    link, id = guest.link, guest.record.id
    others = [other.name for other in link.store.guests(link.record.id) if other.id != id]
    name = checked_name(name, [] if link.is_demo else others)
    link.store.rename_guest(id, name)
    guest.record = GuestRecord(id, guest.record.number, name)
    return await visit(tab)


def checked_name(typed: str, taken: list[str]) -> str:
    name = " ".join(unicodedata.normalize("NFKC", typed).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ShareError(f"A name has 1 to {MAX_NAME_LENGTH} characters.")
    if not _letters(name) or any(_is_odd(character) for character in name):
        raise ShareError("A name has letters, and may have digits, spaces and . - _ '")
    if _letters(name).rstrip("0123456789") in _RESERVED_NAMES:
        raise ShareError(f"{name} could be mistaken for someone else. Choose another name.")
    if _letters(name) in map(_letters, taken):
        raise ShareError(f"Another guest is called {name}. Add an initial, or choose another name.")
    return name


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _is_odd(character: str) -> bool:
    return unicodedata.category(character)[0] not in "LMN" and character not in " .-_'’"


def status(tab: Tab) -> View:
    """In place of the owner's, which names the model's address and runs git for the branch."""
    repo = tab.core.repo
    view = {"index": repo.retriever.status} if repo and tab.actor.sees_repo else {}
    try:
        name = public_model(tab.core.model().id)
    except ChatcoreError:
        return {**view, "model": None, "problem": "No model is ready. Tell the owner."}
    model = {"id": name, "destination": "the owner's model", "note": ""}
    return {**view, "model": model, "problem": ""}


@contextmanager
def _errors_for(tab: Tab) -> Iterator[None]:
    try:
        yield
    except (StoreError, ProviderError):
        raise ShareError("That failed on the owner's machine. Try again, or tell them.") from None
    except ChatcoreError as error:
        raise ShareError(tab.viewer.redactor.text(str(error))) from None


def _discreet(action: Action) -> Action:
    """The same action, whose errors name no folder or address of the owner's."""

    async def on_the_loop(tab: Tab, **values: Any) -> Any:
        with _errors_for(tab):
            return await action(tab, **values)

    def in_a_thread(tab: Tab, **values: Any) -> Any:
        with _errors_for(tab):
            return action(tab, **values)

    wrapper: Callable[..., Any] = (
        on_the_loop if inspect.iscoroutinefunction(action) else in_a_thread
    )
    return wraps(action)(wrapper)


_ANY_GUEST = {**WATCH, **table(visit, set_name, status)}
GUEST_ACTIONS = {
    name: _discreet(action)
    for name, action in {**_ANY_GUEST, **TAKE_PART, **KEEP_CONVERSATIONS, **BROWSE_REPO}.items()
}


def actions_for(role: Role, opens_repo: bool) -> Actions:
    names = [*_ANY_GUEST]
    if role != "watch":
        names += TAKE_PART
    if role == "demo":
        names += [*KEEP_CONVERSATIONS, *(BROWSE_REPO if opens_repo else ())]
    return {name: GUEST_ACTIONS[name] for name in names}
