import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from chatcore.terminal.piped import MAX_INPUT_BYTES, SILENT_SECONDS
from tests.support.signals import hear_all

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def last_message(server, request=-1):
    return server.requests[request]["messages"][-1]["content"]


def test_a_pipe_gets_the_raw_reply_alone_whatever_its_encoding(script, server):
    reply = "**SELECT** [red]1[/red] \x1b[1m— 漢;\n"
    server.reply(reply, reasoning="hmm")
    done = script("write a migration", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stdout, done.stderr) == (0, reply, "")
    assert "Attached" not in last_message(server)


def test_a_retry_after_partial_text_leaves_only_the_final_reply(script, server):
    server.reply("first attempt, lost", drop_after=1)
    server.reply("second attempt")
    done = script("hello")
    assert (done.returncode, done.stdout) == (0, "second attempt\n")
    assert "attempt 2 of 4" in done.stderr


def test_input_is_attached_to_the_question(script, server):
    script("review this", stdin="-café\r\n+thé\r\n".encode("utf-16"))
    assert "-café" in last_message(server)
    assert "+thé" in last_message(server)
    assert last_message(server).endswith("review this")


def test_an_attachment_with_no_question_is_not_dropped_in_silence(script):
    assert "no question came after it: test_script.py" in script("--attach", __file__).stderr


def test_input_of_just_the_limit_is_read(script, server):
    done = script(stdin=b"hello\n".rjust(MAX_INPUT_BYTES))
    assert (done.returncode, len(server.requests)) == (0, 1)


def test_input_that_does_not_fit_says_what_was_cut(script, server):
    done = script("review this", stdin="".join(f"line {n}\n" for n in range(9000)))
    assert done.returncode == 0
    assert "tokens were cut" in done.stderr
    assert "line 8999" in last_message(server)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"PK\3\4\0\0", "not text"), (b"a" * (MAX_INPUT_BYTES + 1), "more than")],
    ids=["binary", "huge"],
)
def test_unusable_input_is_refused_by_its_cause(script, server, data, cause):
    done = script("review this", stdin=data)
    assert (done.returncode, done.stdout, server.requests) == (1, "", [])
    assert cause in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who writes to a pipe")
def test_a_slow_command_is_waited_for_and_a_pipe_that_was_left_open_is_not(start, server):
    wait = [sys.executable, "-c", "print(input())"]
    with subprocess.Popen(wait, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slow:
        patient = start("review this", stdin=slow.stdout)
        forgotten = start("hello")
        assert forgotten.wait() == 0
        assert f"No input came in {SILENT_SECONDS} s" in forgotten.stderr.read().decode()
        assert b"Waiting for standard input" in patient.stderr.readline()
        slow.stdin.write(b"late output\n")
        slow.stdin.close()
        assert patient.wait() == 0
    assert "late output" in last_message(server)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_line_is_a_turn_or_a_command(script, server, encoding):
    server.reply("one", "two")
    lines = "/help\r\n\r\nfirst é\r\n  \r\n/clear\r\nsecond\r\n/exit\r\nnever"
    done = script(stdin=lines.encode(encoding))
    assert done.returncode == 0
    assert done.stdout.startswith("/help")
    assert done.stdout.endswith("\ntwo\n")
    assert len(server.requests) == 2
    assert last_message(server, 0).endswith("first é")
    assert "first é" not in json.dumps(server.requests[1], ensure_ascii=False)


def test_a_program_can_wait_for_each_reply(start, server):
    server.reply("one", "two")
    process = start(bufsize=0)
    for line, reply in [("\ufeffhello\n", b"one\n"), ("again\n", b"two\n")]:
        process.stdin.write(line.encode("utf-16-le"))
        assert process.stdout.readline() == reply
    process.stdin.close()
    assert process.wait() == 0
    assert last_message(server).endswith("again")


def test_empty_input_ends_at_once(script, server):
    done = script()
    assert (done.returncode, done.stdout, done.stderr, server.requests) == (0, "", "", [])


def test_a_failed_turn_sets_the_status_and_later_lines_still_run(script, server):
    server.fail(401, "bad key")
    server.reply("")
    server.reply("h", "al", "f", finish="length")
    done = script(stdin="one\ntwo\nthree\n")
    assert (done.returncode, done.stdout) == (1, "half\n")
    for note in ("CHATCORE_API_KEY", "[no reply]", "cut off"):
        assert note in done.stderr


def test_json_has_one_object_for_each_turn(script, server):
    server.reply("It sums.", usage=(120, 3))
    lines = f"where is cart_total defined?\n/files\n{'1 ' * 800}\n"
    done = script("--json", "--max-tokens", "1500", stdin=lines)
    answered, refused = map(json.loads, done.stdout.splitlines())
    assert (answered["reply"], answered["model"]) == ("It sums.", "openai/test")
    assert (answered["usage"]["prompt_tokens"], answered["usage"]["completion_tokens"]) == (120, 3)
    assert answered["sources"][0]["path"] == "shop/cart.py"
    assert (refused["status"], done.returncode) == ("failed", 1)
    assert "too long" in refused["error"]


def test_a_command_that_would_ask_is_refused(script, tmp_path):
    target = tmp_path / "notes.json"
    target.write_text("mine")
    done = script(stdin=f"hello\n/save {target}\n")
    assert (done.returncode, target.read_text()) == (1, "mine")
    assert "a script cannot be asked" in done.stderr


def test_edits_are_written_only_on_accept(script, server, repo, edit):
    server.reply(edit)
    done = script("change cart_total to use max")
    assert "shop/cart.py: +1 -1" in done.stderr
    assert "sum(items)" in (repo.root / "shop/cart.py").read_text()
    assert script("/accept", "--resume").returncode == 0
    assert "max(items)" in (repo.root / "shop/cart.py").read_text()


def test_a_closed_pipe_ends_quietly_with_the_reply_saved(start, stored):
    process = start("hello", stdin=subprocess.DEVNULL)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert stored()[-1].content == "Hello from the scripted model."


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_that_cannot_be_written_is_an_error(start):
    with open("/dev/full", "wb") as full:
        process = start("hello", stdin=subprocess.DEVNULL, stdout=full)
    assert process.stderr.read().endswith(b"No space left on device\n")
    assert process.wait() == 1


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_keeps_and_prints_the_reply_so_far(start, server, stored, name):
    server.reply(["so far", " and more"], gate=threading.Event())
    process = start("hello", stdin=subprocess.DEVNULL, preexec_fn=hear_all)
    while not (server.requests and stored()[-1].content):
        time.sleep(0.1)
    process.send_signal(getattr(signal, name))
    assert process.communicate() == (b"so far\n", b"[stopped]\n")
    assert process.returncode == 128 + getattr(signal, name)
    assert [(m.content, m.status) for m in stored()] == [("hello", "done"), ("so far", "stopped")]


def imported(stderr):
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in stderr.splitlines()}


def test_a_script_loads_no_other_front_end_and_no_model(script):
    loaded = imported(script("where is cart_total?", PYTHONPROFILEIMPORTTIME="1").stderr)
    assert not loaded & {"soupsieve", "numpy"}, "too slow for a first request"
    assert "httpx" in loaded
    assert not loaded & {"prompt_toolkit", "gradio", "xllamacpp", "onnxruntime"}


@pytest.mark.parametrize("words", [["-m", "chatcore", "--help"], ["-c", "import chatcore"]])
def test_help_and_import_load_neither_gradio_nor_a_model(words):
    command = [sys.executable, "-X", "importtime", *words]
    loaded = imported(subprocess.run(command, capture_output=True, text=True, check=True).stderr)
    assert "chatcore" in loaded
    assert not loaded & {"gradio", "xllamacpp", "onnxruntime", "tiktoken", "numpy", "httpx"}


def test_a_masked_secret_is_named_by_its_line_in_the_input(script, server):
    done = script("review this", stdin=b"db:\n  password: swordfish\n")
    assert "Password in stdin:2." in done.stderr and "swordfish" not in last_message(server)
