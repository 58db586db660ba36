import pytest

from chatcore import Chat
from chatcore.chat.small_models import before_it_loops
from chatcore.providers.catalogue import parameters_in
from tests.support.chats import sent_text
from tests.support.scripted import Reply

TAX = "RATE = 0.2\n\n\ndef vat(price):\n    return price * RATE\n\n\ndef net(n):\n    return n\n"
REWRITE = "```python\ndef vat(price):\n    return round(price * RATE, 2)\n```"


@pytest.fixture
def chat(repo, server):
    repo.commit(
        {"tax.py": TAX, "bill.py": "from tax import vat\n\n\ndef bill():\n    return vat(3)\n"}
    )
    server.models = ["coder-3b"]
    with Chat(repo.root, "openai/coder-3b", server.url) as chat:
        yield chat


def test_a_small_model_edits_by_rewriting_what_it_was_shown(chat, server, repo):
    server.reply(REWRITE)
    chat.ask("In tax.py, make vat round to two places")
    [request] = server.requests
    sent = sent_text(request)
    assert TAX in sent and "def bill" not in sent
    assert "SEARCH" not in sent and "tools" not in request
    chat.ask("/accept")
    assert (repo.root / "tax.py").read_text() == TAX.replace(
        "price * RATE", "round(price * RATE, 2)"
    )


@pytest.mark.parametrize(
    "useless", ["Use round().", f"```python\n{TAX}```", REWRITE.replace("round", "math.floor")]
)
def test_a_reply_that_cannot_be_used_gets_one_more_try(chat, server, useless):
    server.reply(useless, REWRITE, useless, useless)
    chat.ask("In tax.py, make vat round to two places")
    assert "cannot be applied" in server.requests[1]["messages"][-1]["content"]
    assert chat.ask("/changes").split()[:3] == ["tax.py", "+1", "-1"]
    chat.ask("/reject")
    chat.ask("In tax.py, make net round to two places")
    assert len(server.requests) == 4


def test_for_a_question_it_may_look_things_up_and_proposes_nothing(chat, server, repo):
    server.reply('```json\n{"name": "read_file", "arguments": {"path": "bill.py"}}\n```', REWRITE)
    chat.ask("What does vat in tax.py return?")
    assert len(server.requests[0]["tools"]) < 4
    assert "def bill" in server.requests[1]["messages"][-1]["content"]
    assert "tax.py" not in chat.ask("/changes")


def test_a_small_model_that_goes_round_in_circles_is_stopped(chat, server):
    server.default = Reply(tool_calls=[("read_file", {"path": "bill.py"})] * 9)
    chat.ask("What does vat in tax.py return?")
    assert len(chat.messages[-1].lookups) == len(server.requests) - 1 < 9


def test_a_reply_that_repeats_itself_is_cut_and_its_edit_kept(chat, server):
    server.reply(f"{REWRITE}\n\n" + f"Wait, no. It should be:\n\n{REWRITE}\n\n" * 50, chunk=40)
    chat.ask("In tax.py, make vat round to two places")
    assert chat.messages[-1].content.count("Wait") <= 2 and len(server.requests) == 1
    assert chat.ask("/changes").split()[:3] == ["tax.py", "+1", "-1"]


def test_the_same_lines_in_several_functions_are_no_loop():
    body = "".join(f"    check(item.field_{n}, strict=True)\n" for n in range(9))
    assert before_it_loops("\n\n".join(f"def f{n}():\n{body}" for n in range(5))) is None


@pytest.mark.parametrize(
    ("name", "billions"),
    [
        ("qwen2.5-coder:1.5b", 1.5),
        ("SmolLM3-3B-Q4_K_M.gguf", 3),
        ("qwen3-30b-a3b", 30),
        ("mixtral-8x7b", None),
        ("llama-3-4bit", None),
        ("claude-sonnet-5-6", None),
    ],
)
def test_a_models_size_is_read_from_its_name(name, billions):
    assert parameters_in(name) == (billions and billions * 1e9)
