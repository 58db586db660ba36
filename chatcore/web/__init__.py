"""The page. `owner.serve` starts it; `page.Page` is one app, for the owner or for guests."""

from chatcore.web.owner import serve

__all__ = ["serve"]
