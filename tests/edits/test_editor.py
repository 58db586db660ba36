import os
import threading

import pytest

from chatcore.edits import INSTRUCTIONS, EditError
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
    assert desk.editor.pending(desk.conversation) == []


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
    repo.write({"path/to/file.py": "lines copied exactly from the file\n"})
    repo.write({"old/path": "x\n"})
    reply = INSTRUCTIONS.replace("File: path", "File: a.py")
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


def test_files_are_decided_one_by_one_and_the_model_is_told(desk):
    proposal = desk.propose(TWO)
    assert desk.accept(proposal, "b.py").outcome == (
        "Edits accepted and written: b.py; undecided, not written: a.py."
    )
    assert desk.editor.pending(desk.conversation) == [proposal.message]
    assert states(desk.editor.reject(desk.conversation, proposal.message)) == [
        "rejected",
        "accepted",
    ]
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 1\n", b"b = 2\n")
    assert desk.editor.pending(desk.conversation) == []


def test_undo_goes_back_one_step_at_a_time_and_accept_redoes(desk):
    proposal = desk.propose(TWO)
    desk.accept(proposal, "a.py")
    desk.accept(proposal, "b.py")
    assert states(desk.undo()) == ["accepted", "undone"]
    assert states(desk.undo()) == ["undone", "undone"]
    with pytest.raises(EditError, match="no accepted edit"):
        desk.undo()
    desk.accept(proposal)
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 2\n", b"b = 2\n")


def test_decisions_that_make_no_sense_are_refused(desk):
    proposal = desk.apply(TWO)
    for path, cause in [(None, "Nothing is left"), ("a.py", "already"), ("z.py", "Choose from")]:
        with pytest.raises(EditError, match=cause):
            desk.accept(proposal, path)
    with pytest.raises(EditError, match="proposes no edits"):
        desk.editor.accept("another conversation", proposal.message)


def test_one_failed_block_stops_a_whole_accept_but_not_a_good_file(desk):
    reply = block("a.py", "a = 1\n", "a = 2\n") + block("b.py", "b = 7\n", "b = 2\n")
    assert "b = 1" in desk.refusal(reply)
    proposal = desk.propose(reply)
    assert "b.py: The SEARCH lines are not in the file" in proposal.retry_request
    assert "a.py" not in proposal.retry_request
    assert states(desk.accept(proposal, "a.py")) == ["accepted", "failed"]


def test_a_retry_carries_the_good_files_so_that_one_accept_makes_the_whole_change(desk):
    first = desk.propose(TWO.replace("b = 1", "b = 7"))
    mended = block("b.py", "b = 1\n", "b = 2\n")
    unrelated = desk.propose(mended, question="Something else")
    assert len(unrelated.files) == 1
    second = desk.propose(mended, question=first.retry_request)
    assert (second.title, second.retry_request) == ("Update 2 files?", "")
    desk.accept(second)
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 2\n", b"b = 2\n")
    assert desk.editor.pending(desk.conversation) == [unrelated.message]


def test_another_answer_can_be_tried_after_an_undo(desk):
    other = desk.propose(TWO.replace("= 2", "= 3"))
    desk.apply(TWO)
    desk.undo()
    desk.accept(other)
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 3\n", b"b = 3\n")


def test_a_reply_cut_off_between_blocks_is_not_taken_for_the_whole_change(desk):
    proposal = desk.propose(TWO, cut_off=True)
    assert states(proposal) == ["pending", "failed"]
    with pytest.raises(EditError, match="cut off"):
        desk.accept(proposal)


def test_a_file_changed_after_the_proposal_is_not_overwritten(desk, repo):
    proposal = desk.propose(TWO)
    repo.write({"b.py": "b = 1\nmine = 1\n"})
    with pytest.raises(EditError, match=r"b\.py: The file has changed since"):
        desk.accept(proposal)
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
    proposals = [desk.propose(TWO.replace("= 2", f"= {n}0")) for n in range(6)]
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
    for table in ("proposals", "edit_contents", "edit_steps"):
        assert desk.store.database.query(f"SELECT * FROM {table}") == []
