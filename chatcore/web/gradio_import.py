"""Import Gradio in a third of the usual time.

This leans on Gradio's private layout, which is why its version is pinned exactly.
"""

import gc
import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any

_NEEDED_LATER_IF_EVER = ("pandas",)


def _stand_in(name: str) -> ModuleType:
    """A module that imports the real one when it is first used."""

    def forward(attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        if sys.modules.get(name) is module:
            del sys.modules[name]
        return getattr(importlib.import_module(name), attribute)

    module = ModuleType(name)
    module.__getattr__ = forward  # type: ignore[method-assign]
    return module


def _run_package() -> None:
    spec = importlib.util.find_spec("gradio")
    assert spec is not None and spec.loader is not None
    package = sys.modules["gradio"] = importlib.util.module_from_spec(spec)
    # Each component class would parse its own source and rewrite a .pyi file in site-packages.
    meta: Any = importlib.import_module("gradio.component_meta")
    meta.create_or_modify_pyi = lambda *arguments: None
    spec.loader.exec_module(package)


def import_gradio() -> None:
    if "gradio" in sys.modules:
        return
    stand_ins = {name: _stand_in(name) for name in _NEEDED_LATER_IF_EVER if name not in sys.modules}
    sys.modules.update(stand_ins)
    gc.disable()
    try:
        _run_package()
    finally:
        # Nothing made so far is garbage, and a full collection over it would stall a reply.
        gc.freeze()
        gc.enable()
        for name, module in stand_ins.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]
