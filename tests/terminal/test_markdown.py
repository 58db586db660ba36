import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from chatcore.terminal.markdown import MAX_HIGHLIGHTED_CHARACTERS, GrowingLines, highlighted
from chatcore.terminal.wording import CONTROLS


def new_stream():
    return GrowingLines(Console(file=io.StringIO(), width=60, force_terminal=True))


def drawn(text, chunk=10**9):
    stream, lines = new_stream(), []
    for at in range(0, len(text), chunk):
        lines += stream.feed(text[at : at + chunk])
        stream.preview()
    return lines + stream.close()


def plain(text, chunk=10**9):
    return "\n".join(line.plain for line in drawn(text, chunk))


@pytest.mark.parametrize(
    "text",
    ["List<String>", "$HOME and $PATH", "__init__.py", "a*b*c", "[red]x[/red]", "<div>hi</div>"],
)
def test_code_like_text_is_shown_as_typed(text):
    assert plain(text) == text


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_a_reply_looks_the_same_however_it_is_cut(chunk):
    text = "## Do\nOne\ntwo\n\n1. a\n1. b\n1. c\n\n````md\n```\n\n\tx **y**\n````\n- p\n- q\n\nEnd"
    assert plain(text, chunk) == (
        "Do\n\nOne\ntwo\n\n 1 a\n 2 b\n 3 c\n\n````md\n```\n\n\tx **y**\n````\n\n • p\n • q\n\nEnd"
    )


@pytest.mark.parametrize("piece", ["A paragraph.\n\n", "- an item\n", "```\ncode\n```\n"])
def test_only_the_last_block_is_ever_drawn_again(piece):
    stream = new_stream()
    for _ in range(50):
        stream.feed(piece)
    assert len(stream.preview()) <= 2


def test_code_is_final_line_by_line_and_coloured_in_its_context():
    stream = new_stream()
    stream.feed('```python\ntext = """\n')
    (inside,) = stream.feed("import os\n")
    (_, outside) = stream.feed('"""\nimport os\n')
    assert inside.plain == outside.plain == "import os"
    assert len({span.style for span in inside.spans if span.style}) == 1
    assert inside.spans != outside.spans


@pytest.mark.parametrize("chunk", [1, 1000])
def test_an_edit_outside_a_fence_is_shown_as_typed(chunk):
    edit = "<<<<<<< SEARCH\n# old *x*\n=======\n    new\n>>>>>>> REPLACE"
    assert plain(f"a.py\n{edit}\n**Done**", chunk) == f"a.py\n\n{edit}\n\nDone"


def test_a_link_shows_its_address_and_a_table_loses_no_letter():
    assert plain("[docs](https://example.com/a)") == "docs (https://example.com/a)"
    assert plain(f"| a | b |\n|-|-|\n| {'x' * 200} | y |").count("x") == 200


def test_a_table_waits_for_its_last_row_and_a_list_keeps_counting():
    text = "Intro\n\n| a | b |\n|-|-|\n" + "| 1 | 2 |\n" * 5 + "| wider | 2 |\n\n" + "3. x\n" * 5
    assert plain(text, 3) == plain(text + "\nEnd\n\n").removesuffix("\n\nEnd")
    assert plain(text, 3).endswith(" 6 x\n 7 x")


def test_code_past_the_limit_is_shown_without_colour():
    line = "x = 1".ljust(MAX_HIGHLIGHTED_CHARACTERS)
    assert highlighted([line], "python")[0].spans
    assert not highlighted([line + " "], "python")[0].spans


marks = [
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "2. ",
    "  ",
    "> ",
    "# ",
    "```\n",
    "~~~",
    "<<<<<<< SEARCH\n",
    "**",
    "`",
    "\x1b[2J",
    "\r",
]


@given(st.lists(st.sampled_from([*marks, " word "]), max_size=25).map("".join), st.integers(1, 9))
def test_no_word_is_repeated_and_no_control_gets_through(text, chunk):
    shown = plain(text, chunk)
    assert shown.count("word") == plain(text).count("word") <= text.count("word")
    assert not re.search(f"[{CONTROLS}]", shown)


@given(st.lists(st.text('a \t"#\ufeff\u2028é', max_size=8), min_size=1, max_size=5))
def test_colouring_keeps_every_character(lines):
    assert [line.plain for line in highlighted(lines, "python")] == lines
