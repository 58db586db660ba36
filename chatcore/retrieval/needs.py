"""What retrieval is asked, and what it answers."""

from msgspec import Struct

from chatcore.history.messages import Source
from chatcore.workspace.snippets import Snippet


class Need(Struct, frozen=True, kw_only=True):
    text: str
    """The question."""
    pasted: str = ""
    """Attachments. They name files and guide the search, but unlock no ignored file."""
    subject_tokens: int
    extra_tokens: int
    """Two hard budgets, over `Snippet.tokens`."""
    named_tokens: int = 0
    """Further room, for nothing but the files that the user names."""
    subject: tuple[Source, ...] = ()
    """The previous turn's subject."""
    earlier: str = ""
    """The previous question."""
    skip: frozenset[str] = frozenset()
    """Paths that are pinned whole, or that the user dropped."""
    by_owner: bool = True


class Gathered(Struct, frozen=True):
    subject: tuple[Snippet, ...] = ()
    """For the system message. The same from turn to turn, while the subject lasts."""
    extra: tuple[Snippet, ...] = ()
    """For this turn's last message."""
    ranked: tuple[Snippet, ...] = ()
    """Both, best first."""
    notes: tuple[str, ...] = ()
    """Things to tell the user, such as that a named file was refused or cut."""


class IndexStatus(Struct, frozen=True):
    ready: bool = False
    done: int = 0
    total: int = 0
    refreshed: str = ""
    """When the index was last compared with the disk, in ISO form. Empty before that."""
