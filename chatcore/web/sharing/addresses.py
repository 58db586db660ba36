"""Where guests find the page: a port, and the address under which each reach knows it."""

import secrets
import socket
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, ip_address
from urllib.parse import urlsplit

from chatcore.chat.sharing import NoPublicAddress, ShareError
from chatcore.errors import ChatcoreError
from chatcore.history.links import Place, Reach
from chatcore.settings import Settings
from chatcore.web.gate import LOOPBACK_NAMES
from chatcore.web.server import listen
from chatcore.web.sharing.tunnel import Tunnel

_LOOPBACK = "127.0.0.1"
_EVERYWHERE = "0.0.0.0"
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
    tunnel_name: str = ""

    def __post_init__(self) -> None:
        self.place = Place(_port(self.listener), self.url, self.tunnel_name)

    def suits(self, settings: Settings) -> bool:
        """Whether a new link of its reach would be made here."""
        return True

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

    def suits(self, settings: Settings) -> bool:
        return ("" if self.tunnel else self.url) == urlsplit(settings.share_public_url).geturl()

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


def open_address(reach: Reach, settings: Settings, reserved: Collection[int]) -> Address:
    """A new address, on none of the ports to which stored links will come back."""
    if reach == "network":
        return _on_the_network(_listen_from(_EVERYWHERE, settings.share_port + 1, reserved))
    if reach == "public" and (url := settings.share_public_url):
        if listener := _listen_at(_LOOPBACK, settings.share_port):
            return _behind_proxy(listener, url)
        raise NoPublicAddress(
            f"Port {settings.share_port}, to which your proxy forwards {url}, is in use. Stop what "
            "uses it, or run: chatcore config set share.port N"
        )
    listener = _listen_from(_LOOPBACK, 0, reserved)
    if reach == "local":
        return _on_this_machine(listener)
    return _tunnelled(listener, secrets.token_urlsafe(32))


def reopen_address(reach: Reach, place: Place) -> Address:
    """The address that a stored link had. A network or a tunnel may now give it another name."""
    listener = _listen_at(_EVERYWHERE if reach == "network" else _LOOPBACK, place.port)
    if listener is None:
        raise ShareError(
            f"Port {place.port} is in use, perhaps by another Chatcore that serves this link. "
            "This one takes over when the port is free."
        )
    if reach == "network":
        return _on_the_network(listener)
    if reach == "local":
        return _on_this_machine(listener)
    if place.tunnel:
        return _tunnelled(listener, place.tunnel)
    return _behind_proxy(listener, place.url)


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


def _listen_from(host: str, first_port: int, reserved: Collection[int]) -> socket.socket:
    while _port(listener := listen(host, first_port)) in reserved:
        first_port = first_port and _port(listener) + 1
        listener.close()
    return listener


def _listen_at(host: str, port: int) -> socket.socket | None:
    with suppress(ChatcoreError):
        if _port(listener := listen(host, port)) == port:
            return listener
        listener.close()
    return None


def _on_this_machine(listener: socket.socket) -> Address:
    return Address(listener, f"http://{_LOOPBACK}:{_port(listener)}")


def _tunnelled(listener: socket.socket, name: str) -> Address:
    try:
        tunnel = Tunnel(_port(listener), name)
    except NoPublicAddress:
        listener.close()
        raise
    note = "It passes through Gradio's servers, which can read it and close it within a week."
    return PublicAddress(listener, tunnel.url, note, name, tunnel)


def _on_the_network(listener: socket.socket) -> Address:
    if not (interfaces := best_first(_adapters())):
        listener.close()
        raise ShareError("This machine is on no network. Connect it, or use /share local.")
    best, *others = (str(interface.ip) for interface in interfaces)
    note = f"It is plain HTTP, and a firewall must let port {_port(listener)} in."
    if others:
        note += f" This machine is also at {', '.join(others)}."
    url = f"http://{best}:{_port(listener)}"
    return NetworkAddress(listener, url, note, interfaces=tuple(interfaces))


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


def _behind_proxy(listener: socket.socket, url: str) -> Address:
    note = f"Your proxy must forward it, with WebSockets, to {_LOOPBACK}:{_port(listener)}."
    return PublicAddress(listener, urlsplit(url).geturl(), note)


def _port(listener: socket.socket) -> int:
    return int(listener.getsockname()[1])
