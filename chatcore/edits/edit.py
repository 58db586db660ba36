"""An edit as the model wrote it, before it has met the repo."""

from msgspec import Struct

from chatcore.edits.proposal import Kind


class Block(Struct, frozen=True):
    search: tuple[str, ...]
    replace: tuple[str, ...]
    line: int | None = None
    """Where a diff says that `search` starts, from 1."""
    final_newline: bool | None = None
    """Set where a diff adds or removes the newline at the end of the file."""


class Edit(Struct, frozen=True):
    path: str = ""
    """Empty where the model named no file outright."""
    hints: tuple[str, ...] = ()
    """Then, the names that it may have meant."""
    kind: Kind = "change"
    new_path: str = ""
    readings: tuple[Block, ...] = ()
    """One block; or, where its text itself holds a `=======` line, each way to divide it."""
    problem: str = ""
    from_diff: bool = False
    """A diff may be a mere quotation; a search-and-replace block never is."""
