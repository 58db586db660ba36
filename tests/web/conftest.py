import subprocess
from types import SimpleNamespace

import pytest

from tests.support.browser import Site
from tests.support.scripted import Reply, ScriptedServer

FILES = {
    "README.md": "# Shop\n\nA small web shop.\n",
    "shop/auth.py": (
        "import hmac\n\n\ndef check_token(token, secret):\n"
        '    """Whether the login token is genuine."""\n'
        "    return hmac.compare_digest(token, secret)\n"
    ),
    "shop/cart.py": "def total(prices):\n    return sum(prices)\n",
    "shop/tax.py": "RATE = 0.19\n",
    "docs/user guide.md": "Put things in the cart.\n",
    ".gitignore": "*.tmp\n",
    "scratch.tmp": "ignored\n",
    ".env": "PASSWORD=hunter2\n",
}


@pytest.fixture(scope="session")
def _shop(tmp_path_factory):
    root, home = tmp_path_factory.mktemp("repos") / "shop", tmp_path_factory.mktemp("home")
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run(["git", "init", "-q", "-b", "trunk", root], check=True)
    with ScriptedServer() as model:
        model.models = ["test", "other"]
        # With no cached models, every machine searches alike: by words.
        site = Site(root, model, home=home, variables={"HF_HUB_CACHE": str(home / "hub")})
        yield SimpleNamespace(root=root, home=home, model=model, site=site)
        site.stop()


@pytest.fixture
def shop(_shop):
    """One process that most tests share, each in conversations of its own."""
    _shop.model.default = Reply("Fine.")
    return _shop


@pytest.fixture
def page(shop, visit):
    return visit(shop.site.link)
