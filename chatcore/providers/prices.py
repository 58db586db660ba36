"""Prices and window sizes of hosted models, from the data that genai-prices ships."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from chatcore.history.messages import Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

    from chatcore.providers.registry import Model


def priced(model: "Model", usage: Usage) -> Usage:
    """`usage` with its cost, if it had none and the price is known. The first call is slow."""
    if usage.cost is not None or not model.hosted:
        return usage
    price = _look_up(model.destination, model.name, usage)
    return replace(usage, cost=float(price.total_price)) if price else usage


def catalogued_window(host: str, name: str) -> int | None:
    price = _look_up(host, name, Usage())
    return price.model.context_window if price else None


def _look_up(host: str, name: str, usage: Usage) -> "PriceCalculation | None":
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens,
        cache_read_tokens=usage.cached_tokens or 0,
        cache_write_tokens=usage.cache_write_tokens or 0,
    )
    try:
        return genai_prices.calc_price(counts, name, provider_api_url=f"https://{host}/")
    except (LookupError, ValueError):
        return None
