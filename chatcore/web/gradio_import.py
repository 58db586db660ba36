"""Import Gradio in half of the usual time."""

import gc
import importlib
import importlib.util
import sys
from typing import Any

from chatcore.providers.proxies import hidden_from_httpx


def _import_without_stubs() -> None:
    """This leans on Gradio's private layout, which is why its version is pinned exactly.

    At every import, each component class parses its own source and rewrites a .pyi file in
    site-packages. That is nearly half of the import's time, and no option turns it off.
    """
    spec = importlib.util.find_spec("gradio")
    assert spec is not None and spec.loader is not None
    package = sys.modules["gradio"] = importlib.util.module_from_spec(spec)
    meta: Any = importlib.import_module("gradio.component_meta")
    meta.create_or_modify_pyi = lambda *arguments: None
    spec.loader.exec_module(package)


def import_gradio() -> None:
    if "gradio" in sys.modules:
        return
    gc.disable()
    try:
        with hidden_from_httpx():
            _import_without_stubs()
    finally:
        # Nothing made so far is garbage, and a full collection over it would stall a reply.
        gc.freeze()
        gc.enable()
