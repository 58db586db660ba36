import asyncio
import hashlib
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil
import pytest

from chatcore.history.messages import Usage
from chatcore.providers.embedded.catalogue import KNOWN, fallback_for, starter
from chatcore.providers.embedded.files import choose_file
from chatcore.providers.embedded.provider import MAX_LOADED_MODELS, retimed
from chatcore.providers.protocol import (
    ModelInfo,
    Note,
    Progress,
    PromptTooLong,
    ProviderError,
)
from chatcore.providers.retry import Retrying, stream_with_retries
from tests.providers.talk import QUICK, collect, only, request, run, said
from tests.support.chats import wait_until

STARTER = starter()
FALLBACK = fallback_for(STARTER)


class Hub(BaseHTTPRequestHandler):
    """Serves the files in `server.files` as the hub does, and refuses all others."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path.replace("/resolve/main", "").lstrip("/"))
        self.send_response(403 if content is None else 200)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(embedded_model, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.asked = {}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        yield server
        server.shutdown()


async def prepared(registry, name):
    steps = [step async for step in (await registry.resolve(name)).prepare()]
    return await registry.resolve(name), steps


def workers(parent=None):
    children = psutil.Process(parent).children()
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if child.cmdline()[-1].endswith("embedded.worker")]


def test_it_loads_measures_answers_and_leaves_no_trace(embedded_model, capfd):
    async def job(registry):
        model = await registry.resolve(embedded_model)
        assert (await model.provider.describe(model.name)).prompt_speed is None and not workers()
        (model, steps), _ = await asyncio.gather(*(prepared(registry, model.id) for _ in range(2)))
        info = await model.provider.describe(model.name)
        assert len(workers()) == 1 and any("Loading" in step.label for step in steps)
        assert (info.window, info.tools) == (8192, False) and info.prompt_speed > 0
        assert (await prepared(registry, model.id))[1] == []
        with pytest.raises(PromptTooLong):
            await collect(model, request("one two " * 5000, model=model.name))
        [port] = {c.laddr.port for c in workers()[0].net_connections() if c.status == "LISTEN"}
        without_key = httpx.post(
            f"http://127.0.0.1:{port}/v1/completions", trust_env=False, timeout=60
        )
        assert without_key.status_code == 401
        return await collect(model, request("Count: " + "one two " * 70, model=model.name))

    deltas = run(job)
    fractions = [step.fraction for step in only(Progress, deltas)]
    assert said(deltas) and deltas[-1].usage.prompt_tokens > 140
    assert fractions == sorted(fractions) and any(0 < fraction < 1 for fraction in fractions)
    assert not workers() and capfd.readouterr() == ("", "")


def test_a_model_that_dies_mid_reply_is_loaded_again(embedded_model):
    async def job(registry):
        model, _ = await prepared(registry, embedded_model)
        [worker] = workers()
        # Frozen, it cannot finish the reply, wherever in the request the kill lands.
        worker.suspend()
        asked = request(model=model.name, reply_tokens=2)
        deltas = stream_with_retries(model.provider, asked, QUICK)
        first = asyncio.ensure_future(anext(deltas))
        await asyncio.sleep(0.1)
        worker.kill()
        return [await first, *[delta async for delta in deltas]]

    deltas = run(job)
    [retry] = only(Retrying, deltas)
    assert "The embedded model stopped" in retry.reason and said(deltas)


def test_the_model_ends_with_a_parent_that_is_killed(embedded_model, tmp_path):
    (tmp_path / "psutil.py").write_text("raise SystemExit('Code from the repo was run.')")
    program = f"""
import asyncio
from chatcore.providers.registry import Registry

async def main():
    async for _ in (await Registry().resolve({embedded_model!r})).prepare():
        pass
    print("ready", flush=True)
    await asyncio.Event().wait()

asyncio.run(main())
"""
    command = [sys.executable, "-P", "-c", program]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as parent:
        try:
            assert parent.stdout.readline() == "ready\n"
            [worker] = workers(parent.pid)
        finally:
            parent.kill()
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: worker.status() == psutil.STATUS_ZOMBIE)


def test_the_fallback_is_announced_and_named_when_the_hub_refuses(hub, smollm_gguf, home):
    # The smaller model stands in for the fallback, which would take long to fetch.
    folder = home / "cache" / "models"
    (folder / smollm_gguf.name).rename(folder / f"{FALLBACK}-Q4_0.gguf")

    async def job(registry):
        model, steps = await prepared(registry, None)
        assert (await prepared(registry, model.id))[1] == [] and len(workers()) == 1
        return model, steps

    model, steps = run(job)
    [note] = only(Note, steps)
    assert STARTER in note.text and FALLBACK in note.text
    assert model.id == f"local/{FALLBACK}" and model.note.startswith(FALLBACK)


def test_the_starter_is_downloaded_once_with_progress(hub, smollm_gguf):
    hub.files["/".join(KNOWN[STARTER].ready_made)] = smollm_gguf.read_bytes()
    model, steps = run(lambda registry: prepared(registry, None))
    assert model.id == f"local/{STARTER}" and not only(Note, steps)
    first = next(step for step in steps if "Downloading" in step.label)
    assert f"({smollm_gguf.stat().st_size / 1e6:.0f} MB)" in first.label
    hub.asked.clear()
    run(lambda registry: prepared(registry, None))
    assert not hub.asked


@pytest.mark.parametrize("gigabytes", [2, 4, 8, 64])
def test_the_starter_suits_the_machines_memory(gigabytes):
    least = min(KNOWN[name].memory for name in (STARTER, FALLBACK))
    assert KNOWN[starter(gigabytes * 2**30)].memory <= max(gigabytes / 2, least)


def test_one_model_past_the_limit_shuts_down_the_oldest(embedded_model, smollm_gguf, tmp_path):
    async def job(registry):
        running = []
        for number in range(MAX_LOADED_MODELS + 1):
            (path := tmp_path / f"model {number}.gguf").symlink_to(smollm_gguf)
            await prepared(registry, f"local/{path}")
            running.append({worker.pid for worker in workers()})
        return running

    first, *_, full, last = run(job)
    assert len(full) == len(last) == MAX_LOADED_MODELS and not first & last


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("models/missing.gguf", "no model file"),
        ("notes.gguf", "not a GGUF file"),
        ("cut.gguf", "corrupted or incomplete"),
        ("someone/Model-GGUF/model.gguf", "Cannot get someone/Model-GGUF.*403"),
        ("someone/Model-GGUF:UD-Q4_K_XL", "Cannot get someone/Model-GGUF.*403"),
    ],
)
def test_a_bad_model_names_the_cause(hub, smollm_gguf, tmp_path, monkeypatch, name, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.gguf").write_text("Not a model.")
    with smollm_gguf.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(4_000_000))
    with pytest.raises(ProviderError, match=cause) as caught:
        run(lambda registry: prepared(registry, f"local/{name}"))
    assert "Traceback" not in str(caught.value) and not workers()


@pytest.mark.parametrize(
    ("quant", "file"),
    [
        (None, "m-Q4_K_M.gguf"),
        ("f16", "m-F16.gguf"),
        ("Q8_0", "m-Q8_0-00001-of-00002.gguf"),
        ("UD-Q4_K_XL", "m-UD-Q4_K_XL.gguf"),
    ],
)
def test_a_repos_file_is_chosen_by_its_quantization(quant, file):
    files = ["README.md", "mmproj-F16.gguf", "m-BF16.gguf", "m-F16.gguf", "m-Q4_K_M.gguf"]
    files += ["m-Q8_0-00002-of-00002.gguf", "m-Q8_0-00001-of-00002.gguf", "m-UD-Q4_K_XL.gguf"]
    assert choose_file(files, quant) == file
    assert choose_file(files, "Q4_K") is None


@pytest.mark.parametrize(
    ("prompt", "cached", "seconds", "speed"),
    [(1000, 0, 20, 50), (1000, 0, 5, 200), (1000, 0, 11, 100), (1000, 900, 20, 100)],
)
def test_the_speed_follows_a_telling_prompt_that_was_far_off(prompt, cached, seconds, speed):
    info = retimed(ModelInfo(prompt_speed=100), Usage(prompt, 1, cached), seconds)
    assert info.prompt_speed == speed


def test_offline_with_no_model_the_error_says_what_is_needed(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{reserved.getsockname()[1]}")
        with pytest.raises(ProviderError, match="needs the network"):
            run(lambda registry: prepared(registry, None))
