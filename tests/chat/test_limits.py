import pytest

from chatcore.chat.actor import OWNER
from chatcore.chat.answer import MAX_REFITS
from chatcore.chat.ask import MAX_ATTACHED_CHARACTERS, MAX_ATTACHMENTS, question_from
from chatcore.chat.lookups import MAX_CALLS_A_STEP, MAX_STEPS
from chatcore.chat.pins import MAX_PINNED_FILES, pin_files
from chatcore.chat.report import context_report
from chatcore.errors import FileError, MessageTooLong
from chatcore.history.messages import Attachment
from tests.support.chats import ask

LIST = ("list_folder", {"path": "."})


@pytest.mark.parametrize(
    "most",
    [
        [Attachment("a", "x")] * MAX_ATTACHMENTS,
        [Attachment("a", "x" * MAX_ATTACHED_CHARACTERS)],
    ],
    ids=["number", "size"],
)
def test_a_message_can_have_only_so_much_attached(most):
    assert question_from("Why?", OWNER, most).attachments == tuple(most)
    with pytest.raises(MessageTooLong, match="at most"):
        question_from("Why?", OWNER, [*most, Attachment("b", "x")])


def test_only_so_many_files_can_be_pinned(make_core, repo):
    repo.write({f"lib/{number}.py": "x" for number in range(MAX_PINNED_FILES)} | {"a.py": "x"})
    session = make_core(repo.root).new()
    pin_files(session, "lib")
    with pytest.raises(FileError, match="At most 100"):
        pin_files(session, "a.py")
    assert len(session.state.pinned_files) == MAX_PINNED_FILES


def test_a_log_that_is_read_by_its_end_is_not_given_false_line_numbers(make_core, repo):
    repo.write({"huge.log": "a line of log\n" * 200_000})
    session = make_core(repo.root).new()
    pin_files(session, "huge.log")
    assert "cut to its last 1," in context_report(session).notices[0]


@pytest.mark.parametrize("calls", [MAX_CALLS_A_STEP, MAX_CALLS_A_STEP + 1])
def test_only_so_many_look_ups_of_one_step_are_answered(make_core, server, repo, calls):
    repo.commit({"a.py": "x"})
    server.reply(tool_calls=[LIST] * calls)
    reply, _ = ask(make_core(repo.root).new(), "What is in a.py?")
    assert len(reply.lookups) == MAX_CALLS_A_STEP


@pytest.mark.parametrize("steps", [MAX_STEPS, MAX_STEPS + 1])
def test_a_turn_takes_only_so_many_steps(make_core, server, repo, steps):
    repo.commit({"a.py": "x"})
    for _ in range(steps):
        server.reply("Looking.", tool_calls=[LIST])
    reply, _ = ask(make_core(repo.root).new(), "What is in a.py?")
    assert (reply.status, len(reply.lookups)) == ("done", MAX_STEPS)


@pytest.mark.parametrize(("refusals", "status"), [(MAX_REFITS, "done"), (MAX_REFITS + 1, "failed")])
def test_a_prompt_is_refitted_only_so_often(make_core, server, refusals, status):
    server.window = 200_000
    for _ in range(refusals):
        server.fail(400, "The prompt is too long for the context window.")
    log = Attachment("log", "word " * 100_000)
    reply, _ = ask(make_core(max_tokens=100_000).new(), "Why?", attachments=[log])
    assert (reply.status, len(server.requests)) == (status, MAX_REFITS + 1)
