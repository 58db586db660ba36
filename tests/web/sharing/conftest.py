import socket
from contextlib import ExitStack, closing

import pytest
from msgspec.structs import replace

from chatcore.chat.core import Core
from chatcore.commands import submit
from chatcore.commands.sharing import resume_links
from chatcore.library import load_sharing
from chatcore.settings import load_settings
from tests.support.socket_client import Client
from tests.web.sharing.helpers import id_of, link_in

FILES = {
    "README.md": "# Shop\n",
    "shop/auth.py": "def check_token(token):\n    return token == 'opens-the-vault'\n",
    "shop/cart.py": "def total(prices):\n    return sum(prices)  # lent-to-guests\n",
    ".gitignore": "*.tmp\n",
    "salaries.tmp": "nobody-may-read-this\n",
}


class Host:
    """An owner with one conversation, in this process."""

    def __init__(self, core, exits):
        self.core = core
        self.session = core.new()
        self._exits = exits

    def restart(self):
        """Stop, and start again as a front end does. Returns what the owner is told."""
        old = self.core
        old.close()
        self.core = self.second_core()
        self.session = self.core.open(self.session.id) or self.core.new()
        return resume_links(self.core)

    def second_core(self):
        core = Core(self.core.settings, self.core.repo.workspace.root, load_sharing=load_sharing)
        return self._exits.enter_context(closing(core))

    def served(self, link):
        return self.core.sharing.served[id_of(link)]

    def run(self, line):
        return submit(self.session, line)

    def configure(self, **settings):
        self.core.settings = replace(self.core.settings, **settings)

    def share(self, words="local"):
        return link_in(self.run(f"/share {words}").text)

    def enter(self, link, query="", **options):
        """A new guest, whose tab has drawn its conversation."""
        # With a bounded queue of unread frames, closing waits ten seconds for an answer.
        client = self._exits.enter_context(Client(link, query, max_queue=None, **options))
        client.shown = client.next("conversation")
        return client


@pytest.fixture
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    return find


@pytest.fixture
def host(server, repo, tmp_path, free_port):
    repo.commit(FILES)
    settings = load_settings(chosen_model="openai/test", base_url=server.url)
    settings = replace(settings, share_port=free_port(), share_turns_per_minute=1000)
    core = Core(settings, repo.root, tmp_path / "sessions", load_sharing=load_sharing)
    with closing(core), ExitStack() as exits:
        yield Host(core, exits)
