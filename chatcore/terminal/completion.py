"""Completing commands, their arguments and @files."""

import re
from collections.abc import Callable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from chatcore.chat.actor import OWNER
from chatcore.chat.session import Session
from chatcore.commands import available, complete_argument

_COMMAND = re.compile(r"/(?P<name>[\w-]*)(?: +(?P<argument>.*))?")
_MENTION = re.compile(r"(?<![A-Za-z0-9_])@(\S*)\Z")
_LONGEST_COMPLETED = 500


class ChatCompleter(Completer):
    def __init__(self, session: Callable[[], Session]) -> None:
        self._session = session

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        session, typed = self._session(), document.text_before_cursor
        command = _COMMAND.fullmatch(typed)
        if command and command["argument"] is None:
            for row in available(session, OWNER):
                if row.name.startswith(command["name"].lower()):
                    yield Completion(f"/{row.name}", -len(typed), row.usage, row.help)
        elif command:
            for option in complete_argument(session, command["name"], command["argument"]):
                yield Completion(option, -len(command["argument"]))
        elif session.core.repo and (mention := _MENTION.search(typed[-_LONGEST_COMPLETED:])):
            for path in session.core.repo.picker.find(mention[1]):
                yield Completion(f'"{path}"' if " " in path else path, -len(mention[1]), path)
