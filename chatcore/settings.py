"""Settings: flags over environment over config file over defaults. None comes from the repo."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct, field
from msgspec.structs import replace

from chatcore.disk import write_atomically
from chatcore.errors import SettingError
from chatcore.folders import user_folder

Effort = Literal["low", "medium", "high"]

AUTO = "auto"
"""How a setting of None is written."""

SYSTEM_PROMPT = (
    "You are a careful senior engineer talking with a developer. Be direct and brief. "
    "Ground what you say about their code in the code shown, cite it as path:line, "
    "and say so when you have not seen what you need."
)


class Settings(Struct, frozen=True):
    chosen_model: str = ""
    """From a flag, the environment or /model. It overrides every model in the config file."""
    base_url: str = ""
    model: str = ""
    query_model: str = ""
    research_model: str = ""
    edit_model: str = ""
    max_tokens: int | None = None
    """None is "auto": as much as the model's window allows."""
    max_reply: int | None = None
    effort: Effort | None = None
    max_messages: int = 50
    system_prompt: str = SYSTEM_PROMPT
    search_by: str = "meaning"
    """With "words", finding code never downloads or runs the embedding model."""
    voice_model: str = "base"
    share_public_url: str = ""
    share_port: int = 7960
    share_hours: int = 72
    share_turns_per_minute: int = 10
    share_max_tokens: int = 2_000_000
    share_upload_mb: int = 5
    providers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def has_model_flag(self) -> bool:
        """Whether this run was told its model. The variable only sets a default."""
        default = os.environ.get("CHATCORE_MODEL", "").strip()
        return bool(self.base_url) or self.chosen_model not in ("", default)

    def model_for(self, intent: str | None = None) -> str | None:
        routed: str = getattr(self, f"{intent}_model") if intent else ""
        return self.chosen_model or routed or self.model or None


def _whole_number(least: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        text = str(value).strip()
        if not re.fullmatch(r"[0-9]{1,12}|[0-9]{1,3}([,_][0-9]{3}){1,3}", text):
            raise ValueError(f"a whole number, {least} or more")
        if (number := int(text.replace(",", ""))) < least:
            raise ValueError(f"a whole number, {least} or more")
        return number

    return parse


def _or_auto(parse: Callable[[object], object]) -> Callable[[object], object]:
    def parse_or_none(value: object) -> object:
        try:
            return None if str(value).strip().lower() == AUTO else parse(value)
        except ValueError as wanted:
            raise ValueError(f"{AUTO} or {wanted}") from None

    return parse_or_none


def _port(value: object) -> int:
    # A network link takes the next one.
    if not (str(value).strip().isdecimal() and 0 < (port := int(str(value))) < 65535):
        raise ValueError("a port from 1 to 65534")
    return port


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return str(value).strip()


def _matching(pattern: str, wanted: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value.strip()):
            raise ValueError(wanted)
        return value.strip()

    return parse


def _url(value: object) -> str:
    url = _matching(r"(?i)https?://\S+|", "an address starting with http:// or https://")(value)
    try:
        if url and not (urlsplit(url).hostname and urlsplit(url).port != 0):
            raise ValueError
    except ValueError:
        raise ValueError("an address with a valid host and port") from None
    return url.rstrip("/")


_model = _matching(r"[^\s/]+(/.+)?|", "a model such as ollama/qwen3 or openai/gpt-6-luna")


class Key(Struct, frozen=True):
    attribute: str
    parse: Callable[[object], object]
    variable: str = ""


KEYS = {
    "defaults.model": Key("model", _model),
    "defaults.chat_max_tokens": Key(
        "max_tokens", _or_auto(_whole_number(100)), "CHATCORE_MAX_TOKENS"
    ),
    "defaults.max_reply": Key("max_reply", _or_auto(_whole_number(16)), "CHATCORE_MAX_REPLY"),
    "defaults.effort": Key(
        "effort", _or_auto(_matching("low|medium|high", "low, medium or high")), "CHATCORE_EFFORT"
    ),
    "defaults.chat_max_messages": Key("max_messages", _whole_number(2), "CHATCORE_MAX_MESSAGES"),
    "defaults.system_prompt": Key("system_prompt", _matching(r"(?s).+", "some text")),
    "models.query": Key("query_model", _model),
    "models.research": Key("research_model", _model),
    "models.edit": Key("edit_model", _model),
    "retrieval.search_by": Key(
        "search_by", _matching("meaning|words", "meaning or words"), "CHATCORE_SEARCH_BY"
    ),
    "voice.model": Key("voice_model", _text),
    "share.public_url": Key("share_public_url", _url),
    "share.port": Key("share_port", _port),
    "share.hours": Key("share_hours", _whole_number(1)),
    "share.turns_per_minute": Key("share_turns_per_minute", _whole_number(1)),
    "share.max_tokens": Key("share_max_tokens", _whole_number(1)),
    "share.upload_mb": Key("share_upload_mb", _whole_number(1)),
}
_RUN_ONLY = (Key("chosen_model", _model, "CHATCORE_MODEL"), Key("base_url", _url))
_PROVIDER_FIELDS = {
    "url": _url,
    # Upper case only, so that a key pasted here by mistake is not written to the file.
    "key_variable": _matching(r"[A-Z_][A-Z0-9_]*|", "the name of an environment variable"),
    "wire": _matching(
        "openai|responses|anthropic|ollama", "openai, responses, anthropic or ollama"
    ),
}
_PROVIDER_KEY = re.compile(rf"providers\.([a-z][a-z0-9_-]*)\.({'|'.join(_PROVIDER_FIELDS)})")


def config_path() -> Path:
    return user_folder("config") / "config.toml"


def load_settings(**flags: object) -> Settings:
    """`flags` are named as the fields of Settings; None means that the flag was not given."""
    settings = Settings()
    for name, value in _flatten(_read_config()):
        try:
            settings = with_setting(settings, name, value)
        except SettingError as error:
            raise SettingError(f"{config_path()}: {error}") from None
    for key in (*KEYS.values(), *_RUN_ONLY):
        if (value := flags.get(key.attribute)) is not None:
            label = key.attribute.removeprefix("chosen_").replace("_", "-")
        elif value := os.environ.get(key.variable):
            label = key.variable
        else:
            continue
        settings = replace(settings, **{key.attribute: _checked(label, key.parse, value)})
    return settings


def with_setting(settings: Settings, name: str, value: object) -> Settings:
    if provider := _PROVIDER_KEY.fullmatch(name):
        row = {**settings.providers.get(provider[1], {}), provider[2]: _parse(name, value)}
        return replace(settings, providers={**settings.providers, provider[1]: row})
    parsed = _parse(name, value)
    return replace(settings, **{KEYS[name].attribute: parsed})


def list_settings(settings: Settings) -> dict[str, object]:
    listed = {name: _written(getattr(settings, key.attribute)) for name, key in KEYS.items()}
    return listed | dict(_flatten({"providers": settings.providers}))


def get_setting(settings: Settings, name: str) -> object:
    _parser(name)
    return list_settings(settings).get(name, "")


def save_setting(name: str, value: object) -> None:
    """Write one key to the config file, leaving its comments and layout as they are."""
    import tomlkit

    parsed = _parse(name, value)
    *tables, leaf = name.split(".")
    with _editing() as table:
        for part in tables:
            table = table.setdefault(part, tomlkit.table(is_super_table=part == "providers"))
        table[leaf] = _written(parsed)


def remove_provider(name: str) -> None:
    with _editing() as document:
        document.get("providers", {}).pop(name, None)


@contextmanager
def _editing() -> Iterator[Any]:
    import tomlkit
    from filelock import FileLock

    path = config_path()
    try:
        with FileLock(path.with_suffix(".lock")):
            yield (document := tomlkit.parse(_config_text()))
            write_atomically(path, tomlkit.dumps(document).encode())
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise SettingError(f"Cannot change {path}: {error}") from error


def _written(value: object) -> object:
    return AUTO if value is None else value


def _parser(name: str) -> Callable[[object], object]:
    if name in KEYS:
        return KEYS[name].parse
    if provider := _PROVIDER_KEY.fullmatch(name):
        return _PROVIDER_FIELDS[provider[2]]
    valid = [*KEYS, *(f"providers.NAME.{part}" for part in _PROVIDER_FIELDS)]
    raise SettingError(f"Unknown setting {name}. The valid ones: {', '.join(valid)}.")


def _parse(name: str, value: object) -> Any:
    return _checked(name, _parser(name), value)


def _checked(label: str, parse: Callable[[object], object], value: object) -> Any:
    try:
        return parse(value)
    except ValueError as wanted:
        given = "" if label.endswith("key_variable") else f", not {str(value)[:80]!r}"
        raise SettingError(f"{label} must be {wanted}{given}.") from None


def _config_text() -> str:
    from chatcore.text import decode

    decoded = decode(config_path().read_bytes()) if config_path().exists() else decode(b"")
    if decoded is None:
        raise ValueError("it is not a text file")
    return decoded.text


def _read_config() -> dict[str, Any]:
    if not config_path().exists():
        return {}
    import tomllib

    try:
        return tomllib.loads(_config_text())
    except (OSError, ValueError) as error:
        raise SettingError(f"Cannot read {config_path()}: {error}") from error


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
