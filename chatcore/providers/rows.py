"""The table of providers."""

import os
from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from chatcore.errors import SettingError
from chatcore.providers.anthropic import Anthropic
from chatcore.providers.endpoint import Endpoint, Key
from chatcore.providers.ollama import Ollama, ollama_url
from chatcore.providers.openai import OpenAICompatible
from chatcore.providers.responses import Responses
from chatcore.providers.wire import HttpProvider

Wire = Literal["openai", "responses", "anthropic", "ollama"]

_WIRES: dict[Wire, type[HttpProvider]] = {
    "openai": OpenAICompatible,
    "responses": Responses,
    "anthropic": Anthropic,
    "ollama": Ollama,
}


class ProviderRow(Struct, frozen=True):
    url: str
    """Empty where each customer has an address of their own."""
    key_variable: str = ""
    wire: Wire = "openai"
    own_names: str = ""
    """A pattern for the bare model names that can mean no other provider."""
    label: str = ""
    key_page: str = ""
    """Where a user gets a key."""
    suggested: str = ""
    """A pattern for the model to start with. Of several, the last by name is taken."""
    on_request: bool = False
    """Its address is only a guess, so the menu does not ask it until the user has connected it."""

    def open(self, key: Key) -> HttpProvider:
        return _WIRES[self.wire](Endpoint(self.url, key))


def built_in_rows() -> dict[str, ProviderRow]:
    # fmt: off
    return {
        "openai": ProviderRow(
            "https://api.openai.com/v1", "OPENAI_API_KEY", "responses",
            own_names=r"(gpt-[3-9]|chatgpt-|o\d\b)", label="OpenAI",
            key_page="https://platform.openai.com/api-keys", suggested=r"gpt-\d\.\d-sol"),
        "anthropic": ProviderRow(
            "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic",
            own_names="claude-", label="Anthropic",
            key_page="https://platform.claude.com/settings/keys",
            suggested=r"claude-sonnet-[\d-]+"),
        "gemini": ProviderRow(
            "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY",
            own_names="gemini-", label="Google Gemini",
            key_page="https://aistudio.google.com/apikey", suggested=r"gemini-[\d.]+-flash"),
        "openrouter": ProviderRow(
            "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", label="OpenRouter",
            key_page="https://openrouter.ai/settings/keys",
            suggested=r"anthropic/claude-sonnet-[\d.]+"),
        "groq": ProviderRow(
            "https://api.groq.com/openai/v1", "GROQ_API_KEY", label="Groq",
            key_page="https://console.groq.com/keys", suggested="openai/gpt-oss-120b"),
        "deepseek": ProviderRow(
            "https://api.deepseek.com", "DEEPSEEK_API_KEY", label="DeepSeek",
            key_page="https://platform.deepseek.com/api_keys", suggested="deepseek-flash"),
        "mistral": ProviderRow(
            "https://api.mistral.ai/v1", "MISTRAL_API_KEY", label="Mistral",
            key_page="https://console.mistral.ai/api-keys", suggested="mistral-medium-latest"),
        "xai": ProviderRow(
            "https://api.x.ai/v1", "XAI_API_KEY", label="xAI",
            key_page="https://console.x.ai", suggested=r"grok-\d\.\d"),
        "azure": replace(
            azure_row(os.environ.get("AZURE_OPENAI_ENDPOINT", "").strip()),
            label="Azure OpenAI", key_page="https://ai.azure.com"),
        "ollama": ProviderRow(ollama_url(), wire="ollama", label="Ollama"),
        "lmstudio": ProviderRow("http://127.0.0.1:1234/v1", label="LM Studio", on_request=True),
    }
    # fmt: on


def azure_row(url: str) -> ProviderRow:
    """Azure's portal shows a resource's bare address, or a deployment's on the older API."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ProviderRow(url, "AZURE_OPENAI_API_KEY")
    if "/deployments/" in parts.path:
        return ProviderRow(url, "AZURE_OPENAI_API_KEY")
    if parts.netloc and not parts.path.strip("/"):
        url = parts._replace(path="/openai/v1").geturl()
    return ProviderRow(url, "AZURE_OPENAI_API_KEY", "responses")


def configured_rows(table: Mapping[str, Mapping[str, Any]]) -> dict[str, ProviderRow]:
    """From the config file. A built-in row that is given another address loses its key variable."""
    built_in, rows = built_in_rows(), {}
    for name, fields in table.items():
        row, url = built_in.get(name, ProviderRow("")), fields.get("url")
        if name == "azure" and url:
            row = azure_row(url)
            fields = {**fields, "url": row.url}
        elif url and url != row.url:
            row = ProviderRow(url)
        rows[name] = replace(
            row, on_request=False, **{k: v for k, v in fields.items() if v or k != "url"}
        )
        if not rows[name].url and name not in built_in:
            raise SettingError(
                f"The provider {name} has no address. "
                f"Run: chatcore config set providers.{name}.url URL"
            )
    return rows
