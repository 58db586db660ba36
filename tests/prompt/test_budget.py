import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.prompt.budget import Budget, Limits, share
from chatcore.providers.protocol import ModelInfo


@pytest.mark.parametrize(
    ("info", "max_tokens", "max_reply", "expected"),
    [
        (ModelInfo(), None, None, (8000, 4096)),
        (ModelInfo(), 50_000, 20_000, (50_000, 20_000)),
        (ModelInfo(2048), None, None, (1536, 512)),
        (ModelInfo(8192), 8000, None, (6144, 2048)),
        (ModelInfo(32_768), None, None, (24_576, 8192)),
        (ModelInfo(32_768), 8000, None, (8000, 24_768)),
        (ModelInfo(128_000, max_reply=16_384), None, None, (100_000, 16_384)),
        (ModelInfo(200_000), None, None, (100_000, 32_000)),
        (ModelInfo(200_000), 150_000, None, (150_000, 32_000)),
        (ModelInfo(200_000, max_reply=128_000), None, 64_000, (100_000, 64_000)),
        (ModelInfo(131_072, affordable_window=16_384), None, None, (12_288, 4096)),
        (ModelInfo(131_072, affordable_window=16_384), 30_000, None, (30_000, 4096)),
    ],
)
def test_the_window_is_shared_between_prompt_and_reply(info, max_tokens, max_reply, expected):
    budget = Budget.of(info, Limits(max_tokens, 50, max_reply))
    assert (budget.limit, budget.reply_tokens) == expected


@given(st.integers(-10, 1000), st.lists(st.integers(0, 400), max_size=8))
def test_shares_use_the_room_and_never_pass_it_or_a_need(room, needs):
    shares = share(room, needs)
    assert all(0 <= given <= need for given, need in zip(shares, needs, strict=True))
    assert sum(shares) == min(max(room, 0), sum(needs))
