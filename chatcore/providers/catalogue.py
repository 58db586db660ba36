"""What is known of hosted models without asking them, mostly from genai-prices' data."""

import re
from typing import TYPE_CHECKING

from chatcore.history.messages import Usage
from chatcore.providers.protocol import ModelInfo

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# These vendors' lists give no sizes, and genai-prices has no reply limits and takes half a second
# to load. A limit that is wrong here is corrected by the server's refusal.
_FAMILIES = {
    r"gpt-5.*-chat|(chat)?gpt-4o": ModelInfo(128_000, 16_384, True, vision=True),
    r"gpt-(5\.[6-9]|[6-9])": ModelInfo(1_050_000, 128_000, True, vision=True),
    r"gpt-5": ModelInfo(None, 128_000, True, vision=True),
    r"gpt-4\.1": ModelInfo(1_047_576, 32_768, True, vision=True),
    r"gemini-(2\.5|[3-9]|(pro|flash.*)-latest)": ModelInfo(1_048_576, 65_536, True, vision=True),
    r"deepseek-(flash|v4)": ModelInfo(1_000_000, 393_216, True),
    r"grok-[4-9]": ModelInfo(None, 128_000, True, vision=True),
    r"claude-[a-z]+-[4-9]": ModelInfo(None, 32_000, True, vision=True),
}
_SAMPLE = 1000
"""Tokens to ask a price for: few enough that no surcharge for long prompts applies."""


def family_facts(name: str) -> ModelInfo:
    found = (info for pattern, info in _FAMILIES.items() if re.match(pattern, name))
    return next(found, ModelInfo(tools=True))


def parameters_in(name: str) -> int | None:
    """Open models are named for their size, as in "qwen3:4b". "30b-a3b" has 30 billion."""
    sizes = re.findall(r"(?<![a-z\d.])(\d{1,4}(?:\.\d+)?)b(?![a-z\d])", name.lower())
    return int(max(map(float, sizes)) * 1e9) if sizes else None


def catalogued_window(host: str, name: str) -> int | None:
    """The first call of any function below is slow: keep it off the event loop."""
    price = _look_up(host, name, Usage())
    return price.model.context_window if price else None


def catalogued_cost(host: str, name: str, usage: Usage) -> float | None:
    price = _look_up(host, name, usage)
    return float(price.total_price) if price else None


def catalogued_prices(host: str, name: str) -> tuple[float, float] | None:
    """Dollars for a million tokens, in and out."""
    price = _look_up(host, name, Usage(_SAMPLE, _SAMPLE))
    scale = 1_000_000 // _SAMPLE
    return (float(price.input_price * scale), float(price.output_price * scale)) if price else None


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
