import pytest

from chatcore.cli import main
from chatcore.errors import SettingError
from chatcore.settings import config_path, load_settings, save_setting


def test_flags_beat_the_environment_which_beats_the_file(monkeypatch):
    assert load_settings().max_tokens is None
    save_setting("defaults.chat_max_tokens", "16,000")
    assert load_settings().max_tokens == 16000
    monkeypatch.setenv("CHATCORE_MAX_TOKENS", "3000")
    assert load_settings().max_tokens == 3000
    assert load_settings(max_tokens=1000).max_tokens == 1000


def test_a_chosen_model_overrides_the_model_of_each_route():
    save_setting("defaults.model", "ollama/all")
    save_setting("models.edit", "ollama/editor")
    assert load_settings().model_for("query") == "ollama/all"
    assert load_settings().model_for("edit") == "ollama/editor"
    assert load_settings(chosen_model="ollama/mine").model_for("edit") == "ollama/mine"


def test_set_keeps_comments_and_get_and_list_read_it_back(capsys):
    config_path().write_text("# Mine\n[defaults]\nchat_max_tokens = 9000  # tuned\n")

    assert main(["config", "set", "defaults.chat_max_tokens", "16000"]) == 0
    assert main(["config", "set", "providers.lab.url", "http://127.0.0.1:9/v1/"]) == 0
    main(["config", "get", "defaults.chat_max_tokens"])
    main(["config", "list"])

    assert (
        config_path().read_text().startswith("# Mine\n[defaults]\nchat_max_tokens = 16000  # tuned")
    )
    printed = capsys.readouterr().out.splitlines()
    assert printed[0] == "16000"
    assert 'providers.lab.url = "http://127.0.0.1:9/v1"' in printed


@pytest.mark.parametrize(
    ("key", "value", "advice"),
    [
        ("defaults.tokens", "1", "defaults.chat_max_tokens"),
        ("defaults.chat_max_tokens", "lots", "a whole number"),
        ("defaults.chat_max_tokens", "1.500", "a whole number"),
        ("defaults.chat_max_messages", "1", "2 or more"),
        ("providers.lab.wire", "grpc", "anthropic or ollama"),
        ("providers.lab.url", "localhost:80", "http://"),
        ("providers.lab.key_variable", "sk-pasted-by-mistake", "name of an environment variable"),
    ],
)
def test_a_bad_key_or_value_is_refused_with_the_valid_ones(key, value, advice, capsys):
    assert main(["config", "set", key, value]) == 1
    error = capsys.readouterr().err
    assert advice in error
    assert "sk-pasted" not in error
    assert not config_path().exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_reads_the_same_however_an_editor_saved_it(encoding):
    text = '\r\n[defaults]\r\n\r\nsystem_prompt = "Réponds en français"\r\n'
    config_path().write_bytes(text.encode(encoding))
    save_setting("defaults.chat_max_messages", 20)
    assert load_settings().system_prompt == "Réponds en français"


def test_a_broken_file_is_named_with_its_line_and_left_as_it_is():
    config_path().write_text("[defaults]\nmodel = ollama\n")
    with pytest.raises(SettingError, match=r"config\.toml.*line 2"):
        load_settings()
    with pytest.raises(SettingError):
        save_setting("defaults.chat_max_messages", 20)
    assert config_path().read_text() == "[defaults]\nmodel = ollama\n"
