"""The list at /models, which every OpenAI-compatible server fills with fields of its own."""

import re
from contextlib import suppress
from datetime import date

from chatcore.providers.endpoint import Endpoint
from chatcore.providers.frames import Frame
from chatcore.providers.protocol import ModelInfo
from chatcore.providers.wire import Listed, count_of, text_of

# Most lists do not say what a model is for, so its name has to.
_NOT_FOR_CHAT = re.compile(
    r"embed|whisper|tts|dall-e|moderation|transcribe|realtime|audio|image|sora|veo-|rerank"
    r"|davinci|babbage|guard|lyria|orpheus|nano-banana|\b(live|voice|video|speech|music|ocr|aqa)\b",
    re.IGNORECASE,
)
# vLLM, OpenRouter, Groq and LM Studio each have their own name for it.
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "loaded_context_length")
# OpenAI's and OpenRouter's.
_END_FIELDS = ("shutdown_date", "expiration_date")


async def entries_at(endpoint: Endpoint) -> dict[str, Frame]:
    page = await endpoint.look_up("models")
    # Gemini's list has a prefix that a request does not.
    prefix = "models/" if endpoint.host.endswith(".googleapis.com") else ""
    return {text_of(entry["id"]).removeprefix(prefix): entry for entry in page["data"]}


def chat_models(entries: dict[str, Frame]) -> list[Listed]:
    return [
        Listed(name, info_in(entry).window, _prices_in(entry))
        for name, entry in entries.items()
        if _can_chat(name, entry) and not _is_shut_down(entry)
    ]


def info_in(entry: Frame) -> ModelInfo:
    meta, able = entry.get("meta") or {}, _capabilities(entry)
    # LM Studio has Mistral's field too, for a window that the model was not loaded with.
    mistrals = entry.get("max_context_length") if "completion_chat" in able else None
    sizes = [*map(entry.get, _WINDOW_FIELDS), meta.get("n_ctx"), mistrals]
    limits = entry.get("top_provider") or entry
    parameters = entry.get("supported_parameters")
    inputs = (entry.get("architecture") or {}).get("input_modalities")
    return ModelInfo(
        window=next(filter(count_of, sizes), None),
        max_reply=count_of(limits.get("max_completion_tokens")) or None,
        tools=(parameters is None or "tools" in parameters)
        and able.get("function_calling") is not False,
        vision="image" in inputs if inputs else able.get("vision"),
        parameters=count_of(meta.get("n_params")),
    )


def _capabilities(entry: Frame) -> dict[str, bool]:
    able = entry.get("capabilities")
    return {name: bool(value) for name, value in able.items()} if isinstance(able, dict) else {}


def _can_chat(name: str, entry: Frame) -> bool:
    outputs = (entry.get("architecture") or {}).get("output_modalities") or ["text"]
    able = _capabilities(entry).get("completion_chat", True)
    return able and "text" in outputs and not _NOT_FOR_CHAT.search(name)


def _is_shut_down(entry: Frame) -> bool:
    ends = (str(entry[name])[:10] for name in _END_FIELDS if entry.get(name))
    return entry.get("active") is False or any(end <= date.today().isoformat() for end in ends)


def _prices_in(entry: Frame) -> tuple[float, float] | None:
    with suppress(LookupError, TypeError, ValueError):
        read, written = (float(entry["pricing"][name]) * 1e6 for name in ("prompt", "completion"))
        # A router whose price depends on its choice lists -1.
        return (read, written) if min(read, written) >= 0 else None
    return None
