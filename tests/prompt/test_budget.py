import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.prompt.budget import Budget, share
from chatcore.providers.protocol import ModelInfo


@pytest.mark.parametrize(
    ("window", "limit"), [(None, 8000), (2048, 1536), (8192, 6144), (128_000, 8000)]
)
def test_the_window_keeps_room_for_the_reply(window, limit):
    assert Budget.of(ModelInfo(window=window), 8000, 50, 1.0).limit == limit


@given(st.integers(-10, 1000), st.lists(st.integers(0, 400), max_size=8))
def test_shares_use_the_room_and_never_pass_it_or_a_need(room, needs):
    shares = share(room, needs)
    assert all(0 <= given <= need for given, need in zip(shares, needs, strict=True))
    assert sum(shares) == min(max(room, 0), sum(needs))
