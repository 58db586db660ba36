"""The models that are known by a short name, and which of them suits this machine."""

from pathlib import Path

from msgspec import Struct

from chatcore.providers.protocol import ModelInfo


class Known(Struct, frozen=True):
    repo: str
    """Where its publisher keeps the weights, which are converted if no GGUF file can be had."""
    quant: str
    window: int
    max_reply: int
    """Small models can ramble until they are stopped."""
    parameters: int
    memory: float
    """The gigabytes that it takes with its whole window."""
    ready_made: tuple[str, str] | None = None
    """A GGUF file's repo and name."""
    download: float = 0
    """That file's gigabytes."""
    is_sharded: bool = False
    """Whether its weights are published in several files."""
    tool_template: str = ""
    """A chat template in this folder, where the model's own lets it make no tool calls."""

    @property
    def info(self) -> ModelInfo:
        tools = bool(self.tool_template)
        return ModelInfo(
            self.window, self.max_reply, tools, vision=False, parameters=self.parameters
        )

    @property
    def template(self) -> str:
        name = self.tool_template
        return Path(__file__).with_name(name).read_text("utf-8") if name else ""


MAX_WINDOW = 16_384
"""A window's memory is taken up front, so no model gets more than this."""

KNOWN = {
    "SmolLM3-3B": Known(
        "HuggingFaceTB/SmolLM3-3B",
        "Q4_0",
        window=MAX_WINDOW,
        max_reply=2048,
        parameters=3_075_000_000,
        memory=3.4,
        ready_made=("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf"),
        download=1.9,
        is_sharded=True,
        tool_template="smollm3.jinja",
    ),
    "Granite-3.3-2B": Known(
        "ibm-granite/granite-3.3-2b-instruct",
        "Q4_0",
        window=8192,
        max_reply=2048,
        parameters=2_534_000_000,
        memory=2.4,
        ready_made=(
            "ibm-granite/granite-3.3-2b-instruct-GGUF",
            "granite-3.3-2b-instruct-Q4_K_M.gguf",
        ),
        download=1.5,
        is_sharded=True,
    ),
    # For tests: these two start in seconds, and answer little right.
    "SmolLM2-360M-Instruct": Known(
        "HuggingFaceTB/SmolLM2-360M-Instruct", "Q8_0", 8192, 1024, 362_000_000, memory=0.8
    ),
    "SmolLM2-135M-Instruct": Known(
        "HuggingFaceTB/SmolLM2-135M-Instruct", "Q8_0", 8192, 512, 135_000_000, memory=0.4
    ),
}

STARTERS = ("SmolLM3-3B", "Granite-3.3-2B")
"""The better one first. docs/measurements.md has the results."""
_MEMORY_SHARE = 0.5


def starter(memory_bytes: int | None = None) -> str:
    """The best model that leaves half of the machine's memory to other programs."""
    if memory_bytes is None:
        import psutil

        memory_bytes = psutil.virtual_memory().total
    fitting = (n for n in STARTERS if KNOWN[n].memory * 1e9 <= memory_bytes * _MEMORY_SHARE)
    return next(fitting, min(STARTERS, key=lambda name: KNOWN[name].memory))


def fallback_for(name: str) -> str | None:
    """The other starter, for when this machine's own cannot be had."""
    others = (other for other in STARTERS if other != name)
    return next(others, None) if name == starter() else None


def short_name(name: str) -> str:
    """The catalogue's spelling of a known model, also if it was named by its hub repo."""
    spellings = {text.lower(): key for key, known in KNOWN.items() for text in (key, known.repo)}
    return spellings.get(name.lower(), name)
