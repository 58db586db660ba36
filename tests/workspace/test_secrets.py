import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.workspace.secrets import MASK_PATTERN, Masked, is_secret_file, mask
from tests.support.secrets import AWS_KEY, GITHUB_TOKEN, KEY_LINES, SECRETS, noise, pem

ORDINARY = """\
password = form.password
password = request.POST["password"]
self.api_key = api_key
token = tokens[0]
token2 = token1
secret = sha256_digest
api_key = os.environ["OPENAI_API_KEY"]
const apiKey = process.env.API_KEY;
password: str | None = None
password: string
password: SecretStr
password: hashedPassword
password = hashed
password: choose a long one
login(user, password=password)
with override(SECRET_KEY=old_key):
API_KEY=${API_KEY}
API_KEY=$OPENAI_KEY
API_KEY=your-key-here
API_KEY=
password: ${{ secrets.DB_PASSWORD }}
PASSWORD_FIELD = "new_password1"
password = "<your password>"
"password": "Enter your password"
"password": "Passwort"
max_tokens = 128000
token = "identifier"
cache_key = "user:42:profile"
primary_key=True
postgres://user:password@localhost/db
f"postgres://{user}:{password}@{host}/db"
https://example.com:8080/a@b
Authorization: Bearer {token}
Basic authentication is used here
commit = "9fceb02d0ae598e95dc970b74767f19372d61af8"
<div class="sk-fading-circle-container-wrapper">
run_task-2024-01-02-0304-0506-070809
if line == "-----BEGIN PRIVATE KEY-----": return parsePrivateKeyFromPemBlock(rest)
""".splitlines()


@pytest.mark.parametrize(("line", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_masked_whole_and_its_surroundings_stay(line, secret):
    masked = mask(line.format(secret))
    assert MASK_PATTERN.sub("•", masked.text) == line.format("•")
    assert len(masked.held_back) == 1


@pytest.mark.parametrize(
    "line", [*ORDINARY, "save({\n  password: hashed\n})", "login(\n  user,\n  password=hashed\n)"]
)
def test_ordinary_code_reaches_the_model_intact(line):
    assert mask(line + "\n") == Masked(line + "\n")


def test_what_was_held_back_is_named_with_its_place():
    text = f"import os\n\nkey = '{AWS_KEY}'\n{pem()}{GITHUB_TOKEN}"
    assert mask(text, "config.py").held_back == (
        "AWS key in config.py:3",
        "Private key in config.py:5",
        "GitHub token in config.py:19",
    )
    assert mask(AWS_KEY).held_back == ("AWS key on line 1",)


@pytest.mark.parametrize(
    "text",
    [
        pem(),
        pem(kind="OPENSSH PRIVATE KEY").replace("\n", "\r\n"),
        pem(["Comment: laptop", "", *KEY_LINES], "PGP PRIVATE KEY BLOCK"),
        pem(["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0F1E", "", *KEY_LINES]),
        pem().replace("\n", " "),
        pem().replace("\n", '\\n" +\n    "'),
        pem().replace("\n", "\n# "),
        pem().replace("\n", "\n+"),
        pem(KEY_LINES[:-1]).replace("\n", "\n12:00:01 INFO "),
        json.dumps({"private_key": pem()}).replace("/", "\\/"),
        pem().partition("-----END")[0],
    ],
    ids=range(11),
)
def test_no_part_of_a_private_key_survives_however_it_is_wrapped(text):
    masked = mask(text + "\ndef after(): pass").text
    assert not [line for line in KEY_LINES if line[2:9] in masked or line[-7:] in masked]
    assert masked.endswith("\ndef after(): pass")
    assert masked.count("\n") == text.count("\n") + 1


def test_a_certificate_is_no_secret():
    assert not mask(pem(kind="CERTIFICATE")).held_back


def test_a_key_after_an_escape_or_wide_characters_is_found():
    for before in ("line\\n", "a%20", "İ😀密钥"):
        assert mask(before + GITHUB_TOKEN).text == before + "[REDACTED:github-token]"


def test_a_very_long_value_is_masked_whole():
    assert mask(f'token = "{noise(9000)}"').text == 'token = "[REDACTED:secret]"'


PIECES = [AWS_KEY, GITHUB_TOKEN, pem(), "password", "API_KEY", "://a:", "Bearer ", "x1y2z3w4v5u6"]


@given(st.lists(st.sampled_from([*PIECES, *"=:\"' \n@-"]) | st.text(max_size=3)).map("".join))
def test_masking_keeps_lines_and_changes_nothing_the_second_time(text):
    once = mask(text).text
    assert once.count("\n") == text.count("\n")
    assert mask(once) == Masked(once)


@pytest.mark.parametrize(
    "piece", ["key=", "sk-", "eyJ", "://a:", 'token="', "xoxb-1-", "-----BEGIN PRIVATE KEY-----"]
)
def test_a_flood_of_near_misses_does_not_hide_the_secret_after_it(piece):
    assert AWS_KEY not in mask(piece * 20_000 + " " + AWS_KEY).text


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        ".ENV",
        "api/.env.local",
        "prod.env",
        ".env.bak",
        ".env~",
        "id_rsa",
        "tls/site.key",
        "a.pem",
        ".npmrc",
        ".aws/credentials",
        ".ssh/config",
        "config/secrets.yml",
        "terraform.tfstate.backup",
        "app\\.env",
    ],
)
def test_secret_files_are_known_by_name(path):
    assert is_secret_file(path)


@pytest.mark.parametrize(
    "path",
    [
        ".env.example",
        ".env.local.sample",
        "example.env",
        "env.py",
        "secrets.py",
        "id_rsa.pub",
        "keys.ts",
        "secrets.example.yml",
        ".env.d.ts",
        "docs/credentials.md",
        "src/history.py",
    ],
)
def test_templates_and_source_are_not_secret_files(path):
    assert not is_secret_file(path)
