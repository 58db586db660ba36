"""A child process that counts the tokens of a command's first question.

Building the tokenizer holds the interpreter lock for a fifth of the time to the first request,
so a thread would not help. The child builds it on another core, while the command imports.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import IO, Any, ParamSpec, TypeVar

from chatcore.children import child_command, child_options

P = ParamSpec("P")
T = TypeVar("T")


class StandIn:
    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._is_listening = False
        self._lock = threading.Lock()

    def start(self) -> None:
        with suppress(OSError):
            command = child_command("chatcore.stand_in")
            self._child = subprocess.Popen(command, stderr=subprocess.DEVNULL, **child_options())
            self._is_listening = True

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()
            with self._lock:
                child.communicate()

    def runs(self, function: Callable[P, T]) -> Callable[P, T]:
        """For a module's function, of JSON values. It runs here whenever no child answers."""

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            with self._lock, suppress(OSError, ValueError):
                if (child := self._child) and child.stdin and child.stdout and self._is_listening:
                    # After an interrupted call, the next would read this one's answer.
                    self._is_listening = False
                    _send((function.__module__, function.__name__, args, kwargs), child.stdin)
                    answer: T = json.loads(child.stdout.readline())
                    self._is_listening = True
                    return answer
            return function(*args, **kwargs)

        return call


stand_in = StandIn()


def _send(value: Any, pipe: IO[bytes]) -> None:
    pipe.write(json.dumps(value).encode() + b"\n")
    pipe.flush()


def _serve() -> None:
    """It ends with its input, and so with its parent."""
    import_module("chatcore.tokens").count_tokens("")
    for module, name, args, kwargs in map(json.loads, sys.stdin.buffer):
        _send(getattr(import_module(module), name)(*args, **kwargs), sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
