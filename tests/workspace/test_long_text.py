import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatcore.tokens import count_tokens
from chatcore.workspace.long_text import shortened

TRACEBACK = """Traceback (most recent call last):
  File "jobs.py", line 40, in run
    charge(order)
  File "billing.py", line 7, in charge
    return total / count
ZeroDivisionError: division by zero"""


def routine(count, start=0):
    return [f"12:00:{n % 60:02} INFO request {n} served in {n % 9} ms" for n in range(start, count)]


def varied(count):
    pick = random.Random(1).choices
    return [" ".join("".join(pick("bcdghjkmpqvwxz", k=4)) for _ in range(5)) for _ in range(count)]


def test_text_that_fits_is_untouched():
    assert shortened("same\n" * 20, "", 100) == "same\n" * 20


@pytest.mark.parametrize("noise", [routine, varied])
def test_errors_tracebacks_matches_and_the_end_outlast_the_noise(noise):
    lines = noise(3000)
    lines[700], lines[1500] = "ERROR disk quota reached", TRACEBACK
    lines[2100], lines[-1] = "mounted volume ledger read-only", "exit status 3"
    short = shortened("\n".join(lines), "What happened to the ledger?", 500)
    assert all(lines[at] in short for at in (700, 1500, 2100, -1))
    assert count_tokens(short) <= 500


def test_repeats_are_folded_and_a_line_unlike_them_stays_in_any_language():
    lines = [*routine(2000), "磁盘已满", *routine(4000, 2000)]
    short = shortened("\n".join(lines), "", 20_000)
    assert "磁盘已满" in short and "like earlier lines" in short
    assert short.count("\n") < 30


def test_one_of_many_like_lines_is_found_by_its_number():
    assert "request 2718 " in shortened("\n".join(routine(5000)), "was request 2718 slow?", 300)


def test_a_flood_of_one_error_does_not_crowd_out_another():
    lines = [f"ERROR retry {n}" for n in range(3000)]
    lines[1234] = "ERROR certificate expired"
    assert "certificate expired" in shortened("\n".join(lines), "", 200)


def test_a_match_is_found_inside_one_huge_line():
    text = " ".join([*varied(2000), "the ledger is locked", *varied(2000)])
    short = shortened(text, "ledger?", 900)
    assert "ledger" in short and "[… part of line 1 left out]" in short


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from(["", "ok 1", "ok 2", "  at x", "Error: é", "İ 文"]), max_size=200),
    st.integers(0, 200),
)
def test_it_fits_and_the_gaps_account_for_every_line(lines, tokens):
    lines = [*lines, "end"]
    short = shortened("\n".join(lines), "at", tokens)
    assert count_tokens(short) <= tokens
    at = 0
    for line in short.split("\n") if short else ():
        if gap := re.match(r"\[… lines? (\d+)-?(\d*) left out", line):
            assert int(gap[1]) == at + 1
            at = int(gap[2] or gap[1])
        else:
            assert line == lines[at]
            at += 1
    assert at == len(lines) or not short
