"""What guests get to see of a conversation."""

import re
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec.structs import replace

from chatcore.chat.session import Session
from chatcore.history.messages import Conversation, Message, title_from
from chatcore.web.viewer import Lens
from chatcore.workspace.secret_formats import KEY_PREFIX
from chatcore.workspace.secret_places import undecided_from
from chatcore.workspace.secrets import mask

OWNER_NAME = "Owner"

_FAILED = "The model could not answer. Try again, or tell the owner."
_ABOUT_THE_BUDGET = ("Context at", "The last exchange", "The pinned messages", "Masked before")
_ABOUT_A_CUT = re.compile(r" (?:does not fit|is too big for the budget|was left out): ")
_SECRETS_NAMED = 5
# Chinese, Japanese and Korean text has no spaces, and is no part of a key.
_WORD_BACKWARDS = re.compile(r"[^\s\u2e80-\ud7af\uff00-\uffef]*")
_OPEN_QUOTE = re.compile(r"""=[bru]?\\?(?:"[^"]*|'[^']*|`[^`]*)$""")
_KEY_START = re.compile(rf"(?<![A-Za-z0-9])(?:{KEY_PREFIX})")
_REST_OF_A_SECRET = "a1B2c3D4e5F6g7H8" * 2
_SECRET_ENDS = ("", '"', "'", "`", '\\"', "@host")


def settled(text: str) -> str:
    """Unfinished text, without the end that could still turn out to be a secret."""
    word = _WORD_BACKWARDS.match(text[::-1])
    text = text[: len(text) - (word.end() if word else 0)]
    # Only a quoted value can hold spaces.
    quote = _OPEN_QUOTE.search(text, text.rfind("\n") + 1)
    return text[: quote.start() if quote else undecided_from(text)]


def broken_off(text: str) -> str:
    """Text that ended early, without its end only if that was on its way to being a secret."""
    safe = settled(text)
    sequels = (_REST_OF_A_SECRET + end for end in _SECRET_ENDS)
    if _KEY_START.search(text[len(safe) :]) or any(
        not mask(text + sequel).text.endswith(sequel) for sequel in sequels
    ):
        return safe
    return text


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


class GuestLens(Lens):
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

    def aside(self, text: str) -> str:
        if text.startswith(_ABOUT_THE_BUDGET) or _ABOUT_A_CUT.search(text):
            return self.notice(text)
        return ""

    def notice(self, text: str) -> str:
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


class SharedLens(GuestLens):
    """For the owner's conversation: the current branch, masked, without what was gathered."""

    def __init__(self, session: Session, opens_repo: bool) -> None:
        super().__init__(session)
        self._opens_repo = opens_repo
        self._cleaned = lru_cache(maxsize=256)(self.notice)
        self._cut_short = lru_cache(maxsize=256)(lambda text: self.notice(broken_off(text)))
        self._quotes_a_question = lru_cache(maxsize=1)(self._is_a_questions_start)

    def message(self, message: Message) -> Message:
        if self._session.tree.position(message.id) is None:
            return Message(message.role, "", id=message.id, parent=message.parent)
        message = message.as_shared()
        ended = self._cleaned if message.status == "done" else self._cut_short
        clean = self.growing if message.status == "streaming" else ended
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

    def growing(self, text: str) -> str:
        return self.notice(settled(text))

    def aside(self, text: str) -> str:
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
