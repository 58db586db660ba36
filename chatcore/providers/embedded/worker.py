"""The child process that fetches a model and serves it.

It reads one JSON line, {"model", "key"}, and reports in JSON lines until the model is ready.
It ends when its input closes, which also happens if the parent is killed.
"""

import _thread
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from chatcore.errors import ChatcoreError
from chatcore.hub import HubError
from chatcore.providers.embedded import engine
from chatcore.providers.embedded.catalogue import KNOWN, fallback_for
from chatcore.providers.embedded.files import model_file

_TIDY_SECONDS = 1

Tell = Callable[..., None]


def main() -> NoReturn:
    # llama.cpp may print to standard output, so the reports move to a descriptor of their own.
    reports = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)

    def tell(**report: Any) -> None:
        print(json.dumps(report), file=reports, flush=True)

    order = json.loads(sys.stdin.readline())
    # On Windows, loading a DLL hangs while another thread waits on standard input.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with_parent, args=[lifeline], daemon=True).start()
    with suppress(KeyboardInterrupt):
        try:
            _server = _load(order["model"], order["key"], tell)
            os.read(lifeline, 1)
        except (ChatcoreError, OSError) as error:
            tell(error=str(error))
        except Exception as error:
            # The parent quotes the first line of the log, which is llama.cpp's if it gave one.
            print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    # Nothing is left to save, and llama.cpp's own teardown waits for a running reply.
    os._exit(0)


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    # The interrupt lets a download or a conversion remove its draft.
    _thread.interrupt_main()
    time.sleep(_TIDY_SECONDS)
    os._exit(0)


def _load(name: str, key: str, tell: Tell) -> Any:
    """The running server, which stops when the last reference to it goes."""

    def report(label: str, fraction: float) -> None:
        tell(label=label, fraction=round(fraction, 2))

    # Before any download: there may be no build of llama.cpp for this machine.
    place = f" on {gpu}" if (gpu := engine.gpu()) else ""
    try:
        path = model_file(name, report)
    except HubError:
        if not (fallback := fallback_for(name)):
            raise
        path = model_file(fallback, report)
        tell(note=f"Hugging Face would not serve {name}, so Chatcore uses {fallback}.")
        name = fallback
    tell(label=f"Loading {Path(name).name}{place}")
    server = engine.library().Server(engine.parameters(path, KNOWN.get(name), key))
    tell(label="Measuring the model's speed")
    tell(model=name, url=server.listening_address, speed=engine.prompt_speed(server))
    return server


if __name__ == "__main__":
    main()
