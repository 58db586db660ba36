"""Where guests find the page: a port, and the address under which each reach knows it."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, ip_address
from urllib.parse import urlsplit

from chatcore.chat.sharing import NoPublicAddress, Reach, ShareError
from chatcore.settings import Settings
from chatcore.web.gate import LOOPBACK_NAMES
from chatcore.web.server import listen
from chatcore.web.sharing.tunnel import Tunnel

_LOOPBACK = "127.0.0.1"
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_FOR_CONTAINERS = ("docker", "br-", "bridge", "veth", "virbr", "vmnet", "vmware", "vbox", "lxd")
_FOR_VPNS = ("tun", "utun", "tap", "wg", "tailscale", "zt")


@dataclass
class Address:
    """On loopback. The other reaches are its subclasses."""

    listener: socket.socket
    url: str
    """Without a slash at its end."""
    note: str = ""

    @property
    def is_exposed(self) -> bool:
        """Whether Chatcore itself opened a way for other machines."""
        return False

    @property
    def is_open(self) -> bool:
        return True

    def knows_host(self, name: str) -> bool:
        return name in LOOPBACK_NAMES

    def outer_host(self, header: str) -> str:
        """The Host header as the browser sent it."""
        return header

    def serves(self, peer: str) -> bool:
        return True

    def close(self) -> None:
        self.listener.close()


@dataclass
class NetworkAddress(Address):
    interfaces: tuple[IPv4Interface, ...] = ()

    @property
    def is_exposed(self) -> bool:
        return True

    def knows_host(self, name: str) -> bool:
        with suppress(ValueError):
            return bool(ip_address(name))
        machine = socket.gethostname().lower()
        return name in ("localhost", machine, f"{machine.partition('.')[0]}.local")

    def serves(self, peer: str) -> bool:
        """A machine with a public address must not turn a network link into a public one."""
        address = IPv4Address(peer)
        return not address.is_global or any(address in own.network for own in self.interfaces)


@dataclass
class PublicAddress(Address):
    tunnel: Tunnel | None = None

    @property
    def is_exposed(self) -> bool:
        return self.tunnel is not None

    @property
    def is_open(self) -> bool:
        return self.tunnel is None or self.tunnel.is_running

    def knows_host(self, name: str) -> bool:
        return name == urlsplit(self.url).hostname

    def outer_host(self, header: str) -> str:
        """Proxies put their upstream's name there, or leave the port out."""
        url = urlsplit(self.url)
        if header.lower().partition(":")[0] not in (*LOOPBACK_NAMES, url.hostname):
            return header
        return url.netloc.removesuffix(_DEFAULT_PORTS[url.scheme])

    def close(self) -> None:
        if self.tunnel:
            self.tunnel.stop()
        super().close()


def open_address(reach: Reach, settings: Settings) -> Address:
    if reach == "local":
        listener = listen(_LOOPBACK, 0)
        return Address(listener, f"http://{_LOOPBACK}:{_port(listener)}")
    if reach == "network":
        return _on_the_network(settings.share_port + 1)
    if settings.share_public_url:
        return _behind_proxy(settings.share_public_url, settings.share_port)
    listener = listen(_LOOPBACK, 0)
    try:
        tunnel = Tunnel(_port(listener))
    except NoPublicAddress:
        listener.close()
        raise
    note = "It passes through Gradio's servers, which can read it and close it within a week."
    return PublicAddress(listener, tunnel.url, note, tunnel)


def best_first(interfaces: Mapping[str, list[IPv4Interface]]) -> list[IPv4Interface]:
    """The addresses at which teammates may find this machine, by the name of each adapter."""
    usable = [
        (name.lower(), address)
        for name, addresses in interfaces.items()
        for address in addresses
        if not (address.ip.is_loopback or address.ip.is_link_local)
    ]
    usable.sort(
        key=lambda pair: (
            pair[0].startswith(_FOR_CONTAINERS),
            pair[1].ip.is_global,
            pair[0].startswith(_FOR_VPNS),
        )
    )
    return [address for _, address in usable]


def _on_the_network(first_port: int) -> Address:
    if not (interfaces := best_first(_adapters())):
        raise ShareError("This machine is on no network. Connect it, or use /share local.")
    listener = listen("0.0.0.0", first_port)
    best, *others = (str(interface.ip) for interface in interfaces)
    note = f"It is plain HTTP, and a firewall must let port {_port(listener)} in."
    if others:
        note += f" This machine is also at {', '.join(others)}."
    return NetworkAddress(listener, f"http://{best}:{_port(listener)}", note, tuple(interfaces))


def _adapters() -> dict[str, list[IPv4Interface]]:
    """Read from the system's tables: no packet is sent, and no name is looked up."""
    import psutil

    states = psutil.net_if_stats()
    return {
        name: [
            IPv4Interface(f"{each.address}/{each.netmask or 32}")
            for each in addresses
            if each.family == socket.AF_INET
        ]
        for name, addresses in psutil.net_if_addrs().items()
        if name in states and states[name].isup
    }


def _behind_proxy(url: str, port: int) -> Address:
    listener = listen(_LOOPBACK, port)
    if _port(listener) != port:
        listener.close()
        raise NoPublicAddress(
            f"Port {port}, to which your proxy forwards {url}, is in use. Stop what uses it, "
            "or run: chatcore config set share.port N"
        )
    note = f"Your proxy must forward it, with WebSockets, to {_LOOPBACK}:{port}."
    return PublicAddress(listener, urlsplit(url).geturl(), note)


def _port(listener: socket.socket) -> int:
    return int(listener.getsockname()[1])
