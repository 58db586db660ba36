"""How each contender of the page benchmark is given its chat, started and stopped."""

import json
import os
import re
import shutil
import socket
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.page_script import Model, Turn
from tests.support.browser import PROJECT
from tests.support.socket_client import Client

Chat = list[dict[str, str]]


class Contender:
    """`seed` stores the chat in one untimed run. Each later run starts from a copy of that."""

    composer: str
    usable: str
    """A selector that matches once a question can be sent."""
    steps = 0
    """How many tools its model calls before a long reply."""

    def __init__(self, name: str, folder: Path, model: Model) -> None:
        self.name = name
        self.model = model
        self.home = folder / "home"
        self.home.mkdir(parents=True)
        self.chat_file, self._seeded = folder / "chat.json", folder / "seeded"
        self._log = folder / "server.log"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = self.chat_address = f"http://127.0.0.1:{self.port}"
        self.signed_in: dict = {"cookies": [], "origins": []}
        """What a returning user's browser holds, apart from its cache."""

    def command(self) -> list[str]:
        raise NotImplementedError

    def settings(self) -> dict[str, str]:
        return {}

    def store_chat(self, chat: Chat) -> None:
        """By default the command reads `chat_file` itself."""

    def seed(self, chat: Chat) -> None:
        self.chat_file.write_text(json.dumps(chat))
        self.store_chat(chat)
        shutil.copytree(self.home, self._seeded)

    def reset(self) -> None:
        shutil.rmtree(self.home)
        shutil.copytree(self._seeded, self.home)

    @contextmanager
    def running(self, *flags: str) -> Iterator[psutil.Popen]:
        """Yields as soon as the port accepts a connection."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8"}
        environment |= {"OLLAMA_HOST": self.model.root, "HF_HUB_OFFLINE": "1", **self.settings()}
        with self._log.open("wb") as log:
            process = psutil.Popen(
                [*self.command(), *flags], cwd=self.home, env=environment, stdout=log, stderr=log
            )
        try:
            while not self._accepts():
                if process.poll() is not None:
                    sys.exit(f"{self.name} failed:\n{self._log.read_text()}")
                time.sleep(0.01)
            yield process
        finally:
            _stop(process)

    def _accepts(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _keep_cookies(self, response: httpx.Response) -> None:
        self.signed_in["cookies"] = [
            {"name": each.name, "value": each.value, "domain": "127.0.0.1", "path": each.path}
            for each in response.cookies.jar
        ]


def _stop(process: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        process.terminate()
        for survivor in psutil.wait_procs(family, timeout=15)[1]:
            survivor.kill()


class Chatcore(Contender):
    composer = "#message"
    usable = "body:has(#message) #log[data-conversation]"

    def __init__(
        self, name: str, folder: Path, model: Model, repo: Path, last_turn: Turn | None = None
    ) -> None:
        """The chat ends with `last_turn`, which is played, since a file holds no tool results."""
        super().__init__(name, folder, model)
        self._repo, self._last_turn = repo, last_turn
        self.steps = len(last_turn.calls) if last_turn else 0

    def command(self) -> list[str]:
        words = [sys.executable, "-m", "chatcore", "--repo", str(self._repo)]
        words += ["--model", "openai/test", "--base-url", self.model.url]
        return [*words, "--no-browser", "--port", str(self.port)]

    def settings(self) -> dict[str, str]:
        return {
            "CHATCORE_HOME": str(self.home),
            "PYTHONPATH": str(PROJECT),
            # With the embedding model, if this machine has it, as a user's Chatcore does.
            "HF_HUB_CACHE": HF_HUB_CACHE,
        }

    def store_chat(self, chat: Chat) -> None:
        indexes, made_before = self.home / "cache", self._repo.with_name("indexes")
        if made_before.exists():
            shutil.copytree(made_before, indexes)
        with self.running("--resume", str(self.chat_file)):
            while not (link := re.search(r"(http://\S+)\n", self._log.read_text())):
                time.sleep(0.05)
            answer = httpx.get(link[1], timeout=120, trust_env=False)
            self._keep_cookies(answer)
            self.address += answer.headers["location"]
            with Client(link[1], patience=3600) as client:
                self.chat_address = f"{self.address}?c={client.next('conversation')['id']}"
                client.start("send", text="/refresh")
                print(f"{self.name}: {client.next('output')['text']}", file=sys.stderr)
                if turn := self._last_turn:
                    self.model.turn = turn
                    client.start("send", text=turn.question)
                    client.next("end")
        if not made_before.exists():
            shutil.copytree(indexes, made_before)


class ChatInterface(Contender):
    composer = usable = ".input-container textarea"

    def command(self) -> list[str]:
        app = Path(__file__).with_name("page_gradio.py")
        # Without -P, the modules beside the script would hide those of the standard library.
        words = [str(app), str(self.chat_file), self.model.url, str(self.port)]
        return [sys.executable, "-P", *words]

    def settings(self) -> dict[str, str]:
        return {"GRADIO_ANALYTICS_ENABLED": "False"}


class OpenWebUI(Contender):
    composer = usable = "#chat-input"

    def __init__(self, name: str, folder: Path, model: Model, program: str) -> None:
        super().__init__(name, folder, model)
        self._program = program

    def command(self) -> list[str]:
        return [self._program, "serve", "--host", "127.0.0.1", "--port", str(self.port)]

    def settings(self) -> dict[str, str]:
        off = ("ENABLE_OLLAMA_API", "ENABLE_VERSION_UPDATE_CHECK", "ANONYMIZED_TELEMETRY")
        return {
            **dict.fromkeys(("OPENAI_API_BASE_URL", "RAG_OPENAI_API_BASE_URL"), self.model.url),
            **dict.fromkeys((*off, "WEBUI_AUTH"), "False"),
            # Only this stops it from probing other local ports for an Ollama.
            "OLLAMA_BASE_URL": self.model.root,
            "RAG_EMBEDDING_ENGINE": "openai",
            "OFFLINE_MODE": "True",
            "DATA_DIR": str(self.home),
        }

    def store_chat(self, chat: Chat) -> None:
        api = httpx.Client(base_url=f"{self.address}/api", timeout=120, trust_env=False)
        with self.running(), api:
            signin = api.post("/v1/auths/signin", json={"email": "", "password": ""})
            token = signin.raise_for_status().json()["token"]
            api.headers["Authorization"] = f"Bearer {token}"
            # Otherwise the release notes would cover the page.
            seen = {"ui": {"showChangelog": False, "version": api.get("/config").json()["version"]}}
            api.post("/v1/users/user/settings/update", json=seen).raise_for_status()
            stored = api.post("/v1/chats/import", json={"chats": [{"chat": _as_tree(chat)}]})
            self.chat_address += f"/c/{stored.raise_for_status().json()[0]['id']}"
        self._keep_cookies(signin)
        storage = [{"name": "token", "value": token}]
        self.signed_in["origins"] = [{"origin": self.address, "localStorage": storage}]


def _as_tree(chat: Chat) -> dict:
    ids = [None, *(str(uuid.uuid4()) for _ in chat), None]
    common = {"model": "test", "models": ["test"], "done": True, "timestamp": int(time.time())}
    messages = [
        {**message, **common, "id": id, "parentId": parent, "childrenIds": [child] * bool(child)}
        for message, parent, id, child in zip(chat, ids, ids[1:], ids[2:], strict=False)
    ]
    history = {"messages": {message["id"]: message for message in messages}, "currentId": ids[-2]}
    return {"title": "The code", "models": ["test"], "history": history, "messages": messages}
