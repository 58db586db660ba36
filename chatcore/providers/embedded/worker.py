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

import psutil

from chatcore.errors import ChatcoreError
from chatcore.hub import HubError
from chatcore.providers.embedded.catalogue import FALLBACK, KNOWN, MAX_WINDOW, STARTER
from chatcore.providers.embedded.files import model_file

_MAX_THREADS = 8
_PROBE_TOKENS = 96
# Each token attends to all before it, so a whole prompt is read more slowly than the probe.
_LONG_PROMPT_SHARE = 0.75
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

    try:
        path = model_file(name, report)
    except HubError:
        if name != STARTER:
            raise
        tell(note=f"Hugging Face would not serve {STARTER}, so Chatcore uses {FALLBACK}.")
        name, path = FALLBACK, model_file(FALLBACK, report)
    tell(label=f"Loading {Path(name).name}")
    server = _start(path, KNOWN[name].window if name in KNOWN else MAX_WINDOW, key)
    tell(label="Measuring the model's speed")
    tell(model=name, url=server.listening_address, speed=_prompt_speed(server))
    return server


def _start(path: Path, window: int, key: str) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.n_ctx = window
    params.api_keys = [key]
    params.ui = params.endpoint_slots = False
    params.verbosity = 1
    # Progress is reported, and Stop is noticed, between batches.
    params.n_batch = params.n_ubatch = 128
    # Room to put one conversation's prompt aside while a summary is written.
    params.cache_ram_mib = 512
    params.sampling.temp = 0.4
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _thread_count()
    params.cpuparams.poll = params.cpuparams_batch.poll = 0
    return xllamacpp.Server(params)


def _thread_count() -> int:
    """The cores that are free now: every step of the model waits for its slowest thread."""
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(int(wanted), 1)
    loads = psutil.cpu_percent(interval=0.1, percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(loads))
    idle = sum(1 - load / 100 for core, load in enumerate(loads) if core in allowed)
    return max(min(round(idle), psutil.cpu_count(logical=False) or 1, _MAX_THREADS), 1)


def _prompt_speed(server: Any) -> float:
    probe = {"prompt": "def f(x):\n" * (_PROBE_TOKENS // 6), "n_predict": 1, "cache_prompt": False}
    return (
        float(server.handle_completions(probe)["timings"]["prompt_per_second"]) * _LONG_PROMPT_SHARE
    )


if __name__ == "__main__":
    main()
