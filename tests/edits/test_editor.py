import os
import threading

import pytest

from chatcore.edits import EditError, instructions
from tests.support.editing import Desk, block, snapshot

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes and links")

FOUR_KINDS = (
    block("a.py", "a = 1\n", "a = 2\n")
    + block("new/deep/n.py", "", "n = 1\n")
    + "*** Delete File: old/gone.py\n*** Rename File: run.sh -> bin/run.sh\n"
)
TWO = block("a.py", "a = 1\n", "a = 2\n") + block("b.py", "b = 1\n", "b = 2\n")


@pytest.fixture(autouse=True)
def files(repo):
    repo.commit({"a.py": "a = 1\n", "b.py": "b = 1\n", "old/gone.py": "g\n", "run.sh": "ls\n"})


def states(proposal):
    return [file.state for file in proposal.files]


def test_a_reply_without_edits_has_no_proposal(desk):
    assert desk.propose("Use `DELETE /users`, then:\n```sql\nDELETE FROM a.b\n```\n***") is None
    assert desk.propose("------- Search\n```ruby\n@@count = 0\n-a\n") is None
    assert desk.changes.undecided() is None


def test_proposing_writes_nothing(desk):
    before = snapshot(desk.root)
    proposal = desk.propose(FOUR_KINDS)
    assert snapshot(desk.root) == before
    assert proposal.title == "Update 4 files?"
    assert [(f.kind, f.label, f.added, f.removed) for f in proposal.files] == [
        ("change", "a.py", 1, 1),
        ("create", "new/deep/n.py", 1, 0),
        ("delete", "old/gone.py", 0, 1),
        ("rename", "run.sh → bin/run.sh", 0, 0),
    ]
    assert desk.latest(proposal) == proposal


def test_the_instructions_teach_what_the_parser_reads(desk, repo):
    repo.write({"path/to/file.py": "lines copied exactly from the file, without line numbers\n"})
    repo.write({"old/path": "x\n"})
    reply = instructions().replace("File: path", "File: a.py")
    assert [f.kind for f in desk.apply(reply).files] == ["change", "delete", "rename"]


def test_accept_then_undo_after_a_restart_restores_files_folders_and_modes(desk):
    (desk.root / "run.sh").chmod(0o750)
    (desk.root / "old").chmod(0o710)
    (desk.root / "new").mkdir()
    before = snapshot(desk.root)
    desk.apply(FOUR_KINDS)
    after = snapshot(desk.root)
    assert set(after) == {"a.py", "b.py", "bin", "bin/run.sh", "new", "new/deep", "new/deep/n.py"}
    assert after["bin/run.sh"] == before["run.sh"]
    desk.restart()
    assert states(desk.undo()) == ["undone"] * 4
    assert snapshot(desk.root) == before


def test_gits_index_and_history_are_left_alone(desk):
    before = snapshot(desk.root / ".git")
    desk.apply(FOUR_KINDS)
    assert snapshot(desk.root / ".git") == before


def test_files_are_decided_one_by_one_and_the_model_is_told_once(desk):
    proposal = desk.propose(TWO)
    desk.accept(proposal, "b.py")
    assert desk.changes.news() == (
        "Your edits accepted and written: b.py; still pending, not on disk: a.py."
    )
    desk.changes.mark_told("next")
    assert desk.changes.news() == ""
    assert states(desk.changes.reject(proposal.ids)) == ["rejected", "accepted"]
    assert desk.changes.news() == "Your edits rejected: a.py."
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 1\n", b"b = 2\n")
    assert desk.changes.undecided() is None
    desk.left.add("next")
    assert "b.py" in desk.changes.news()


def test_undo_goes_back_one_step_at_a_time_and_accept_redoes(desk):
    proposal = desk.propose(TWO)
    desk.accept(proposal, "a.py")
    desk.accept(proposal, "b.py")
    assert desk.undo().paths == ("b.py",)
    assert states(desk.latest(proposal)) == ["accepted", "undone"]
    assert desk.undo().paths == ("a.py",)
    desk.accept(proposal)
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 2\n", b"b = 2\n")


def test_the_documented_calls_propose_and_accept(desk):
    desk.editor.propose(desk.conversation, "m", TWO, seen={})
    with pytest.raises(EditError, match="proposes no edits"):
        desk.editor.accept("another conversation", "m")
    assert states(desk.editor.accept(desk.conversation, "m")) == ["accepted", "accepted"]


def test_one_failed_block_stops_a_whole_accept_but_not_a_good_file(desk):
    reply = block("a.py", "a = 1\n", "a = 2\n") + block("b.py", "b = 7\n", "b = 2\n")
    assert "b = 1" in desk.refusal(reply)
    proposal = desk.propose(reply)
    assert "b.py: The lines to replace are not in the file" in proposal.retry_request
    assert "a.py" not in proposal.retry_request
    assert states(desk.accept(proposal, "a.py")) == ["accepted"]


def test_a_file_changed_after_the_proposal_is_not_overwritten(desk, repo):
    proposal = desk.propose(TWO)
    repo.write({"b.py": "b = 1\nmine = 1\n"})
    with pytest.raises(EditError, match=r"b\.py: The file has changed since"):
        desk.changes.accept(proposal.ids)
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 1\n", b"b = 1\nmine = 1\n")
    assert states(desk.latest(proposal)) == ["pending", "failed"]
    assert "changed since" in desk.latest(proposal).retry_request
    repo.write({"b.py": "b = 1\n"})
    assert [file.problems for file in desk.accept(proposal).files] == [(), ()]


def test_a_file_changed_while_the_model_wrote_fails(desk):
    proposal = desk.editor.propose(desk.conversation, "m", TWO, {"a.py": "0" * 64})
    assert proposal.files[0].problems == ("The file has changed since the model read it.",)


@pytest.mark.parametrize("path", ["new/deep/n.py", "bin/run.sh"])
def test_a_file_created_after_the_proposal_is_not_overwritten(desk, repo, path):
    proposal = desk.propose(FOUR_KINDS)
    before = snapshot(repo.write({path: "mine\n"}).root)
    with pytest.raises(EditError, match="created since"):
        desk.accept(proposal)
    assert snapshot(desk.root) == before


@pytest.mark.parametrize("path", ["a.py", "new/deep/n.py", "old/gone.py", "run.sh", "bin/run.sh"])
def test_undo_refuses_to_overwrite_later_work(desk, repo, path):
    desk.apply(FOUR_KINDS)
    before = snapshot(repo.write({path: "later\n"}).root)
    with pytest.raises(EditError, match=f"Nothing was undone.*\n{path}"):
        desk.undo()
    assert snapshot(desk.root) == before


def test_undo_keeps_a_new_folder_that_holds_later_files(desk, repo):
    desk.apply(FOUR_KINDS)
    repo.write({"new/mine.py": "mine\n"})
    desk.undo()
    assert os.listdir(desk.root / "new") == ["mine.py"]


def test_a_read_only_file_is_refused_before_and_after_the_proposal(desk):
    proposal = desk.propose(TWO)
    (desk.root / "b.py").chmod(0o444)
    with pytest.raises(EditError, match="read-only"):
        desk.accept(proposal)
    assert "read-only" in desk.refusal(TWO)


@posix
def test_a_folder_swapped_for_a_link_after_the_proposal_is_refused(desk, tmp_path):
    proposal = desk.propose(block("new/n.py", "", "n = 1\n"))
    (tmp_path / "outside").mkdir()
    (desk.root / "new").symlink_to(tmp_path / "outside")
    with pytest.raises(EditError, match="outside"):
        desk.accept(proposal)
    assert os.listdir(tmp_path / "outside") == []


def test_an_edited_file_gets_a_new_time_so_that_builds_notice(desk):
    os.utime(desk.root / "a.py", (1, 1))
    desk.apply(TWO)
    assert (desk.root / "a.py").stat().st_mtime > 1


def test_of_rival_accepts_through_two_connections_exactly_one_wins(desk):
    desks = [desk, Desk(desk.root, desk.database_path)]
    proposals = []
    for n in range(6):
        proposals.append(desk.propose(TWO.replace("= 2", f"= {n}0")))
        desk.left.add(proposals[-1].message)
    desks[1].left = desk.left
    won = []

    def accept(n):
        try:
            won.append((n, desks[n % 2].accept(proposals[n])))
        except EditError as error:
            assert "changed since" in str(error)

    threads = [threading.Thread(target=accept, args=(n,)) for n in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    desks[1].close()
    [(n, _)] = won
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = %d0\n" % n, b"b = %d0\n" % n)


def test_deleting_a_conversation_deletes_the_copies_of_its_files(desk):
    desk.apply(TWO)
    with desk.store.database.transaction() as db:
        db.execute("DELETE FROM conversations")
    for table in ("file_changes", "accepts"):
        assert desk.store.database.query(f"SELECT * FROM {table}") == []
