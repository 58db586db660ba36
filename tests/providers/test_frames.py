from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcore.providers.frames import MAX_FRAME_BYTES, Framer
from chatcore.providers.protocol import ProviderError


def frames_of(*chunks):
    framer = Framer("server")
    return [frame for chunk in chunks for frame in framer.feed(chunk)] + [*framer.close()]


def test_an_event_may_spread_over_several_data_lines():
    assert frames_of(b'id: 1\ndata: {"a":\ndata:1}\n\n') == [{"a": 1}]


def test_a_frame_may_be_as_large_as_the_limit_and_no_larger():
    filling = MAX_FRAME_BYTES - len('{"a":""}')
    assert len(frames_of(b'{"a":"' + b"x" * filling + b'"}\n')[0]["a"]) == filling
    with pytest.raises(ProviderError, match="in one piece"):
        frames_of(b'{"a":"', b"x" * (filling + 1), b'"}\n')


def test_deep_nesting_is_a_clear_error():
    with pytest.raises(ProviderError, match="broken"):
        frames_of(b"data: " + b"[" * 100_000)


@given(st.lists(st.sampled_from([b"data:", b"\n", b"\r", b"{}", b"{", b"[DONE]"]) | st.binary()))
def test_any_bytes_give_the_same_frames_however_they_are_chunked(chunks):
    def outcome(*pieces):
        with suppress(ProviderError):
            return frames_of(*pieces)

    assert outcome(*chunks) == outcome(b"".join(chunks))
