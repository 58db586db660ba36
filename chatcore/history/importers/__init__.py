"""The formats of conversation files. To add one, write a module and list it in `IMPORTERS`."""

from typing import Protocol

from chatcore.history.importers import chatgpt, claude, deepseek, librechat, openwebui, own, plain
from chatcore.history.importers.fields import Record
from chatcore.history.messages import Conversation


class Importer(Protocol):
    """A module that reads one JSON format."""

    NAME: str

    def matches(self, record: Record) -> bool: ...

    def read(self, record: Record) -> Conversation: ...


IMPORTERS: tuple[Importer, ...] = (own, deepseek, chatgpt, claude, openwebui, librechat, plain)
"""The first that matches a JSON object reads it, so the least particular comes last."""


def importer_for(value: object) -> Importer | None:
    if not isinstance(value, dict):
        return None
    return next((importer for importer in IMPORTERS if importer.matches(value)), None)
