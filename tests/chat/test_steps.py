"""Turns of many steps, and what the model keeps from one request to the next."""

import threading
from itertools import pairwise

import pytest

from chatcore.chat.events import Calling, Notice, Proposed, ending_note
from chatcore.chat.pins import drop_files, pin_files
from chatcore.chat.report import context_report
from chatcore.history.messages import CallPart, ResultPart, TextPart
from chatcore.prompt.instructions import MAX_STEPS
from chatcore.tokens import count_tokens
from tests.support.chats import ask, of_type, sent_text, wait_until
from tests.support.editing import block
from tests.support.scripted import Reply


def module(name, lines=700):
    return "".join(f"{name}_{number} = {number}\n" for number in range(1, lines + 1))


def read(path, start=1, end=200):
    return ("read_file", {"path": path, "start": start, "end": end})


def only_grew(requests):
    return all(
        new["messages"][: len(old["messages"])] == old["messages"] and new["tools"] == old["tools"]
        for old, new in pairwise(requests)
    )


def last_message(server):
    return server.requests[-1]["messages"][-1]["content"]


@pytest.fixture
def start(make_core, repo, server):
    server.window = 200_000
    repo.commit({f"{name}.py": module(name) for name in ("alpha", "beta", "gamma")})
    return lambda **settings: make_core(repo.root, **settings).new()


def test_what_the_model_read_stays_through_later_steps_turns_and_a_restart(start, server):
    session = start()
    server.reply(
        "First these.", tool_calls=[read("alpha.py", n, n + 99) for n in range(1, 700, 100)]
    )
    server.reply(tool_calls=[read("beta.py")])
    server.reply("Found it.")
    reply, _ = ask(session, "Hello")
    assert "alpha_700" not in str(session.conversation())
    session.core.close()
    ask(start().core.last(), "Thanks")

    assert only_grew(server.requests)
    assert "alpha_700 = 700" in sent_text(server.requests[-1])
    assert server.requests[-1]["messages"][-2]["content"] == "Found it."
    kinds = [TextPart, *[CallPart] * 7, *[ResultPart] * 7, CallPart, ResultPart, TextPart]
    assert [type(part) for part in reply.parts] == kinds
    assert [text for _, text in reply.in_order() if text] == ["First these.", "\n\nFound it."]


def test_three_long_pins_go_whole_and_the_reply_has_room(start, server):
    session = start()
    pin_files(session, "*.py")
    ask(session, "Compare them")
    (request,) = server.requests
    assert all(f"{name}_700 = 700" in sent_text(request) for name in ("alpha", "beta", "gamma"))
    assert 32_000 in (request.get("max_tokens"), request.get("max_completion_tokens"))


def test_a_turn_takes_fifty_steps_and_then_offers_to_go_on(start, server):
    session = start()
    server.default = lambda body: Reply(tool_calls=[read("alpha.py", 1, len(body["messages"]))])
    reply, _ = ask(session, "Hello")
    assert (len(reply.lookups), len(server.requests)) == (MAX_STEPS, MAX_STEPS + 1)
    assert "used all its steps" in last_message(server) and "continue" in ending_note(reply)

    server.default = "Done."
    assert ask(session, "continue")[0].status == "done"
    assert only_grew(server.requests)


def test_a_repeated_call_is_told_so_unless_its_result_has_changed(start, server, repo):
    def answer(body):
        if len(server.requests) == 3:
            repo.write({"alpha.py": "changed = 1\n"})
        return Reply(tool_calls=[read("alpha.py")]) if len(server.requests) <= 3 else "Done."

    server.default = answer
    ask(start(), "Hello")
    results = [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "tool"]
    assert ["same call" in result for result in results] == [False, True, False]
    assert "changed = 1" in results[-1]


def test_a_turn_that_fills_its_budget_is_warned_before_anything_is_removed(start, server):
    for first in range(1, 600, 60):
        server.reply(tool_calls=[read("alpha.py", first, first + 149)])
    reply, events = ask(start(max_tokens=8000), "Hello")

    texts = [*map(sent_text, server.requests)]
    removed = next(at for at, text in enumerate(texts) if "[Removed to make room: " in text)
    assert only_grew(server.requests[:removed]) and "nearly full" in texts[removed - 1]
    assert any("removing older code" in notice.text for notice in of_type(events, Notice))
    assert (reply.status, len(reply.lookups)) == ("done", 10)
    for request, text in zip(server.requests, texts, strict=True):
        assert count_tokens(text + str(request["tools"])) <= 8000


def test_a_cut_reply_goes_on_by_itself_twice_at_most(start, server):
    session = start(max_reply=100)
    server.reply("def lo", finish="length")
    server.reply("ng(): pass")
    assert ask(session, "Hello")[0].content == "def long(): pass"

    server.default = Reply("more", finish="length")
    reply, _ = ask(session, "Again")
    assert (reply.status, reply.content) == ("cut", "more" * 3)
    assert only_grew(server.requests)


def test_a_cut_reply_that_outgrows_the_budget_is_still_asked_to_go_on(start, server):
    server.reply("word " * 2000, finish="length", chunk=5000)
    ask(start(max_tokens=1000), "Hello")
    assert len(server.requests) == 2 and "Go on from its very last" in last_message(server)


def test_an_edit_that_was_cut_in_two_is_joined_after_continue(start, server):
    session, edit = start(), block("beta.py", "beta_7 = 7\n", "beta_7 = 0\n")
    server.reply(edit[:10], edit[10:20], edit[20:40], finish="length")
    server.reply(edit[40:])
    ask(session, "Set beta_7 to 0")
    [card] = of_type(ask(session, "continue")[1], Proposed)
    assert [(file.path, file.state) for file in card.proposal.files] == [("beta.py", "pending")]


def test_dropping_one_file_leaves_the_others_that_came_with_it(start, server, repo):
    repo.write({"one.py": "first = 1\n", "two.py": "second = 2\n"})
    session = start()
    ask(session, "Compare one.py and two.py")
    drop_files(session, "one.py")
    ask(session, "Thanks")
    asked = server.requests[-1]["messages"][1]["content"]
    assert "second = 2" in asked and "first = 1" not in sent_text(server.requests[-1])
    assert "[Removed by the user: code of one.py]" in asked


def test_a_model_that_only_thought_is_told_to_think_less(start, server):
    server.reply(reasoning="Hmm", finish="length")
    ask(start(), "Hello")
    assert "Think more briefly" in last_message(server)


def test_a_question_whose_stream_broke_goes_out_again_with_its_partial_reply(start, server):
    session = start()
    server.raw(
        b'data: {"choices": [{"index": 0, "delta": {"content": "It starts in"}}]}\n\n'
        b'data: {"error": {"message": "no credit", "type": "insufficient_quota"}}\n\n'
    )
    assert ask(session, "Where is the first value set?")[0].status == "failed"
    ask(session, "continue")
    assert only_grew(server.requests)
    assert server.requests[-1]["messages"][-2]["content"].startswith("It starts in\n[")


def test_calls_that_a_stop_left_open_are_answered_in_the_next_prompt(start, server):
    session = start()
    server.reply(tool_calls=[("git_log", {}), ("git_blame", {"path": "alpha.py"})])
    turn = session.send("Hello", listener=lambda e: isinstance(e, Calling) and session.stop())
    assert turn.future.result(30).status == "stopped"
    ask(session, "Go on")
    roles = [message["role"] for message in server.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "tool", "assistant", "user"]


def test_a_message_typed_meanwhile_reaches_the_model_at_its_next_step(start, server):
    session, gate = start(), threading.Event()
    server.reply("Looking.", tool_calls=[read("alpha.py")], gate=gate)
    session.send("Hello")
    wait_until(lambda: server.requests)
    second = session.send("No, stop reading")
    gate.set()
    second.future.result(30)
    assert len(server.requests) == 2 and only_grew(server.requests)
    assert "alpha_200 = 200" in sent_text(server.requests[1])
    assert last_message(server).endswith("No, stop reading")


def test_a_changed_file_is_told_once_with_its_new_lines_alone(start, server, repo):
    session = start()
    pin_files(session, "alpha.py")
    ask(session, "Hello")
    repo.write({"alpha.py": module("alpha").replace("alpha_300 = 300", "one = 1\ntwo = 2")})
    ask(session, "Thanks")
    told = last_message(server)
    ask(session, "Thanks")

    assert only_grew(server.requests)
    assert "300\tone = 1\n301\ttwo = 2\n302\talpha_301" in told and "alpha_400" not in told
    assert "from old line 301 by +1" in told
    assert "alpha.py" not in last_message(server)


def test_a_file_that_the_model_read_and_that_is_gone_is_told(start, server, repo):
    session = start()
    server.reply(tool_calls=[read("alpha.py")])
    ask(session, "Hello")
    (repo.root / "alpha.py").unlink()
    ask(session, "Thanks")
    assert only_grew(server.requests) and "alpha.py is gone" in last_message(server)


def test_a_new_branch_is_told_without_rewriting_the_prompt(start, server, repo):
    session = start()
    ask(session, "Hello")
    repo.git("checkout", "-qb", "feature")
    ask(session, "Thanks")
    assert "branch main" in server.requests[0]["messages"][0]["content"]
    assert only_grew(server.requests) and "branch feature" in last_message(server)


def test_the_report_is_the_size_of_the_next_request_through_pins_and_unpins(start, server):
    session, sizes = start(), []
    for change in (None, pin_files, drop_files):
        if change:
            change(session, "beta.py")
        sizes.append(context_report(session).tokens)
        reply, _ = ask(session, "Thanks")
        assert reply.usage.prompt_tokens - sizes[-1] == count_tokens("Thanks")
    assert sizes[1] - sizes[0] > 5000 > sizes[2]
    assert "beta_700" not in sent_text(server.requests[-1])


def test_signed_thinking_is_replayed_only_while_all_before_it_is_unchanged(start, server):
    session = start(chosen_model="anthropic/test", max_tokens=8000)
    for first in range(1, 600, 60):
        server.reply(reasoning=f"From {first}", tool_calls=[read("alpha.py", first, first + 149)])
    for question in ("Hello", "Where is beta_12 set?", "And gamma_9?"):
        ask(session, question)

    def unmarked(value):
        if isinstance(value, dict):
            return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
        return [*map(unmarked, value)] if isinstance(value, list) else value

    requests, replayed = unmarked(server.requests), 0
    for request in requests:
        for at, message in enumerate(request["messages"]):
            if (block := message["content"][0]) and "thinking" in block:
                made = requests[int(block["thinking"].split()[1]) // 60]
                assert made["messages"] == request["messages"][:at]
                assert (made["system"], made["tools"]) == (request["system"], request["tools"])
                replayed += 1
    assert replayed > 5


def test_many_turns_with_large_pins_keep_each_part_once(start, server):
    session = start(max_messages=6)
    pin_files(session, "*.py")
    for number in range(12):
        ask(session, f"Thanks {number}")
    ((kept,),) = session.store.database.query("SELECT sum(length(block)) FROM sent_blocks")
    assert kept < 2 * max(len(sent_text(request)) for request in server.requests)
