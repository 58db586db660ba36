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

    @classmethod
    def of(cls, old: str, new: str) -> "Block":
        return cls(lines_of(old), lines_of(new))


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
    texts: tuple[str, str] | None = None
    """A tool's old and new text, which may start and end within a line."""
    overwrites: bool = False
    """Whether the block is the whole new text, also of a file that exists."""
    listing: tuple[str, ...] = ()
    """Code without markers, such as a rewritten function. It may be a mere quotation too."""
    listed_before: tuple[str, ...] = ()
    """The reply's previous listing. In "change this to that", it tells the place."""
    lead_in: str = ""
    """The reply's words before the listing."""
    language: str = ""
    """The label of the listing's fence."""


def lines_of(text: str) -> tuple[str, ...]:
    return tuple(text.removesuffix("\n").split("\n")) if text else ()
