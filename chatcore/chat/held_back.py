"""What is being kept from the model, as the context panel lists it."""

from collections.abc import Callable, Iterator, Sequence

from chatcore.history.messages import Message
from chatcore.prompt.blocks import Block
from chatcore.workspace.files import Workspace
from chatcore.workspace.mentions import RepoPaths
from chatcore.workspace.reading import FileText
from chatcore.workspace.secret_files import is_secret_file


def masks_in(blocks: Sequence[Block], read: Callable[[str], FileText | None]) -> Iterator[str]:
    """The secrets that a prompt masks. Those of a file that has changed are told as it is now."""
    for block in blocks:
        notes = block.held_back
        digests = {lines.path: lines.digest for lines in block.lines} if notes else {}
        for path, digest in digests.items():
            others = tuple(note for note in notes if f" in {path}:" not in note)
            if others != notes and ((file := read(path)) is None or file.digest != digest):
                notes = (*others, *(file.held_back if file else ()))
        yield from notes


def secret_files_in(exchange: Sequence[Message], workspace: Workspace) -> Iterator[str]:
    """The secret files that a question names, or whose changes were reviewed for its reply."""
    paths = RepoPaths(workspace.secret_files())
    for message in exchange:
        named = paths.named_in(message.content).named if message.role == "user" else ()
        asked = [path for each in named for path in each.paths if not path.endswith("/")]
        changed = [source.path for source in message.sources if is_secret_file(source.path)]
        yield from (f"{path}, a file for secrets" for path in (*asked, *changed))
