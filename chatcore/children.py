"""Starting and ending child processes, which get none of the user's keys."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_SHORTEST_KEY = 8
_key_variables: set[str] = set()
_keys: set[str] = set()


def withhold(*, variable: str = "", key: str = "") -> None:
    """Keep a provider's key from every child: by its variable's name, or by its value."""
    _key_variables.add(variable)
    _keys.add(key)


def own_keys() -> set[str]:
    """The keys that were withheld, and those in a variable named *_API_KEY."""
    named = (value for name, value in os.environ.items() if _is_for_a_key(name))
    # A placeholder such as "ollama" is no secret, and would be found in every PATH.
    return {key.strip() for key in (*_keys, *named) if len(key.strip()) >= _SHORTEST_KEY}


def key_variables() -> list[str]:
    """The variables that hold one of those keys, whatever their names."""
    keys = own_keys()
    return [
        name
        for name, value in os.environ.items()
        if _is_for_a_key(name) or value.strip() in keys or not keys.isdisjoint(value.split())
    ]


def without_keys() -> dict[str, str]:
    withheld = key_variables()
    return {name: value for name, value in os.environ.items() if name not in withheld}


def start_child(module: str, *arguments: str | Path, **options: Any) -> subprocess.Popen[bytes]:
    """Run one of Chatcore's modules, with pipes for input and output. `options` go to `Popen`."""
    return subprocess.Popen(child_command(module, *arguments), **child_options() | options)


def end_child(child: subprocess.Popen[bytes]) -> None:
    """Kill it if it still runs, and free its pipes."""
    child.kill()
    child.wait()
    for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
        with suppress(OSError):
            pipe.close()


def child_command(module: str, *arguments: str | Path) -> list[str]:
    # Without -P, a numpy.py in the user's repo would be imported.
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def child_options(**variables: str) -> dict[str, Any]:
    """Keywords for `Popen`. The child gets the parent's import path, and none of its keys."""
    path = os.pathsep.join(filter(None, sys.path))
    return {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "env": without_keys() | variables | {"PYTHONPATH": path},
        # Ctrl-C in the terminal stops a reply, and must not reach the child.
        "start_new_session": True,
        "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    }


def _is_for_a_key(name: str) -> bool:
    return name.endswith("_API_KEY") or name in _key_variables
