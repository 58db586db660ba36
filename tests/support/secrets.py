"""Made-up secrets in the formats of real ones, drawn at run time so that no scanner trips."""

import random
import string

_chance = random.Random(0)
_ALPHANUMERIC = string.ascii_letters + string.digits


def noise(length, letters=_ALPHANUMERIC):
    return "".join(_chance.choices(letters, k=length))


AWS_KEY = "AKIA" + noise(16, string.ascii_uppercase + "234567")
GITHUB_TOKEN = "ghp_" + noise(36)
KEY_LINES = [noise(64, _ALPHANUMERIC + "+/") for _ in range(12)] + [noise(10) + "=="]


def pem(lines=KEY_LINES, kind="RSA PRIVATE KEY"):
    return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----", ""])


_KEYS = [
    AWS_KEY,
    GITHUB_TOKEN,
    f"github_pat_{noise(22)}_{noise(59)}",
    f"glpat-{noise(20)}",
    f"sk-{noise(20)}T3BlbkFJ{noise(20)}",
    f"sk-proj-{noise(40)}_{noise(33)}T3BlbkFJ{noise(30)}-{noise(43)}",
    f"sk-ant-api03-{noise(40)}-{noise(52)}AA",
    f"sk-or-v1-{noise(64, '0123456789abcdef')}",
    f"gsk_{noise(52)}",
    f"hf_{noise(34, string.ascii_letters)}",
    f"AIza{noise(35)}",
    f"GOCSPX-{noise(28)}",
    f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
    f"https://hooks.slack.com/services/T{noise(8)}/B{noise(8)}/{noise(24)}",
    f"sk_live_{noise(99)}",
    f"SG.{noise(22)}.{noise(43)}",
    f"npm_{noise(36)}",
    f"pypi-AgEIcHlwaS5vcmc{noise(80)}",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{noise(43)}",
]

SECRETS = [
    *(('connect("{}")', key) for key in _KEYS),
    *(("it rejects {}, why?", key) for key in _KEYS),
    ("postgres://app:{}@db.internal:5432/shop", "hunter2"),
    ("redis://:{}@cache/0", "p@ss-" + noise(8)),
    ("API_KEY={}", noise(24)),
    ("export DB_PASSWORD={}", "swordfish"),
    ("docker run -e MYSQL_ROOT_PASSWORD={} mysql", "opensesame"),
    ('SMTP_PASSWORD="{}"', "correct horse battery"),
    ("  POSTGRES_PASSWORD: {}", "supersecret"),
    ("password = {}", "hunter22"),
    ("db:\n  user: shop\n  password: {}  # staging\n", "swordfish"),
    ("- client_secret: {}\r\n", "OpenSesame"),
    ("spring.datasource.password={}", "swordfish"),
    ("[database]\nuser = shop\npassword = {}\n", "sword-fish"),
    ("mysql --password={} shop", "swordfish"),
    ("aws_secret_access_key = {}", noise(13) + "/" + noise(26)),
    ('password = "{}"', "Tr0ub4dor&3"),
    ("SECRET_KEY = '{}'", f"django-insecure-{noise(20)}%s$({noise(26)}"),
    ('{{"clientSecret": "{}"}}', noise(32)),
    ('{{\\"api_key\\": \\"{}\\"}}', noise(32)),
    ('const apiKey: string = "{}";', noise(32)),
    ('token := "{}"', noise(40, "0123456789abcdef")),
    ("define('DB_PASSWORD', '{}');", "letmein99"),
    ('os.getenv("MAPS_API_KEY", "{}")', noise(30)),
    ('#define API_KEY "{}"', noise(30)),
    ("<password>{}</password>", "tulip2000"),
    ("AccountName=shop;AccountKey={};", noise(86) + "=="),
    ("curl -H 'Authorization: Bearer {}' localhost", noise(40)),
    ("GET /v1/items?access_token={}", noise(32)),
    ("MAILGUN_KEY = '{}'", noise(32)),
    *(
        (line, secret)
        for secret in (noise(32), noise(32, "0123456789abcdef"), "Tr0ub4dor9xQz", "Winter2024!")
        for line in (
            'const key = process.env.API_KEY || "{}";',
            'api_key: Optional[str] = "{}"',
            'var apiKey string = "{}"',
            'API_KEY_PROD = "{}"',
            'password = SecretStr("{}")',
            'client.setApiKey("{}");',
            'API_KEY =\n    "{}"',
            '<add key="ApiKey" value="{}"/>',
            '"Default": "Server=db;User Id=sa;Password={};Encrypt=True"',
            '[{{"name": "DB_PASSWORD", "value": "{}"}}]',
            "env:\n  - name: DB_PASSWORD\n    value: {}\n",
            'variable "db_password" {{\n  default = "{}"\n}}',
            'ftp.login("ann", "{}")',
            "curl --user ann:{} localhost",
            "mysql -h db -p{} shop",
            "my password is {}.",
            "数据库密码是{}，连不上",
            "PW=${{DB_PASSWORD:-{}}}",
            "12\t    password: {}",
            'if form["pwd"] == "{}":',
            '<input type="password" value="{}">',
            "docker login -u ci -p {} registry.test",
            'new Database("shop", "root", "{}")',
            "user,password,role\nann,{},staff\n",
            'user, password ,\r\n\r\n"Lee, Ann",{},\r\n',
            "| User | Password |\n|---|---|\n| ann | `{}` |\n",
        )
    ),
    ('TOKENS = {{\n    "prod": "{}",\n}}', noise(32)),
    ("git clone https://{}@git.test/app.git", noise(32)),
    ('smtp.login("ann", "{}")', "harbor2024"),
    ('stripe_key = "{}"', noise(24)),
    ('// The API key for staging\nconst k = "{}"', noise(32)),
    ('password = os.environ.get("PW") or "{}"', "swordfish"),
]
"""Each is a line to format, and the secret that goes into it."""
