import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Every module of tests/support may offer fixtures.
pytest_plugins = [
    f"tests.support.{path.stem}" for path in sorted(Path(__file__).parent.glob("support/[a-z]*.py"))
]


class NothingHere(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    do_POST = do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture(scope="session", autouse=True)
def no_real_providers():
    """No test can reach the developer's own Ollama or keyring, or spend their keys."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), NothingHere)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.endswith("_API_KEY") or name.startswith(("CHATCORE_", "GRADIO_")):
                patch.delenv(name)
        patch.setenv("CHATCORE_SEARCH_BY", "words")
        patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
        patch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
        yield
    server.shutdown()
    server.server_close()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("CHATCORE_HOME", str(folder))
    return folder


class Repo:
    """A real git repository."""

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        options = ["-c", "commit.gpgsign=false", "-c", "core.autocrlf=false"]
        command = ["git", *identity, *options, *words]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True).stdout

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs every outside program, so there a skip means that the install broke."""
    report = yield
    if report.skipped and os.environ.get("TESTS_MUST_NOT_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, though TESTS_MUST_NOT_SKIP is set: {report.longrepr[2]}"
    return report
