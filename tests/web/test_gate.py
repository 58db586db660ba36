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
    "path", ["", "?token=wrong", "?token=é", "alive", "theme.css", "config", "page/x/main.js"]
)
def test_a_stranger_is_told_where_to_find_the_link(shop, path):
    answer = httpx.get(shop.site.address + path, timeout=60)
    assert answer.status_code == 401
    assert "link that Chatcore printed" in answer.text


def test_the_token_leaves_the_address_and_becomes_a_lasting_cookie(shop):
    answer = httpx.get(f"{shop.site.link}&c=abc", timeout=60)
    assert answer.headers["location"] == "/?c=abc"
    cookie = answer.headers["set-cookie"].lower()
    assert all(part in cookie for part in ("httponly", "samesite=lax", "max-age="))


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


def test_none_of_gradios_other_routes_can_be_reached(shop, owner):
    paths = [
        "config",
        "openapi.json",
        "monitoring",
        "assets/..%2findex.html",
        "static/img/logo.svg",
    ]
    paths += [f"gradio_api/{p}" for p in ("upload", "queue/join", "info", "component_server")]
    paths += [f"gradio_api/file={shop.root}/README.md", f"gradio_api/proxy={shop.model.root}"]
    for path in paths:
        assert {owner.get(path).status_code, owner.post(path).status_code} <= {404, 405}, path


def test_the_document_is_gradios_under_a_strict_policy(owner):
    answer = owner.get("/")
    policy = answer.headers["content-security-policy"]
    assert "<gradio-app" in answer.text
    assert "https://" not in answer.text
    assert all(part in policy for part in ("default-src 'none'", "frame-ancestors 'none'"))
    assert "unsafe-inline" not in policy.partition("script-src")[2].partition(";")[0]
