import os
import re
import signal
import sys
import threading
from contextlib import closing

import pytest

from chatcore.chat.core import Core
from chatcore.settings import Settings
from tests.support.documents import picture

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")

UP, DOWN = "\x1b[A", "\x1b[B"


def control(letter):
    return chr(ord(letter) - ord("A") + 1)


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


def count(terminal):
    return int(re.match(r"\[([\d,]+)/", terminal.line)[1].replace(",", ""))


def questions(messages):
    return [message.content for message in messages if message.role == "user"]


def test_a_first_question_is_answered_under_its_sources_and_the_chat_stays_open(terminal, server):
    server.reply(tool_calls=[("read_file", {"path": "shop/cart.py"})])
    server.reply("It **sums** a `List<String>`.", reasoning="Look at the cart.")
    chat = terminal("where is cart_total defined?")
    chat.prompt()
    shown = [
        "> where is cart_total defined?",
        "query · openai/test",
        "Sources: shop/cart.py:1-2",
        "▸ Read shop/cart.py",
        "▸ Reasoning, 4 words",
        "It sums a List<String>.",
    ]
    assert re.search(".*\n".join(map(re.escape, shown)), chat.text), chat.text
    assert chat.text.count(shown[0]) == 1
    assert "Look at the cart." not in chat.text
    chat.type(control("O"))
    chat.until("Look at the cart.")

    chat.prompt()
    before = count(chat)
    chat.enter("/clear")
    assert count(chat) < before
    chat.type("/exit\r")
    assert chat.wait() == 0


def test_a_reply_taller_than_the_screen_is_shown_once_and_stays_text(terminal, server):
    numbered = [f"row{n:03}" for n in range(120)]
    hostile = "[bold]kept[/bold] :smile: \x1b]0;title\x07\x1b[2Jafter"
    parts = [
        "\n".join(numbered[:30]),
        "\n".join(f"- {row}" for row in numbered[30:60]),
        "```python\n" + "\n".join(numbered[60:90]) + "\n```",
        "| name |\n|---|\n" + "\n".join(f"| {row} |" for row in numbered[90:]),
        hostile,
    ]
    server.reply("\n\n".join(parts), chunk=23, delay=0.015)
    chat = terminal(rows=12)
    chat.enter("hello")
    assert re.findall(r"row\d+", chat.text) == numbered
    assert "[bold]kept[/bold] :smile: after" in chat.text
    assert chat.screen.title == ""


def test_ctrl_c_stops_a_reply_and_then_only_hints(terminal, server, stored):
    server.reply(["so far", " and more"], gate=threading.Event())
    chat = terminal("hello")
    chat.until("so far")
    chat.type(control("C"))
    chat.until("[stopped]")
    chat.prompt()
    chat.type(control("C"))
    chat.until("press Ctrl+D")
    chat.enter("again")
    assert [m["role"] for m in server.requests[-1]["messages"][1:]] == ["user", "assistant", "user"]
    chat.type(control("D"))
    assert chat.wait() == 0
    assert [message.status for message in stored()] == ["done", "stopped", "done", "done"]


def test_editing_keys_pastes_and_a_private_history_that_lasts(terminal, server, stored, home):
    gate = threading.Event()
    server.reply(["wait", " over"], gate=gate)
    chat = terminal()
    chat.prompt()
    chat.type(f"junk{control('U')}b{control('A')}a{control('E')}cX\x1b[D{control('K')}\r")
    chat.until("wait")
    chat.type(pasted("typed\rahead") + "\r")
    gate.set()
    chat.until("Hello from")
    chat.prompt()
    chat.type(pasted("two\r\n/lines") + "\x1b\rmore\r")
    chat.until(lambda: chat.text.count("Hello from") == 2)
    chat.enter("last")
    chat.type("/quit\r")
    assert chat.wait() == 0
    assert questions(stored()) == ["abc", "typed\nahead", "two\n/lines\nmore", "last"]
    assert (home / "data" / "input-history").stat().st_mode & 0o777 == 0o600

    chat = terminal("--resume")
    chat.prompt()
    assert "2 earlier messages" in chat.text
    assert "> last" in chat.text
    for key, line in [(UP, "/quit"), (UP, "last"), (DOWN, "/quit")]:
        chat.type(key)
        chat.prompt(line)


def test_commands_paths_and_mentions_are_completed(terminal):
    chat = terminal()
    chat.prompt()
    for typed, offered, completed in [
        ("/cont", "token budget", "/context"),
        ("/add car", "shop/cart.py", "/add shop/cart.py"),
        ("explain @crt", "shop/cart.py", "explain @shop/cart.py"),
    ]:
        chat.type(typed)
        chat.until(offered)
        chat.type("\t")
        chat.prompt(completed)
        chat.type(control("U"))
        chat.until(lambda offered=offered: offered not in chat.text)


def test_faults_are_shown_and_a_refused_question_comes_back(terminal, server):
    server.fail(429, "slow down", {"Retry-After": "30"})
    server.reply("")
    chat = terminal("hello", "--max-tokens", "100", PYTHONIOENCODING="ascii")
    chat.until(lambda: re.search(r"Trying again in 2\d s \(attempt 2 of 4\)", chat.text))
    chat.type(control("C"))
    chat.enter("again")
    assert "[no reply]" in chat.text
    chat.enter("/nope")
    assert "Unknown command: /nope" in chat.text
    chat.type("1 " * 40 + "end\r")
    chat.until("too long")
    chat.prompt("1 " * 40 + "end")


def test_a_proposal_is_a_diff_with_marked_words_or_says_why_it_failed(terminal, server, repo, edit):
    server.reply(edit, edit.replace("return sum(items)", "return summ(item)"))
    chat = terminal()
    chat.enter("change cart_total to use max")
    assert "2 -     return sum(items)\n2 +     return max(items)" in chat.text
    assert "Update 1 file?" in chat.text
    marked = "".join(row[x].data for row in chat.rows for x in range(100) if row[x].reverse)
    assert marked == "summax"
    chat.enter("/accept")
    assert "max(items)" in (repo.root / "shop/cart.py").read_text()
    chat.enter("change it again")
    assert re.search(r"shop/cart.py: cannot be applied\n.*lines to replace", chat.text), chat.text
    assert "/fix" in chat.text


def test_yes_to_a_proposal_offers_accept_and_exit_needs_no_slash(terminal, server, repo, edit):
    server.reply(edit, "Good.")
    chat = terminal()
    chat.enter("change cart_total to use max")
    chat.type("Yes\r")
    chat.prompt("/accept")
    assert "sum(items)" in (repo.root / "shop/cart.py").read_text()
    chat.type("\r")
    chat.until("accepted")
    chat.prompt()
    chat.enter("yes")
    chat.type("exit\r")
    chat.until("Saved.")
    assert len(server.requests) == 2


def test_a_command_asks_first_and_its_choices_are_picked_by_number(terminal, tmp_path):
    target = tmp_path / "sessions" / "notes.json"
    target.parent.mkdir()
    target.write_text("mine")
    chat = terminal("remember me", "--sessions", str(target.parent))
    for answer, kept in [("\r", True), ("y\r", False)]:
        chat.prompt()
        chat.type("/save notes\r")
        chat.until(lambda: chat.line.endswith("[y/N]"))
        chat.type(answer)
        chat.prompt()
        assert (target.read_text() == "mine") == kept
    for line in ("/clear", "/open", "7", "1"):
        chat.enter(line)
    assert "1. remember me" in chat.text
    assert "Pick a number from 1 to 1." in chat.text
    assert chat.text.count("> remember me") == 2


def test_a_turn_from_another_process_shows_above_what_is_being_typed(terminal, script, server):
    server.reply("first answer", "second answer")
    chat = terminal("hello")
    chat.prompt()
    before = count(chat)
    chat.type("half typed")
    script("from elsewhere", "--resume")
    chat.until("second answer")
    chat.prompt("half typed")
    assert chat.text.count("> from elsewhere") == chat.text.count("first answer") == 1
    assert count(chat) > before


def test_a_conversation_that_is_deleted_elsewhere_gives_way_to_a_new_one(terminal, repo, stored):
    chat = terminal("hello")
    chat.prompt()
    with closing(Core(Settings(), repo.root)) as core:
        core.delete(core.last())
    chat.until("deleted in another window")
    chat.enter("anew")
    assert questions(stored()) == ["anew"]


def test_recalled_turns_and_the_trim_notice_are_shown(terminal, script):
    lines = ["the refresh token lives in the zebra vault", *(f"note {n}" for n in range(4))]
    script(stdin="\n".join(lines))
    chat = terminal("--resume", "--max-messages", "4")
    chat.enter("what did we decide about the refresh token and the zebra vault?")
    assert re.search(r"Recalled #1 [\d-]{10}: the refresh token", chat.text), chat.text
    assert "leaving out" in chat.text


def test_closing_the_window_saves_the_reply_so_far(terminal, server, stored):
    server.reply(["so far", " and more"], gate=threading.Event())
    chat = terminal("hello")
    chat.until("so far")
    chat.child.ptyproc.fileobj.close()
    assert chat.child.wait() == 128 + signal.SIGHUP
    assert (stored()[-1].content, stored()[-1].status, stored()[-1].error) == (
        "so far",
        "stopped",
        "",
    )


def test_sigterm_at_the_prompt_gives_the_terminal_back(terminal):
    chat = terminal()
    chat.prompt()
    assert not chat.child.getecho()
    chat.child.kill(signal.SIGTERM)
    chat.until(chat.child.getecho)
    assert chat.wait() == 128 + signal.SIGTERM


def test_the_test_model_is_called_that_and_its_wait_is_shown(terminal, repo, embedded_model):
    program = [sys.executable, "-m", "chatcore", "chat", "--repo", str(repo.root)]
    chat = terminal("--model", embedded_model, "hello", program=program)
    chat.until("is for tests")
    # A step that is over between two frames is never drawn.
    chat.until(lambda: re.search(rb"Starting|Converting|Loading|Measuring|Reading", chat.raw))
    chat.type(control("C"))
    chat.until("[stopped]")
    chat.prompt()
    chat.type(control("D"))
    assert chat.wait() == 0


def test_on_real_ollama_the_count_levels_off_and_the_keys_work(
    terminal, repo, ollama_server, stored
):
    repo.commit()
    program = [sys.executable, "-m", "chatcore", "chat", "--repo", str(repo.root)]
    flags = ["--model", "ollama/smol", "--max-tokens", "1000"]
    chat = terminal(*flags, program=program, OLLAMA_HOST=ollama_server)
    chat.prompt()
    counts = []
    for number in range(7):
        notes = f"Note {number}. " + "The weather was mild and the garden grew well. " * 20
        chat.type(pasted(f"{notes}\nWrite a very long story about that.") + "\r")
        chat.until(lambda: len(messages := stored()) > 2 * len(counts) and messages[-1].content)
        chat.type(control("C"))
        chat.until(lambda: chat.text.count("ollama/smol\n") > len(counts))
        chat.prompt()
        counts.append(count(chat))
    # Which turn trims first depends on how much the model wrote before Ctrl-C.
    assert counts[0] + 200 < max(counts) <= 1000
    assert "leaving out" in chat.text
    assert "[stopped]" in chat.text
    chat.prompt()
    chat.type(control("D"))
    assert chat.wait() == 0
    assert [message.role for message in stored()] == ["user", "assistant"] * 7


def test_connect_asks_for_the_key_unseen(terminal, server, home):
    server.key = key = "made-up-key-0123456789"
    chat = terminal()
    chat.prompt()
    chat.type(f"/connect work {server.url}\r")
    chat.until("API key for work")
    chat.type(f"{key}\r")
    chat.until("Now using work/test")
    chat.enter("Hi")
    assert server.calls[-1].headers["authorization"] == f"Bearer {key}"
    assert key not in chat.text + (home / "data" / "input-history").read_text()


def test_a_dropped_picture_and_a_long_paste_are_attached(terminal, stored, tmp_path):
    (shot := tmp_path / "my shot.png").write_bytes(picture())
    chat = terminal("--max-tokens", "4000")
    chat.prompt()
    before = count(chat)
    chat.type(pasted(f"'{shot}'") + " why?\r")
    chat.prompt("my shot.png why?")
    assert "not masked" in chat.text and count(chat) > before + 250
    log = "".join(f"\rINFO served page {number}" for number in range(400))
    chat.type(pasted(log) + "\r")
    chat.until("Hello from")
    assert "attached as pasted-" in chat.text
    assert [each.is_picture for each in stored()[0].attachments] == [True, False]
