import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.markdown import MarkdownStream, normalise, parse
from chatcore.web import markup
from chatcore.web.streaming import GrowingHtml

PIECES = [
    *["\n"] * 8,
    *["\n\n", "\r\n", " ", "  ", "    ", "\t", "word", "two words", "שלום", "x", "<b>", "\\"],
    *["- ", "\n- a", "\n- b", "\n  - c", "\n* d", "1. ", "\n2. e", "\n10) f", "\n   g", "\n-"],
    *["```", "\n```\n", "\n```python\n", "\n~~~\n", "\n````\n", "def f():", '"""', "`"],
    *["\n| a | b |\n|---|:-:|", "\n| 1 | 2 |", "|", "a|b", "\n-|-", "\n---", "\n===", "\n# "],
    *["\n> ", "**", "*", "_", "[t](a.py:3)", "\n[t]: http://x.test", "a.py:1", "\x0c", "\xa0"],
    *["\n<<<<<<< SEARCH\n", "\n=======\n", "\n>>>>>>> REPLACE\n"],
]
documents = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


def patched(shown, patch):
    """What the page does with a patch, done on the blocks that it shows."""
    html = [block.html for block in shown[: patch.blocks]]
    if patch.rows is not None:
        last = shown[patch.blocks - 1]
        html[-1] = last.opening + "".join(last.rows[: patch.rows]) + patch.rows_html + last.closing
    return "".join(html) + patch.html


def blocks(text):
    return [markup.block(element) for element in parse(markup.PARSER, normalise(text))]


@settings(max_examples=200)
@given(documents, st.lists(st.integers(1, 12), min_size=1, max_size=8))
def test_streamed_html_equals_a_one_shot_render_however_the_text_is_cut(text, sizes):
    stream, position, step = GrowingHtml(), 0, 0
    while position < len(text):
        end = position + sizes[step % len(sizes)]
        patch = stream.feed(text[position:end])
        expected = markup.render(text[:end])
        assert stream.html == expected
        assert patched(blocks(text[:position]), patch) == expected
        position, step = end, step + 1


LONG = {
    "list": "".join(f"- item **{n}** of the list\n" for n in range(400)),
    "loose list": "".join(f"{n}. item\n\n   more\n\n" for n in range(1, 400)),
    "table": "| a | b |\n|---|---|\n" + "".join(f"| {n} | `cell` |\n" for n in range(400)),
    "code": "```python\n" + "".join(f"value_{n} = call({n}, 'text')\n" for n in range(900)) + "```",
    "paragraphs": "A short paragraph.\n\n" * 400,
}


@pytest.mark.parametrize("kind", LONG)
def test_the_work_for_a_delta_does_not_grow_with_the_reply(kind):
    text, stream, parsed = LONG[kind], GrowingHtml(), MarkdownStream(markup.PARSER)
    for start in range(0, len(text), 40):
        patch = stream.feed(text[start : start + 40])
        assert len(patch.html + patch.rows_html) < 900
        parsed.feed(text[start : start + 40])
        assert len(parsed.source) < 200
    assert stream.html == markup.render(text)
