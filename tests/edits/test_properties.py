import os
import shutil
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.edits import EditError
from chatcore.edits.diff import hunks
from tests.support.editing import Desk, block, snapshot

EXAMPLES = int(os.environ.get("EDIT_EXAMPLES", 80))
WORDS = st.sampled_from(
    ["", "a", "  a", "\tb", "}", "```", "café", "# 日本語", "c  ", "- d", "+ e"]
)
PIECES = [
    *("<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "```", "```diff", "  ```", "", " ", "..."),
    *("a.py", "d/b.py", "b.py", "d", "n/e/w.py", "../x.py", "In `a.py`:", "one", "  two", "1: one"),
    *("--- a/a.py\n+++ b/a.py", "--- /dev/null\n+++ b/n.py", "--- a/a.py\n+++ /dev/null", "--- "),
    *("--- a.py\n+++ c.py", "diff --git a/a.py b/a.py", "rename to d/c.py", "new file mode 1"),
    *("@@", "@@ -1,2 +1,2 @@", "@@ -0,0 +1 @@", "-one", "+three", " one", "\\ No newline", "+++ "),
    *("*** Begin Patch", "*** Update File: a.py", "*** Add File: n.py", "*** Move to: m.py"),
    *("*** Delete File: a.py", "*** Delete File: d/b.py", "*** Rename File: a.py -> d/b.py"),
    *("*** Rename File: d/b.py -> a.py", "*** Rename File: a.py -> n/e", "*** Rename File:  -> "),
    *("*** Rename File: a.py -> a.py", "[REDACTED:token]", "\ud800", "\r", "\0"),
]
LINES = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=3).map("\n".join)
TEXTS = st.sampled_from(["", "one\n", "  two\n", "\n"]) | LINES.map("{}\n".format)
BLOCKS = st.builds(block, st.sampled_from(PIECES[9:16]) | LINES, TEXTS, TEXTS)
DIFFS = st.lists(st.sampled_from(PIECES[19:38]), max_size=6).map(
    lambda lines: "\n".join(["```diff", *lines, "```"])
)


@pytest.fixture
def desk(tmp_path):
    """Outside git, so that an example starts no process."""
    (tmp_path / "plain").mkdir()
    desk = Desk(tmp_path / "plain", tmp_path / "chatcore.db")
    yield desk
    desk.close()


def reset(root, files):
    for item in root.iterdir():
        shutil.rmtree(item) if item.is_dir() else item.unlink()
    for name, data in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(data)


@settings(max_examples=EXAMPLES)
@given(
    rows=st.lists(st.tuples(WORDS, st.sampled_from(["\n", "\r\n"])), max_size=8),
    new=st.lists(WORDS, max_size=4),
    at=st.integers(0, 8),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    last=st.sampled_from(["", "\n"]),
    mode=st.sampled_from([0o600, 0o644, 0o755]),
    moved=st.booleans(),
)
def test_apply_keeps_every_other_byte_and_undo_restores_all(
    desk, rows, new, at, encoding, last, mode, moved
):
    head, tail = ("".join(map("".join, part)) for part in (rows[:at], rows[at:]))
    reset(desk.root, {"d/f.txt": f"{head}mark\r\n{tail}end{last}".encode(encoding)})
    (desk.root / "d/f.txt").chmod(mode)
    before = snapshot(desk.root)
    reply = block("d/f.txt", "mark\n", "".join(f"{x}\n" for x in new))
    desk.apply(reply + "*** Rename File: d/f.txt -> e/g/f.txt" * moved)
    expected = head + "".join(f"{line}\r\n" for line in new) + f"{tail}end{last}"
    result = snapshot(desk.root)["e/g/f.txt" if moved else "d/f.txt"]
    assert result == (expected.encode(encoding), before["d/f.txt"][1])
    desk.undo()
    assert snapshot(desk.root) == before


@settings(max_examples=EXAMPLES * 3)
@given(st.lists(LINES | BLOCKS | DIFFS | st.sampled_from(PIECES[38:44]), max_size=5).map("\n".join))
def test_any_reply_gives_nothing_a_reason_or_an_edit_that_can_be_undone(desk, reply):
    reset(desk.root, {"a.py": b"one\n  two\n", "d/b.py": b"one\r\n\r\none"})
    before = snapshot(desk.root)
    proposal = desk.propose(reply, seen=["a.py"])
    assert snapshot(desk.root) == before
    if proposal is None:
        return
    for file in proposal.files:
        assert bool(file.problems) == (file.state == "failed")
        assert sum(line.kind == "add" for h in hunks(file) for line in h.lines) == file.added
    if proposal.retry_request:
        with suppress(EditError):
            desk.accept(proposal)
    else:
        desk.accept(proposal)
        assert snapshot(desk.root) != before
        desk.undo()
    assert snapshot(desk.root) == before
