"""Who is asking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Actor:
    guest: str = ""
    """Empty for the owner. A guest's own conversations are stored under this id."""
    name: str = ""
    sees_repo: bool = True
    """Whether code is gathered for their questions. Otherwise they get pinned files alone."""
    lent_files: tuple[str, ...] = ()
    """Files that the owner pinned for a guest's own conversations."""

    @property
    def is_owner(self) -> bool:
        return not self.guest


OWNER = Actor()
