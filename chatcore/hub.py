"""Files from the Hugging Face hub, kept in the hub's own cache."""

import io
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from chatcore.children import set_variable
from chatcore.errors import ChatcoreError

OnProgress = Callable[[float], None]
"""Takes the fraction that is done."""


class HubError(ChatcoreError):
    """The hub is out of reach, or does not serve a file."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.is_refusal = status in (401, 403, 404)


def cached(repo: str, filename: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with _explained(repo):
        found = try_to_load_from_cache(repo, filename)
    return Path(found) if isinstance(found, str) else None


def size_of(repo: str, filename: str) -> int:
    """In bytes; 0 where the hub does not tell."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    with _explained(repo):
        return get_hf_file_metadata(hf_hub_url(repo, filename)).size or 0


def download(repo: str, filename: str, on_progress: OnProgress | None = None) -> Path:
    """The file's path. Blocks and prints nothing; a file fetched before needs no network."""
    from huggingface_hub import hf_hub_download

    if path := cached(repo, filename):
        return path
    # Offline, this fails at once, where the download would keep trying for half a minute.
    size_of(repo, filename)
    with _explained(repo):
        return Path(hf_hub_download(repo, filename, tqdm_class=_silent_bar(on_progress)))


def list_files(repo: str) -> list[str]:
    from huggingface_hub import list_repo_files

    with _explained(repo):
        return list_repo_files(repo)


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    # The library logs each retry, and advice about tokens, to the terminal.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # Desktops write socks://, which the library refuses.
    for name, value in os.environ.items():
        if name.upper().endswith("_PROXY") and value.startswith("socks://"):
            set_variable(name, value.replace("socks", "socks5", 1))
    try:
        yield
    # Its faults come from two HTTP libraries, a Rust extension and the disk, with no common base.
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = _cause(error, status)
        raise HubError(f"Cannot get {repo} from Hugging Face: {cause}", status) from error


def _cause(error: Exception, status: int | None) -> str:
    if status:
        hint = "Check the name; a gated model needs HF_TOKEN." if status < 500 else "Try later."
        return f"it answered {status}. {hint}"
    detail = (str(error).strip() or type(error).__name__).partition("\n")[0].rstrip(".")
    return f"{detail}. The first use needs the network and room on the disk."


def _silent_bar(on_progress: OnProgress | None) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **options: Any) -> None:
            # One download may drive two bars; the one that counts the network's bytes is rough.
            if on_progress and self.total and "downloading bytes" not in self.desc:
                on_progress(min(self.n / self.total, 1))

    return Bar
