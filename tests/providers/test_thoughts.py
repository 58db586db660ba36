import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.providers.protocol import Reasoning
from chatcore.providers.thoughts import ThoughtTags
from tests.providers.talk import ask, said


def split(chunks):
    tags = ThoughtTags()
    deltas = [delta for chunk in chunks for delta in tags.feed(chunk)] + [*tags.flush()]
    return said(deltas, Reasoning), said(deltas)


@pytest.mark.parametrize(
    ("text", "thought"),
    [
        ("Hmm.\n</think>\n\nYes.", "Hmm.\n"),
        ("Hmm.</think>Yes.", "Hmm."),
        ("```py\nx\n```\nNo.\n</think>\nYes.", "```py\nx\n```\nNo.\n"),
        ("</think>\n\nYes.", ""),
        ("<thinking>Hmm.</thinking>\nYes.", "Hmm."),
        ("[THINK]Hmm.[/THINK]Yes.", "Hmm."),
        ("◁think▷Hmm.◁/think▷Yes.", "Hmm."),
        ("Hmm.</seed:think>Yes.", "Hmm."),
        ("<|channel>thought\nHmm.<channel|>Yes.", "\nHmm."),
    ],
)
def test_a_thought_is_recognised_however_it_is_marked(text, thought):
    assert split([text]) == split(text) == (thought, "Yes.")


@pytest.mark.parametrize(
    "text",
    [
        "Strip `</think>` from it.",
        "The tag </think> ends a thought.",
        'It looks for "</think>" there.',
        "So:\n```xml\n</think>\n```",
        "a.txt\n<<<<<<< SEARCH\n</think>\n=======\n>>>>>>> REPLACE",
        "Write\n<think>\nthis\n</think>\nfirst.",
        "a < b [",
    ],
)
def test_a_tag_that_is_talked_about_stays_text(text):
    assert split([text]) == split(text) == ("", text)


PIECES = ["<think>", "</think>", "[/THINK]", "<", "think", ">", "/", "\n", " ", "x", "`", "```"]


@given(st.lists(st.sampled_from(PIECES)))
def test_it_does_not_matter_where_chunks_end(pieces):
    text = "".join(pieces)
    assert split(pieces) == split(text) == split([text])
    if "think>" not in text and "THINK]" not in text:
        assert split(pieces) == ("", text)


def test_a_server_that_parts_thoughts_itself_is_believed(server):
    server.reply("It ends so:\n</think>\nSee?", reasoning="Hmm.")
    assert said(ask(server.url)) == "It ends so:\n</think>\nSee?"
