"""The Share button and dialog of the owner's page."""

from chatcore.chat.sharing import REACHES, ROLES, LinkReport, NoPublicAddress
from chatcore.errors import FileError
from chatcore.history.exports import file_name
from chatcore.history.links import Reach, Role, Terms
from chatcore.web.assets import Extension
from chatcore.web.sharing.guest_server import STATIC
from chatcore.web.sharing.redactors import SharedRedactor
from chatcore.web.tab import Tab
from chatcore.web.viewer import table
from chatcore.web.views import View


def share_options(tab: Tab) -> View:
    sharing = tab.core.sharing
    return {
        "reaches": REACHES,
        "roles": ROLES,
        "has_repo": tab.core.repo is not None,
        "opens_repo": sharing.opens_repo,
        "warning": sharing.warning(tab.session),
    }


def share(tab: Tab, *, reach: Reach, role: Role, opens_repo: bool = False) -> View:
    try:
        return {"id": tab.core.sharing.share(tab.session, Terms(reach, role, opens_repo)).id}
    except NoPublicAddress as error:
        return {"problem": str(error)}


def links(tab: Tab) -> list[LinkReport]:
    """The live ones, then those that have ended and still offer downloads."""
    sharing = tab.core.sharing if tab.core.has_links else None
    return [*sharing.links(), *sharing.ended()] if sharing else []


def unshare(tab: Tab, *, id: str) -> None:
    tab.core.sharing.revoke(id)


def export_html(tab: Tab) -> View:
    if not tab.session.messages:
        raise FileError("There is nothing to export yet. Ask a question first.")
    name = file_name(SharedRedactor(tab.session, False).title(tab.session.title)).removesuffix(
        ".json"
    )
    return {"name": f"{name}.html", "text": tab.core.sharing.as_html(tab.session)}


def erase_link(tab: Tab, *, id: str) -> None:
    tab.core.sharing.erase(id)


SHARE_ACTIONS = table(share_options, share, links, unshare, erase_link, export_html)
SHARE_EXTENSION = Extension(STATIC / "share.js", STATIC / "share.css")
