"""The Share button and dialog of the owner's page."""

from chatcore.chat.sharing import REACHES, ROLES, LinkReport, NoPublicAddress, Reach, Role, Terms
from chatcore.web.assets import Extension
from chatcore.web.sharing.entrance import STATIC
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
    return tab.core.links()


def unshare(tab: Tab, *, id: str) -> None:
    tab.core.sharing.revoke(id)


SHARE_ACTIONS = table(share_options, share, links, unshare)
SHARE_EXTENSION = Extension(STATIC / "share.js", STATIC / "share.css")
