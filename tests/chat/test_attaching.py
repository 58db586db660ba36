"""Attachments, from a program's or a script's hands to the provider."""

import json
import subprocess
import sys

import pytest

from chatcore import Chat, ChatcoreError
from chatcore.chat.events import Notice
from tests.support.chats import of_type
from tests.support.documents import code_cell, notebook, pdf, picture, plot
from tests.support.secrets import AWS_KEY

ERROR = "ERROR ledger is locked by job 7"
LOG = "\n".join(
    ERROR if number == 200 else f"12:00:{number % 60:02} INFO served /item/{number} in {number} ms"
    for number in range(400)
)


@pytest.fixture
def make_chat(server, repo):
    repo.commit({"app.py": "x = 1\n", "docs/mock up.png": picture(), "docs/spec.pdf": pdf("Pay")})

    def make(**options):
        chats.append(Chat(repo.root, "openai/test", server.url, **options))
        return chats[-1]

    chats = []
    yield make
    for chat in chats:
        chat.close()


def sent(server):
    return json.dumps(server.requests[-1]["messages"], ensure_ascii=False)


def pictures(server):
    return sent(server).count("data:image/png;base64,")


def notices(chat, *question):
    return " ".join(notice.text for notice in of_type(list(chat.stream(*question)), Notice))


def test_every_kind_of_file_reaches_the_model_and_survives_save_and_load(
    make_chat, server, tmp_path
):
    files = {
        "build.log": f"\x1b[31mfailed\x1b[0m with {AWS_KEY}\r\n".encode("utf-16"),
        "screen.png": picture(),
        "paper.pdf": pdf("First", "Second"),
        "study.ipynb": notebook(code_cell("frame.plot()", plot())),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    chat = make_chat()
    assert "not masked" in notices(chat, "Why?", [tmp_path / name for name in files])
    for text in ("failed with [REDACTED:aws-key]", "[Page 2]\\nSecond", "frame.plot()"):
        assert text in sent(server)
    assert pictures(server) == 1 and "%PDF" not in sent(server)

    loaded = make_chat()
    loaded.load(chat.save(tmp_path / "saved.json"))
    assert loaded.messages[0].attachments == chat.messages[0].attachments
    loaded.ask("And now?")
    assert pictures(server) == 1


def test_a_long_paste_becomes_an_attachment_that_keeps_its_error_and_can_be_read(make_chat, server):
    chat = make_chat(max_tokens=6000)
    chat.ask(f"Why did it stop?\n\n{LOG}")
    question = chat.messages[0]
    assert question.content.startswith("Why did it stop?") and ERROR not in question.content
    assert ERROR in sent(server) and "/item/100 " not in sent(server)

    (name,) = (each.name for each in question.attachments)
    read = ("read_file", {"path": name, "start": 103, "end": 103})
    server.reply(tool_calls=[read, ("search", {"query": "item/321 ", "path": name, "regex": True})])
    chat.ask("Look closer")
    assert "/item/100 " in sent(server) and "in 321 ms" in sent(server)


def test_a_picture_or_pdf_of_the_repo_is_sent_by_its_name_and_only_once(make_chat, server):
    chat = make_chat()
    chat.ask("Where is docs/mock up.png used?")
    assert pictures(server) == 0
    for _ in range(2):
        assert "not masked" in notices(chat, "Does @docs/mock up.png follow spec.pdf?")
        assert pictures(server) == 1 and sent(server).count("[Page 1]\\nPay") == 1
    assert "Did you mean docs/spec.pdf?" in notices(chat, "See @docs/spek.pdf")


def test_a_waiting_file_is_counted_and_stays_with_its_conversation(make_chat, server, repo):
    repo.write({"a/run.log": LOG, "b/run.log": "the other run"})
    chat = make_chat()

    def counted():
        return int(chat.ask("/context").split()[1].partition("/")[0].replace(",", ""))

    chat.ask("Hello")
    empty = counted()
    chat.ask("/attach a/run.log"), chat.ask("/attach a/run.log")
    assert [line.split()[0] for line in chat.ask("/attach b/run.log").splitlines()] == [
        "run.log",
        "run-2.log",
    ]
    assert counted() > empty + 4000
    chat.ask("/drop run.log")
    assert counted() < empty + 100

    chat.ask("/clear"), chat.ask("Something else")
    assert "the other run" not in sent(server)
    listed = chat.ask("/open").splitlines()
    chat.ask(" ".join(next(line for line in listed if "Hello" in line).split()[:2]))
    chat.ask("And this?"), chat.ask("Thanks")
    assert [len(message.attachments) for message in chat.messages[::2]] == [0, 1, 0]


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [(".env", b"A=1", "secrets"), ("scan.pdf", pdf(""), "no text"), ("a.zip", b"PK\0\1", "binary")],
)
def test_a_file_that_cannot_be_used_stops_the_question(make_chat, server, repo, name, data, reason):
    repo.write({name: data})
    with pytest.raises(ChatcoreError, match=reason):
        make_chat().ask("Why?", files=[name])
    assert not server.requests


def test_a_model_that_cannot_see_is_known_before_sending(make_chat, server):
    architecture = {"input_modalities": ["text"], "output_modalities": ["text"]}
    server.pages["/v1/models"] = {"data": [{"id": "test", "architecture": architecture}]}
    chat = make_chat()
    assert "cannot see pictures" in chat.ask("/attach docs/mock up.png")
    chat.ask("What is this?")
    assert pictures(server) == 0 and "mock up.png" in sent(server)


def test_a_script_takes_files_by_flag_and_a_picture_by_pipe(server, repo):
    repo.commit({"build.log": LOG})
    command = [sys.executable, "-m", "chatcore", "chat", "--repo", str(repo.root), "Why?"]
    command += ["--model", "openai/test", "--base-url", server.url, "--max-tokens", "4000"]
    done = subprocess.run([*command, "--attach", "build.log"], input=picture(), capture_output=True)
    assert done.returncode == 0 and b"not masked" in done.stderr
    assert ERROR in sent(server) and pictures(server) == 1


def test_a_secret_that_was_just_written_to_a_secret_file_is_known(make_chat, server, repo):
    chat = make_chat()
    chat.ask("Hello")
    repo.write({".env": "MAPS=Zq8xK2mVb7Lp0Wn4Rt6Y\n"})
    chat.ask("What is Zq8xK2mVb7Lp0Wn4Rt6Y?")
    assert "Zq8xK2" not in sent(server)


def test_a_named_log_keeps_its_error_whatever_it_is_called(make_chat, server, repo):
    repo.commit({"output.txt": LOG})
    make_chat(max_tokens=4000).ask("What went wrong in @output.txt?")
    assert ERROR in sent(server)


def test_what_is_held_back_is_listed_for_as_long_as_it_applies(make_chat, repo):
    repo.commit({"keys/site.pem": "a", "prod.tfvars": "a = 1", "aws.py": f"key = '{AWS_KEY}'\n"})
    chat = make_chat()

    def held_back_after(line):
        chat.ask(line)
        rows = chat.ask("/context").splitlines()
        return "".join(row.removeprefix("Held back").strip() for row in rows if "Held back" in row)

    assert held_back_after("What is in site.pem?") == "keys/site.pem, a file for secrets"
    repo.write({"prod.tfvars": "a = 2"})
    assert held_back_after("Review @diff") == "prod.tfvars, a file for secrets"
    chat.ask("/add aws.py")
    assert held_back_after("Thanks") == "AWS key in aws.py:1"
    repo.write({"aws.py": "key = None\n"})
    assert held_back_after("/files") == ""


def test_a_refused_picture_spoils_no_later_turn_and_reaches_the_next_model(make_chat, server):
    server.models = ["test", "other"]
    server.fail(400, "messages[1].content must be a string")
    chat = make_chat()
    assert "without the pictures" in notices(chat, "What is @docs/mock up.png?")
    chat.ask("Never mind")
    assert len(server.requests) == 3 and pictures(server) == 0
    chat.ask("/model openai/other"), chat.ask("Can you see it?")
    assert pictures(server) == 1


def test_a_value_that_moves_to_a_secret_file_is_sent_no_more(make_chat, server, repo):
    value = "wv8Rk2Lq0Zt5Xn"
    repo.write({"db.py": f"greet('{value}')\n", "run.log": f"tried {value}\n"})
    chat = make_chat()
    server.reply(tool_calls=[("search", {"query": value})])
    chat.ask(f"Is {value} in db.py?", [repo.root / "run.log"])
    assert value in sent(server)
    repo.write({".env": f"DB_PASSWORD={value}\n"})
    for line in ("Thanks", "/pin 1", "Go on"):
        chat.ask(line)
        assert value not in sent(server) and "greet('[REDACTED:secret]')" in sent(server)


def test_a_file_that_is_ignored_later_leaves_the_prompt_unless_it_was_named(
    make_chat, server, repo
):
    repo.write({"rates.py": "ACME = 1\n", "plan.py": "GOAL = 1\n"})
    chat = make_chat()
    chat.ask("Explain plan.py")
    server.reply(tool_calls=[("read_file", {"path": "rates.py"})])
    chat.ask("Look further")
    repo.write({".chatcoreignore": "rates.py\nplan.py\n", "rates.py": "ACME = 2\n"})
    chat.ask("Thanks")
    assert "ACME" not in sent(server) and "GOAL = 1" in sent(server)


def test_an_attachment_does_not_hide_the_file_of_its_name(make_chat, server, tmp_path):
    (tmp_path / "app.py").write_text("x = 2\n")
    server.reply(tool_calls=[("read_file", {"path": path}) for path in ("app.py", "./app.py")])
    make_chat().ask("Compare them", [tmp_path / "app.py"])
    attached, own = (message["content"] for message in server.requests[-1]["messages"][-2:])
    assert "read ./app.py" in attached and "x = 2" in attached and "x = 1" in own


def test_signed_thinking_goes_when_a_picture_before_it_goes(server, repo):
    repo.commit({"screen.png": picture()})
    with Chat(repo.root, "anthropic/test", server.url) as chat:
        server.reply(reasoning="A red box.", tool_calls=[("list_folder", {})])
        chat.ask("What is @screen.png?")
        assert "A red box." in sent(server)
        server.fail(400, "Too many pictures")
        chat.ask("And now?")
    assert "A red box." not in sent(server)
    assert "screen.png, which you cannot see" in sent(server)
