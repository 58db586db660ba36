import itertools
import os
import signal
import sys

import psutil
import pytest

from chatcore.stand_in import StandIn
from chatcore.tokens import count_tokens, head, tail

TEXT = "def total(items):\n\n    return sum(items)  # é漢🙂 \ud83d\n"


@pytest.fixture
def stand_in():
    stand_in = StandIn()
    stand_in.start()
    yield stand_in
    stand_in.stop()


def test_the_child_counts_and_cuts_as_this_process_does(stand_in):
    assert stand_in.runs(count_tokens)(TEXT) == count_tokens(TEXT)
    assert stand_in.runs(head)(TEXT, 4) == head(TEXT, 4)
    assert stand_in.runs(tail)(TEXT, tokens=9) == tail(TEXT, 9)
    assert stand_in.runs(os.getpid)() != os.getpid()


def test_stopping_ends_the_child_and_later_calls_run_here(stand_in):
    where = stand_in.runs(os.getpid)
    child = psutil.Process(where())
    stand_in.stop()
    assert not child.is_running()
    assert where() == os.getpid()


def test_a_call_that_ends_the_child_is_made_here(stand_in):
    here = os.getpid()
    program = f"__import__('os').getpid() == {here} or __import__('os')._exit(1)"
    assert stand_in.runs(eval)(program) is True
    assert stand_in.runs(os.getpid)() == here


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGURG")
def test_after_an_interrupted_call_no_answer_is_taken_for_the_next(stand_in):
    signals = itertools.count()

    def interrupt(number, frame):
        if next(signals) == 0:
            raise KeyboardInterrupt

    nagging = f"import os, time\nwhile True: os.kill({os.getpid()}, {signal.SIGURG:d})"
    before = signal.signal(signal.SIGURG, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            stand_in.runs(exec)(f"{nagging}; time.sleep(0.05)")
        assert stand_in.runs(os.getpid)() == os.getpid()
    finally:
        stand_in.stop()
        signal.signal(signal.SIGURG, before)
