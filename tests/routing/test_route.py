import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json

from chatcore.routing import looks_back, route
from chatcore.routing.classifier import INTENTS, Model, file_of
from chatcore.routing.training.__main__ import train
from chatcore.routing.training.examples import EXAMPLES, FILES, labelled, lines_of

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nIndexError: too far\n'


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("where is the password compared?", "query"),
        ("How do I remove a user?", "query"),
        ("can we get rid of the mutex?", "edit"),
        ("now add a test for it", "edit"),
        ("Refactor the auth module", "edit"),
        ("the save button crashes the app", "edit"),
        ("review my changes", "research"),
        ("find all the places that open a socket", "research"),
        ("", "query"),
        (TRACEBACK, "edit"),
        (TRACEBACK + "what does that mean?", "query"),
    ],
)
def test_a_message_gets_its_intent(text, intent):
    assert route(text) == intent


@pytest.mark.parametrize(
    ("question", "command"),
    [
        ("¿dónde se calcula el total?", "agrega un índice a la tabla"),
        ("warum ist der Cache leer", "entferne den Cache"),
        ("зачем нужен этот флаг", "создай миграцию"),
        ("这个参数有什么用", "删除这个参数"),
        ("この設定は何ですか", "この設定を削除してください"),
    ],
)
def test_a_question_and_a_command_differ_in_other_languages(question, command):
    assert (route(question), route(command)) == ("query", "edit")


def test_a_question_about_a_fault_is_a_question():
    fault = "the preview stays blank after an upload"
    assert route(fault) == route(f"thanks. {fault}") == "edit"
    assert route(f"{fault}, why is that?") == "query"


@pytest.mark.parametrize(("words", "intent"), [("is this safe?", "query"), ("tidy it", "edit")])
def test_a_long_paste_does_not_drown_the_request(words, intent):
    paste = "```\n" + "why not remove this? explain\n" * 50_000 + "```"
    assert route(f"{words}\n{paste}") == route(f"{paste}\n{words}") == intent


@pytest.mark.parametrize(
    ("text", "previous", "reply", "intent"),
    [
        ("yes, do it", "query", "That is a bug. Would you like me to fix it?", "edit"),
        ("sure", "query", "It leaks. I can add a close() call if you like.", "edit"),
        ("yes", "query", "Want me to?", "query"),
        ("yes please", "edit", "Done. Shall I explain how it works?", "query"),
        ("go ahead", "query", "Should I audit the whole repo for this?", "research"),
        ("do it", "query", "The fix is to close the file first.", "edit"),
        ("the second one", "edit", "There are two. Which do you mean?", "edit"),
        ("go on", "research", "", "research"),
        ("no thanks", "query", "Would you like me to fix it?", "query"),
        ("thanks", "edit", "Done.", "query"),
        ("why did you drop the cast?", "edit", "Shall I update the tests?", "query"),
    ],
)
def test_a_follow_up_is_read_in_context(text, previous, reply, intent):
    assert route(text, previous, reply) == intent


@given(st.text() | st.text("`\n?,: a"), st.sampled_from([None, *INTENTS]), st.text())
def test_any_message_gets_an_intent(text, previous, reply):
    assert route(text, previous, "Shall I " + reply) in INTENTS


def test_nine_in_ten_held_out_messages_are_routed_right():
    examples = labelled("held_out")
    trained_on = {line for name in FILES for line in lines_of(name)}
    assert not trained_on & {example.text for example in examples}
    assert sum(route(example.text) == example.label for example in examples) >= 0.9 * len(examples)


@pytest.mark.parametrize(
    ("text", "is_about_the_past"),
    [
        ("What did we decide about the refresh token?", True),
        ("remind me which queue you suggested", True),
        ("¿qué acordamos sobre los índices?", True),
        ("我们之前决定用什么数据库？", True),
        ("why is `date.today()` mocked?", False),
        ("how long does the remember me cookie last?", False),
        ("where is this error raised?", False),
    ],
)
def test_a_question_about_the_conversation_is_told_from_one_about_code(text, is_about_the_past):
    assert (looks_back(text) > 0.5) == is_about_the_past


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_shipped_weights_are_what_the_script_trains(name):
    assert train(EXAMPLES[name]()) == json.decode(file_of(name).read_bytes(), type=Model)
