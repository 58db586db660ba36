"""Process-wide settings that shorten a command's start and exit. The library makes none."""

import atexit
import gc
import sys
import threading
from importlib.util import find_spec, module_from_spec
from typing import Any

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
# Decoding text needs bs4.dammit, but not the HTML parser that its package loads, and it needs
# chardet only for text that is not UTF-8. The two take a fifth of the time to the first request.
_SELDOM_NEEDED = ("bs4", "chardet")


def hasten() -> None:
    # Starting makes many objects and no garbage, and at exit nothing is worth collecting.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for name in _SELDOM_NEEDED:
        _defer(name)


def _defer(name: str) -> None:
    """Run a package's __init__ when one of its names is first used, and not when it is imported.

    importlib's LazyLoader would run it at the next import statement that names the package.
    """
    if name in sys.modules or (spec := find_spec(name)) is None or spec.loader is None:
        return
    package, lock, loaders = module_from_spec(spec), threading.RLock(), [spec.loader]

    def load(attribute: str) -> Any:
        with lock:
            if loaders:
                loaders.pop().exec_module(package)
        if attribute not in vars(package):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        return vars(package)[attribute]

    vars(package)["__getattr__"] = load
    sys.modules[name] = package
