"""Real model servers, each running SmolLM2-135M on one thread and a free loopback port.

smollm_gguf     the model's file, converted once and kept in the user's cache
embedded_model  its name for the embedded provider, "local/SmolLM2-135M-Instruct"
llama_server    the base URL of a llama-server with a window of 2,048 tokens
ollama_server   the address of an Ollama, for OLLAMA_HOST, that has the model "smol"

The answers are poor: assert on what was sent and stored, not on what the model says.
"""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import platformdirs
import psutil
import pytest

SMOLLM = "SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def smollm_gguf():
    from chatcore.hub import HubError
    from chatcore.providers.embedded.files import converted

    folder = platformdirs.user_cache_path("chatcore-tests", appauthor=False)
    try:
        return converted(SMOLLM, folder, lambda label, fraction: None)
    except HubError as error:
        pytest.skip(str(error))


@pytest.fixture
def embedded_model(smollm_gguf, home, monkeypatch):
    copy = home / "cache" / "models" / smollm_gguf.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    try:
        copy.hardlink_to(smollm_gguf)
    except OSError:
        shutil.copy(smollm_gguf, copy)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    return f"local/{SMOLLM}"


@pytest.fixture(scope="session")
def llama_server(request, tmp_path_factory):
    program, port = _program("llama-server"), _free_port()
    model = request.getfixturevalue("smollm_gguf")
    command = [program, "-m", model, "--alias", "smol", "--port", str(port), "-c", "2048"]
    command += ["--host", "127.0.0.1", "--threads", "1", "--parallel", "1", "--temp", "0"]
    with _running(command, f"http://127.0.0.1:{port}/health", tmp_path_factory.mktemp("llama")):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture(scope="session")
def ollama_server(request, tmp_path_factory):
    program, address = _program("ollama"), f"127.0.0.1:{_free_port()}"
    model, folder = request.getfixturevalue("smollm_gguf"), tmp_path_factory.mktemp("ollama")
    own = {"HOME": str(folder), "OLLAMA_MODELS": str(folder / "models")}
    environment = {**os.environ, **own, "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    recipe = f'FROM "{model}"\nPARAMETER num_thread 1\nPARAMETER temperature 0\n'
    (folder / "Modelfile").write_text(recipe, "utf-8")
    with _running([program, "serve"], f"http://{address}/api/version", folder, environment):
        create = [program, "create", "smol"]
        subprocess.run(create, cwd=folder, env=environment, check=True, capture_output=True)
        yield address


def _program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _running(command, health_url, folder, environment=None):
    log = folder / "server.log"
    with log.open("wb") as output:
        process = psutil.Popen(command, stdout=output, stderr=output, env=environment)
    try:
        while not _answers(health_url):
            assert process.poll() is None, log.read_text(errors="replace")
            time.sleep(0.05)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                member.kill()
        process.wait()


def _answers(url):
    import httpx

    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False
