"""The way from a model's name to the provider that serves it."""

import asyncio
import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from difflib import get_close_matches

from msgspec import Struct
from msgspec.structs import replace

from chatcore.errors import ChatcoreError, SettingError
from chatcore.keys import saved_keys
from chatcore.providers.embedded.catalogue import starter
from chatcore.providers.embedded.provider import Embedded
from chatcore.providers.endpoint import LOOKUP_SECONDS, Endpoint, Key
from chatcore.providers.offers import Offer, offer_of
from chatcore.providers.ollama import Ollama, cloud_by_name
from chatcore.providers.protocol import KeyRefused, Note, Progress, Provider
from chatcore.providers.rows import ProviderRow, built_in_rows
from chatcore.providers.wire import HttpProvider

__all__ = ["BASE_URL_KEY", "Model", "Offer", "ProviderRow", "Registry"]

BASE_URL_KEY = "CHATCORE_API_KEY"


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
            # Few servers but OpenAI's own have the Responses API.
            wire = "openai" if wire == "responses" and self._moved not in extra else wire
            self._rows[self._moved] = ProviderRow(base_url, BASE_URL_KEY, wire)
        self._embedded = Embedded()
        self._custom = dict(custom)
        self._opened: dict[str, HttpProvider] = {}
        self._replaced: list[HttpProvider] = []
        """They stay open for the replies that they are giving."""
        self._resolved: dict[str | None, Model] = {}

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self._custom, *self._rows, "local"]))

    async def resolve(self, name: str | None) -> Model:
        """The model of that name; with none, one that keeps the code on this machine."""
        name = (name or "").strip() or None
        if name not in self._resolved:
            # The keyring may have to be unlocked first, which must not hold up other replies.
            await asyncio.to_thread(saved_keys)
            provider, model = await (self._split(name) if name else self._default())
            self._resolved[name] = await self._model(provider, model)
        found = self._resolved[name]
        if found.provider is self._embedded:
            return await self._model("local", found.name)
        if isinstance(found.provider, HttpProvider) and found.provider.endpoint.lacks_key:
            return replace(found, note=str(found.provider.endpoint.no_key()))
        return found

    async def checked(self, name: str) -> Model:
        """As `resolve`, with a note if the server refuses the key or lacks the model."""
        model = await self.resolve(name)
        if model.note or not isinstance(model.provider, HttpProvider):
            return model
        try:
            listed = await model.provider.models()
        except KeyRefused as error:
            return replace(model, note=str(error))
        except ChatcoreError as error:
            return replace(model, note=f"The name could not be checked: {error}")
        # An alias is listed with its date, and an Ollama model with its tag.
        if any(re.sub(r"-\d{8}$|:latest$", "", n) == model.name or n == model.name for n in listed):
            return model
        near = get_close_matches(model.name, listed, n=3)
        hint = f"Did you mean {' or '.join(near)}?" if near else "/model lists those that it has."
        server = model.provider.endpoint.name
        return replace(model, note=f"{server} lists no chat model of this name. {hint}")

    def connect_target(self, model: str) -> str:
        """What follows /connect to enter the key for that model: a provider or an address."""
        name = model.partition("/")[0]
        name = name if name in self._rows else self._moved or ""
        return name and self._key(name).connect

    def set_row(self, name: str, row: ProviderRow | None) -> bool:
        """None restores the built-in row, if there is one. Returns whether `base_url` has ended."""
        self._rows.pop(name, None)
        if row := row or built_in_rows().get(name):
            self._rows[name] = row
        if name in self._opened:
            self._replaced.append(self._opened.pop(name))
        self._resolved.clear()
        if was_moved := name == self._moved:
            self._moved = None
        return was_moved

    async def offers(self, *, nearby: bool = False) -> list[Offer]:
        """The providers that have a key or need none. `nearby` asks none off this machine."""
        await asyncio.to_thread(saved_keys)
        names = filter(self._is_ready, self._names)
        return list(await asyncio.gather(*(self._offer(name, nearby) for name in names)))

    async def aclose(self) -> None:
        await self._embedded.aclose()
        for provider in (*self._opened.values(), *self._replaced):
            await provider.endpoint.aclose()

    def _key(self, name: str) -> Key:
        row = self._rows[name]
        if name == self._moved:
            return Key(row.key_variable, connect=row.url)
        return Key(row.key_variable, required=bool(row.key_variable), connect=name)

    def _is_ready(self, name: str) -> bool:
        if name in self._custom or name not in self._rows:
            return True
        if self._rows[name].on_request or not self._rows[name].url:
            return False
        with suppress(SettingError):
            return not Endpoint(self._rows[name].url, self._key(name)).lacks_key
        # The menu will say what is wrong with its address.
        return True

    def _provider(self, name: str) -> Provider:
        if name in self._custom:
            return self._custom[name]
        if name not in self._rows:
            return self._embedded
        if name not in self._opened:
            if not self._rows[name].url:
                raise SettingError(f"{name} has no address yet. Give it with /connect {name} URL")
            self._opened[name] = self._rows[name].open(self._key(name))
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
        return "local", await asyncio.to_thread(starter)

    async def _offer(self, name: str, nearby: bool) -> Offer:
        destination = ""
        try:
            destination = self._destination(name)
            if nearby and destination != "this machine":
                return Offer(name, [], destination)
            async with asyncio.timeout(3 * LOOKUP_SECONDS):
                return await offer_of(name, self._provider(name), destination)
        # A library user's own provider may raise anything, and must not take the menu with it.
        except Exception as error:
            return Offer(name, [], destination, str(error) or f"{name} did not answer in time.")
