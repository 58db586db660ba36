"""Files that hold secrets: their names, and where a repo has them."""

import os
import re
from collections import deque

from chatcore.workspace.stamps import cached_by_stamp

_FOLDERS_SEARCHED = 2_000
_SECRET_FILE = re.compile(
    r"""(?:^|/)(?:
        \.env(?:[._-][^/]*)? | [^/]+\.env | \.envrc | \.flaskenv | \.dev\.vars
      | id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*
      | [^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|ovpn|keytab|tfvars(?:\.json)?|tfstate)
      | local\.settings\.json | (?:key|keystore|secrets?)\.properties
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


def is_secret_file(path: str) -> bool:
    """Whether the name alone says that the file holds credentials."""
    name = path.replace("\\", "/").lower()
    return bool(_SECRET_FILE.search(name)) and not _TEMPLATE.search(name)


def secret_files_in(base: str, skipped: tuple[str, ...]) -> list[str]:
    """Nearest first. Git is not asked, since most of them are ignored."""
    found: list[str] = []
    prefixes = deque([""])
    for _ in range(_FOLDERS_SEARCHED):
        if not prefixes:
            break
        prefix = prefixes.popleft()
        files, folders = _entries(base + prefix) or ((), ())
        found += (prefix + name for name in files)
        prefixes += (f"{prefix}{name}/" for name in folders if name not in skipped)
    return found


@cached_by_stamp
def _entries(folder: str) -> tuple[list[str], list[str]]:
    """The secret files in a folder, and its folders."""
    own_name = os.path.basename(os.path.dirname(folder))
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    return (
        [e.name for e in entries if is_secret_file(f"{own_name}/{e.name}") and e.is_file()],
        [e.name for e in entries if e.is_dir(follow_symlinks=False)],
    )
