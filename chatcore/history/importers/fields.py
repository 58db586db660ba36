"""Values out of JSON that nobody vouches for. One of the wrong type counts as missing."""

from typing import Any

from chatcore.history.messages import Role, Usage

Record = dict[str, Any]

ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model", "gpt", "chatgpt"), "assistant"),
    **dict.fromkeys(("bard", "bing", "claude", "gemini"), "assistant"),
}

_TEXT_PARTS = ("", "text", "input_text", "output_text", "refusal", "audio_transcription")
_REASONING_PARTS = ("thinking", "think", "reasoning", "reasoning_text", "summary_text")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_id(value: object) -> str:
    return str(value) if isinstance(value, str | int) else ""


def as_count(value: object) -> int:
    return value if type(value) is int and value > 0 else 0


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_records(value: object) -> list[Record]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_role(value: object) -> Role:
    """Whoever is neither the user nor the model, such as a tool, counts as "system"."""
    return ROLES.get(as_text(value).strip().lower(), "system")


def as_usage(value: object) -> Usage | None:
    usage = as_record(value)
    sent = as_count(first(usage, "prompt_tokens", "input_tokens", "prompt_eval_count"))
    received = as_count(first(usage, "completion_tokens", "output_tokens", "eval_count"))
    return Usage(sent, received) if sent or received else None


def first(record: Record, *keys: str) -> Any:
    """The first value under these keys that is not empty."""
    for key in keys:
        if value := record.get(key):
            return value
    return None


def text_and_reasoning(content: object) -> tuple[str, str]:
    """Read a string or a list of typed parts. Images, tool calls and results give nothing."""
    if isinstance(content, str):
        return content, ""
    if type(content) in (int, float):
        return str(content), ""
    texts, thoughts = [], []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, dict):
            kind = as_text(first(part, "type", "content_type"))
            value = first(part, "text", kind)
            # OpenAI's Assistants API wraps the string.
            text = as_text(value.get("value") if isinstance(value, dict) else value)
            if kind in _REASONING_PARTS or part.get("thought"):
                thoughts.append(text)
            elif kind in _TEXT_PARTS:
                texts.append(text)
    return paragraphs(texts), paragraphs(thoughts)


def paragraphs(texts: list[str]) -> str:
    return "\n\n".join(filter(None, texts))
