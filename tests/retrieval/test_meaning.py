"""These run the real embedding model, which is downloaded once."""

import os
import subprocess
import sys

import psutil
import pytest

from chatcore.hub import HubError
from chatcore.search.embeddings import Embedder
from tests.support.retrieving import paths_of

ZOO = {
    "a.py": "def feed_animals(zoo):\n    for lion in zoo.lions:\n        lion.eat(zoo.meat)\n",
    "b.py": "def park_car(garage):\n    garage.open_door()\n    garage.engine.stop()\n",
}
QUESTION = "where is the vehicle put away?"


@pytest.fixture
def model():
    try:
        Embedder().download()
    except HubError as error:
        pytest.skip(str(error))


def test_code_is_found_by_meaning_and_a_branch_switch_embeds_nothing_twice(
    model, shop, asker, monkeypatch
):
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda it, texts: embedded.extend(texts) or embed(it, texts)
    )
    before = set(psutil.Process().children())
    shop.git("switch", "-qc", "zoo")
    ask = asker(shop.commit(ZOO).root, by_meaning=True)
    assert "b.py" not in paths_of(ask(QUESTION))
    assert ask.retriever.refresh() == ""
    assert paths_of(ask(QUESTION))[0] == "b.py"
    assert ask.retriever.search("put the vehicle away", 500)[0].path == "b.py"

    for branch in ("main", "zoo"):
        shop.git("switch", "-q", branch)
        ask.retriever.refresh()
    assert paths_of(ask(QUESTION))[0] == "b.py"
    assert sum("garage" in text for text in embedded) == 1
    ask.retriever.close()
    assert set(psutil.Process().children()) <= before


SCRIPT = """
import sys, time, psutil
from pathlib import Path
from chatcore.retrieval import Retriever
from chatcore.workspace.files import Workspace
retriever = Retriever(Workspace(Path(sys.argv[1])))
"""
UNCLOSED = """
retriever.start()
while not any(child.nice() == 19 for child in psutil.Process().children()):
    time.sleep(0.05)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It finds the embedder by its niceness.")
def test_a_script_ends_without_waiting_for_the_vectors(model, repo):
    """Embedding all of this takes a minute."""
    words = " + ".join(f"{a}{b}" for a in ("cat", "dog", "owl") for b in ("egg", "ant", "elk"))
    text = "".join(f"def step{n}():\n    return {words}\n" for n in range(500))
    repo.write({f"f{n}.py": text for n in range(40)})
    subprocess.run([sys.executable, "-c", SCRIPT + UNCLOSED, repo.root], check=True, timeout=50)


def test_without_the_model_refresh_says_why_and_words_still_work(shop, tmp_path):
    hub = {"HF_ENDPOINT": f"http://{os.environ['OLLAMA_HOST']}", "HF_HUB_CACHE": str(tmp_path)}
    code = SCRIPT + "print(retriever.refresh(), retriever.search('tax', 500)[0].path)"
    command = [sys.executable, "-c", code, shop.root]
    said = subprocess.run(command, env=os.environ | hub, check=True, capture_output=True, text=True)
    assert said.stdout.startswith("Cannot get") and said.stdout.endswith("billing/invoices.py\n")
