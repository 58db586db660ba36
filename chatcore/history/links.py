"""The record of links and their guests, which lets both outlast the process that made them."""

import time
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chatcore.history.store import Store

Reach = Literal["local", "network", "public"]
Role = Literal["watch", "join", "demo"]

DOWNLOAD_DAYS = 7
"""How long after a link's end its guests can download what is their own."""


class Terms(Struct, frozen=True):
    reach: Reach
    role: Role = "watch"
    opens_repo: bool = False


class Limits(Struct, frozen=True):
    hours: float
    max_tokens: int
    turns_per_minute: int
    upload_mb: int


class Place(Struct, frozen=True):
    """Where a link is served."""

    port: int
    url: str
    """Without a slash at its end."""
    tunnel: str = ""
    """The secret name of its tunnel, if it has one."""


class Spent(Struct, frozen=True):
    questions: int = 0
    tokens: int = 0
    cost: float = 0.0

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(
            self.questions + other.questions, self.tokens + other.tokens, self.cost + other.cost
        )


class LinkRecord(Struct, frozen=True):
    id: str
    conversation: str
    """The one that is shared or, for a demo, the one whose pinned files are lent."""
    terms: Terms
    limits: Limits
    place: Place
    token: str
    key: bytes
    """Signs the guests' cookies. The token cannot, since guests know it."""
    expires: float
    uploads: int = 0
    needed_tokens: int = 1
    """What had to be left for the latest question to be sent."""
    ended: float = 0
    ending: str = ""
    """Why it no longer works; empty while it does."""

    @property
    def url(self) -> str:
        return f"{self.place.url}/{self.id}/?token={self.token}"

    @property
    def downloads_end(self) -> float:
        return (self.ended or self.expires) + DOWNLOAD_DAYS * 24 * 3600


class GuestRecord(Struct, frozen=True):
    id: str
    number: int
    name: str = ""
    spent: Spent = Spent()

    @property
    def label(self) -> str:
        """The number is not theirs to choose, so no name passes for someone else's."""
        return f"{self.name} (guest {self.number})" if self.name else f"Guest {self.number}"


def guest_number(label: str) -> int:
    """The number in a guest's label, or 0 if it has none."""
    digits = label.removesuffix(")").lower().rpartition("guest ")[2]
    return int(digits) if digits.isdecimal() and len(digits) < 10 else 0


_decode = msgspec.json.Decoder(LinkRecord).decode


class LinkStore:
    """The links of one repo."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def records(self) -> list[LinkRecord]:
        """Oldest first, with those that have ended and are not yet forgotten."""
        return self._records("repo = ?", self._store.repo)

    def ports(self) -> set[int]:
        """The ports that links of any repo will come back to."""
        return {record.place.port for record in self._records("true")}

    def add(self, record: LinkRecord) -> None:
        row = (record.id, self._store.repo, msgspec.json.encode(record))
        self._write("INSERT INTO links (id, repo, details) VALUES (?, ?, ?)", *row, durable=True)

    def update(self, record: LinkRecord) -> None:
        details = msgspec.json.encode(record)
        self._write("UPDATE links SET details = ? WHERE id = ?", details, record.id)

    def end(self, record: LinkRecord, reason: str) -> None:
        self._write(
            "UPDATE links SET ended = ?, ending = ? WHERE id = ? AND ended IS NULL",
            *(min(time.time(), record.expires), reason, record.id),
            durable=True,
        )

    def forget(self, link: str) -> None:
        """Erase a link, its guests and their conversations."""
        self._write("DELETE FROM links WHERE id = ?", link, durable=True)
        self._store.erase_former_guests()

    def guests(self, link: str) -> list[GuestRecord]:
        return self._guests("link = ?", link)

    def guest(self, id: str) -> GuestRecord | None:
        return next(iter(self._guests("id = ?", id)), None)

    def add_guest(self, link: LinkRecord, id: str, above: int) -> GuestRecord:
        """Their number is past `above`, and past that of any guest of the same conversation."""
        with self._database.transaction(durable=False) as db:
            alike = [each.id for each in self.records() if each.conversation == link.conversation]
            query = "SELECT coalesce(max(number), 0) FROM guests WHERE link = ?"
            number = 1 + max([above, *(db.execute(query, (e,)).fetchone()[0] for e in alike)])
            db.execute(
                "INSERT INTO guests (id, link, number) VALUES (?, ?, ?)", (id, link.id, number)
            )
        return GuestRecord(id, number)

    def rename_guest(self, guest: str, name: str) -> None:
        self._write("UPDATE guests SET name = ? WHERE id = ?", name, guest)

    def charge(self, guest: str, spent: Spent) -> None:
        self._write(
            "UPDATE guests SET questions = questions + ?, tokens = tokens + ?, cost = cost + ?"
            " WHERE id = ?",
            *(spent.questions, spent.tokens, spent.cost, guest),
        )

    def guests_with_work(self, link: LinkRecord) -> list[str]:
        """Those who have conversations of their own, or who asked in the owner's."""
        if link.terms.role == "demo":
            found = self._guests(
                "link = ? AND EXISTS (SELECT 1 FROM conversations WHERE repo = ?"
                " AND guest = guests.id AND deleted IS NULL AND leaf IS NOT NULL)",
                *(link.id, self._store.repo),
            )
        elif self._store.header(link.conversation):
            found = self._guests("link = ? AND questions > 0", link.id)
        else:
            found = []
        return [guest.id for guest in found]

    def _records(self, condition: str, *values: object) -> list[LinkRecord]:
        rows = self._database.query(
            f"SELECT details, ended, ending FROM links WHERE {condition} ORDER BY rowid", *values
        )
        with self._database.explained():
            return [
                replace(_decode(details), ended=ended or 0, ending=ending or "")
                for details, ended, ending in rows
            ]

    def _guests(self, condition: str, *values: object) -> list[GuestRecord]:
        rows = self._database.query(
            "SELECT id, number, name, questions, tokens, cost FROM guests"
            f" WHERE {condition} ORDER BY number",
            *values,
        )
        return [GuestRecord(id, number, name, Spent(*spent)) for id, number, name, *spent in rows]

    def _write(self, sql: str, *values: object, durable: bool = False) -> None:
        with self._database.transaction(durable=durable) as db:
            db.execute(sql, values)
