"""Requests against a server that really enforces its window, and what they are said to cost."""

import json
import threading

import pytest

from chatcore import Chat
from chatcore.chat.events import Notice, Reasoning
from chatcore.chat.report import context_report
from chatcore.history.messages import Attachment
from chatcore.providers.protocol import ModelInfo
from chatcore.tokens import count_tokens
from chatcore.workspace.snippets import numbered
from tests.support.chats import ask, of_type, sent_text
from tests.support.scripted import Raw, Reply, openai_frames

ANSWER = "Some words here. " * 60


def size(request):
    return count_tokens(sent_text(request)) + 4 * len(request["messages"])


def reply_room(request):
    return request.get("max_tokens") or request["max_completion_tokens"]


def enforce(server, window, *, ratio=1.0, counts=False, with_reply=False):
    """The server advertises a window far larger than the one that it has."""

    def answer(request):
        tokens = int(size(request) * ratio)
        if tokens + reply_room(request) * with_reply <= window:
            return Reply(ANSWER, chunk=500, usage=(tokens, 240) if counts else None)
        said = f"prompt is too long: {tokens} tokens > {window} maximum" if counts else "Too long"
        error = {"error": {"code": "context_length_exceeded", "message": said}}
        return Raw(json.dumps(error).encode(), "application/json", 400)

    server.default = answer


@pytest.mark.parametrize("with_reply", [False, True])
@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize(("window", "ratio"), [(1024, 1.0), (3000, 1.4)])
def test_a_hidden_window_is_found_and_kept(make_core, server, window, ratio, counts, with_reply):
    session = make_core().new()
    enforce(server, window, ratio=ratio, counts=counts, with_reply=with_reply)
    log = [Attachment("build.log", "a line of the log\n" * 3000)]

    turns = [ask(session, f"Question {number}?", attachments=log) for number in range(3)]

    assert [reply.status for reply, _ in turns] == ["done"] * 3
    assert not any("resending" in notice.text for notice in of_type(turns[-1][1], Notice))


def test_a_short_question_keeps_room_for_its_reply_after_a_refit(make_core, server):
    enforce(server, 4096, with_reply=True)
    assert ask(make_core().new(), "Hello")[0].status == "done"
    assert reply_room(server.requests[-1]) == 1024


def test_a_server_that_refuses_everything_does_not_shrink_later_turns(make_core, server):
    session = make_core(max_tokens=8000).new()
    enforce(server, 0)
    assert ask(session, "Why?", attachments=[Attachment("log", "word " * 9000)])[0].error
    assert context_report(session).limit == 8000


@pytest.mark.parametrize("budget", [100, 150, 400, 1000])
def test_a_tiny_budget_holds_with_pins_and_attachments(make_core, server, repo, budget):
    repo.commit({"parse.py": "def parse_line(line):\n    return line.split()\n" * 80})
    session = make_core(repo.root, max_tokens=budget).new()
    server.default = Reply(ANSWER, chunk=500)
    log = [Attachment("build.log", "a line of the log\n" * 300)]
    for number in range(5):
        reply, _ = ask(session, "Fix parse_line", attachments=log * (number % 2))
        session.pin_message(reply.id, number == 1)
        assert reply.status == "done"
    assert max(map(size, server.requests)) <= budget


def test_a_system_prompt_past_the_budget_is_named_and_the_panel_still_opens(make_core):
    session = make_core(max_tokens=100, system_prompt="Be brief. " * 50).new()
    assert "system prompt alone" in context_report(session).notices[0]


def test_an_answer_that_starts_over_says_nothing_twice(make_core, server, repo):
    session = make_core(repo.commit({"a.py": "x = 1\n"}).root).new()
    before, texts, _ = openai_frames(Reply("Let me look."))
    refusal = b'data: {"error": {"code": "tool_use_failed", "message": "tool_use_failed"}}\n\n'
    server.raw([before, *texts, refusal])
    server.reply("Let me look. It is 1.")
    assert ask(session, "What is x?")[0].content == "Let me look. It is 1."


def test_every_attempt_that_began_to_answer_is_counted(make_core, server):
    session = make_core().new()
    once = ask(session.core.new(), "Count")[0].usage.prompt_tokens
    server.reply("One two three", chunk=4, drop_after=2)
    assert ask(session, "Count")[0].usage.prompt_tokens == 2 * once


def test_a_reply_stopped_while_it_reasons_is_counted(make_core, server):
    session = make_core().new()
    server.reply("Never", reasoning="Thinking hard. " * 10, gate=threading.Event(), gate_after=0)
    turn = session.send("Go", listener=lambda e: isinstance(e, Reasoning) and session.stop())
    assert turn.future.result(20).usage.completion_tokens >= 30


class SlowReader:
    async def describe(self, model):
        return ModelInfo(window=8192, prompt_speed=20)


def test_a_slow_model_gets_a_named_file_whole_and_little_else(repo):
    code = "".join(f"def check_{n}(args):\n    return len(args) == {n}\n\n\n" for n in range(80))
    repo.commit({"args.py": code, "other.py": code.replace("check", "count")})
    with Chat(repo.root, "slow/model", providers={"slow": SlowReader()}) as chat:
        named = chat.preview("What does @args.py do?")
        unnamed = chat.preview("Where is the length of the args checked?")
    assert all(f"def check_{n}(" in named.messages[-1]["content"] for n in range(80))
    assert named.parts.files < count_tokens(numbered(code)) + 400
    assert unnamed.snippets and unnamed.parts.files <= 300
