"""Keeping secrets out of everything that is sent."""

import re

from msgspec import Struct

from chatcore.workspace.secret_formats import known_keys, private_keys
from chatcore.workspace.secret_values import assignments, header_tokens, url_passwords

# Where two find the same secret, the first names it.
_FINDERS = (private_keys, known_keys, url_passwords, header_tokens, assignments)
_MASK = "[REDACTED:{}]"
MASK_PATTERN = re.compile(r"\[REDACTED:[a-z-]+\]")
"""Finds the masks that `mask` writes."""

_SECRET_FILE = re.compile(
    r"""(?:^|/)(?:
        \.env(?:[._-][^/]*)? | [^/]+\.env | \.envrc | \.flaskenv | \.dev\.vars
      | id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*
      | [^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|ovpn|keytab|tfvars|tfstate)
      | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf | \.htpasswd | \.s3cfg | \.boto
      | \.git-credentials | \.vault-token | \.dockercfg | kubeconfig | \.[a-z_]*history
      | \.?(?:secrets?|credentials)\.(?:json|ya?ml|toml|ini|txt) | \.secrets?
      | (?:client_secret|service[_-]?account)[^/]*\.json
      | \.(?:ssh|aws|gnupg|azure|kube|password-store|secrets)/.* | \.docker/config\.json
      | \.config/(?:gcloud|gh)/.*
    )(?:~|\.(?:bak|backup|old|orig|save|swp))?$""",
    re.VERBOSE,
)
_TEMPLATE = re.compile(r"(?:^|[./_-])(?:example|sample|template|dist|d\.ts)(?:\.env)?$")


class Masked(Struct, frozen=True):
    text: str
    held_back: tuple[str, ...] = ()
    """One line for each secret, such as "AWS key in config.py:12"."""


def is_secret_file(path: str) -> bool:
    """Whether the name alone says that the file holds credentials."""
    name = path.replace("\\", "/").lower()
    return bool(_SECRET_FILE.search(name)) and not _TEMPLATE.search(name)


def mask(text: str, where: str = "") -> Masked:
    """`text` with each secret replaced, and every line where it was."""
    spans = [span for find in _FINDERS for span in find(text)]
    parts: list[str] = []
    held_back: dict[str, None] = {}
    done, line, last = 0, 1, ("", 0)
    for start, end, kind in sorted(spans, key=lambda span: span.start):
        if start >= done:
            line += text.count("\n", done, start)
            parts += text[done:start], _MASK.format(kind.lower().replace(" ", "-"))
            # The lines of one key block are one secret.
            if kind != "Private key" or last != (kind, line - 1):
                held_back[f"{kind} in {where}:{line}" if where else f"{kind} on line {line}"] = None
            last = kind, line
        done = max(done, end)
    return Masked("".join(parts) + text[done:], tuple(held_back))
