import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from chatcore.chat.actor import OWNER
from chatcore.web.actions import ALL_ACTIONS
from chatcore.web.gate import OwnerAdmission
from chatcore.web.page import Page
from chatcore.web.server import Server, listen
from chatcore.web.viewer import Viewer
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
def serve_here():
    """serve_here(core) serves the owner's page from this process, and returns its link."""
    with ExitStack() as servers:

        def serve(core):
            admission, listener = OwnerAdmission(Viewer(OWNER, ALL_ACTIONS)), listen("127.0.0.1", 0)
            page = Page(core, admission, ALL_ACTIONS, for_owner=True)
            servers.callback(Server(page.app, listener).stop)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/?token={admission.token}"

        yield serve


@pytest.fixture
def page(shop, visit):
    return visit(shop.site.link)
