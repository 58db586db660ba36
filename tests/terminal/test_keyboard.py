import pytest

from chatcore.terminal.keyboard import MAX_HISTORY_BYTES, PrivateHistory


@pytest.mark.parametrize(
    ("excess", "kept"), [(0, ["new", "x", "old"]), (1, ["new"])], ids=["at", "past"]
)
def test_history_past_its_limit_keeps_the_newest_whole_entries(tmp_path, excess, kept):
    path = tmp_path / "history"
    path.write_bytes(
        b"\n# \n+old\n\n# \n+" + b"\n\n# \n+new\n".rjust(MAX_HISTORY_BYTES - 14 + excess, b"x")
    )
    entries = PrivateHistory(path).load_history_strings()
    assert [entry.replace("x" * (len(entry) - 1), "", 1) for entry in entries] == kept


def test_a_history_that_cannot_be_written_loses_no_line(tmp_path):
    history = PrivateHistory(tmp_path / "missing" / "history")
    history.append_string("hello")
    assert history.get_strings() == ["hello"]
