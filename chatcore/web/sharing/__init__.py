"""Links for teammates. Guests get a page of their own, on another port, with no owner's action."""

from chatcore.web.sharing.links import Links

__all__ = ["Links"]
