"""Conversations to and from files."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from chatcore.chat.actor import OWNER, Actor
from chatcore.chat.core import Core, core_of
from chatcore.chat.session import Session
from chatcore.errors import FileError, StoreError
from chatcore.history.messages import Conversation


class WouldOverwrite(FileError):
    """The file holds something other than this conversation."""


def save(session: Session, name: str, folder: Path, *, overwrite: bool = False) -> Path:
    """A bare name means `folder`, and no name means the conversation's title."""
    from chatcore.history.exports import file_name, holds_other, save_conversation, write_export

    conversation = session.conversation()
    path = _path(name or file_name(conversation.title), folder)
    if _is_bare(name) and path.suffix.lower() not in (".json", ".md", ".html"):
        path = path.with_name(f"{path.name}.json")
    is_page = path.suffix.lower() == ".html"
    # A page cannot be read back, so there is no telling what the old one holds.
    if not overwrite and (os.path.isfile(path) if is_page else holds_other(path, conversation)):
        raise WouldOverwrite(f"{path} exists, and may hold something that saving would lose.")
    if _is_bare(name):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(f"Cannot create {folder}: {error.strerror}.") from error
    if is_page:
        write_export(path, core_of(session).sharing.as_html(session).encode())
    else:
        save_conversation(conversation, path)
    return path


def locate(name: str, *folders: Path) -> Path:
    """The file that `name` means: the first of the folders that has it, with or without .json."""
    spellings = [name, f"{name}.json"]
    paths = [_path(spelling, folder) for folder in folders for spelling in spellings]
    try:
        return next((path for path in paths if path.is_file()), paths[0])
    except OSError as error:
        raise FileError(f"Cannot read {name}: {error.strerror}.") from error


def means_file(text: str, *folders: Path) -> bool:
    """Whether `text` names a file, as opposed to being a question."""
    with suppress(FileError):
        if locate(text, *folders).is_file():
            return True
    return len(text.split()) == 1 and bool(Path(text).suffix or Path(text).parent.name)


def saved_names(core: Core) -> list[str]:
    """The files of the sessions folder, newest first."""
    files = [path for path in core.sessions_folder.glob("*.json") if path.is_file()]
    return [path.name for path in sorted(files, key=lambda path: -path.stat().st_mtime)]


def read_filled(path: Path, max_bytes: int | None = None) -> list[Conversation]:
    """The file's conversations that have messages."""
    from chatcore.history.files import MAX_FILE_BYTES, read_conversations

    found = read_conversations(path, max_bytes=MAX_FILE_BYTES if max_bytes is None else max_bytes)
    if not (filled := [conversation for conversation in found if conversation.tree]):
        raise FileError(f"{path.name} holds no messages.")
    return filled


def bring_in(
    core: Core,
    conversations: Sequence[Conversation],
    actor: Actor = OWNER,
    progress: Callable[[int, int], None] | None = None,
) -> Session:
    """Store what `read_filled` gave, and open the most recent of them."""
    from chatcore.history.adopt import adopt_all

    def may_pin(path: str) -> bool:
        try:
            return bool(core.repo and actor.sees_repo and core.repo.workspace.resolve(path) == path)
        except FileError:
            return False

    ids = adopt_all(
        core.store, conversations, guest=actor.guest, may_pin=may_pin, progress=progress
    )
    core.announce()
    newest = max(range(len(ids)), key=lambda index: conversations[index].updated)
    if (session := core.open(ids[newest], actor.guest)) is None:
        raise StoreError("The conversation was deleted while it loaded.")
    return session


def describe_loaded(conversations: Sequence[Conversation], session: Session) -> str:
    if len(conversations) > 1:
        text = f"Imported {len(conversations):,} conversations."
    else:
        text = f'Loaded "{session.title}": {_against_file(conversations[0], session)}'
    if left_out := sum(conversation.left_out for conversation in conversations):
        text += f" Left out {left_out:,} hidden, tool or profile messages."
    return text


def _against_file(file: Conversation, session: Session) -> str:
    saved = len(file.messages)
    if session.tree.position(file.leaf or "") is None:
        return f"its {saved:,} messages are on another branch than the reply that is being written."
    if added := len(session.messages) - saved:
        return f"{saved:,} messages, and {added:,} that were added since."
    return f"{saved:,} messages."


def _is_bare(name: str) -> bool:
    return Path(name).name == name and not name.startswith("~")


def _path(name: str, folder: Path) -> Path:
    if "\0" in name:
        raise FileError("A file name cannot hold a NUL character.")
    try:
        return (folder / name if _is_bare(name) else Path(name).expanduser()).absolute()
    except RuntimeError as error:
        raise FileError(f"Cannot expand {name}: {error}") from error
