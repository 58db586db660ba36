"""The user's API keys: those in the environment, and those that were entered.

An entered key is filed under its server's address, so that no other address can get it. It is
kept in the system's keyring. Where there is none, it stands in the file that lists the addresses.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from chatcore.disk import write_atomically
from chatcore.errors import SettingError
from chatcore.folders import user_folder
from chatcore.settings import load_settings

SHORTEST_SECRET = 8
"""A placeholder such as "x" or "ollama" is no secret, and hiding it would wreck a text."""

_Listed = dict[str, str | None]
"""For each address its key, or None if the keyring has it."""


class UserKeys(Struct, frozen=True):
    values: frozenset[str]
    """To be masked wherever they appear."""
    variables: frozenset[str]
    """The environment variables that no child process may inherit."""

    def __repr__(self) -> str:
        return f"UserKeys({sorted(self.variables)})"


def user_keys() -> UserKeys:
    """Reads two small files, and the keyring the first time. Never raises for a broken one."""
    variables = {name for name in os.environ if name.upper().endswith("_API_KEY")}
    values: set[str] = set()
    with suppress(SettingError):
        rows = load_settings().providers.values()
        variables |= {row["key_variable"] for row in rows if row.get("key_variable")}
    with suppress(SettingError):
        values |= set(saved_keys().values())
    values |= {os.environ.get(name, "").strip() for name in variables}
    secrets = frozenset(value for value in values if len(value) >= SHORTEST_SECRET)
    return UserKeys(secrets, frozenset(variables))


def saved_keys() -> Mapping[str, str]:
    """By address. The first call may wait for the keyring to be unlocked."""
    path = keys_path()
    try:
        status = path.stat()
    except FileNotFoundError:
        return {}
    return _load(path, (status.st_ino, status.st_mtime_ns))


def save_key(address: str, key: str) -> None:
    import keyring

    with _changing() as listed:
        try:
            keyring.set_password(_service(), address, key)
            # The null backend takes a key and keeps nothing.
            kept = keyring.get_password(_service(), address) == key
        # Each system's backend has faults of its own, with no common base.
        except Exception:
            kept = False
        listed[address] = None if kept else key


def remove_key(address: str) -> bool:
    """Whether there was one."""
    import keyring

    with _changing() as listed:
        if address not in listed:
            return False
        if listed.pop(address) is None:
            with suppress(Exception):
                keyring.delete_password(_service(), address)
        return True


def keys_path() -> Path:
    return user_folder("config") / "keys.json"


def _service() -> str:
    # Two installations with a CHATCORE_HOME each must not replace each other's keys.
    return f"Chatcore ({keys_path().parent})"


@lru_cache(maxsize=1)
def _load(path: Path, version: object) -> Mapping[str, str]:
    keys = {address: key or _from_keyring(address) for address, key in _listed(path).items()}
    return {address: key for address, key in keys.items() if key}


def _from_keyring(address: str) -> str | None:
    import keyring

    with suppress(Exception):
        return keyring.get_password(_service(), address)
    return None


def _listed(path: Path) -> _Listed:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Listed) if path.exists() else {}
    except (OSError, ValueError):
        raise SettingError(f"Cannot read {path}. Delete it, and enter the keys again.") from None


@contextmanager
def _changing() -> Iterator[_Listed]:
    from filelock import FileLock

    path = keys_path()
    try:
        with FileLock(path.with_suffix(".lock")):
            yield (listed := _listed(path))
            write_atomically(path, json.dumps(listed, indent=2).encode())
    except OSError as error:
        raise SettingError(f"Cannot change {path}: {error.strerror}.") from None
    finally:
        _load.cache_clear()
