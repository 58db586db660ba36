"""A small shop as a git repo, and `ask` to gather code from it."""

import pytest

SHOP = {
    "README.md": "# Shop\n\nSells teapots over the web.\n",
    "pyproject.toml": '[project]\nname = "shop"\n',
    "shop/__init__.py": "",
    "shop/__main__.py": "from shop.views import checkout_page\n\ncheckout_page({})\n",
    "shop/signing.py": (
        "import hmac\n\n\n"
        "def sign_value(value, key):\n"
        '    return hmac.new(key, value, "sha256").hexdigest()\n'
    ),
    "shop/sessions.py": (
        "from .signing import sign_value\n\n"
        'COOKIE_NAME = "sid"\n\n\n'
        "def save_session(session, response):\n"
        '    """Write the session into a signed cookie."""\n'
        "    signature = sign_value(session.dump(), response.key)\n"
        "    response.set_cookie(COOKIE_NAME, signature, httponly=True)\n"
    ),
    "shop/views.py": (
        "from shop.sessions import save_session\n\n\n"
        "def checkout_page(request):\n"
        "    save_session(request.state, request.reply)\n"
    ),
    "billing/invoices.py": (
        "class Invoice:\n"
        "    def total_with_tax(self, rate):\n"
        "        return sum(line.price for line in self.lines) * (1 + rate)\n"
    ),
    "tests/test_sessions.py": "def test_session_cookie_is_httponly():\n    assert httponly\n",
    "docs/cookies.md": "# Cookies\n\nThe session cookie lasts a week.\n",
    ".gitignore": "*.log\nlocal/\n",
}


def snippets_of(gathered):
    return [*gathered.named, *gathered.snippets]


def paths_of(gathered):
    return list(dict.fromkeys(snippet.path for snippet in snippets_of(gathered)))


def text_of(gathered):
    return "\n".join(snippet.text for snippet in snippets_of(gathered))


class Asker:
    def __init__(self, start, **options):
        from chatcore.retrieval import Retriever
        from chatcore.workspace.files import Workspace

        self.retriever = Retriever(Workspace(start), **{"by_meaning": False} | options)

    def __call__(self, text, **request):
        """On a busy machine a question may not wait for the index, so it is asked again."""
        from chatcore.retrieval import CodeRequest

        request = CodeRequest(text=text, **{"tokens": 7000} | request)
        while True:
            gathered = self.retriever.gather(request)
            if not any(note.startswith("Indexing goes on") for note in gathered.notes):
                return gathered


@pytest.fixture
def asker():
    """Makes an Asker for a folder, and closes it after the test."""
    made = []

    def make(start, **options):
        made.append(Asker(start, **options))
        return made[-1]

    yield make
    for each in made:
        each.retriever.close()


@pytest.fixture
def shop(repo):
    return repo.commit(SHOP)


@pytest.fixture
def ask_shop(shop, asker):
    return asker(shop.root)
