import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from chatcore.errors import StoreError
from chatcore.retrieval import CodeRequest
from chatcore.retrieval.documents import (
    MAX_INDEXED_BYTES,
    MINIFIED_LINE_LENGTH,
    document_of,
    searchable,
)
from chatcore.retrieval.storage import Storage
from chatcore.retrieval.watcher import WATCHED_FROM
from tests.support.chats import wait_until
from tests.support.retrieving import paths_of, snippets_of, text_of

QUOKKA = "def feed_quokka():\n    pass\n"
WHERE = "where is the quokka fed?"
MANY = {f"many/m{n}.py": f"value{n} = 1\n" for n in range(max(WATCHED_FROM, 400))}
"""Enough to be watched, and to be indexed by a child process."""


def settle(ask):
    """Gets past the moments in which every check lists the repo anew."""
    time.sleep(0.03)
    for _ in range(4):
        ask(WHERE)


@pytest.mark.parametrize("kind", ["git", "plain", "large"])
def test_files_made_edited_moved_and_deleted_a_moment_ago_are_followed(shop, asker, kind):
    (shop.root / "empty/inner").mkdir(parents=True)
    if kind == "plain":
        shutil.rmtree(shop.root / ".git")
    shop.write(MANY if kind == "large" else {})
    ask = asker(shop.root)
    settle(ask)
    shop.write({"empty/inner/zoo.py": QUOKKA})
    assert paths_of(ask(WHERE)) == ["empty/inner/zoo.py"]
    settle(ask)
    shop.write({"empty/inner/zoo.py": QUOKKA.replace("quokka", "wombat")})
    assert "feed_wombat" in text_of(ask("where is the wombat?"))
    settle(ask)
    (shop.root / "empty").rename(shop.root / "full")
    assert paths_of(ask("where is the wombat?")) == ["full/inner/zoo.py"]
    settle(ask)
    (shop.root / "full/inner/zoo.py").unlink()
    assert snippets_of(ask("where is the wombat?")) == []


def test_a_branch_switch_is_followed(shop, ask_shop):
    shop.git("switch", "-qc", "zoo")
    shop.commit({"zoo.py": QUOKKA})
    settle(ask_shop)
    assert paths_of(ask_shop(WHERE)) == ["zoo.py"]
    shop.git("switch", "-q", "main")
    assert snippets_of(ask_shop(WHERE)) == []


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
def test_a_file_that_becomes_ignored_is_no_longer_found(shop, ask_shop, rules):
    shop.write({"zoo.py": QUOKKA})
    settle(ask_shop)
    shop.write({rules: "zoo.py\n"})
    assert snippets_of(ask_shop(WHERE)) == []


def test_it_builds_in_the_background_and_refreshes_at_intervals(shop, asker):
    retriever = asker(shop.root, refresh_seconds=0.02).retriever
    assert not retriever.status.ready
    retriever.start()
    wait_until(lambda: retriever.status.ready, seconds=60)
    before = retriever.status
    assert before.done == before.total > 0
    assert before.refreshed
    shop.write({"zoo.py": QUOKKA})
    wait_until(lambda: retriever.status.total == before.total + 1, seconds=60)


def test_closing_mid_build_leaves_an_index_that_the_next_run_finishes(shop, asker):
    shop.write(MANY | {"zoo.py": QUOKKA})
    first = asker(shop.root).retriever
    first.start()
    wait_until(lambda: first.status.total, seconds=60)
    first.close()
    assert paths_of(asker(shop.root)(WHERE)) == ["zoo.py"]


@pytest.mark.parametrize("more", [{}, MANY], ids=["unused", "used"])
def test_a_first_index_leaves_no_child_behind(shop, asker, more):
    before = set(psutil.Process().children())
    shop.write(more | {"zoo.py": QUOKKA})
    ask = asker(shop.root)
    assert paths_of(ask(WHERE)) == ["zoo.py"]
    ask.retriever.close()
    assert set(psutil.Process().children()) <= before


def test_indexing_writes_nothing_into_the_repo_and_runs_none_of_it(shop, asker, monkeypatch):
    shop.commit(MANY | {"tantivy.py": "open('ran', 'w')\n", "zoo.py": QUOKKA})
    monkeypatch.chdir(shop.root)
    assert paths_of(asker(shop.root)(WHERE)) == ["zoo.py"]
    assert shop.git("status", "--porcelain", "--ignored") == b""


@pytest.mark.parametrize("pattern", ["seal", "meta.json", ".managed.json", "*.idx", "*.store"])
@pytest.mark.parametrize("damage", ["overwrite", "delete"])
def test_a_damaged_index_rebuilds_itself(shop, ask_shop, asker, home, pattern, damage):
    ask_shop(WHERE)
    time.sleep(0.02)
    files = list(home.rglob(pattern))
    assert files
    for file in files:
        file.unlink() if damage == "delete" else file.write_bytes(b"\xff" * file.stat().st_size)
    for ask in (asker(shop.root), ask_shop):
        assert paths_of(ask("explain the session cookie"))[0] == "shop/sessions.py"


def test_an_index_that_cannot_be_written_is_reported(ask_shop, home):
    (home / "cache").mkdir(exist_ok=True)
    (home / "cache/index").write_text("in the way")
    gathered = ask_shop("explain the session cookie")
    assert "could not be built" in gathered.notes[0]
    assert paths_of(gathered)[0] == "shop/sessions.py"
    with pytest.raises(StoreError, match="/refresh"):
        ask_shop.retriever.refresh()


OTHER_PROCESS = """
import sys
from pathlib import Path
from chatcore.workspace.files import Workspace
from chatcore.retrieval import Retriever
root, name = Path(sys.argv[1]), sys.argv[2]
retriever = Retriever(Workspace(root))
for n in range(6):
    (root / f"{name}{n}.py").write_text(f"def {name}_{n}(): pass")
    assert retriever.search(f"{name}_{n}", 500)[0].path == f"{name}{n}.py"
"""


def test_two_processes_and_several_threads_share_one_index(shop, ask_shop):
    command = [sys.executable, "-c", OTHER_PROCESS, shop.root]
    others = [subprocess.Popen([*command, name]) for name in ("quokka", "wombat")]
    with ThreadPoolExecutor(3) as pool:
        while any(other.poll() is None for other in others):
            for gathered in pool.map(ask_shop, ["explain the session cookie"] * 3):
                assert paths_of(gathered)[0] == "shop/sessions.py"
    assert [other.returncode for other in others] == [0, 0]


def test_links_out_of_the_repo_and_submodules_do_no_harm(shop, ask_shop, tmp_path):
    outside = type(shop)(tmp_path / "outside").commit({"zoo.py": QUOKKA})
    (shop.root / "linked").symlink_to(outside.root)
    (shop.root / "linked.py").symlink_to(outside.root / "zoo.py")
    (shop.root / "loop").symlink_to(shop.root)
    shop.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", outside.root, "sub")
    assert not {"linked/zoo.py", "linked.py"} & set(paths_of(ask_shop(WHERE)))
    assert paths_of(ask_shop("explain the session cookie"))[0] == "shop/sessions.py"


@pytest.mark.parametrize(("over", "found"), [(0, True), (1, False)])
def test_a_huge_file_is_not_searched(shop, ask_shop, over, found):
    shop.write({"data.txt": "quokka\n".ljust(MAX_INDEXED_BYTES + over, "\n")})
    assert bool(snippets_of(ask_shop("where is the quokka?"))) == found


@pytest.mark.parametrize(("over", "found"), [(0, True), (1, False)])
def test_a_minified_file_is_not_searched(shop, ask_shop, over, found):
    shop.write({"app.js": ("quokka".ljust(MINIFIED_LINE_LENGTH - 1 + over, ";") + "\n") * 20})
    assert bool(snippets_of(ask_shop("where is the quokka?"))) == found


def test_importing_retrieval_loads_no_heavy_library():
    code = "import sys, chatcore.retrieval; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"tantivy", "tree_sitter", "numpy", "filelock"} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    ("path", "text", "term"),
    [
        ("app/client.py", 'connect("ghp_" "q7w3e9r1t5y8u2i6o4p0a7s3d9f1g5h8j2k6")', "q7w3e9"),
        ("app/client.py", 'connect("AKIA" "QWERTYUIOPLKJHGFDSAZ")', "qwertyuiop"),
        ("deploy.yml", "password: zebrafinch!Q7", "zebrafinch"),
        ("app/settings.py", 'DB_PASSWORD = "zebrafinch!Q7"', "zebrafinch"),
    ],
)
def test_secrets_stay_out_of_the_index(tmp_path, path, text, term):
    (tmp_path / "app").mkdir()
    (tmp_path / path).write_text(f"# quokka\n{text}\n")
    kept = repr(document_of(searchable(str(tmp_path), path), 1)).lower()
    assert "quokka" in kept
    assert term not in kept


def test_a_question_does_not_wait_for_another_process_that_is_indexing(shop, asker):
    shop.write(MANY | {"zoo.py": QUOKKA})
    retriever = asker(shop.root).retriever
    with Storage(shop.root).locked(1):
        gathered = retriever.gather(CodeRequest(text=f"{WHERE} See views.py", tokens=2000))
    assert {"shop/views.py", "zoo.py"} <= set(paths_of(gathered))
    assert gathered.notes[0].startswith(f"Indexing goes on: 0 of {retriever.status.total}")


@pytest.mark.parametrize("more", [{}, MANY], ids=["polled", "watched"])
def test_a_write_is_followed_without_listing_the_repo(shop, asker, monkeypatch, more):
    ask = asker(shop.write(more).root)
    settle(ask)
    monkeypatch.setattr("chatcore.workspace.files.Workspace.stamps", None)
    shop.write({"new/zoo.py": QUOKKA, "error.log": "quokka", "local/zoo.py": QUOKKA})
    assert paths_of(ask(WHERE)) == ["new/zoo.py"]


def test_the_index_of_a_folder_that_is_gone_is_removed(shop, asker, tmp_path):
    gone = type(shop)(tmp_path / "gone").commit({"zoo.py": QUOKKA})
    asker(gone.root)(WHERE)
    folder = Storage(gone.root).folder
    assert folder.exists()
    shutil.rmtree(gone.root)
    asker(shop.root)(WHERE)
    assert not folder.exists()
