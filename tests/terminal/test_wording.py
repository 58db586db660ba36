from chatcore.chat.events import Progress
from chatcore.terminal.wording import printable, progress_line


def test_escape_sequences_go_whole():
    assert printable("a\x1b[31mb\x1b]52;c;aGk=\x07c\x9bd\r\n\te") == "abcd\n\te"


def test_progress_has_a_bar_where_its_end_is_known():
    assert progress_line(Progress("Downloading", 0.25)) == "[#####...............]  25% Downloading"
    assert progress_line(Progress("Starting")) == "Starting"
