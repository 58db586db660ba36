"""Starting and ending child processes, which get none of the user's keys."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatcore.keys import user_keys

if TYPE_CHECKING:
    from asyncio.subprocess import Process

_replaced: dict[str, str | None] = {}
"""The user's own values of the variables that `set_variable` has changed."""


def set_variable(name: str, value: str) -> None:
    """For a library that is configured through the environment. No child inherits the change."""
    _replaced.setdefault(name, os.environ.get(name))
    os.environ[name] = value


def key_variables() -> list[str]:
    """The variables that hold one of the user's keys, whatever their names."""
    keys = user_keys()
    return [
        name
        for name, value in os.environ.items()
        if name in keys.variables or not keys.values.isdisjoint(value.split())
    ]


def without_keys() -> dict[str, str]:
    """The environment as the user gave it, less their keys."""
    withheld, given = key_variables(), os.environ | _replaced
    return {
        name: value for name, value in given.items() if value is not None and name not in withheld
    }


def start_child(
    module: str, *arguments: str | Path, stderr: int | None = None, **variables: str
) -> subprocess.Popen[bytes]:
    """Run one of Chatcore's modules, with pipes for input and output."""
    return subprocess.Popen(_command(module, arguments), stderr=stderr, **_options(variables))


async def start_async_child(module: str, *, stderr: int, **variables: str) -> "Process":
    # Some children import this module, and would start more slowly for it.
    import asyncio

    command, options = _command(module, ()), _options(variables)
    return await asyncio.create_subprocess_exec(*command, stderr=stderr, **options)


def _command(module: str, arguments: Iterable[str | Path]) -> list[str]:
    # Without -P, a numpy.py in the user's repo would be imported.
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def _options(variables: dict[str, str]) -> dict[str, Any]:
    """The child gets the parent's import path, and none of its keys."""
    path = os.pathsep.join(filter(None, sys.path))
    return {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "env": without_keys() | variables | {"PYTHONPATH": path},
        # Ctrl-C in the terminal stops a reply, and must not reach the child.
        "start_new_session": True,
        "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    }
