"""Libraries that have no wheel for some machines, and what Chatcore lacks without each."""

from contextlib import suppress
from importlib.util import find_spec

from chatcore.folders import user_folder

_LOSSES = {
    "onnxruntime": "Code and conversations are searched by their words only, not by meaning",
    "chardetng_py": "The encoding of a file that is not UTF-8 is guessed less reliably",
    "Stemmer": "A large repo takes longer to index",
}
_PACKAGES = {"chardetng_py": "chardetng-py", "Stemmer": "PyStemmer"}


def loss_without(module: str) -> str:
    """A sentence for the user; empty if the module is installed."""
    if find_spec(module):
        return ""
    return (
        f"{_LOSSES[module]}, because {_PACKAGES.get(module, module)} is not installed. "
        "Python 3.13 has a build of it on every supported system."
    )


def losses_to_announce() -> list[str]:
    """They are told once, and again when they change."""
    if not (losses := [loss for module in _LOSSES if (loss := loss_without(module))]):
        return []
    memo, text = user_folder("cache") / "missing-libraries.txt", "\n".join(losses)
    with suppress(OSError):
        if memo.exists() and memo.read_text("utf-8") == text:
            return []
        memo.write_text(text, "utf-8")
    return losses
