from chatcore.chat.events import Progress
from chatcore.history.messages import Source
from chatcore.terminal.wording import printable, progress_line, sources_line


def test_escape_sequences_go_whole():
    assert printable("a\x1b[31mb\x1b]52;c;aGk=\x07c\x9bd\r\n\te") == "abcd\n\te"


def test_progress_has_a_bar_where_its_end_is_known():
    assert progress_line(Progress("Downloading", 0.25)) == "[#####...............]  25% Downloading"
    assert progress_line(Progress("Starting")) == "Starting"


def test_sources_name_each_file_once():
    sources = [Source(f"{name}.py", line, 9, "") for line, name in enumerate("abacdefg", 1)]
    assert sources_line(sources) == (
        "Sources: a.py:1-9 (+1), b.py:2-9, c.py:4-9, d.py:5-9, e.py:6-9 and 2 more (/files)"
    )
