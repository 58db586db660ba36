"""The models that are known by a short name."""

from msgspec import Struct


class Known(Struct, frozen=True):
    repo: str
    file: str
    """Empty where the GGUF file is converted here from the published weights."""
    window: int
    max_reply: int
    """Small models can ramble until they are stopped."""


STARTER = "Qwen2.5-Coder-1.5B-Instruct"
FALLBACK = "SmolLM2-360M-Instruct"

MAX_WINDOW = 16_384
"""A window's memory is taken up front, so no model gets more than this."""

KNOWN = {
    STARTER: Known(
        "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF",
        "qwen2.5-coder-1.5b-instruct-q4_k_m.gguf",
        window=MAX_WINDOW,
        max_reply=2048,
    ),
    FALLBACK: Known("HuggingFaceTB/SmolLM2-360M-Instruct", "", window=8192, max_reply=1024),
    "SmolLM2-135M-Instruct": Known(
        "HuggingFaceTB/SmolLM2-135M-Instruct", "", window=8192, max_reply=512
    ),
}


def starter() -> str:
    return STARTER


def short_name(name: str) -> str:
    """The catalogue's spelling of a known model, also if it was named by its hub repo."""
    spellings = {text.lower(): key for key, known in KNOWN.items() for text in (key, known.repo)}
    return spellings.get(name.lower(), name)
