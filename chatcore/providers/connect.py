"""Trying out a provider or a server, and keeping its key and address once it has answered."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from chatcore.errors import SettingError
from chatcore.keys import remove_key, save_key, saved_keys
from chatcore.providers.endpoint import Endpoint, Key, Unreachable
from chatcore.providers.ollama import cloud_by_name
from chatcore.providers.protocol import KeyRefused, ProviderError
from chatcore.providers.rows import ProviderRow, azure_row, built_in_rows, configured_rows
from chatcore.settings import load_settings, remove_provider, save_setting


class Connection(Struct, frozen=True):
    """A provider as a form shows it. It holds no key."""

    name: str
    label: str
    url: str
    asks_address: bool
    needs_key: bool
    key_source: str
    """Empty, "saved", or the name of the variable that holds the key."""
    key_page: str
    is_saved: bool = False
    """A key or an address was entered for it, and can be removed."""

    @property
    def state(self) -> str:
        if self.key_source == "saved":
            return "has a saved key"
        if self.key_source:
            return f"has a key in {self.key_source}"
        return "needs a key" if self.needs_key else self.url


class Connected(Struct, frozen=True):
    name: str
    row: ProviderRow
    models: list[str]
    """Without the provider's name."""

    @property
    def summary(self) -> str:
        if not self.models:
            return (
                f"{self.name} answers, but lists no chat model. Name one: /model {self.name}/NAME"
            )
        count = f"{len(self.models):,} chat model{'s' if len(self.models) > 1 else ''}"
        return f"Connected to {self.name}, which has {count}."

    def model_after(self, current: str | None) -> str | None:
        """The id of the model to use now: the `current` one, if this provider has it."""
        kept = (current or "").partition("/")[2]
        liked = (model for model in self.models if re.fullmatch(self.row.suggested, model))
        # Ollama lists its cloud's models too, which only the user may choose.
        own = (model for model in self.models if not cloud_by_name(model))
        name = kept if kept in self.models else max(liked, default=None) or next(own, None)
        return name and f"{self.name}/{name}"


def parts_of(words: str) -> tuple[str, str, str]:
    """The name, address and key in "NAME ADDRESS KEY", where each but the first may be missing."""
    rest = words.split()
    name = rest.pop(0) if rest and "://" not in rest[0] else ""
    url = rest.pop(0) if rest and "://" in rest[0] else ""
    return name, url, " ".join(rest)


def connections() -> list[Connection]:
    built_in, entered, listed = built_in_rows(), load_settings().providers, []
    for name, row in _rows().items():
        usual = built_in.get(name, ProviderRow(""))
        same = usual.url == row.url or not (usual.url and usual.key_variable)
        listed.append(
            Connection(
                name,
                usual.label if same and usual.label else name,
                row.url,
                asks_address=not (usual.url == row.url and row.key_variable and row.url),
                needs_key=bool(row.key_variable),
                key_source=_key_source(row),
                key_page=usual.key_page if same else "",
                is_saved=name in entered or _key_source(row) == "saved",
            )
        )
    return listed


async def connect(name: str = "", key: str = "", url: str = "") -> Connected:
    """Nothing is kept unless the server answers. Without `key`, the one that it has is tried."""
    name, row = _row_for(name.strip().lower(), url.strip())
    # A key may be pasted with its quotes, or as a whole line of a .env file.
    key = re.sub(r"^(export +)?[A-Z_]+_KEY=|^Bearer +", "", key.strip()).strip("\"' ")
    trial = Key(row.key_variable, bool(row.key_variable), fixed=key, connect=name)
    row, models = await _tried(row, trial)
    await asyncio.to_thread(_keep, name, row, key)
    return Connected(name, row, models)


def disconnect(name: str) -> str:
    """Forget the provider's key, and its address if that was entered. Returns what to say."""
    name = name.strip().lower()
    row = _known(name, _rows())
    had_key = bool(row.url) and remove_key(Endpoint(row.url, Key()).url)
    had_address = name in load_settings().providers
    if had_address:
        remove_provider(name)
        # Under a built-in name, the same model would now mean another host.
        if load_settings().model.partition("/")[0] == name:
            save_setting("defaults.model", "")
    forgotten = " and ".join(
        filter(None, ["key" if had_key else "", "address" if had_address else ""])
    )
    said = f"Removed the {forgotten} of {name}." if forgotten else f"Nothing is saved for {name}."
    if variable := _key_source(row):
        said += f" The key in {variable} stays until you unset that variable."
    return said


def _rows() -> dict[str, ProviderRow]:
    return built_in_rows() | configured_rows(load_settings().providers)


def _known(name: str, rows: Mapping[str, ProviderRow]) -> ProviderRow:
    if name not in rows:
        # What was typed is not repeated: it may be a key.
        raise SettingError(f"Give a server's address, or one of: {', '.join(rows)}.")
    return rows[name]


def _key_source(row: ProviderRow) -> str:
    try:
        endpoint = Endpoint(row.url, Key(row.key_variable))
    except SettingError:
        return ""
    if endpoint.url in saved_keys():
        return "saved"
    return row.key_variable if endpoint.secret else ""


def _row_for(name: str, url: str) -> tuple[str, ProviderRow]:
    rows = _rows()
    if not url:
        if not _known(name, rows).url:
            raise SettingError(f"Give the address too: /connect {name} https://…")
        return name, rows[name]
    endpoint = Endpoint(url, Key())
    if "@" in urlsplit(endpoint.url).netloc:
        raise SettingError("Leave the password out of the address, and enter it as the key.")
    same = (n for n, row in rows.items() if row.url in (endpoint.url, f"{endpoint.url}/v1"))
    name = name or next(same, "") or _name_for(endpoint, rows)
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,62}", name) or name == "local":
        raise SettingError(
            'A provider\'s name has letters, digits and hyphens, and is not "local".'
        )
    if name == "azure":
        return name, azure_row(endpoint.url)
    row = rows.get(name, ProviderRow(""))
    if row.url in (endpoint.url, f"{endpoint.url}/v1"):
        return name, row
    # Another address gets neither the variable's key, nor a wire that few servers have.
    return name, ProviderRow(endpoint.url, wire="openai" if row.wire == "responses" else row.wire)


def _name_for(endpoint: Endpoint, rows: Mapping[str, Any]) -> str:
    words = re.findall(r"[a-z0-9]+", endpoint.name.replace("127.0.0.1", "localhost"))
    name = "-".join(words if words and words[0][0].isalpha() else ["server", *words])[:56]
    names = (name if number == 1 else f"{name}-{number}" for number in range(1, len(rows) + 2))
    return next(free for free in names if free not in rows)


async def _tried(row: ProviderRow, key: Key) -> tuple[ProviderRow, list[str]]:
    """The row as it works, since an address is often given without its /v1."""
    try:
        return row, await _models(row, key)
    except (KeyRefused, Unreachable):
        raise
    except ProviderError as error:
        parts = urlsplit(row.url)
        if not error.retryable and "/deployments/" in parts.path:
            # An Azure deployment has no list, and its address names its model.
            return row, [parts.path.rpartition("/deployments/")[2]]
        if parts.path or row.label:
            raise
    row = replace(row, url=parts._replace(path="/v1").geturl())
    return row, await _models(row, key)


async def _models(row: ProviderRow, key: Key) -> list[str]:
    provider = row.open(key)
    async with aclosing(provider.endpoint):
        await provider.check_key()
        return await provider.models()


def _keep(name: str, row: ProviderRow, key: str) -> None:
    before = _rows().get(name)
    if key:
        save_key(Endpoint(row.url, Key()).url, key)
    if before == row and not row.on_request:
        return
    if before and before.url and before.url != row.url:
        # The key for the old address would otherwise be kept where nothing can remove it.
        remove_key(Endpoint(before.url, Key()).url)
        remove_provider(name)
    save_setting(f"providers.{name}.url", row.url)
    if row.wire != "openai":
        save_setting(f"providers.{name}.wire", row.wire)
