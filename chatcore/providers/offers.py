"""What a provider has for the model menu."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct, field

from chatcore.providers.catalogue import catalogued_prices, catalogued_window, family_facts
from chatcore.providers.embedded.provider import Embedded
from chatcore.providers.protocol import Provider
from chatcore.providers.wire import HttpProvider, Listed


class Offer(Struct, frozen=True):
    provider: str
    models: list[str]
    """Full ids."""
    destination: str
    problem: str = ""
    details: dict[str, str] = field(default_factory=dict)
    """By id, such as "1M window · $3 in, $15 out". Prices are for a million tokens."""


async def offer_of(name: str, provider: Provider, destination: str) -> Offer:
    if isinstance(provider, HttpProvider):
        host = "" if provider.endpoint.is_local else provider.endpoint.host
        details = await asyncio.to_thread(_details, await provider.listing(), host)
    elif isinstance(provider, Embedded):
        details = await asyncio.to_thread(provider.details, await provider.models())
    else:
        details = dict.fromkeys(await provider.models(), "")
    details = {f"{name}/{model}": text for model, text in details.items()}
    return Offer(name, list(details), destination, details=details)


def _details(listing: Sequence[Listed], host: str) -> dict[str, str]:
    return {listed.name: _detail(listed, host) for listed in listing}


def _detail(listed: Listed, host: str) -> str:
    window, prices = listed.window or family_facts(listed.name).window, listed.prices
    if host:
        window = window or catalogued_window(host, listed.name)
        prices = prices or catalogued_prices(host, listed.name)
    parts = [f"{_rounded(window)} window"] if window else []
    if prices:
        read, written = (f"${price:,.2f}".removesuffix(".00") for price in prices)
        parts.append(f"{read} in, {written} out" if any(prices) else "free")
    return " · ".join(parts)


def _rounded(tokens: int) -> str:
    if tokens >= 1_000_000:
        return f"{tokens // 100_000 / 10:g}M"
    return f"{tokens // 1000}k" if tokens >= 1000 else str(tokens)
