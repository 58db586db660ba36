import pytest

from chatcore.chat.actor import OWNER
from chatcore.chat.ask import question_from
from chatcore.chat.pins import MAX_PINNED_FILES, pin_files
from chatcore.chat.report import context_report
from chatcore.chat.steps import MAX_REFITS
from chatcore.errors import FileError, MessageTooLong
from chatcore.history.messages import Attachment
from chatcore.workspace.attachments import MAX_ATTACHED_CHARACTERS, MAX_ATTACHMENTS
from tests.support.chats import ask


@pytest.mark.parametrize(
    "most",
    [
        [Attachment(f"{number}.log", "x") for number in range(MAX_ATTACHMENTS)],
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


def test_a_log_past_the_size_limit_can_be_pinned(make_core, repo):
    repo.write({"huge.log": "a line of log\n" * 200_000})
    session = make_core(repo.root).new()
    pin_files(session, "huge.log")
    assert "cut to its errors, its end" in context_report(session).notices[0]


@pytest.mark.parametrize(("refusals", "status"), [(MAX_REFITS, "done"), (MAX_REFITS + 1, "failed")])
def test_a_prompt_is_refitted_only_so_often(make_core, server, refusals, status):
    server.window = 200_000
    for _ in range(refusals):
        server.fail(400, "The prompt is too long for the context window.")
    log = Attachment(
        "log", "".join(f"{n:x} {n * n:o} {chr(97 + n % 26) * (n % 7)}\n" for n in range(20_000))
    )
    reply, _ = ask(make_core(max_tokens=100_000).new(), "Why?", attachments=[log])
    assert (reply.status, len(server.requests)) == (status, MAX_REFITS + 1)
