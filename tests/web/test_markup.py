import time
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.edits.proposal import FileChange, Hunk, Line
from chatcore.web.highlight import WHOLE_TEXT_LIMIT, highlight, highlight_line
from chatcore.web.markup import MAX_NESTING, MAX_RENDERED_CHARACTERS, render, render_typed
from chatcore.web.proposals import MAX_DIFF_LINES, diff_html
from chatcore.web.starters import choose_starters

TAGS = {"p", "a", "br", "hr", "em", "strong", "s", "code", "pre", "div", "span", "button", "ul"}
TAGS |= {"ol", "li", "blockquote", "table", "thead", "tbody", "tr", "th", "td"}
TAGS |= {f"h{n}" for n in range(1, 7)}
HOSTILE = ["<script>", "<img src=x onerror=y>", '"', "'", "](", "[", ")", "![", "javascript:x"]
HOSTILE += ["data:text/html,", "http://a.test/", "a.py:1", "```", "\n", "`", "<", ">", "&", " x"]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


@pytest.mark.parametrize(
    "text",
    ["List<String>", "$HOME and $PATH", "$$", "__init__.py", "a*b*c", "&amp;", "*args, **kwargs"],
)
def test_text_that_only_looks_like_markup_is_shown_as_typed(text):
    assert Parsed(render(text)).text == text


@given(st.lists(st.sampled_from(HOSTILE), max_size=25).map("".join))
def test_no_text_makes_an_element_that_runs_or_loads_anything(text):
    for tag, attributes in Parsed(render(text) + render_typed(text)).tags:
        assert tag in TAGS
        assert not any(name.startswith("on") or name == "src" for name in attributes)
        assert attributes.get("href", "#").lower().startswith(("#", "http://", "https://"))


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("see src/a.py:12.", [("src/a.py", "12", "12")]),
        ("(`a.py:3-9`)", [("a.py", "3", "9")]),
        ("[here](docs/a%20b.md#L4-L6)", [("docs/a b.md", "4", "6")]),
        ("example.com:8080, 127.0.0.1:80, 12:30, http://x.test/a.py:3", []),
    ],
)
def test_path_and_line_becomes_a_link(text, links):
    found = [tuple(a.values())[1:] for _, a in Parsed(render(text)).tags if "data-path" in a]
    assert found == links


def test_typed_text_keeps_its_spacing_and_gets_code_blocks():
    html = render_typed("# not a title\n    indented\n```py\nimport os\n```\nafter")
    assert "# not a title\n    indented" in html
    assert '<span class="k">import</span>' in html


@given(st.text("ab \t\n\"'#<&\\{}/*é"), st.sampled_from(["py", "a.c", "html", "console", "none"]))
def test_highlighting_never_changes_the_code(code, hint):
    assert [Parsed(line).text for line in highlight(code, hint)] == code.split("\n")


def test_code_past_the_limit_is_coloured_by_line():
    code = '"""\nfor\n"""\n' + "#\n" * WHOLE_TEXT_LIMIT
    assert highlight(code[:WHOLE_TEXT_LIMIT], "py")[1] == '<span class="s">for</span>'
    assert highlight(code[: WHOLE_TEXT_LIMIT + 1], "py")[1] == '<span class="k">for</span>'


def test_a_huge_message_is_shown_whole_as_plain_text():
    text = "**b** " + "x" * (MAX_RENDERED_CHARACTERS - 6)
    assert "<strong>" in render(text)
    assert Parsed(render(text + "x")).text == text + "x"


@pytest.mark.parametrize("extra", [0, 1, 5_000])
@pytest.mark.parametrize(("mark", "limit"), [("> ", MAX_NESTING), ("- ", MAX_NESTING // 2)])
def test_text_nested_past_the_limit_is_shown_as_text(mark, limit, extra):
    shown = Parsed(render(mark * (limit + extra) + "deep\n\nafter")).text
    assert shown == mark * extra + "deepafter"


def test_an_edit_without_a_fence_is_shown_as_code():
    edit = "<<<<<<< SEARCH\n    old\n=======\n    new\n>>>>>>> REPLACE\n"
    assert Parsed(render(f"a.py\n{edit}")).text == f"a.py{edit}"


def test_marks_cut_across_colours():
    html = unescape(highlight_line('x = "ab"', "py", ((2, 6),)))
    assert html == 'x <mark>= <span class="s">"a</span></mark><span class="s">b"</span>'


@pytest.mark.parametrize(("rows", "is_cut"), [(MAX_DIFF_LINES, False), (MAX_DIFF_LINES + 1, True)])
def test_a_huge_diff_says_what_it_leaves_out(rows, is_cut):
    lines = tuple(Line("add", None, n, "x") for n in range(1, rows))
    html = diff_html(FileChange("a.txt", "create", diff=(Hunk("@@", lines),)))
    assert ("not shown" in html) == is_cut


def test_starters_come_from_the_repo_and_its_changes():
    sizes = {"app/core.py": 900, "app/util.py": 50, "tests/test_a.py": 5000, "vendor/x.js": 9000}
    texts = " | ".join(starter.text for starter in choose_starters(sizes, ["app/util.py"]))
    assert all(part in texts for part in ("uncommitted", "changes to app/util.py", "app/core.py"))
    assert "uncommitted" not in str(choose_starters(sizes, []))
    assert choose_starters({}, []) == []


@pytest.mark.parametrize("piece", ["[", "![", "[a"])
def test_unclosed_brackets_cost_no_more_than_other_marks(piece):
    def seconds(text):
        began = time.thread_time()
        assert 'data-path="a.py"' in render(text * 10_000 + " [rows[i[0]]](a.py)")
        return time.thread_time() - began

    assert seconds(piece) < 4 * seconds("*a")
