"""The proxy that the environment names for an address.

httpx can read the variables itself, but one entry that it does not understand, such as an IPv6
range or the socks:// that desktops write, then keeps it from making any client at all.
"""

import ipaddress
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from chatcore.providers.protocol import ProviderError

_environment = threading.Lock()


@contextmanager
def hidden_from_httpx() -> Iterator[None]:
    """Hide the variables if httpx cannot read them, for a library that makes its own clients."""
    try:
        httpx.Client().close()
        names = []
    except (httpx.InvalidURL, ValueError, ImportError, OSError):
        names = [name for name in os.environ if name.upper().endswith("_PROXY")]
        names += [name for name in os.environ if name.startswith("SSL_CERT_")]
    # A request that begins meanwhile waits, and does not go around the proxy.
    with _environment if names else nullcontext():
        hidden = {name: os.environ.pop(name) for name in names}
        try:
            yield
        finally:
            os.environ.update(hidden)


def proxy_for(url: str) -> httpx.Proxy | None:
    parts = urlsplit(url)
    with _environment:
        proxies = getproxies()
        named = proxies.get(parts.scheme) or proxies.get("all")
        if not named or proxy_bypass(parts.netloc):
            return None
    if _in_range(parts.hostname, proxies.get("no", "")):
        return None
    scheme, _, rest = named.rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme, scheme)
    try:
        return httpx.Proxy(f"{scheme}://{rest}")
    except (ValueError, httpx.InvalidURL):
        raise ProviderError(
            "Cannot use the proxy that HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names. "
            "Write it like http://HOST:PORT or socks5://HOST:PORT."
        ) from None


def _in_range(host: str | None, no_proxy: str) -> bool:
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(host or "") in ipaddress.ip_network(entry.strip(), False):
                return True
    return False
