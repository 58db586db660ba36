"""What guests get to see of a conversation."""

import re
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec.structs import replace

from chatcore.chat.events import Notice
from chatcore.chat.session import Session
from chatcore.history.messages import Conversation, Message, title_from
from chatcore.web.sharing.unfinished_text import safe_so_far, safe_when_cut
from chatcore.web.viewer import Redactor
from chatcore.workspace.secrets import mask

OWNER_NAME = "Owner"

_FAILED = "The model could not answer. Try again, or tell the owner."
_SECRETS_NAMED = 5


def public_model(id: str) -> str:
    """A model's name without the folders of its file."""
    provider, *path = re.split(r"[/\\]", id)
    return "/".join([provider, *path[-1:]])


def secrets_warning(session: Session) -> str:
    session.sync()
    found = [
        f"{line.rpartition(' on line')[0]} in message {number}"
        for number, message in enumerate(list(session.messages), 1)
        for text in (message.content, message.reasoning, *(a.text for a in message.attachments))
        for line in mask(text).held_back
    ]
    if not (found := list(dict.fromkeys(found))):
        return ""
    more = f" and {len(found) - _SECRETS_NAMED:,} more" if len(found) > _SECRETS_NAMED else ""
    return (
        f"This conversation holds what looks like a secret: {', '.join(found[:_SECRETS_NAMED])}"
        f"{more}. Guests see it masked, but check for others before you pass the link on."
    )


class GuestRedactor(Redactor):
    """For guests' own conversations: their words stay, and the owner's machine is kept out."""

    shows_proposals = False

    def __init__(self, session: Session) -> None:
        self._session = session
        self._workspace = session.core.repo.workspace if session.core.repo else None
        # Asking git about an ignored file takes a process. Reading a file asks again.
        self._allows = lru_cache(maxsize=1024)(self._is_allowed)

    def pinned_files(self) -> tuple[str, ...]:
        """Those of the owner's pins that guests may use."""
        return tuple(filter(self._allows, self._session.state.pinned_files))

    def message(self, message: Message) -> Message:
        # An error quotes the provider, and names its address and the variable of its key.
        error = _FAILED if message.status == "failed" else message.error
        return replace(message, error=error, model=public_model(message.model))

    def notice(self, notice: Notice) -> str:
        # The others may quote the provider, or tell of the owner's disk.
        return self.text(notice.text) if notice.is_about_prompt else ""

    def progress(self, text: str) -> str:
        return ""

    def text(self, text: str) -> str:
        return self._folders.sub(self._short_folder, mask(text).text)

    def conversation(self, conversation: Conversation) -> Conversation:
        return replace(conversation, tree=[self.message(each) for each in conversation.tree])

    def _is_allowed(self, path: str) -> bool:
        return bool(self._workspace and self._workspace.allows(path))

    @cached_property
    def _folders(self) -> re.Pattern[str]:
        def spellings(folder: Path | None) -> str:
            if folder is None or len(folder.parts) < 2:
                return "(?!)"
            return r"[/\\]+".join(re.escape(part.strip("/\\")) for part in folder.parts)

        root = spellings(self._workspace.root if self._workspace else None)
        home = spellings(Path.home())
        return re.compile(rf"(?<![\w.~/\\-])(?:(?P<root>{root})|{home})(?![\w-])")

    @staticmethod
    def _short_folder(found: re.Match[str]) -> str:
        return "." if found["root"] else "~"


class SharedRedactor(GuestRedactor):
    """For the owner's conversation: the current branch, masked, without what was gathered."""

    def __init__(self, session: Session, opens_repo: bool) -> None:
        super().__init__(session)
        self._opens_repo = opens_repo
        self._cleaned = lru_cache(maxsize=256)(self.text)
        self._cut_short = lru_cache(maxsize=256)(lambda text: self.text(safe_when_cut(text)))
        self._quotes_a_question = lru_cache(maxsize=1)(self._is_a_questions_start)

    def message(self, message: Message) -> Message:
        if self._session.tree.position(message.id) is None:
            return Message(message.role, "", id=message.id, parent=message.parent)
        message = message.as_shared()
        ended = self._cleaned if message.status == "done" else self._cut_short
        clean = self.streaming_text if message.status == "streaming" else ended
        return replace(
            super().message(message),
            content=clean(message.content),
            reasoning=clean(message.reasoning),
            author=message.author or (OWNER_NAME if message.role == "user" else ""),
            attachments=tuple(
                replace(each.withheld(), name=self._cleaned(each.name))
                for each in message.attachments
            ),
            sources=tuple(
                replace(source, reason="pinned" if source.reason == "pinned" else "")
                for source in message.sources
                if (self._opens_repo or source.reason == "pinned") and self._allows(source.path)
            ),
            parts=(),
        )

    def streaming_text(self, text: str) -> str:
        return self.text(safe_so_far(text))

    def notice(self, notice: Notice) -> str:
        return ""

    def title(self, text: str) -> str:
        """A title is the start of a question: maybe cut inside a secret, or since replaced."""
        with self._session.lock:
            first = next((m for m in self._session.messages if m.role == "user"), None)
            if first and self._quotes_a_question(text):
                return title_from(self._cleaned(first.content))
        return self._cleaned(text)

    def conversation(self, conversation: Conversation) -> Conversation:
        return replace(
            conversation,
            title=self.title(conversation.title),
            tree=[self.message(message) for message in conversation.messages],
            pinned_files=(),
            summary=None,
        )

    def _is_a_questions_start(self, title: str) -> bool:
        every = self._session.tree.by_id.values()
        return any(m.role == "user" and title_from(m.content) == title for m in every)
