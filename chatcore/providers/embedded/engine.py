"""llama.cpp's server, set up for one person on one machine."""

import os
from pathlib import Path
from typing import Any

import psutil

from chatcore.errors import ChatcoreError
from chatcore.providers.embedded.catalogue import MAX_WINDOW, Known

_MAX_THREADS = 8
_PROBE_TOKENS = 96
# Each token attends to all before it, so a whole prompt is read more slowly than the probe.
_LONG_PROMPT_SHARE = 0.75
_MATCHED_TOKENS, _GUESSED_TOKENS = 4, 15


def library() -> Any:
    try:
        import xllamacpp
    except ImportError as error:
        raise ChatcoreError(
            f"Chatcore cannot run a model by itself on this machine ({error}). "
            "Install Ollama or LM Studio, or choose a provider with /connect."
        ) from None
    return xllamacpp


def gpu() -> str:
    """The name of the GPU that this build of llama.cpp can use, if there is one."""
    kinds = library().ggml_backend_dev_type
    gpus = (kinds.GGML_BACKEND_DEVICE_TYPE_GPU, kinds.GGML_BACKEND_DEVICE_TYPE_IGPU)
    devices = library().get_device_info()
    return next((device["description"] for device in devices if device["type"] in gpus), "")


def parameters(path: Path, known: Known | None, key: str) -> Any:
    llama = library()
    params = llama.CommonParams()
    params.model.path = str(path)
    params.n_ctx = known.window if known else MAX_WINDOW
    params.chat_template = known.template if known else ""
    params.api_keys = [key]
    params.ui = params.endpoint_slots = False
    params.verbosity = 1
    # As many layers go to the GPU as its free memory holds.
    params.n_gpu_layers, params.fit_params = -1, True
    # Progress is reported, and Stop is noticed, between batches.
    params.n_batch = params.n_ubatch = 512 if gpu() else 128
    # Room to put one conversation's prompt aside while a summary is written.
    params.cache_ram_mib = 512
    # A small model's second choice of a token is mostly a mistake.
    params.sampling.temp = 0.2
    # An edit mostly repeats code from the prompt. Checking a guess that it goes on as it did there
    # takes one pass for many tokens, and does not change what is written.
    params.speculative.types = [llama.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n = _MATCHED_TOKENS
    params.speculative.ngram_simple.size_m = _GUESSED_TOKENS
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _thread_count()
    params.cpuparams.poll = params.cpuparams_batch.poll = 0
    return params


def prompt_speed(server: Any) -> float:
    probe = {"prompt": "def f(x):\n" * (_PROBE_TOKENS // 6), "n_predict": 1, "cache_prompt": False}
    timings = server.handle_completions(probe)["timings"]
    return float(timings["prompt_per_second"]) * _LONG_PROMPT_SHARE


def _thread_count() -> int:
    """The cores that are free now: every step of the model waits for its slowest thread."""
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(int(wanted), 1)
    loads = psutil.cpu_percent(interval=0.1, percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(loads))
    idle = sum(1 - load / 100 for core, load in enumerate(loads) if core in allowed)
    return max(min(round(idle), psutil.cpu_count(logical=False) or 1, _MAX_THREADS), 1)
