import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.errors import FileError
from chatcore.history.importers.times import as_time


@pytest.mark.parametrize(
    "value",
    [
        *(1700000000 * 1000**power for power in range(4)),
        "1700000000",
        "2023-11-14T22:13:20Z",
        "2023-11-15 03:43:20+0530",
        "2023/11/14 22:13:20 UTC",
        "14.11.2023 23:13:20 +01:00",
        "11/14/2023 10:13:20 PM Z",
        "Tue, 14 Nov 2023 22:13:20 GMT",
        "Tue Nov 14 2023 17:13:20 GMT-0500 (Eastern Standard Time)",
        "2023-11-14 19:13:20 -0300 -03",
        "2023-11-14 23:13:20 +0100 CET",
    ],
)
def test_spellings_of_one_moment_agree(value):
    assert as_time(value) == "2023-11-14T22:13:20.000+00:00"


@pytest.mark.parametrize(
    "value", [None, 0, True, 1e999, "", "n/a", "10:15", "0001-01-01T00:00:00Z", []]
)
def test_what_names_no_moment_gives_no_time(value):
    assert as_time(value) == ""


def test_a_date_that_reads_two_ways_is_refused():
    with pytest.raises(FileError, match=r"01/02/2024.*day first or month first"):
        as_time("01/02/2024 10:00")


def test_a_time_without_an_offset_is_local():
    seconds = time.mktime((2024, 8, 5, 19, 33, 2, 0, 0, -1))
    assert as_time("2024-08-05 19:33:02") == as_time(seconds)


@given(st.floats() | st.integers() | st.text("0123456789:+-. TZGMUCjanp(),", max_size=30))
def test_any_value_gives_a_settled_time_or_a_clear_error(value):
    try:
        result = as_time(value)
    except FileError as error:
        assert "YYYY-MM-DD" in str(error)
    else:
        assert as_time(result) == result
