import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.errors import FileError
from chatcore.workspace.files import Workspace
from chatcore.workspace.secret_places import undecided_from
from chatcore.workspace.secret_values import look_again
from chatcore.workspace.secrets import (
    MASK_PATTERN,
    Masked,
    is_secret_file,
    mask,
    restore,
    secret_spans,
)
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
"jsonwebtoken": "^9.0.2",
"next-auth": "5.0.0-beta.25",
tiktoken==0.7.0
mysql://scott:tiger@localhost/shop
secret_key = conf.get("s3_secret_access_key", None)
- tiktoken=0.7.0=py311h5a2c3b4_0
implementation 'io.jsonwebtoken:jjwt-api:0.11.5'
Secret corev1.Secret
assert_lines(["*PASS*", "*test_one*1*PASS*"])
warn(token, RemovedInVersion40Warning)
secret: Uint8Array
password: Base64String;
token: OAuth2Token = fetch()
api_key: Ed25519PrivateKey | None
fields = ["password", "address1", "address2"]
connect(password=password, host="Db01.internal")
uses: google-github-actions/auth@6fc4af4b145ae7821d527454aa9bd537d1f2dc5f
golang.org/x/oauth2 v0.21.0 h1:tsimM75w1tF/uws5rbeHzIWxEqElMehnc+iW793zsZs=
"js-tokens": {"integrity": "sha512-RdJUflcE3cUzKiMqQgsCu06FPu9UdIJO0beYbPhHN4k6apgJtifc"}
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
def test_masking_keeps_lines_and_never_masks_a_mask(text):
    once = mask(text).text
    assert once.count("\n") == text.count("\n")
    assert not any("REDACTED" in once[start:end] for start, end, _ in secret_spans(once))


@pytest.mark.parametrize(
    "piece",
    [
        "key=",
        "sk-",
        "eyJ",
        "://a:",
        'token="',
        "xoxb-1-",
        "-----BEGIN PRIVATE KEY-----",
        "a,token\n",
    ],
)
def test_a_flood_of_near_misses_does_not_hide_the_secret_after_it(piece):
    assert AWS_KEY not in mask(piece * 2_000 + " " + AWS_KEY).text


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


def test_a_secret_stays_masked_where_it_is_said_again():
    assert "Winter2024!" not in mask('password = "Winter2024!"\nprint("Winter2024!")').text


@pytest.mark.parametrize("name", [".env", "api/.env.local", "config/secrets.yml"])
def test_the_values_in_secret_files_are_masked_wherever_they_appear(repo, name):
    key, sign = noise(30), ": " if name.endswith("yml") else "="
    settings = {"MAPS": key, "DB_PASSWORD": "swordfish", "PG_PASSWORD": "postgres"}
    settings |= {"HOST": "db1.internal", "DB_USER": "shopfloor", "OLD_PASSWORD": "shopfloor"}
    lines = "".join(f"{each}{sign}{value}\r\n" for each, value in settings.items())
    said = f"{key} swordfish postgres db1.internal shopfloor"
    workspace = Workspace(repo.write({".gitignore": name, "a.txt": said}).root)
    time.sleep(0.1)
    assert workspace.read("a.txt").text == said
    repo.write({name: "\ufeff" + lines})
    look_again()
    shown = "[REDACTED:secret] [REDACTED:secret] postgres db1.internal shopfloor"
    assert workspace.read("a.txt").text == mask(said).text == shown


def test_the_users_own_key_is_masked_whatever_its_form(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "plain-looking-words")
    look_again()
    assert mask("got plain-looking-words back").text == "got [REDACTED:api-key] back"


TWO = 'db_password = "Winter2024!"\nmail_password = "Summer2025!"\n'


@pytest.mark.parametrize(
    "edited",
    [
        'db_password: str = "Winter2024!"  # rotate\n',
        'mail_password = "Summer2025!"\ndb_password = "Winter2024!"\n',
        'setup(db_password="Winter2024!", mail_password="Summer2025!")',
        'MAIL_PASSWORD = os.getenv("MAIL") or "Summer2025!"',
    ],
)
def test_an_edit_that_keeps_a_mask_gets_its_own_secret_back(edited):
    assert "2024" not in mask(edited).text and "2025" not in mask(edited).text
    assert restore(mask(edited).text, TWO) == edited


@pytest.mark.parametrize("edited", ['password = "[REDACTED:password]"', "[REDACTED:aws-key]"])
def test_a_mask_is_never_guessed_at_or_written(edited):
    with pytest.raises(FileError, match="REDACTED"):
        restore(edited, TWO)


@pytest.mark.parametrize(
    "line",
    ['<add value="{}" key="SmtpPassword"/>', 'x = "{}"  # password', 'hash("{}", 10)  // password'],
)
def test_a_value_before_its_name_is_masked_and_is_held_back_until_then(line):
    text = line.format("Winter2024!")
    assert mask(text).text == line.format("[REDACTED:password]")
    for end in range(text.index("!") + 2, len(text)):
        assert "Winter" not in mask(text[: undecided_from(text[:end])]).text


def test_an_edit_cannot_move_a_secret_into_the_open():
    assert restore('pw = "[REDACTED:password]"', TWO, range(1, 2)) == 'pw = "Summer2025!"'
    with pytest.raises(FileError, match="nothing marks it"):
        restore('title = "[REDACTED:password]"', TWO, range(1, 2))


def test_a_personal_access_token_is_known_by_its_abbreviation():
    value = "q8Zr2LmX9vB4nT7kW1pYc6Hd"
    assert value not in mask(f'GITHUB_PAT = "{value}"').text
    assert value in mask(f'base_path = "{value}"').text
