import os

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import null

from chatcore.errors import SettingError
from chatcore.keys import keys_path, remove_key, save_key, saved_keys, user_keys
from chatcore.settings import save_setting

ADDRESS, KEY = "https://models.example/v1", "made-up-key-0123456789"


class InMemory(KeyringBackend):
    priority = 0

    def __init__(self):
        self.kept = {}

    def get_password(self, service, username):
        return self.kept.get((service, username))

    def set_password(self, service, username, password):
        self.kept[service, username] = password

    def delete_password(self, service, username):
        del self.kept[service, username]


@pytest.fixture
def use_keyring():
    before = keyring.get_keyring()
    yield keyring.set_keyring
    keyring.set_keyring(before)


def test_a_key_goes_to_the_keyring_and_not_to_the_disk(use_keyring):
    use_keyring(ring := InMemory())
    for key in ("the-first-key", KEY):
        save_key(ADDRESS, key)
        assert saved_keys() == {ADDRESS: key} and key not in keys_path().read_text()
    assert remove_key(ADDRESS) and not ring.kept and not saved_keys()
    assert not remove_key(ADDRESS)


@pytest.mark.parametrize("keeps_nothing", [False, True])
def test_without_a_keyring_only_the_owner_can_read_it(use_keyring, keeps_nothing):
    if keeps_nothing:
        use_keyring(null.Keyring())
    save_key(ADDRESS, KEY)
    assert saved_keys() == {ADDRESS: KEY}
    assert os.name == "nt" or keys_path().stat().st_mode & 0o077 == 0
    assert remove_key(ADDRESS) and KEY not in keys_path().read_text()


def test_every_key_of_the_user_is_known(monkeypatch):
    save_key(ADDRESS, KEY)
    save_setting("providers.work.key_variable", "WORK_TOKEN")
    for name, value in {"WORK_TOKEN": "for-my-work\n", "A_API_KEY": "x", "TERM": "no-key"}.items():
        monkeypatch.setenv(name, value)
    keys = user_keys()
    assert (keys.values, keys.variables) == ({KEY, "for-my-work"}, {"WORK_TOKEN", "A_API_KEY"})
    assert KEY not in repr(keys)


def test_a_broken_file_is_named_and_left_as_it_is():
    keys_path().write_text(f'{{"{ADDRESS}": "{KEY}')
    with pytest.raises(SettingError, match=r"keys\.json") as caught:
        save_key("http://other", "another-key")
    assert KEY not in str(caught.value) and KEY in keys_path().read_text()
    assert not user_keys().values
