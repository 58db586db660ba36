"""The table of providers, and the way from a model's name to the one that serves it."""

import asyncio
import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from typing import Literal

from msgspec import Struct

from chatcore.errors import ChatcoreError, SettingError
from chatcore.providers.anthropic import Anthropic
from chatcore.providers.embedded.catalogue import STARTER
from chatcore.providers.embedded.provider import Embedded
from chatcore.providers.endpoint import LOOKUP_SECONDS, Endpoint, Key
from chatcore.providers.ollama import Ollama, cloud_by_name, ollama_url
from chatcore.providers.openai import OpenAICompatible
from chatcore.providers.protocol import Note, Progress, Provider
from chatcore.providers.wire import HttpProvider

BASE_URL_KEY = "CHATCORE_API_KEY"


class ProviderRow(Struct, frozen=True):
    url: str
    key_variable: str = ""
    wire: Literal["openai", "anthropic", "ollama"] = "openai"
    own_names: str = ""
    """A pattern for the bare model names that can mean no other provider."""


def built_in_rows() -> dict[str, ProviderRow]:
    gemini = "https://generativelanguage.googleapis.com/v1beta/openai"
    return {
        "openai": ProviderRow(
            "https://api.openai.com/v1", "OPENAI_API_KEY", own_names=r"(gpt-[3-9]|chatgpt-|o\d\b)"
        ),
        "anthropic": ProviderRow(
            "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic", own_names="claude-"
        ),
        "gemini": ProviderRow(gemini, "GEMINI_API_KEY", own_names="gemini-"),
        "openrouter": ProviderRow("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        "groq": ProviderRow("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
        "ollama": ProviderRow(ollama_url(), wire="ollama"),
    }


_WIRES: dict[str, type[HttpProvider]] = {
    "openai": OpenAICompatible,
    "anthropic": Anthropic,
    "ollama": Ollama,
}


class Model(Struct, frozen=True):
    id: str
    """As in "provider/name"."""
    name: str
    provider: Provider
    destination: str
    """Where messages go: "this machine" or a host's name."""
    note: str = ""
    hosted: bool = False
    """Served from another machine, which may charge for it."""

    async def prepare(self) -> AsyncGenerator[Progress | Note]:
        """Get the embedded model ready. Resolve its name again afterwards: it may have changed."""
        if isinstance(self.provider, Embedded):
            async with aclosing(self.provider.prepare(self.name)) as steps:
                async for step in steps:
                    yield step


class Offer(Struct, frozen=True):
    provider: str
    models: list[str]
    """Full ids."""
    destination: str
    problem: str = ""


class Registry:
    def __init__(
        self,
        extra: Mapping[str, ProviderRow] = {},
        base_url: str | None = None,
        custom: Mapping[str, Provider] = {},
        base_url_provider: str = "openai",
    ) -> None:
        """`base_url` moves `base_url_provider`, or "openai" if there is none of that name."""
        self._rows = built_in_rows() | dict(extra)
        self._moved: str | None = None
        if base_url:
            self._moved = base_url_provider if base_url_provider in self._rows else "openai"
            wire = self._rows[self._moved].wire
            self._rows[self._moved] = ProviderRow(base_url, BASE_URL_KEY, wire)
        self._embedded = Embedded()
        self._custom = dict(custom)
        self._opened: dict[str, HttpProvider] = {}
        self._resolved: dict[str | None, Model] = {}

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self._custom, *self._rows, "local"]))

    async def resolve(self, name: str | None) -> Model:
        """The model of that name; with none, one that keeps the code on this machine."""
        name = (name or "").strip() or None
        if name not in self._resolved:
            provider, model = await (self._split(name) if name else self._default())
            self._resolved[name] = await self._model(provider, model)
        found = self._resolved[name]
        if found.provider is self._embedded:
            return await self._model("local", found.name)
        return found

    async def offers(self, *, nearby: bool = False) -> list[Offer]:
        """The providers that have a key or need none. `nearby` asks none off this machine."""
        names = [name for name in self._names if name in self._custom or not self._lacks_key(name)]
        return list(await asyncio.gather(*(self._offer(name, nearby) for name in names)))

    async def aclose(self) -> None:
        await self._embedded.aclose()
        for provider in self._opened.values():
            await provider.endpoint.aclose()

    def _key(self, name: str) -> Key:
        variable = self._rows[name].key_variable
        return Key(variable, required=bool(variable) and name != self._moved)

    def _lacks_key(self, name: str) -> bool:
        return name in self._rows and self._key(name).required and not self._key(name).value

    def _provider(self, name: str) -> Provider:
        if name in self._custom:
            return self._custom[name]
        if name not in self._rows:
            return self._embedded
        if name not in self._opened:
            row = self._rows[name]
            self._opened[name] = _WIRES[row.wire](Endpoint(row.url, self._key(name)))
        return self._opened[name]

    def _destination(self, name: str) -> str:
        provider = self._provider(name)
        if isinstance(provider, HttpProvider):
            return provider.endpoint.destination
        return "this machine" if provider is self._embedded else name

    async def _model(self, prefix: str, name: str) -> Model:
        provider, destination, note = self._provider(prefix), self._destination(prefix), ""
        hosted = isinstance(provider, HttpProvider) and not provider.endpoint.is_local
        if isinstance(provider, Embedded):
            name = provider.in_use_for(name)
            note = provider.note(name)
        elif isinstance(provider, Ollama):
            destination = await provider.cloud_host(name) or destination
        elif isinstance(provider, HttpProvider) and not hosted:
            # The server may be an Ollama, reached through its OpenAI endpoint.
            destination = cloud_by_name(name) or destination
        return Model(f"{prefix}/{name}", name, provider, destination, note, hosted)

    async def _split(self, text: str) -> tuple[str, str]:
        prefix, slash, name = text.partition("/")
        prefix = prefix if prefix in self._names else prefix.lower()
        if prefix in self._names:
            if not name:
                raise SettingError(f'Name a model too, as in "{prefix}/NAME". /model lists them.')
            return prefix, name
        if self._moved:
            return self._moved, text
        if text.lower().endswith(".gguf"):
            return "local", text
        if await self._own_ollama_has(text):
            return "ollama", text
        for owner, row in self._rows.items():
            # A tag, as in "claude-distill:8b", is Ollama's way to name a model.
            if row.own_names and re.match(row.own_names, text) and not slash and ":" not in text:
                return owner, text
        raise SettingError(
            f'Which provider serves "{text}"? Write it as provider/name, where the provider is '
            f"one of: {', '.join(self._names)}."
        )

    def _own_ollama(self) -> Ollama | None:
        with suppress(SettingError):
            provider = self._provider("ollama")
            if isinstance(provider, Ollama) and provider.endpoint.is_local:
                return provider
        return None

    async def _own_ollama_has(self, name: str) -> bool:
        if ollama := self._own_ollama():
            with suppress(ChatcoreError):
                listed = not {name, f"{name}:latest"}.isdisjoint(await ollama.models())
                return listed and not await ollama.cloud_host(name)
        return False

    async def _default(self) -> tuple[str, str]:
        if self._moved:
            for listed in await self._provider(self._moved).models():
                model = await self._model(self._moved, listed)
                if model.destination == self._destination(self._moved):
                    return self._moved, listed
            raise SettingError(f"The server lists no models. Name one: --model {self._moved}/NAME")
        if (ollama := self._own_ollama()) and (name := await ollama.own_chat_model()):
            return "ollama", name
        return "local", STARTER

    async def _offer(self, name: str, nearby: bool) -> Offer:
        destination = ""
        try:
            destination = self._destination(name)
            if nearby and destination != "this machine":
                return Offer(name, [], destination)
            async with asyncio.timeout(LOOKUP_SECONDS + 1):
                models = await self._provider(name).models()
        # A library user's own provider may raise anything, and must not take the menu with it.
        except Exception as error:
            return Offer(name, [], destination, str(error) or f"{name} did not answer in time.")
        return Offer(name, [f"{name}/{model}" for model in models], destination)
