from hypothesis import given
from hypothesis import strategies as st

from chatcore.history.messages import Source
from chatcore.tokens import count_tokens
from chatcore.workspace.reading import FileText
from chatcore.workspace.snippets import snippet_of

LONG = "".join(f"line number {number}\n" for number in range(1, 401))


def test_a_snippet_is_a_header_and_the_fenced_lines():
    snippet = snippet_of(FileText("src/a.py", "a\nb\nc\n", digest="d"), 2, 99, reason="named")
    assert snippet.rendered == "src/a.py:2-3\n```py\n2\tb\n3\tc\n```"
    assert (snippet.source, snippet.digest) == (Source("src/a.py", 2, 3, "named"), "d")
    assert not snippet.is_cut


def test_one_that_is_too_big_is_cut_at_a_line_and_says_so():
    snippet = snippet_of(FileText("a.py", LONG), reason="", max_tokens=200)
    assert 190 < snippet.tokens <= 200
    assert snippet.rendered.endswith(
        f"line number {snippet.end}\n```\n… cut: lines {snippet.end + 1}-400 left out"
    )


def test_a_log_keeps_its_end():
    snippet = snippet_of(FileText("error.log", LONG), reason="", max_tokens=200)
    assert snippet.text.startswith(f"line number {snippet.start}\n")
    assert snippet.rendered.endswith(f"400\n```\n… cut: lines 1-{snippet.start - 1} left out")


def test_a_minified_line_is_cut_inside():
    snippet = snippet_of(FileText("a.js", "f(1);" * 9000), reason="", max_tokens=100)
    assert snippet.text.startswith("f(1);f(1);") and snippet.tokens <= 100
    assert snippet.rendered.endswith("… cut: the rest of line 1 left out")


def test_only_the_secrets_in_its_lines_are_reported():
    file = FileText("a.py", LONG, ("Token in a.py:2", "Token in a.py:300"))
    assert snippet_of(file, reason="", max_tokens=99).held_back == ("Token in a.py:2",)
    assert snippet_of(file, 3, reason="").held_back == ("Token in a.py:300",)


@given(
    st.lists(st.sampled_from(["\n", "\n\n", "word ", "é😀", "```", "<|endoftext|>", "x" * 200])),
    st.sampled_from(["a.md", "a.log"]),
    st.integers(-1, 9),
    st.none() | st.integers(-1, 30),
    st.integers(45, 120),
)
def test_any_range_fits_its_budget_and_holds_the_lines_it_names(pieces, path, start, end, budget):
    file = FileText(path, "".join(pieces))
    snippet = snippet_of(file, start, end, reason="", max_tokens=budget)
    assert count_tokens(snippet.rendered) == snippet.tokens <= budget
    named = "\n".join(file.lines[snippet.start - 1 : snippet.end])
    is_part_of_a_line = snippet.is_cut and snippet.start == snippet.end and snippet.text in named
    assert snippet.text == named or is_part_of_a_line
