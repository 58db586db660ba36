"""One change set: how edits add up from reply to reply, and how decisions name them."""

import random

import pytest

from chatcore.edits import EditError
from tests.support.editing import block, snapshot

A, B = block("a.py", "a = 1\n", "a = 2\n"), block("b.py", "b = 1\n", "b = 2\n")
LONG = "".join(f"value_{n} = {n}\n" for n in range(9))


@pytest.fixture(autouse=True)
def files(repo):
    repo.write({"a.py": "a = 1\n", "b.py": "b = 1\n", "long.py": LONG})


def listed(proposal):
    return [(file.label, file.state) for file in proposal.files]


def accept_all(desk):
    return desk.changes.accept(desk.changes.undecided().ids)


def test_undecided_files_carry_on_into_the_next_reply(desk):
    first = desk.propose(A)
    assert desk.propose("An answer with no edit.") is None
    assert listed(desk.latest(first)) == [("a.py", "pending")]
    second = desk.propose(B)
    assert listed(second) == [("a.py", "pending"), ("b.py", "pending")]
    assert listed(desk.latest(first)) == [("a.py", "carried")]
    desk.accept(second)
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 2\n", b"b = 2\n")
    assert listed(desk.latest(second)) == [("a.py", "accepted"), ("b.py", "accepted")]


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("value_1 = 10\n", "value_1 = 11\n", LONG.replace("= 1", "= 11")),
        ("value_1 = 1\n", "value_1 = 11\n", LONG.replace("= 1", "= 11")),
        ("value_1 = 1\n", "value_1 = 10\n", LONG.replace("= 1", "= 10")),
        (LONG, LONG.replace("= 7", "= 70"), LONG.replace("= 1", "= 10").replace("= 7", "= 70")),
    ],
    ids=["on the pending text", "on the disk's", "sent again", "beside it, on the disk's"],
)
def test_a_later_edit_builds_on_a_pending_one(desk, old, new, result):
    desk.propose(block("long.py", "value_1 = 1\n", "value_1 = 10\n"))
    desk.apply(block("long.py", old, new))
    assert desk.read("long.py") == result.encode()
    assert desk.changes.undecided() is None


def test_an_insertion_that_is_sent_again_is_made_once(desk):
    insertion = block("a.py", "a = 1\n", "import os\na = 1\n")
    desk.propose(insertion)
    desk.apply(insertion + B)
    assert desk.read("a.py") == b"import os\na = 1\n"


def test_an_edit_back_to_the_disks_text_empties_the_set(desk):
    desk.propose(A)
    desk.propose(block("a.py", "a = 2\n", "a = 1\n"))
    assert desk.changes.undecided() is None


def test_reads_see_pending_files_unless_the_disk_has_moved_on(desk, repo):
    desk.propose(A + block("n.py", "", "n = 1\n") + "*** Rename File: b.py -> c.py")
    texts = {path: file and file.text for path, file in desk.changes.files().items()}
    assert texts == {"a.py": "a = 2\n", "n.py": "n = 1\n", "b.py": None, "c.py": "b = 1\n"}
    repo.write({"a.py": "a = 5\n"})
    assert "a.py" not in desk.changes.files()
    desk.apply(block("a.py", "a = 5\n", "a = 6\n") + block("c.py", "b = 1\n", "c = 1\n"))
    assert (desk.read("a.py"), desk.read("c.py")) == (b"a = 6\n", b"c = 1\n")
    assert not (desk.root / "b.py").exists()


def test_a_regenerated_reply_starts_from_the_set_as_it_was(desk):
    desk.propose(A)
    replaced = desk.propose(block("a.py", "a = 2\n", "a = 3\n") + B)
    desk.left.add(replaced.message)
    desk.apply(block("a.py", "a = 2\n", "a = 4\n"))
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 4\n", b"b = 1\n")


def test_what_another_branch_wrote_is_listed_and_can_be_undone(desk):
    desk.left.add(desk.apply(A).message)
    assert listed(desk.changes.history()) == [("a.py", "accepted")]
    desk.undo()
    assert desk.read("a.py") == b"a = 1\n"


FIRST, SECOND = (block("long.py", f"value_{n} = {n}\n", f"value_{n} = 0\n") for n in (2, 6))


@pytest.mark.parametrize(
    ("cut", "rest"),
    [
        (A + FIRST, SECOND + B),
        (A + FIRST + SECOND, B),
        (A + FIRST + SECOND[:40], SECOND + B),
        (A + FIRST + SECOND[:40], FIRST + SECOND + B),
        (A + B + FIRST + SECOND, "That was all."),
    ],
)
def test_a_cut_reply_and_its_continuation_make_one_change(desk, cut, rest):
    proposal = desk.propose(cut, cut_off=True)
    with pytest.raises(EditError, match="cut off"):
        desk.changes.accept(proposal.ids)
    desk.apply(rest)
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 2\n", b"b = 2\n")
    assert desk.read("long.py") == LONG.replace("= 2", "= 0").replace("= 6", "= 0").encode()


def test_a_reply_may_go_on_from_the_very_character_at_which_the_last_was_cut(desk):
    whole = A + FIRST + SECOND + B
    for at in range(len(A), len(whole) - len(B), 14):
        desk.propose(whole[:at], cut_off=True)
        desk.apply(whole[at:], cut_before=whole[:at])
        assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 2\n", b"b = 2\n")
        assert desk.read("long.py") == LONG.replace("= 2", "= 0").replace("= 6", "= 0").encode()
        desk.undo()


def test_words_before_the_rest_of_a_cut_block_are_not_written_into_the_file(desk):
    cut, _, rest = A.partition(" = 2")
    desk.propose(cut, cut_off=True)
    assert desk.refusal(f"Here is the rest:\n = 2{rest}", cut_before=cut)


def test_edits_that_a_change_on_disk_overtook_are_not_lost_in_silence(desk, repo):
    desk.propose(FIRST)
    repo.write({"long.py": LONG + "mine = 1\n"})
    assert desk.changes.news() == (
        "Your edits no longer apply, since the file has changed on disk: long.py."
    )
    [file] = desk.propose(SECOND).files
    assert "earlier unwritten edits are not part" in file.warnings[0]


def test_a_block_that_was_never_finished_keeps_the_change_from_being_half_written(desk):
    desk.propose(A + FIRST + SECOND[:40], cut_off=True)
    assert ("long.py", "failed") in listed(desk.propose(B))


def test_a_failure_waits_only_while_it_leaves_a_change_half_made(desk):
    wrong = B.replace("b = 1", "b = 7")
    desk.propose(wrong)
    assert listed(desk.propose(FIRST)) == [("long.py", "pending")]
    desk.propose(A + wrong)
    assert ("b.py", "failed") in listed(desk.propose(SECOND))
    assert {state for _, state in listed(desk.apply(B))} == {"accepted"}
    assert desk.changes.undecided() is None


def test_a_failed_edit_does_not_cost_the_pending_one(desk):
    desk.propose(A)
    card = desk.propose(block("a.py", "nothing like it\n", "x\n"))
    desk.changes.reject(card.having("failed").ids)
    accept_all(desk)
    assert desk.read("a.py") == b"a = 2\n"


def test_a_decision_sent_twice_is_made_once(desk):
    desk.apply(B)
    ids = desk.propose(A).ids
    steps = desk.changes.accept(ids).steps
    assert desk.changes.accept(ids).steps == steps
    for _ in range(2):
        desk.changes.undo(steps)
    desk.changes.accept(ids)
    assert (desk.read("a.py"), desk.read("b.py")) == (b"a = 1\n", b"b = 2\n")


def test_an_accept_never_writes_more_than_was_shown(desk):
    shown = desk.propose(A)
    desk.propose(block("a.py", "a = 2\n", "a = 3\n"))
    with pytest.raises(EditError, match="changed since they were shown"):
        desk.changes.accept(shown.ids)
    assert desk.read("a.py") == b"a = 1\n"


def test_a_rejected_file_can_be_brought_back_while_it_still_fits(desk, repo):
    desk.propose(A)
    card = desk.propose(block("a.py", "a = 2\n", "a = 3\n") + B)
    desk.changes.reject(card.ids)
    assert desk.changes.undecided() is None
    repo.write({"b.py": "mine\n"})
    with pytest.raises(EditError, match="changed since"):
        desk.changes.bring_back(card.named("b.py").ids, "")
    desk.left.add(card.message)
    for _ in range(2):
        desk.changes.bring_back(card.named("a.py").ids, "")
    accept_all(desk)
    assert desk.read("a.py") == b"a = 3\n"


def test_the_models_own_accepted_edit_is_no_change_behind_its_back(desk):
    seen = desk.digests(["a.py"])
    desk.apply(A)
    card = desk.changes.take_reply("m", block("a.py", "a = 2\n", "a = 3\n"), seen)
    assert listed(card) == [("a.py", "pending")]


@pytest.mark.parametrize("seed", range(4))
def test_the_disk_ends_as_the_reads_showed_it_and_one_undo_restores_every_byte(desk, seed):
    dice, before = random.Random(seed), snapshot(desk.root)
    model = {name: desk.read(name).decode() for name in ("a.py", "b.py", "long.py")}
    for n in range(14):
        name, fresh = dice.choice(sorted(model)), f"d{n % 2}/new{n}.py"
        match dice.choice(["edit", "edit", "create", "rename", "delete"]):
            case "edit":
                reply = block(f"./{name}", model[name], f"{model[name]}x{n} = 1\n")
                model[name] += f"x{n} = 1\n"
            case "rename":
                reply, model[fresh] = f"*** Rename File: ./{name} -> {fresh}", model.pop(name)
            case "delete" if len(model) > 1:
                reply = f"*** Delete File: ./{name}"
                del model[name]
            case _:
                reply, model[fresh] = block(fresh, "", f"n = {n}\n"), f"n = {n}\n"
        desk.propose(reply)
        assert all(model.get(p) == (f and f.text) for p, f in desk.changes.files().items())
        if desk.changes.undecided() and (n == 13 or dice.random() < 0.25):
            accept_all(desk)
    on_disk = {name: data.decode() for name, (data, _) in snapshot(desk.root).items() if data}
    assert on_disk == model
    desk.changes.undo(desk.changes.history().steps)
    assert snapshot(desk.root) == before
