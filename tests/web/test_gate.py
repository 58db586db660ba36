import hashlib
import re
from urllib.parse import urljoin, urlsplit

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from tests.support.socket_client import Client


@pytest.fixture
def owner(shop):
    with httpx.Client(base_url=shop.site.address, timeout=60) as client:
        assert client.get(shop.site.link).status_code == 303
        yield client


@pytest.mark.parametrize(
    "path", ["", "?token=wrong", "?token=é", "alive", "gradio_api/upload", "page/x/main.js"]
)
def test_a_stranger_is_told_where_to_find_the_link(shop, path):
    answer = httpx.get(shop.site.address + path, timeout=60)
    assert answer.status_code == 401
    assert "link that Chatcore printed" in answer.text


def test_the_token_leaves_the_address_and_becomes_a_lasting_cookie(shop):
    answer = httpx.get(f"{shop.site.link}&c=abc", timeout=60)
    assert urljoin(shop.site.link, answer.headers["location"]) == f"{shop.site.address}?c=abc"
    cookie = answer.headers["set-cookie"].lower()
    assert all(part in cookie for part in ("httponly", "samesite=lax", "max-age="))


def test_another_server_on_this_host_gets_neither_the_cookie_nor_the_folder(shop, page, server):
    server.pages["/favicon.ico"] = {}
    with page.expect_request(f"{server.root}/v1/models") as asked:
        page.evaluate("address => location.assign(address)", f"{server.root}/v1/models")
    assert {"cookie", "referer"}.isdisjoint(asked.value.all_headers())
    told = httpx.get(urljoin(shop.site.link, "/"), timeout=60)
    assert urlsplit(shop.site.address).path not in f"{told.headers} {told.text}"


def test_old_cookies_and_those_for_another_port_open_nothing(repo, server, home, launch):
    secret = home / "data" / "page-secret"
    secret.parent.mkdir(parents=True, exist_ok=True)
    secret.write_bytes(old := bytes(range(32)))
    first, second = launch(repo.root, server), launch(repo.root, server)
    issued = httpx.get(first.link, timeout=60).headers["set-cookie"].partition(";")[0]
    assert old not in secret.read_bytes()

    def status(address, cookie):
        return httpx.get(f"{address}alive", headers={"cookie": cookie}, timeout=60).status_code

    assert status(first.address, issued) == 204
    assert status(second.address, issued) == 401
    assert status(urljoin(second.link, urlsplit(first.address).path), issued) == 401
    name = f"chatcore-{hashlib.sha256(old.hex().encode()).hexdigest()[:8]}"
    for address in (first.address, urljoin(first.link, "/")):
        assert status(address, f"{name}={old.hex()}; chatcore={old.hex()}") == 401


@pytest.mark.parametrize(
    "header",
    [
        {"host": "rebound.example"},
        {"host": "127.0.0.1.example"},
        {"host": "[broken"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_cookie(owner, header):
    assert owner.get("/alive").status_code == 204
    assert owner.get("/alive", headers=header).status_code == 403


def test_the_socket_needs_the_cookie_and_the_same_origin(shop):
    with pytest.raises(InvalidStatus, match="403"):
        Client(shop.site.address)
    with pytest.raises(InvalidStatus, match="403"):
        Client(shop.site.link, origin="http://127.0.0.1:1")


def test_gradios_routes_give_no_file_and_fetch_no_address(shop, owner):
    paths = ["config", "monitoring", "assets/..%2findex.html", "gradio_api/vibe-code"]
    paths += [f"gradio_api/file={shop.root}/README.md", f"gradio_api/file={shop.model.url}/models"]
    paths += [f"gradio_api/proxy={shop.model.root}"]
    for path in paths:
        assert {owner.get(path).status_code, owner.post(path).status_code} <= {403, 404, 405}, path


def test_the_document_is_gradios_under_a_strict_policy(owner):
    answer = owner.get("/")
    policy = answer.headers["content-security-policy"]
    assert "<gradio-app" in answer.text
    assert not re.search(r'="https://|manifest\.json|iframeResizer\.content', answer.text)
    assert all(part in policy for part in ("default-src 'none'", "frame-ancestors 'none'"))
    assert "unsafe-inline" not in policy.partition("script-src")[2].partition(";")[0]
