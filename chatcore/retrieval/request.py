"""What retrieval is asked, and what it answers."""

import time
from collections.abc import Sequence

from msgspec import Struct, field

from chatcore.history.messages import Source
from chatcore.workspace.snippets import Snippet

NAMED_REASON = "named in the message"


class CodeRequest(Struct, frozen=True, kw_only=True):
    text: str
    """The question."""
    pasted: str = ""
    """Attachments. They name files and guide the search, but unlock no ignored file."""
    earlier: str = ""
    """The previous question. The less this one says, the more that one counts."""
    tokens: int
    """The room for code that nobody asked for."""
    named_tokens: int = 0
    """Further room, for nothing but the files that the user names."""
    held: Sequence[Source] = ()
    """Lines that the prompt has. They tell what a follow-up is about, and may come again."""
    skip: frozenset[str] = frozenset()
    """Paths that are pinned or dropped. Such a file is sent only if it is named with an @."""
    by_owner: bool = True
    asked_at: float = field(default_factory=time.monotonic)
    """A look at the disk since then is fresh enough, and waiting is counted from then."""


class Gathered(Struct, frozen=True):
    snippets: tuple[Snippet, ...] = ()
    """What a search found, best first."""
    named: tuple[Snippet, ...] = ()
    """The files that the user named, whole or as excerpts."""
    notes: tuple[str, ...] = ()
    """Things to tell the user, such as that a named file was refused or cut."""


class IndexStatus(Struct, frozen=True):
    ready: bool = False
    done: int = 0
    total: int = 0
    """Files that the index by words holds, and files in all."""
    refreshed: str = ""
    """When the index last agreed with the disk, in ISO form. Empty before that."""
