import socket
from ipaddress import IPv4Interface
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from chatcore.chat.sharing import ShareError
from chatcore.web.sharing.addresses import NetworkAddress, best_first
from tests.support.chats import wait_until
from tests.web.sharing.helpers import id_of, why_cut_off


def listening_on(link):
    port = urlsplit(link).port
    sockets = psutil.Process().net_connections()
    return [s.laddr.ip for s in sockets if s.status == "LISTEN" and s.laddr.port == port]


def test_a_network_link_has_its_own_port_which_closes_with_it(host):
    local = host.share("local")
    try:
        link = host.share("network")
    except ShareError:
        pytest.skip("This machine is on no network")
    assert listening_on(local) == ["127.0.0.1"] and listening_on(link) == ["0.0.0.0"]
    named = urlsplit(link)
    assert not named.hostname.startswith("127.")

    by_loopback = link.replace(named.hostname, "127.0.0.1")
    assert httpx.get(by_loopback, headers={"host": named.netloc}, timeout=60).status_code == 303
    assert (
        httpx.get(by_loopback, headers={"host": "rebound.example"}, timeout=60).status_code == 403
    )
    assert (
        httpx.get(
            local.replace(str(urlsplit(local).port), str(named.port), 1), timeout=60
        ).status_code
        == 401
    )

    watcher = host.enter(by_loopback)
    host.run(f"/unshare {id_of(link)}")
    assert "revoked" in why_cut_off(watcher)
    wait_until(lambda: not listening_on(link))


def test_the_link_names_the_real_adapter_before_a_vpn_or_a_container():
    adapters = {
        "lo": "127.0.0.1/8",
        "docker0": "172.17.0.1/16",
        "vEthernet (WSL)": "172.20.0.1/20",
        "utun3": "10.8.0.2/24",
        "en1": "169.254.3.4/16",
        "en0": "192.168.1.7/24",
    }
    ranked = best_first({name: [IPv4Interface(address)] for name, address in adapters.items()})
    assert [str(each.ip) for each in ranked] == [
        "192.168.1.7",
        "10.8.0.2",
        "172.17.0.1",
        "172.20.0.1",
    ]


def test_a_network_link_does_not_serve_the_internet():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = NetworkAddress(listener, "", interfaces=(IPv4Interface("131.111.8.9/24"),))
    assert all(map(address.serves, ["10.1.2.3", "192.168.0.9", "100.64.0.7", "131.111.8.200"]))
    assert not address.serves("131.111.9.1")


def test_a_proxys_port_that_is_taken_is_reported_and_no_other_is_used(host):
    with socket.create_server(("127.0.0.1", 0)) as other:
        host.configure(share_public_url="https://chat.example", share_port=other.getsockname()[1])
        outcome = host.run("/share public")
    assert "share.port" in outcome.text and host.core.links() == []
