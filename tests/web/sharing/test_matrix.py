"""Every route, action and command of both apps, as everyone. The lists come from the apps, and
what is not granted below must be the owner's alone."""

import json
import re
from types import SimpleNamespace
from urllib.parse import urljoin

import httpx
import pytest
from starlette.routing import WebSocketRoute
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from chatcore.commands import COMMANDS
from chatcore.web.sharing.guest import GUEST_ACTIONS
from tests.support.socket_client import Client, Refused
from tests.web.sharing.helpers import (
    cookie_from,
    folder_of,
    id_of,
    link_in,
    output_of,
    why_cut_off,
)

GUESTS_ALONE = {"visit", "set_name"}
WATCHING = GUESTS_ALONE | {"earlier", "later", "open", "ping", "status", "download"}
JOINING = WATCHING | {"send", "stop", "attach", "detach", "tray", "attachment", "thumbnails"}
JOINING |= {"withdraw", "ask_queued"}
OWN = JOINING | {
    *("conversations", "new", "rename", "delete", "restore", "search", "retry", "revise"),
    *("switch", "complete", "context", "prompt", "pin_message", "set_summary"),
    *("begin_upload", "continue_upload", "finish_upload", "import_uploaded"),
    *("trash", "empty_trash"),
}
BROWSING = {"find_files", "list_folder", "read_file", "starters", "pin_file", "drop_file"}
BROWSING |= {"undrop_file", "check_citations"}
ACTIONS = {"watch": WATCHING, "join": JOINING, "join repo": JOINING}
ACTIONS |= {"demo": OWN, "demo repo": OWN | BROWSING}
HARMLESS = {
    *("help", "clear", "open", "search", "history", "context", "prompt", "files", "add", "drop"),
    *("pin", "summary", "retry", "delete", "trash", "restore"),
}


@pytest.fixture(scope="module")
def world(_shop):
    """The real process, with a link and a cookie for each kind of visitor."""
    with Client(_shop.site.link) as owner:
        hello = owner.next("hello")
        links = {
            role: link_in(output_of(owner, f"/share local {role}")["text"]) for role in ACTIONS
        }
        owner.call("new")
        links |= {"revoked": link_in(output_of(owner, "/share local join")["text"])}
        links |= {"owner": _shop.site.link}
        cookies = {who: cookie_from(link) for who, link in links.items()} | {"stranger": ""}
        with Client(links["revoked"]) as revoked:
            revoked.next("conversation")
            owner.call("unshare", id=id_of(links["revoked"]))
            assert "revoked" in why_cut_off(revoked)
        every_action = {*hello["actions"], *GUEST_ACTIONS}
        yield SimpleNamespace(links=links, cookies=cookies, every_action=every_action)
        owner.call("send", text="/unshare")


@pytest.fixture
def routes(host):
    """Both apps are a Page. Its Blocks must have no handler, for those pass no table."""
    host.share()
    page = next(iter(host.core.sharing.servers.values())).page
    assert not page.blocks.fns
    return page.routes


def gets_in(http, route, folder, cookie):
    path = re.sub(r"{\w+}", "icon.svg", route.path[1:])
    headers = {"cookie": cookie} if cookie else {}
    if not isinstance(route, WebSocketRoute):
        status = http.get(folder + path, headers=headers).status_code
        assert status in (200, 204, 404, 401, 403)
        return status not in (401, 403)
    try:
        address = folder.replace("http", "ws") + path
        with connect(address, additional_headers=headers, proxy=None, open_timeout=60) as socket:
            return json.loads(socket.recv(60))["type"] == "hello"
    except InvalidStatus:
        return False


def test_each_cookie_opens_every_route_of_its_own_link_and_none_of_another(world, routes):
    with httpx.Client(timeout=60) as http:
        for place, link in world.links.items():
            folder = urljoin(link, httpx.get(link, timeout=60).headers.get("location", "./"))
            for who, cookie in world.cookies.items():
                for route in routes:
                    allowed = who == place != "revoked"
                    found = gets_in(http, route, folder, cookie)
                    assert found == allowed, (who, place, route.path)


def test_a_cookie_or_token_does_not_work_under_another_links_name(world):
    with httpx.Client(timeout=60) as http:
        for place, link in world.links.items():
            name = world.cookies[place].partition("=")[0]
            for who in world.links.keys() - {place}:
                cookie = f"{name}={world.cookies[who].partition('=')[2]}"
                token = world.links[who].partition("token=")[2]
                answer = http.get(f"{folder_of(link)}?token={token}", headers={"cookie": cookie})
                assert answer.status_code in (401, 403), (who, place)


def test_the_guests_port_has_no_owners_page_and_none_of_gradios_routes(world):
    folder = folder_of(world.links["demo repo"])
    root = folder.rsplit("/", 2)[0]
    with httpx.Client(
        headers={"cookie": "; ".join(filter(None, world.cookies.values()))}, timeout=60
    ) as http:
        for path in ("/", "/alive", "/config", "/gradio_api/info"):
            assert http.get(root + path).status_code == 401
        for path in ("config", "gradio_api/upload", "gradio_api/queue/join", "page/x/share.js"):
            for ask in (http.get, http.post):
                assert ask(folder + path).status_code in (404, 405)
        for header in ({"host": "rebound.example"}, {"origin": "http://127.0.0.1:1"}):
            assert http.get(f"{folder}alive", headers=header).status_code == 403


@pytest.mark.parametrize("who", [*ACTIONS, "owner"])
def test_each_visitor_reaches_exactly_their_actions(world, who):
    reached = set()
    with Client(world.links[who]) as client:
        offered = set(client.next("hello")["actions"])
        for action in world.every_action:
            # Values are checked after the right to the action, and before it runs.
            with pytest.raises(Refused, match=r"Bad values|not possible from this link") as error:
                client.call(action, no_such_value=1)
            if "Bad values" in str(error.value):
                reached.add(action)
    assert reached == offered == ACTIONS.get(who, world.every_action - GUESTS_ALONE)


@pytest.mark.parametrize("who", ACTIONS)
def test_guests_run_only_the_harmless_commands(world, who):
    allowed = {"watch": set(), "join": {"help"}, "demo": HARMLESS}[who.split()[0]]
    with Client(world.links[who]) as client:
        assert {command["name"] for command in client.next("hello")["commands"]} == allowed
        for name in COMMANDS.keys() - allowed:
            with pytest.raises(Refused, match=r"Only the owner|not possible from this link"):
                client.call("send", text=f"/{name}", confirmed=True)
