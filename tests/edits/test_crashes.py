"""A real process is killed, or runs out of room, while it writes."""

import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager

import psutil
import pytest

from tests.support.chats import wait_until
from tests.support.editing import block, snapshot

KILLS = int(os.environ.get("EDIT_KILLS", 6))
FILES = 30
SETUP = """
import sys
from pathlib import Path
from chatcore.edits import EditError, Editor
from chatcore.history.database import Database
from chatcore.history.store import Store
from chatcore.workspace.files import Workspace
root, database, conversation, message = sys.argv[1:]
editor = Editor(Workspace(Path(root)), Store(Database(Path(database)), root))
"""
TO_AND_FRO = """
while True:
    changes = editor.changes(conversation)
    if (history := changes.history()).steps:
        changes.undo(history.steps)
    else:
        changes.accept(history.ids, again=True)
"""
WITH_LITTLE_ROOM = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))
try:
    editor.accept(conversation, message)
except Exception as error:
    print(type(error).__name__, error)
"""


def start(desk, proposal, code):
    words = [desk.root, desk.database_path, desk.conversation, proposal.message]
    command = [sys.executable, "-c", SETUP + code, *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def proposal(desk, repo):
    repo.write({f"d{n % 3}/f{n}.py": f"x = {n}\n" for n in range(FILES)})
    repo.write({"old/gone.py": "g\n", "from/moved.py": "m\n"})
    reply = "*** Delete File: old/gone.py\n*** Rename File: from/moved.py -> to/moved.py\n"
    reply += block("made/deep/new.py", "", "n\n")
    blocks = (block(f"d{n % 3}/f{n}.py", f"x = {n}\n", "y = 0\n") for n in range(FILES))
    return desk.propose(reply + "".join(blocks), seen=[f"d{n % 3}/f{n}.py" for n in range(FILES)])


def notes(desk, phase):
    return list((desk.database_path.parent / "edits").glob(f"*.{phase}"))


@contextmanager
def frozen(desk, proposal, phase, delay=0):
    """A process that was stopped `delay` seconds after that phase began. Leaving kills it."""
    with start(desk, proposal, TO_AND_FRO) as process:
        try:
            while not notes(desk, phase):
                assert process.poll() is None
            time.sleep(delay)
            (writer := psutil.Process(process.pid)).suspend()
            wait_until(lambda: writer.status() == psutil.STATUS_STOPPED)
            yield writer
        finally:
            process.kill()
        # The watchdog shares this pipe, so its end is the watchdog's.
        assert process.stderr.read() == ""


def kill_watchdog(writer):
    for child in writer.children():
        child.kill()


@pytest.mark.parametrize("mended_by", ["the watchdog", "the next start"])
def test_a_killed_accept_or_undo_never_leaves_the_repo_half_edited(desk, proposal, mended_by):
    before = snapshot(desk.root)
    desk.accept(proposal)
    after = snapshot(desk.root)
    dice = random.Random(0)
    found = Counter()
    while found.total() < KILLS or not found["half-edited"]:
        phase = dice.choice(["staged", "swapping", "swapping"])
        with frozen(desk, proposal, phase, dice.random() ** 3 * 0.02) as writer:
            left = snapshot(desk.root)
            if mended_by == "the next start":
                kill_watchdog(writer)
        whole = any(
            all(left.get(name) == item for name, item in side.items() if item[0] is not None)
            for side in (before, after)
        )
        found["whole" if whole else "half-edited"] += 1
        if mended_by == "the next start":
            assert snapshot(desk.root) == left
            desk.restart()
        [state] = {file.state for file in desk.latest(proposal).files}
        assert snapshot(desk.root) == (after if state == "accepted" else before)
    print(f"At the kill: {dict(found)}")


def test_recovery_spares_what_the_user_wrote_after_the_crash(desk, repo, proposal):
    while not notes(desk, "swapping"):
        with frozen(desk, proposal, "swapping") as writer:
            kill_watchdog(writer)
    mine = {"old/gone.py": b"mine\n", "made/deep/new.py": b"mine\n", "d0/f0.py": b"mine\n"}
    repo.write(mine)
    desk.restart()
    assert {name: desk.read(name) for name in mine} == mine
    assert not any(".chatcore-" in name for name in snapshot(desk.root))


@pytest.mark.skipif(os.name == "nt", reason="needs resource limits")
@pytest.mark.parametrize(
    ("filler", "cause"),
    [(20_000, "EditError Cannot write big.py"), (0, "StoreError Cannot use")],
    ids=["for a file", "for the database"],
)
def test_no_room_mid_apply_changes_nothing_and_the_accept_can_be_repeated(
    desk, repo, filler, cause
):
    repo.write({"a.py": "a\n", "big.py": "b\n" + "# filler\n" * filler})
    reply = block("a.py", "a\n", "A\n") + block("n/n.py", "", "n\n") + block("big.py", "b\n", "B\n")
    proposal = desk.propose(reply)
    before = snapshot(desk.root)
    with start(desk, proposal, WITH_LITTLE_ROOM.format(50_000)) as process:
        assert cause in process.stdout.read()
    assert snapshot(desk.root) == before
    assert {file.state for file in desk.accept(proposal).files} == {"accepted"}
